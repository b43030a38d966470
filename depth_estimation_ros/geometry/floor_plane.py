"""The floor's plane as a mounted pinhole camera sees it, pixel by pixel."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ..arrays import Array, DepthMap
from .camera import Camera
from .mount import Mount


@dataclass(frozen=True)
class FloorPlane:
    """Each map is worked out once, and is shared: do not write to it."""

    camera: Camera
    mount: Mount

    @cached_property
    def descent(self) -> Array:
        """How far each ray falls for a metre of depth. It is negative above the horizon."""
        return self.camera.along(self.mount.down)

    @cached_property
    def forward(self) -> Array:
        return self.camera.along(self.mount.floor_from_optical[0])

    @cached_property
    def left(self) -> Array:
        return self.camera.along(self.mount.floor_from_optical[1])

    @cached_property
    def outward(self) -> Array:
        """How far each ray moves along the floor for a metre of depth."""
        return np.sqrt(self.forward * self.forward + self.left * self.left)

    @cached_property
    def depth(self) -> DepthMap:
        """The depth at which each ray meets the plane. It is huge for a ray that never does."""
        return self.mount.height / np.maximum(self.descent, 1e-6)

    @cached_property
    def ranges(self) -> Array:
        """How far along the floor each ray meets the plane."""
        return self.depth * self.outward

    def heights(self, depth: DepthMap) -> Array:
        """Metres above the plane."""
        return self.mount.height - depth * self.descent

    def depth_ratios(self, depth: DepthMap) -> Array:
        """Depth over the plane's depth: 1 on the plane, less above it, and 0 at the camera's own height."""
        return depth * self.descent / np.float32(self.mount.height)


# Most cameras are bolted on, so every frame can use the first one's maps.
floor_plane = lru_cache(maxsize=4)(FloorPlane)
