"""What diagnostics say about the latest frame: its mount, its anchors, and any warnings."""

import math

from ..correction.mount_refinement import MeasuredMount
from ..correction.surfaces import AnchorFit, MotionFit
from ..depth_frame import DepthFrame
from ..inference.model_file import LENS_BLIND, ModelFile
from ..messages.observing import Placement, Rig
from ..navigation.scan import beams_of

_ANCHOR_SCALES_THAT_FIT_A_MOUNT = (0.75, 1.33)


class FrameReport:
    def __init__(self, model: ModelFile, has_tf2: bool) -> None:
        self._model, self._has_tf2 = model, has_tf2
        self.values = {"mount": "waiting for an image", "anchor": "none", "floor": "not checked"}
        self.warnings: list[str] = []
        self.has_mount = False

    def note(self, frame: DepthFrame, placement: Placement, rig: Rig, measured: MeasuredMount) -> None:
        mount, frame_id, output_frame = placement.mount, placement.header.frame_id, placement.optical_frame
        warnings = []
        anchor = frame.anchor_fit
        motion = frame.motion_fit
        if frame.mount is None and anchor is None and not (motion and motion.points):
            is_blind = self._model.metadata.scale == LENS_BLIND
            basis = "ignores the lens, and can be far off" if is_blind else "rests on familiar sizes"
            warnings.append(f"Depth is unanchored: with no mount, anchor or motion, its scale {basis}.")
        if mount and frame.mount is None:
            warnings.append("This model needs to see the floor once before it can use the mount.")
        warnings.append(frame.mount_verdict.problem)
        low, high = _ANCHOR_SCALES_THAT_FIT_A_MOUNT
        if self._model.takes_mount and frame.mount and anchor and not low < anchor.scale < high:
            warnings.append("The anchors disagree with the mount. Check its height, and their frame.")
        if placement.anchors is not None and anchor is None:
            warnings.append(
                "Too few anchor ranges are in view, or they disagree or lie far beyond what the camera sees."
            )
        if placement.in_body_frame:
            warnings.append(f"The frame '{frame_id}' is not optical, so outputs are in '{output_frame}'.")
        elif "optical" not in frame_id.lower():
            warnings.append(f"The frame '{frame_id}' is not optical by its name. Points have z forward.")
        self.values["anchor"] = _described(anchor)
        self.values["mount"] = self._mount_description(placement, rig)
        self.values["measured_mount"] = str(measured) or "not known yet"
        self.values["floor"] = frame.mount_verdict.description
        self.values["motion"] = _motion_description(motion)
        self.values["memory"] = _memory_description(frame, rig)
        self.warnings = list(filter(None, [*warnings, placement.anchor_problem]))
        self.has_mount = mount is not None

    def _mount_description(self, placement: Placement, rig: Rig) -> str:
        if (mount := placement.mount) is None:
            by_tf = f"publish TF from '{rig.floor_frame}' to '{placement.header.frame_id}'"
            return (
                f"none: set mount_height and mount_pitch, or {by_tf if self._has_tf2 else 'install tf2_ros'}"
            )
        source = "parameters" if rig.mount else f"TF {rig.floor_frame}"
        pitch, roll = math.degrees(mount.pitch), math.degrees(mount.roll)
        return f"{source}: {mount.height:.3f} m, pitch {pitch:.1f} deg, roll {roll:.1f} deg"


def _described(anchor: AnchorFit | None) -> str:
    if anchor is None:
        return "none"
    source = f"{anchor.used} of {anchor.in_view} ranges" if anchor.used else "held"
    return f"scale {anchor.scale:.2f}, residual {100 * anchor.residual:.1f} %, {source}"


def _motion_description(motion: MotionFit | None) -> str:
    if motion is None:
        return "off"
    if not motion.points:
        return f"none: {motion.problem}"
    figures = f"{motion.points} points, scale {motion.scale:.2f}"
    if motion.problem:
        return f"{figures}, held: {motion.problem}"
    return f"{figures}, odometry good to {100 * (motion.odometry_error or 0):.1f} %"


def _memory_description(frame: DepthFrame, rig: Rig) -> str:
    plane = frame.surfaces.plane
    if plane is None:
        return "off: no mount"
    if frame.prediction.observation.pose is not None:
        return "on"
    return (
        f"off: no pose from TF '{rig.fixed_frame}' or camera_pose, so low obstacles are lost in the blind "
        f"zone, which begins {beams_of(plane).blind_zone:.2f} m ahead"
    )
