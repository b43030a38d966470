"""Keeps the embedded model as OpenVINO compiled it, since compiling is most of the time that a start takes.

The entries go in the engines' cache, which writes them whole and checks them before they are read.
"""

import hashlib
import io
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..backends import Request
from ..engine_cache import CachedEngine, CacheEntry
from ..model_file import EMBEDDED
from ..runtime_imports import import_openvino

MOST_ENTRIES = 8
_LABEL = "openvino"


def compile_once(
    core: Any, request: Request, graph: bytes, options: Mapping[str, Any], compile_anew: Callable[[], Any]
) -> Any:
    """What `compile_anew` makes of this graph with these options. Other models are always compiled anew."""
    if request.model.path != EMBEDDED:
        return compile_anew()
    cpu = [core.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    entry = CacheEntry(
        replace(request, report=lambda warning: None),  # a disk that cannot be written costs only seconds
        _LABEL,
        openvino=import_openvino().get_version(),
        cpu=repr(cpu),
        graph=hashlib.sha256(graph).hexdigest(),
        options=repr(options),
    )
    if plan := entry.read().plan:
        with suppress(OSError):
            entry.path.touch()
        try:
            return core.import_model(plan, "CPU", options)
        except RuntimeError:  # OpenVINO 2024.4 cannot read back what it wrote
            return compile_anew()
    compiled, exported = compile_anew(), io.BytesIO()
    compiled.export_model(exported)
    if entry.write(CachedEngine(exported.getvalue())):
        _remove_least_recently_used(entry.path.parent)
    return compiled


def _remove_least_recently_used(folder: Path) -> None:
    with suppress(OSError):  # another process may be doing the same
        entries = sorted(folder.glob(f"*-{_LABEL}-*.entry"), key=lambda path: path.stat().st_mtime_ns)
        for path in entries[:-MOST_ENTRIES]:
            path.unlink()
