"""Training batches. A batch depends only on the seed and its number, so a resumed run sees the same data."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from depth_estimation_ros.arrays import Array
from depth_estimation_ros.errors import BlindFrameError, InputError
from depth_estimation_ros.images.visibility import Visibility
from depth_estimation_ros.inference.network_inputs import intrinsics_input, plane_input
from depth_estimation_ros.recordings.datasets import Frame

from ..losses.target import Target
from ..networks.geometry import log_unit
from ..recipes import Recipe
from .boards import with_boards
from .camera_effects import degrade, shift_colours, shift_colours_and_border, smudge
from .close_views import close_view
from .holes import fill_holes
from .margins import without_painted_margin
from .moved_views import moved_view
from .planes import vary_plane
from .sets import Selection
from .views import centred_view, cropped_view, random_view

_VIEWS = {"robot": random_view, "zoom": centred_view, "crop": cropped_view}
_MAX_TRIES = 100
_SMUDGE_SHARE, _SMUDGE_DEPTH = 0.015, 0.12
_CLOSE_SHARE_OF_MOVED = 0.45
_BOARD_SHARE = 0.2
_GOLDEN = (math.sqrt(5) - 1) / 2
logger = logging.getLogger(__name__)


class Batch(NamedTuple):
    """The network's three inputs, followed by the ground truth."""

    image: Tensor
    intrinsics: Tensor
    plane: Tensor
    depth: Tensor
    measured: Tensor
    floor: Tensor

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(tensor.to(device, non_blocking=True) for tensor in self))

    def target(self) -> Target:
        """The ground truth in the network's unit of length.

        This is the only correction for focal length: without a mount, a zoom of s divides the target by s.
        """
        log_depth = self.depth.clamp(min=1e-3).log() - log_unit(self.intrinsics, self.plane)[:, 0]
        return Target(log_depth, (self.depth > 0).float(), self.measured.float(), self.floor)


class Batches:
    """Draws from each set in proportion to its weight, whatever its size.

    Validation draws `effects` off, which leaves out moved views, filled holes and camera effects.
    """

    def __init__(
        self, sets: Sequence[Selection], recipe: Recipe, depth_stride: int, effects: bool = True
    ) -> None:
        self._sets = sets
        self.frame_count = sum(len(chosen.indices) for chosen in sets)
        self._bounds = np.cumsum([chosen.weight for chosen in sets]) / sum(chosen.weight for chosen in sets)
        self._recipe = recipe
        self._depth_stride = depth_stride
        self._effects = effects
        self._visibility = Visibility(None)
        self._unreadable: set[str] = set()

    def at(self, number: int, size: Sequence[int] = ()) -> Batch:
        """The batch with this number. Without a `size`, the recipe's sizes are used in turn."""
        recipe = self._recipe
        rng = np.random.default_rng([recipe.seed, number])
        width, height = size or recipe.sizes[number % len(recipe.sizes)]
        # Multiples of the golden ratio, modulo 1, keep the sets' shares even over any run of samples.
        draws = np.arange(number * recipe.batch, (number + 1) * recipe.batch) * _GOLDEN % 1
        samples = [
            self._sample(self._draw(self._sets[index], rng), (width, height), rng)
            for index in np.searchsorted(self._bounds[:-1], draws)
        ]
        return Batch(*(torch.from_numpy(np.stack(column)) for column in zip(*samples, strict=True)))

    def first(self, frames: int, size: Sequence[int] = ()) -> list[Batch]:
        """As many of the first batches as it takes to hold this many frames."""
        return [self.at(number, size) for number in range(-(-frames // self._recipe.batch))]

    def _draw(self, frames: Selection, rng: np.random.Generator) -> Frame:
        for _ in range(_MAX_TRIES):
            try:
                frame = frames.draw(rng).load()
                self._visibility.require_scene(frame.image)
                return frame
            except BlindFrameError as error:  # the robot refuses such frames too
                problem: InputError = error
            except InputError as error:
                problem = error
                if str(error) not in self._unreadable:
                    self._unreadable.add(str(error))
                    logger.warning("Skipping a frame. %s", error)
        raise InputError(f"{_MAX_TRIES} frames in a row were unusable. The last: {problem}")

    def _view(self, frame: Frame, size: tuple[int, int], rng: np.random.Generator) -> Frame:
        if self._recipe.augmentation == "robot":
            frame = without_painted_margin(frame)
        if self._effects and rng.random() < self._recipe.moved_share:
            move = close_view if rng.random() < _CLOSE_SHARE_OF_MOVED else moved_view
            if view := move(frame, size, self._depth_stride, rng):
                return view
        return _VIEWS[self._recipe.augmentation](frame, size, self._depth_stride, rng)

    def _sample(self, frame: Frame, size: tuple[int, int], rng: np.random.Generator) -> tuple[Array, ...]:
        recipe = self._recipe
        view = self._view(frame, size, rng)
        if self._effects and recipe.augmentation == "robot" and rng.random() < _BOARD_SHARE:
            view = with_boards(view, rng)
        if view.mount and rng.random() < recipe.mount_share:
            view, floor = vary_plane(view, view.mount, rng)
        else:
            view, floor = replace(view, mount=None), np.full_like(view.depth, -1)
        image, depth, measured = view.image, view.depth, view.depth > 0
        if self._effects and recipe.fill_holes:
            depth = fill_holes(depth, image)
        if self._effects and recipe.augmentation == "zoom":
            image = shift_colours(image, rng)
        elif self._effects and recipe.augmentation == "crop":
            image = shift_colours_and_border(image, rng)
        elif self._effects:
            if rng.random() < _SMUDGE_SHARE:
                # Teach the network that something covering the lens is very near, and not a far wall.
                image, cover = smudge(image, rng)
                covered = cover[:: self._depth_stride, :: self._depth_stride] > 0.5
                depth = np.where(covered, np.float32(_SMUDGE_DEPTH), depth)
                floor = floor * ~(covered & (floor > 0))
            image = degrade(image, rng)
        return image, intrinsics_input(view.camera), plane_input(view.mount), depth, measured, floor
