"""The sets that a run draws from: checked, weighted, and split by scene."""

import contextlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from depth_estimation_ros.arrays import Array
from depth_estimation_ros.errors import InputError
from depth_estimation_ros.estimator import DepthEstimator
from depth_estimation_ros.recordings.datasets import Frame, StoredFrame, list_frames

from ..recipes import Recipe

_FEWEST_SCENES_TO_SPARE_ONE = 5
_UNIT_SAMPLES = 12
_NEAREST_MEDIAN, _USUAL_NEAREST_MEDIAN, _USUAL_SHARE_OF_RANGE = 0.05, 0.5, 0.5
_MAX_DISAGREEMENT = 4.0


@dataclass(frozen=True)
class Selection:
    """Some frames of a set."""

    frames: Sequence[StoredFrame]
    indices: Array
    weight: float = 1.0

    def draw(self, rng: np.random.Generator) -> StoredFrame:
        return self.frames[int(self.indices[rng.integers(len(self.indices))])]


def open_set(source: Path, weight: float, recipe: Recipe) -> tuple[Selection, Selection]:
    """Check a data set, and split it into training and validation frames."""
    frames = list_frames(source)
    if recipe.check_depth_unit:
        _require_plausible_unit(frames, source, recipe.max_range)
    held_out = held_out_by_scene(frames, recipe.validation_share)
    return Selection(frames, np.flatnonzero(~held_out), weight), Selection(frames, np.flatnonzero(held_out))


def held_out_by_scene(frames: Sequence[StoredFrame], share: float) -> Array:
    """A mask of the validation frames. It goes by scene name, so adding frames does not change the split."""
    draws = np.fromiter((zlib.crc32(frame.scene.encode()) for frame in frames), np.uint32, len(frames))
    held_out = draws < share * 2**32
    if share and not held_out.any() and len(np.unique(draws)) >= _FEWEST_SCENES_TO_SPARE_ONE:
        return draws == draws.min()
    return held_out & ~held_out.all()


def _require_plausible_unit(stored: Sequence[StoredFrame], source: Path, max_range: float) -> None:
    frames = []
    for index in np.unique(np.linspace(0, len(stored) - 1, _UNIT_SAMPLES).astype(int)):
        with contextlib.suppress(InputError):  # an unreadable frame is reported during training
            frames.append(stored[index].load())
    measured = [frame for frame in frames if frame.depth.any()]
    if not frames:
        return
    median = float(np.median([_median(frame) for frame in measured] or [0]))
    if _USUAL_NEAREST_MEDIAN < median < _USUAL_SHARE_OF_RANGE * max_range:
        return
    if not _NEAREST_MEDIAN < median < max_range or _embedded_model_disagrees(measured, max_range):
        raise InputError(
            f"The median depth in {source} is {median:.3g} m, which is not plausible. Depth must be in "
            "millimetres. If it is, raise the recipe's 'max_range', or set 'check_depth_unit' to false."
        )


def _median(frame: Frame) -> float:
    return float(np.median(frame.depth[frame.depth > 0]))


def _embedded_model_disagrees(frames: Sequence[Frame], max_range: float) -> bool:
    """Whether the embedded model sees a very different scale in these frames.

    The numbers alone cannot tell a room stored in centimetres from a table top stored in millimetres.
    """
    estimator, ratios = DepthEstimator(backend="onnxruntime", filter_edges=False, max_range=1000), []
    for frame in frames:
        with contextlib.suppress(InputError):
            seen = estimator.estimate(frame.image, frame.camera).depth
            ratios.append(_median(frame) / float(np.nanmedian(seen)))
    ratio = float(np.median(ratios or [1]))
    # The embedded model cannot judge a set that reaches beyond its own range.
    can_judge_far = max_range <= estimator.network.model.metadata.max_range
    return ratio < 1 / _MAX_DISAGREEMENT or (can_judge_far and ratio > _MAX_DISAGREEMENT)
