"""Tries fp16 and then fp32, for every GPU back end."""

from collections.abc import Callable
from typing import TypeVar

from ...errors import InputError
from ..backends import Request
from ..verification import RefusedError

Loaded = TypeVar("Loaded")


def load_fastest_precision(request: Request, load: Callable[[str], Loaded], noun: str, remedy: str) -> Loaded:
    """Call `load` with each precision that the settings allow, until one does not raise `RefusedError`.

    Each refusal is reported, with `noun` naming what was refused. If all are, the error ends with `remedy`.
    """
    refusals = []
    for precision in ("fp16", "fp32") if request.settings.precision == "fp16" else ("fp32",):
        try:
            return load(precision)
        except RefusedError as error:
            refusals.append(f"The {precision} {noun} is refused: {error}.")
            request.report(refusals[-1])
    raise InputError(" ".join([*refusals, remedy]))
