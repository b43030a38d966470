"""Decides how a model is run in int8 on this CPU."""

import platform
from pathlib import Path

from ..backends import Request
from ..graphs.static import Int8Plan


def int8_plan(request: Request, operators: tuple[str, ...]) -> Int8Plan:
    ranges = {} if request.settings.precision == "fp32" else request.model.metadata.activation_ranges
    return Int8Plan(ranges, operators, limits_pairs=_products_may_saturate())


def _products_may_saturate() -> bool:
    """Whether this is an x86 CPU without the VNNI instructions."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return False
    flags = Path("/proc/cpuinfo")
    return not (flags.exists() and "vnni" in flags.read_text())
