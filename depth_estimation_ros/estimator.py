"""One image in, metric depth out."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from .arrays import Pixels, Points
from .correction.anchors import AnchorCorrection
from .correction.edges import Upsampler
from .correction.floor import MIN_CHECKED_SHARE, MountCheck, check_mount, fit_floor
from .correction.floor_contact import stand_on_floor
from .correction.floor_finder import FloorFinder
from .depth_frame import DepthFrame
from .errors import InputError
from .geometry.camera import Camera, check_image_size
from .geometry.mount import Mount
from .images.rectifier import Rectifier
from .images.visibility import Visibility, read_self_mask
from .inference.model_file import ModelFile
from .inference.network import Network
from .inference.network_inputs import Framing
from .settings import Settings


@dataclass(frozen=True)
class _View:
    """What is worked out once for a camera, and dropped when it changes."""

    key: tuple[Camera, int, str]
    rectifier: Rectifier
    framing: Framing
    upsampler: Upsampler
    visibility: Visibility
    floor_finder: FloorFinder
    anchor_correction: AnchorCorrection


class DepthEstimator:
    """Takes the keywords of `Settings`. Use one estimator per camera, from one thread at a time."""

    def __init__(self, model: str | Path | None = None, **settings: Any) -> None:
        self.settings = Settings().changed(model=model, **settings)
        self.network = Network(ModelFile.open(model), self.settings)
        self._self_mask = read_self_mask(self.settings.self_mask) if self.settings.self_mask else None
        self._view: _View | None = None

    def configure(self, **changes: Any) -> None:
        """Change settings from the next frame on. This may be called from another thread."""
        changed = self.settings.changed(**changes)
        for name, declaration in Settings.declarations().items():
            if not declaration.live and getattr(changed, name) != getattr(self.settings, name):
                raise InputError(f"{name} is fixed once the model is loaded. Make a new DepthEstimator.")
        self.settings = changed

    def estimate(
        self,
        image: Pixels,
        camera: Camera,
        mount: Mount | None = None,
        anchors: Points | None = None,
        stamp: float | None = None,
    ) -> DepthFrame:
        """Depth for an RGB or grey uint8 image.

        `anchors` are true points in the optical frame. With a `stamp` in seconds, their scale is held through
        short gaps between them.
        """
        settings = self.settings
        image = _as_rgb(image)
        view = self._view_of(camera.fitted_to(image.shape[1], image.shape[0]), settings)
        color = view.rectifier(image)
        view.visibility.require_scene(color)
        coarse = self.network(color, view.framing, mount)
        depth, floor, is_scaled = coarse.depth, np.zeros(coarse.depth.shape, bool), True
        if mount and coarse.floor_probability is not None:
            depth, floor = fit_floor(coarse, coarse.floor_probability, mount)
            depth = stand_on_floor(depth, coarse.floor_probability, coarse.camera, mount)
        elif mount:
            depth, floor, is_scaled = view.floor_finder(coarse, mount, stamp)
        points = None if anchors is None else np.asarray(anchors, np.float32)
        anchored, anchor_fit = view.anchor_correction(depth, coarse.camera, points, stamp)
        depth = np.where(floor, depth, anchored) if anchor_fit else depth
        return DepthFrame(
            view.rectifier.camera,
            color,
            mount if is_scaled or anchor_fit else None,
            anchor_fit,
            floor,
            self.network.model.metadata.max_range,
            replace(coarse, depth=depth),
            view.visibility,
            view.upsampler,
            settings,
        )

    def check_mount(self, frame: DepthFrame) -> MountCheck | None:
        """A second opinion on the latest frame's mount, at the cost of running the network again.

        A network that is told the mount obeys it, so only its view without one can show an error.
        """
        if frame.mount is None or self._view is None or not self.network.model.takes_mount:
            return None
        if frame.coarse_floor.mean() < MIN_CHECKED_SHARE:
            return None
        return check_mount(
            self.network(frame.color, self._view.framing, None), frame.coarse_floor, frame.mount
        )

    def _view_of(self, camera: Camera, settings: Settings) -> _View:
        key = (camera, settings.decimation, settings.quality)
        if self._view is None or self._view.key != key:
            rectifier = Rectifier(camera, settings.decimation, self._self_mask)
            metadata = self.network.model.metadata
            framing, stride = metadata.framing(rectifier.camera, settings.quality), metadata.output_stride
            coarse_size = (framing.content.width // stride, framing.content.height // stride)
            upsampler = Upsampler(coarse_size, rectifier.camera.size)
            visibility = Visibility(rectifier.unknown, coarse_size)
            self._view = _View(
                key, rectifier, framing, upsampler, visibility, FloorFinder(), AnchorCorrection()
            )
        return self._view


def _as_rgb(image: Pixels) -> Pixels:
    image = np.asarray(image)
    if image.dtype != np.uint8 or image.ndim not in (2, 3) or math.prod(image.shape[2:]) not in (1, 3):
        raise InputError(f"The image is {image.dtype} with the shape {image.shape}. Give uint8 RGB or grey.")
    check_image_size(image.shape[1], image.shape[0])
    return image if image.shape[2:] == (3,) else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
