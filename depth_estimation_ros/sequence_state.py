"""Everything that is carried from one frame to the next."""

from .correction.anchors import AnchorCorrection
from .correction.floor_finder import FloorFinder
from .correction.floor_memory import FloorMemory
from .correction.motion.correction import MotionCorrection
from .correction.mount_refinement import MountRefiner
from .geometry.camera import Camera
from .geometry.odometer import Odometer
from .navigation.memory import ObstacleMemory
from .navigation.mount_monitor import MountMonitor
from .observation import Observation

_MAX_JUMP_S = 1.0


class SequenceState:
    """One camera's frames go through one of these, in order."""

    def __init__(self) -> None:
        self.mount_monitor = MountMonitor()
        self.reset()

    def reset(self) -> None:
        self.mount_monitor.reset()
        self._camera: Camera | None = None
        self._stamp: float | None = None
        self._forget_scales()

    def advance(self, observation: Observation) -> None:
        """Forget whatever no longer holds for this observation."""
        stamp, last = observation.stamp, self._stamp
        if stamp is None or last is None or observation.camera != self._camera:
            self.reset()
        elif not 0 <= stamp - last <= _MAX_JUMP_S:
            self._forget_scales()  # but not the verdict on the mount: a pause mends no wrong mount
        self._camera, self._stamp = observation.camera, stamp
        if (
            stamp is not None
            and observation.pose is not None
            and self.odometer.advance(stamp, observation.pose)
        ):
            self._forget_places()

    def _forget_scales(self) -> None:
        self.floor_finder = FloorFinder()
        self.anchor_correction = AnchorCorrection()
        self.mount_refiner = MountRefiner()
        self.odometer = Odometer()
        self._forget_places()

    def _forget_places(self) -> None:
        """All that was put somewhere by a pose."""
        self.memory = ObstacleMemory()
        self.floor_memory = FloorMemory()
        self.motion = MotionCorrection()
