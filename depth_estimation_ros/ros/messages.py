"""The message builders, bound to rclpy's classes."""

import array
import importlib
from functools import cache
from typing import Any

from ..arrays import Array
from ..messages.builders import Messages


@cache
def _kind(name: str) -> Any:
    package, _, message = name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), message)


def _sequence(values: Array) -> "array.array[Any]":
    # rclpy takes an array.array as it is, but checks anything else element by element.
    buffer = array.array(values.dtype.char)
    buffer.frombytes(values.view("B").data)
    return buffer


MESSAGES = Messages(_kind, _sequence)
