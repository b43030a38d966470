"""Everything that is carried from one frame to the next."""

from .correction.anchors import AnchorCorrection
from .correction.floor_finder import FloorFinder
from .geometry.camera import Camera
from .observation import Observation

_MAX_JUMP_S = 1.0


class SequenceState:
    """One camera's frames go through one of these, in order."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.floor_finder = FloorFinder()
        self.anchor_correction = AnchorCorrection()
        self._camera: Camera | None = None
        self._stamp: float | None = None

    def advance(self, observation: Observation) -> None:
        """Start afresh, unless the observation follows on from the last one."""
        stamp, last = observation.stamp, self._stamp
        follows = stamp is not None and last is not None and 0 <= stamp - last <= _MAX_JUMP_S
        if not follows or observation.camera != self._camera:
            self.reset()
        self._camera, self._stamp = observation.camera, stamp
