"""Tells a misspelling of one of our names from another node's name. ROS would ignore both in silence."""

import re
from collections.abc import Collection

_UNITS = re.compile(
    r"[cm]?m|(centi|milli)?met(er|re)s?|deg(ree)?s?|rad(ian)?s?|m?s|m?sec(ond)?s?|hz|fps|px|pixels?"
)
# Each of these is a letter or two from a word of ours, but is a word in its own right, as in min_range.
_OTHER_WORDS = re.compile(
    r"min|map|mag|[rt]x|mode[sm]?|angle|age|change|ratio|rot|data|color|door|fused|name|thresh|quantity"
    r"|decision|declination"
)
_SHORT_NAME = 6  # letters: in such a name, two changes make a different word


def intended_name(given: str, names: Collection[str]) -> str | None:
    """The name that `given` differs from only in case, separators, a unit, or one or two letters."""
    words = _words(given)
    spellings = {"".join(words), "".join(_without_unit(words))}
    other_words = set(filter(_OTHER_WORDS.fullmatch, words))
    matches = []
    for name in names:
        ours = _words(name)
        letters = "".join(_without_unit(ours))
        edits = min(edit_distance(a, b) for a in spellings for b in {letters, "".join(ours)})
        if edits == 0 or (edits <= (1 if len(letters) <= _SHORT_NAME else 2) and other_words <= set(ours)):
            matches.append((edits, name))
    return min(matches)[1] if matches else None


def edit_distance(first: str, second: str) -> int:
    """How many letters must be added, dropped, replaced or swapped with a neighbour."""
    rows = [list(range(len(second) + 1))]
    for i, a in enumerate(first, 1):
        row = [i]
        for j, b in enumerate(second, 1):
            row.append(min(row[-1] + 1, rows[-1][j] + 1, rows[-1][j - 1] + (a != b)))
            if i > 1 and j > 1 and (a, b) == (second[j - 2], first[i - 2]):
                row[-1] = min(row[-1], rows[-2][j - 2] + 1)
        rows.append(row)
    return rows[-1][-1]


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())


def _without_unit(words: list[str]) -> list[str]:
    if len(words) > 1 and _UNITS.fullmatch(words[-1]):
        return words[:-2] if words[-2] == "in" else words[:-1]
    return words
