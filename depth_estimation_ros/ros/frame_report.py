"""What diagnostics say about the latest frame: its mount, its anchors, and any warnings."""

import math
import time
from collections import deque

from ..correction.surfaces import AnchorFit
from ..depth_frame import DepthFrame
from ..estimator import DepthEstimator
from ..geometry.mount import Mount
from ..inference.model_file import LENS_BLIND
from ..messages.observing import Placement, Rig

_CHECK_PERIOD_S, _SETTLED_PERIOD_S = 2.0, 15.0
_SAME_TILT = math.cos(math.radians(5))
_ANCHOR_SCALES_THAT_FIT_A_MOUNT = (0.75, 1.33)


class FrameReport:
    def __init__(self, estimator: DepthEstimator, has_tf2: bool) -> None:
        # Any other model has no second opinion on the mount, and may get all its scale from the anchors.
        self._model_takes_mount = estimator.network.model.takes_mount
        self.values = {
            "mount": "waiting for an image",
            "anchor": "none",
            "floor": "unknown" if self._model_takes_mount else "not checked",
        }
        self.warnings: list[str] = []
        self._estimator, self._has_tf2 = estimator, has_tf2
        self._disagreements: deque[bool] = deque(maxlen=3)
        self._checked_at = -math.inf
        self._passed: Mount | None = None

    def note(self, frame: DepthFrame, placement: Placement, rig: Rig) -> None:
        mount, frame_id, output_frame = placement.mount, placement.header.frame_id, placement.optical_frame
        warnings = []
        anchor = frame.anchor_fit
        if frame.mount is None and anchor is None:
            is_blind = self._estimator.network.model.metadata.scale == LENS_BLIND
            basis = "ignores the lens, and can be far off" if is_blind else "rests on familiar sizes"
            warnings.append(f"Depth is unanchored: with no mount or anchor, its scale {basis}.")
        if mount and frame.mount is None:
            warnings.append("This model needs to see the floor once before it can use the mount.")
        elif frame.mount is None:
            warnings.append("Obstacles and the scan need a mount.")
        elif self._model_takes_mount and self._floor_disagrees(frame, frame.mount):
            warnings.append("The floor seen disagrees with the mount. Check its height, pitch and roll.")
        low, high = _ANCHOR_SCALES_THAT_FIT_A_MOUNT
        if self._model_takes_mount and frame.mount and anchor and not low < anchor.scale < high:
            warnings.append("The anchors disagree with the mount. Check its height, and their frame.")
        if placement.anchors is not None and anchor is None:
            warnings.append("Too few anchor ranges are in view, or they do not agree.")
        if output_frame != frame_id:
            warnings.append(f"The frame '{frame_id}' is not optical, so outputs are in '{output_frame}'.")
        elif "optical" not in frame_id.lower():
            warnings.append(f"The frame '{frame_id}' is not optical by its name. Points have z forward.")
        self.values["anchor"] = _described(anchor)
        self.values["mount"] = self._mount_description(placement, rig)
        self.warnings = [*warnings, *filter(None, [placement.anchor_problem])]

    def _mount_description(self, placement: Placement, rig: Rig) -> str:
        if (mount := placement.mount) is None:
            by_tf = f"publish TF from '{rig.floor_frame}' to '{placement.header.frame_id}'"
            return (
                f"none: set mount_height and mount_pitch, or {by_tf if self._has_tf2 else 'install tf2_ros'}"
            )
        source = "parameters" if rig.mount else f"TF {rig.floor_frame}"
        pitch, roll = math.degrees(mount.pitch), math.degrees(mount.roll)
        return f"{source}: {mount.height:.3f} m, pitch {pitch:.1f} deg, roll {roll:.1f} deg"

    def _floor_disagrees(self, frame: DepthFrame, mount: Mount) -> bool:
        """Each check costs a frame's time, so a mount that has passed, and stays put, is seldom checked."""
        age, last = time.monotonic() - self._checked_at, self._passed
        is_settled = (
            last and last.down @ mount.down > _SAME_TILT and abs(last.height / mount.height - 1) < 0.1
        )
        if age >= (_SETTLED_PERIOD_S if is_settled else _CHECK_PERIOD_S):
            self._checked_at = time.monotonic()
            check = self._estimator.check_mount(frame)
            self.values["floor"] = "not in sight"
            if check:
                tilt = math.degrees(check.tilt)
                self.values["floor"] = (
                    f"{check.height_ratio:.2f} times the mount's height, tilted {tilt:.0f} deg"
                )
                self._disagreements.append(check.disagrees)
                self._passed = None if any(self._disagreements) else mount
        # One frame can mislead; a wrong mount stays wrong.
        return sum(self._disagreements) >= 2


def _described(anchor: AnchorFit | None) -> str:
    if anchor is None:
        return "none"
    source = f"{anchor.used} of {anchor.in_view} ranges" if anchor.used else "held"
    return f"scale {anchor.scale:.2f}, residual {100 * anchor.residual:.1f} %, {source}"
