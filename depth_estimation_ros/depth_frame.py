"""The result for one image. Each product is computed when it is first asked for."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import cv2
import numpy as np

from .arrays import Array, DepthMap, Mask, Pixels, Points
from .correction.edges import Upsampler, find_flying_pixels
from .correction.surfaces import AnchorFit, MotionFit, Surfaces
from .errors import InputError
from .geometry.camera import Camera
from .geometry.mount import Mount
from .images.legibility import Legibility, judge_legibility
from .images.previews import colour_map
from .images.visibility import Visibility
from .inference.network import NetworkOutput
from .navigation.evidence import Doubts
from .navigation.memory import ObstacleMemory
from .navigation.mount_monitor import MountVerdict
from .navigation.obstacles import Obstacles
from .observation import Observation
from .settings import Settings

_upsampler_for = lru_cache(maxsize=4)(Upsampler)


@dataclass(frozen=True, eq=False)
class Prediction:
    """A frame as it leaves the network, before any correction."""

    observation: Observation
    settings: Settings
    camera: Camera  # a pinhole, at the size of `color`
    color: Pixels
    visibility: Visibility
    output: NetworkOutput

    @cached_property
    def legibility(self) -> Legibility:
        return judge_legibility(self.color, self.visibility, self.output.camera.size)


@dataclass(frozen=True, eq=False)
class DepthFrame:
    prediction: Prediction
    surfaces: Surfaces  # after every correction
    mount_verdict: MountVerdict
    _settings: Settings
    _remembered: Points | None = None  # obstacles that have left the picture; None without a pose

    def with_settings(self, **changes: Any) -> "DepthFrame":
        """The same prediction under other range, filter, cloud or obstacle settings."""
        return replace(self, _settings=self._settings.changed(**changes))

    def with_memory(self, memory: ObstacleMemory, odometer_metres: float) -> "DepthFrame":
        """Tell `memory` what this frame shows, and add what it recalls to the obstacles."""
        stamp, pose = self.prediction.observation.stamp, self.prediction.observation.pose
        if stamp is None or self.mount is None:
            return self
        if pose is None:
            return replace(self, _remembered=memory.hold(stamp))
        frame = replace(self, _remembered=memory.update(self.obstacles.view, pose, stamp, odometer_metres))
        # Handed on, so that they are not worked out twice.
        vars(frame).update(
            _flying_pixels=self._flying_pixels, obstacles=self.obstacles.with_remembered(frame._remembered)
        )
        return frame

    @property
    def camera(self) -> Camera:
        """The pinhole of `color` and `depth`."""
        return self.prediction.camera

    @property
    def color(self) -> Pixels:
        return self.prediction.color

    @property
    def mount(self) -> Mount | None:
        """Also None while a model that marks no floor has found nothing to scale its depth by."""
        plane = self.surfaces.plane
        return plane.mount if plane and self.surfaces.is_scaled else None

    @property
    def anchor_fit(self) -> AnchorFit | None:
        return self.surfaces.anchor_fit

    @property
    def motion_fit(self) -> MotionFit | None:
        return self.surfaces.motion_fit

    @property
    def max_range(self) -> float:
        return min(self._settings.max_range or self.prediction.output.max_range, 1e6)

    @property
    def network_seconds(self) -> float:
        return self.prediction.output.seconds

    @cached_property
    def depth(self) -> DepthMap:
        """Metres along the optical axis. NaN: unknown. +Inf: beyond `max_range`."""
        depth = self._unfiltered_depth.copy()
        if self._settings.filter_edges:
            depth[self._upsampler.mask(self._flying_pixels)] = np.nan
        return depth

    @cached_property
    def _unfiltered_depth(self) -> DepthMap:
        depth = self._upsampler.depth(self.surfaces.depth, self.surfaces.floor)
        depth[depth > self.max_range] = np.inf
        if (unknown := self.prediction.visibility.unknown) is not None:
            depth[unknown] = np.nan
        return depth

    @cached_property
    def millimetres(self) -> Array:
        """uint16, with 0 for no value."""
        scaled = self.depth * np.float32(1000)
        scaled += np.float32(0.5)
        scaled[~(scaled < 65536)] = 0
        return scaled.astype(np.uint16)

    @cached_property
    def uncertainty(self) -> Array | None:
        """One standard deviation in metres, NaN where depth is not finite. None if the model gives none."""
        if self.surfaces.spread is None:
            return None
        return self._upsampler.smooth(self.surfaces.spread) * _finite(self.depth)

    @cached_property
    def floor(self) -> Mask:
        """Pixels on the mount's plane. None are without a mount."""
        return self._upsampler.mask(self.surfaces.floor) & np.isfinite(self.depth)

    @cached_property
    def preview(self) -> Pixels:
        """Depth in colour. Flying pixels stay in, since their gaps would look like scribbles."""
        return colour_map(self._unfiltered_depth)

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
        masked, verdict = self.prediction.visibility.unknown_at(self.surfaces.camera.size), self.mount_verdict
        mount_problem = verdict.problem if verdict.is_contradicted else ""
        doubts = Doubts(masked, self.prediction.legibility, mount_problem)
        flying = self._flying_pixels if self._settings.filter_edges else np.zeros_like(masked)
        seen = Obstacles(self.surfaces, flying, doubts, self._settings, self.max_range)
        return seen.with_remembered(self._remembered)

    @property
    def why_blind(self) -> str:
        """Why a robot must not drive by this frame. Empty if it may."""
        return self.obstacles.why_blind if self.mount else "Obstacles and the scan need a mount."

    @cached_property
    def _flying_pixels(self) -> Mask:
        return find_flying_pixels(self.surfaces.depth) & ~self.surfaces.floor

    @property
    def _upsampler(self) -> Upsampler:
        return _upsampler_for(self.surfaces.camera.size, self.camera.size)


def _finite(depth: DepthMap) -> DepthMap:
    finite = depth.copy()  # a few times faster than np.where
    finite[finite == np.inf] = np.nan
    return finite
