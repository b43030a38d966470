"""The result for one image. Each product is computed when it is first asked for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from .arrays import Array, DepthMap, Mask, Pixels
from .correction.anchors import AnchorFit
from .correction.edges import Upsampler, find_flying_pixels
from .errors import InputError
from .geometry.camera import Camera
from .geometry.mount import Mount
from .images.previews import colour_map
from .images.visibility import Visibility
from .inference.network import NetworkOutput
from .navigation.obstacles import Obstacles, Surfaces
from .settings import Settings


@dataclass(frozen=True, eq=False)
class DepthFrame:
    camera: Camera  # a pinhole, at the size of `color` and `depth`
    color: Pixels
    mount: Mount | None  # None too while a model with no floor output has found nothing to scale by
    anchor_fit: AnchorFit | None
    coarse_floor: Mask  # at the network's own resolution
    _model_range: float
    _coarse: NetworkOutput
    _visibility: Visibility
    _upsampler: Upsampler
    _settings: Settings

    def with_settings(self, **changes: Any) -> "DepthFrame":
        """The same prediction under other range, filter, cloud or obstacle settings."""
        return replace(self, _settings=self._settings.changed(**changes))

    @property
    def max_range(self) -> float:
        return min(self._settings.max_range or self._model_range, 1e6)

    @property
    def network_seconds(self) -> float:
        return self._coarse.seconds

    @cached_property
    def depth(self) -> DepthMap:
        """Metres along the optical axis. NaN: unknown. +Inf: beyond `max_range`."""
        depth = self._upsampler.depth(self._coarse.depth, self.coarse_floor)
        depth[depth > self.max_range] = np.inf
        if self._settings.filter_edges:
            depth[self._upsampler.mask(self._veil)] = np.nan
        if self._visibility.unknown is not None:
            depth[self._visibility.unknown] = np.nan
        return depth

    @cached_property
    def millimetres(self) -> Array:
        """uint16, with 0 for no value."""
        scaled = self.depth * np.float32(1000) + np.float32(0.5)
        return np.where(scaled < 65536, scaled, np.float32(0)).astype(np.uint16)

    @cached_property
    def uncertainty(self) -> Array | None:
        """One standard deviation in metres, NaN where depth is not finite. None if the model gives none."""
        if self._coarse.spread is None:
            return None
        return self._upsampler.smooth(self._coarse.spread) * _finite(self.depth)

    @cached_property
    def floor(self) -> Mask:
        """Pixels on the mount's plane. None are without a mount."""
        return self._upsampler.mask(self.coarse_floor) & np.isfinite(self.depth)

    @cached_property
    def preview(self) -> Pixels:
        return colour_map(self.depth)

    @cached_property
    def cloud(self) -> Array:
        """float32, rows x columns x (x, y, z, colour as PointCloud2 packs it). NaN: no point."""
        step = self._settings.cloud_decimation
        depth = _finite(self.depth[::step, ::step])
        x, y = self.camera.rays
        bgra = np.ascontiguousarray(
            cv2.cvtColor(self.color[::step], cv2.COLOR_RGB2BGRA).view(np.uint32)[:, ::step]
        )
        # With an alpha of 255, bright reds are NaN as floats, and readers that skip NaN would drop them.
        packed = (bgra & np.uint32(0xFFFFFF)).view(np.float32)
        return cv2.merge([x[:, ::step] * depth, y[::step] * depth, depth, packed])

    @cached_property
    def obstacles(self) -> Obstacles:
        if self.mount is None:
            raise InputError(
                "Obstacles need the camera's mount: pass mount=Mount(height, pitch). A model with no floor "
                "output must also have seen the floor, or be given anchors."
            )
        coarse, unknown = self._coarse, self._visibility.coarse_unknown
        veil = self._veil if self._settings.filter_edges else np.zeros_like(unknown)
        spread = np.zeros_like(coarse.depth) if coarse.spread is None else coarse.spread
        surfaces = Surfaces(coarse.camera, coarse.depth, spread, self.coarse_floor, veil, unknown)
        return Obstacles(surfaces, self.mount, self._settings, self.max_range)

    @cached_property
    def _veil(self) -> Mask:
        return find_flying_pixels(self._coarse.depth) & ~self.coarse_floor


def _finite(depth: DepthMap) -> DepthMap:
    return np.where(depth < np.inf, depth, np.float32(np.nan))
