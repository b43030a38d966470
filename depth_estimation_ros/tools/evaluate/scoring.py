"""Scores the estimator on an RGB-D set. docs/accuracy.md defines each figure."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import cv2
import numpy as np

from ...arrays import Array, DepthMap, Mask, Points
from ...depth_frame import DepthFrame
from ...errors import BlindFrameError, InputError
from ...estimator import DepthEstimator, Finish
from ...geometry.mount import Mount
from ...navigation.scan import Scan
from ...observation import Observation
from ...recordings.datasets import Frame, StoredFrame
from ...settings import Settings
from ..estimator_pool import EstimatorPool
from .beam_metrics import OFF_FLOOR, beam_outcomes, heights, near_pixels_found
from .metrics import depth_errors, errors_by_range, scored_depth, scored_pixels
from .outline_metrics import outline_figures

_LIDAR_OUTLIERS = 0.2
_NO_SCAN = Scan(np.full(720, np.nan), -math.pi, math.pi / 360, 1.0)


@dataclass(frozen=True)
class Protocol:
    mounted: bool = False
    eigen_crop: bool = False
    pitch_error_deg: float = 0.0
    simulated_lidar: bool = False
    motion: bool = False  # the frames are one sequence, with poses


@dataclass(frozen=True)
class Score:
    truth: Frame
    depth: DepthMap
    valid: Mask
    is_blind: bool
    figures: dict[str, float]
    centimetres_by_range: dict[str, float]
    beams: dict[str, Mask]
    name: str = ""


def score_set(
    frames: Iterable[StoredFrame | None], pool: EstimatorPool, protocol: Protocol
) -> Iterator[Score]:
    """With `protocol.mounted`, frames that have no mount are not scored."""
    scoring = _score_in_order if protocol.motion else _score_alone
    found = False
    for score in scoring(filter(None, frames), pool, protocol):
        found = True
        if score:
            yield score
    if not found:
        raise InputError(
            "No frame has a mount. Give the set's mount columns or the bag's TF, or drop --mounted."
        )


def _score_alone(
    frames: Iterable[StoredFrame], pool: EstimatorPool, protocol: Protocol
) -> Iterator[Score | None]:
    def score_stored(index: int, stored: StoredFrame) -> Score | None:
        score = score_frame(stored.load(), pool, protocol, seed=index)
        return score and replace(score, name=stored.name)

    chosen = (stored for stored in frames if stored.mount or not protocol.mounted)
    return pool.run(partial(score_stored, *entry) for entry in enumerate(chosen))


def _score_in_order(
    frames: Iterable[StoredFrame], pool: EstimatorPool, protocol: Protocol
) -> Iterator[Score | None]:
    """Every frame is played, as on the robot, whether or not it can be scored."""

    def begin(index: int, stored: StoredFrame) -> tuple[str, Frame, Finish]:
        truth = stored.load()
        return stored.name, truth, pool.begin(_observation(truth, protocol, seed=index))

    has_poses = False
    for name, truth, finish in pool.run(partial(begin, *entry) for entry in enumerate(frames)):
        has_poses |= truth.pose is not None
        try:
            frame = finish()
        except BlindFrameError:
            frame = None
        if truth.mount or not protocol.mounted:
            score = score_result(truth, frame, pool.settings, protocol)
            yield score and replace(score, name=name)
    if not has_poses:
        raise InputError(
            "No frame has a pose. Give frames.csv the columns stamp, x, y, z, qx, qy, qz and qw, a TUM set "
            "its groundtruth.txt, or a bag its odometry; or drop --motion."
        )


def score_frame(
    truth: Frame, estimator: DepthEstimator | EstimatorPool, protocol: Protocol, seed: int = 0
) -> Score | None:
    """Of the picture alone. None if the frame has no true depth to score."""
    try:
        frame = estimator.estimate_alone(_observation(truth, protocol, seed))
    except BlindFrameError:
        frame = None
    return score_result(truth, frame, estimator.settings, protocol)


def score_result(
    truth: Frame, frame: DepthFrame | None, settings: Settings, protocol: Protocol
) -> Score | None:
    """`frame` is None if the estimator refused the picture."""
    valid = scored_pixels(truth.depth, protocol.eigen_crop)
    if not valid.any():
        return None
    dense = frame and frame.with_settings(filter_edges=False, max_range=math.inf)
    depth = scored_depth(_at_size_of(dense.depth, truth) if dense else np.full_like(truth.depth, np.nan))
    estimates, truths = depth[valid], truth.depth[valid]
    figures, by_range, beams = (
        depth_errors(estimates, truths) | outline_figures(depth, truth.depth, valid),
        {},
        {},
    )
    if len(found := near_pixels_found(estimates, truths)):
        figures["near_pixels_found"] = float(found.mean())
    if dense and dense.uncertainty is not None:
        within = np.abs(depth - truth.depth) <= 2 * _at_size_of(dense.uncertainty, truth)
        figures["within_two_deviations"] = np.count_nonzero(within & valid) / len(truths)
    if truth.mount and (raised := valid & (heights(truth, truth.mount) > OFF_FLOOR)).any():
        estimates, truths = depth[raised], truth.depth[raised]
        figures["abs_rel_obstacles"] = float(np.abs(estimates / truths - 1).mean())
        by_range = errors_by_range(estimates, truths)
    if protocol.mounted and truth.mount:
        scan = frame.obstacles.scan if frame and frame.mount else _NO_SCAN
        beams = beam_outcomes(scan, truth, truth.mount, settings)
    return Score(truth, depth, valid, frame is None, figures, by_range, beams)


def summarise(scores: Iterable[Score | None]) -> dict[str, Any]:
    per_image: dict[str, list[float]] = defaultdict(list)
    by_range: dict[str, list[float]] = defaultdict(list)
    beams: dict[str, Array] = defaultdict(lambda: np.zeros(2, int))
    blind_frames = 0
    for score in filter(None, scores):
        blind_frames += score.is_blind
        for name, value in score.figures.items():
            per_image[name].append(value)
        for band, error in score.centimetres_by_range.items():
            by_range[f"obstacle_error_cm_{band}"].append(error)
        for name, outcomes in score.beams.items():
            beams[name] += (outcomes.sum(), len(outcomes))
    if not per_image:
        raise InputError("No frame has true depth between 0 and 10 m. Check that depth is in millimetres.")
    return {
        **{name: float(np.mean(values)) for name, values in per_image.items()},
        **{name: float(hits / count) for name, (hits, count) in beams.items() if count},
        **{name: float(np.mean(errors)) for name, errors in sorted(by_range.items())},
        "frames": len(per_image["abs_rel"]),
        "blind_frames": blind_frames,
    }


def _observation(truth: Frame, protocol: Protocol, seed: int) -> Observation:
    mount = _tilted(truth.mount, protocol.pitch_error_deg) if protocol.mounted and truth.mount else None
    anchors = simulated_lidar(truth, np.random.default_rng(seed)) if protocol.simulated_lidar else None
    return replace(truth.observation(), mount=mount, anchors=anchors)


def _tilted(mount: Mount, degrees: float) -> Mount:
    return replace(
        mount, pitch=float(np.clip(mount.pitch + math.radians(degrees), -math.pi / 2, math.pi / 2))
    )


def _at_size_of(values: Array, truth: Frame) -> Array:
    return cv2.resize(values, truth.camera.size, interpolation=cv2.INTER_NEAREST_EXACT)


def simulated_lidar(truth: Frame, rng: np.random.Generator) -> Points:
    """The middle row of the true depth, with 1 cm of noise, and a fifth replaced by random ranges."""
    x, y = truth.camera.rays
    row = truth.camera.height // 2
    columns = np.flatnonzero(truth.depth[row])[::2]
    depth = truth.depth[row, columns] + rng.normal(0, 0.01, len(columns))
    depth = np.where(rng.random(len(depth)) < _LIDAR_OUTLIERS, rng.uniform(0.3, 10, len(depth)), depth)
    return np.stack([x[0, columns] * depth, y[row, 0] * depth, depth], 1)
