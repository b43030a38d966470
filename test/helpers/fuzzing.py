"""Strategies that the fuzz tests share. Whatever they feed a decoder must give a result or an `InputError`.

For a long run: pytest -k fuzzing --hypothesis-profile long
"""

import copy

import numpy as np
from hypothesis import strategies as st

NOISE = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
UINT32 = st.integers(0, 170) | st.sampled_from([640, 480, 2**16, 2**31, 2**32 - 1])


def edited(content, edits):
    """Each edit is a position, the number of bytes to remove there, and the bytes to insert."""
    for start, length, insert in edits:
        content = content[:start] + insert + content[start + length :]
    return content


@st.composite
def damaged(draw, message, *fields):
    """A copy of a valid message in which some of the numeric `fields`, or the length of `data`, are wrong."""
    message = copy.copy(message)
    for name in draw(st.lists(st.sampled_from([*fields, "data"]), min_size=1, unique=True)):
        if name == "data":
            length = max(0, len(message.data) + draw(st.integers(-9, 9) | st.integers(-5000, 5000)))
            message.data = message.data[:length].ljust(length, b"\0")
        else:
            value = getattr(message, name)
            setattr(message, name, draw(st.integers(max(0, value - 3), value + 3) | UINT32))
    return message
