"""What the command line tells a node, read before ROS starts.

ROS answers a bad parameter file with a traceback and a misspelt name with silence, and DDS needs the topics'
names before the node that could resolve them exists.
"""

import itertools
import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..settings.parameter_checks import check_no_repeats, check_parameters
from ..settings.parameter_files import EVERY_NODE, Entry, read_parameter_file


class RosArguments:
    def __init__(self, argv: Sequence[str], default_name: str) -> None:
        self._options = list(_ros_options(argv))
        self._name = default_name  # a rule that renames the node may be addressed to its old name
        self._name = self._remapped("__node") or self._remapped("__name") or default_name
        self._namespace = self._remapped("__ns") or "/"
        self.node = posixpath.join(self._namespace, self._name)

    def topic(self, name: str) -> str:
        """The full name of one of the node's topics, after remapping."""
        full = self._expanded(name)
        return next(
            (self._expanded(new) for old, new in self._remappings() if self._expanded(old) == full), full
        )

    def check_parameters(self) -> None:
        for option, path in self._options:
            if option == "--params-file":
                entries = read_parameter_file(Path(path))
                check_parameters(entries, self.node)
                check_no_repeats(entries, self.node)
        typed = [
            Entry("On the command line", EVERY_NODE, name, text.strip("'\""), text.startswith(("'", '"')))
            for name, text in self._rules("-p", "--param")
        ]
        check_parameters(typed, self.node)

    def _remapped(self, name: str) -> str | None:
        return next((new for old, new in self._remappings() if old == name), None)

    def _remappings(self) -> Iterator[tuple[str, str]]:
        return self._rules("-r", "--remap")

    def _rules(self, *spellings: str) -> Iterator[tuple[str, str]]:
        """The two sides of each `[node:]left:=right` that applies to this node."""
        for option, rule in self._options:
            if option in spellings:
                left, _, right = rule.partition(":=")
                node, _, left = left.removeprefix("rostopic://").rpartition(":")
                if node in ("", self._name):
                    yield left, right

    def _expanded(self, name: str) -> str:
        return self.node + name[1:] if name.startswith("~") else posixpath.join(self._namespace, name)


def _ros_options(argv: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each word in a `--ros-args` section, with the word that follows it."""
    is_inside = False
    for word, following in itertools.pairwise(argv):
        is_inside = word == "--ros-args" or (is_inside and word != "--")
        if is_inside:
            yield word, following
