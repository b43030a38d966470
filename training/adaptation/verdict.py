"""The embedded model against the adapted one, on the held-out frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from depth_estimation_ros.arrays import Pixels
from depth_estimation_ros.errors import BlindFrameError
from depth_estimation_ros.estimator import DepthEstimator
from depth_estimation_ros.images.files import write_image
from depth_estimation_ros.images.previews import ColourScale, colour_map
from depth_estimation_ros.recordings.datasets import Frame, StoredFrame
from depth_estimation_ros.tools.evaluate.scoring import Protocol, score_frame, summarise

_MIN_GAIN = 0.05  # less is within the noise of a few stretches
_BEAMS_FOUND, _NOISE_IN_FOUND = ("obstacle_beams_found", "drop_off_beams_found"), 0.002
_SHOWN, _PANEL_WIDTH = 6, 320
_TITLES = ("image", "before", "after", "measured")


@dataclass(frozen=True)
class Verdict:
    frames: int
    before: dict[str, Any]
    after: dict[str, Any]
    picture: Path
    model: Path | None = None

    @property
    def objection(self) -> str:
        """Why the adapted model must not be used. Empty if it is better."""
        if not self.after["abs_rel"] < (1 - _MIN_GAIN) * self.before["abs_rel"]:
            return "The adapted model is no better"
        # Without a mount there is no scan, so near pixels stand in for its beams.
        for name in [name for name in _BEAMS_FOUND if name in self.before] or ["near_pixels_found"]:
            before, after = self.before.get(name, 0.0), self.after.get(name, 0.0)
            if after < before - _NOISE_IN_FOUND:
                return f"The adapted model finds fewer obstacles ({after:.1%}, against {before:.1%})"
        return ""


def judge(candidate: Path, frames: Sequence[StoredFrame], picture: Path) -> Verdict:
    """Each frame is given its mount if it has one, as it will be on the robot."""
    estimators = [DepthEstimator(model, filter_edges=False) for model in (None, candidate)]
    protocol = Protocol(mounted=True)
    before, after = (
        summarise(score_frame(stored.load(), estimator, protocol) for stored in frames)
        for estimator in estimators
    )
    shown = frames[:: -(-len(frames) // _SHOWN)]
    write_image(picture, np.vstack([row for stored in shown for row in _row(stored.load(), estimators)]))
    return Verdict(len(frames), before, after, picture)


def _row(frame: Frame, estimators: Sequence[DepthEstimator]) -> list[Pixels]:
    try:
        depths = [
            estimator.estimate(frame.image, frame.camera, frame.mount).depth for estimator in estimators
        ]
    except BlindFrameError:
        return []
    measured = cv2.dilate(frame.depth, np.ones((3, 3)))
    maps, scale = [*depths, np.where(measured > 0, measured, np.float32(np.nan))], ColourScale.of(depths[-1])
    panels = [frame.image, *(colour_map(depth, scale) for depth in maps)]
    size = (_PANEL_WIDTH, _PANEL_WIDTH * frame.camera.height // frame.camera.width)
    panels = [cv2.resize(panel, size, interpolation=cv2.INTER_AREA) for panel in panels]
    for panel, title in zip(panels, _TITLES, strict=True):
        panel[:22, :90] = 0
        cv2.putText(panel, title, (4, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255), 1, cv2.LINE_AA)
    return [np.hstack(panels)]
