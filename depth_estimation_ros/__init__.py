"""Metric depth and point clouds from one ordinary camera."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .depth_frame import DepthFrame
    from .errors import InputError
    from .estimator import DepthEstimator
    from .geometry.camera import Camera
    from .geometry.mount import Mount

__all__ = ["Camera", "DepthEstimator", "DepthFrame", "InputError", "Mount"]
_MODULES = dict(
    zip(__all__, ("geometry.camera", "estimator", "depth_frame", "errors", "geometry.mount"), strict=True)
)


def __getattr__(name: str) -> Any:
    # Lazy, so that `mono-depth --help` loads neither numpy nor OpenCV.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)
