"""Measures a camera's mount, and the field of view of a lens with no calibration, from a bag of a drive."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from ..arrays import DepthMap
from ..correction.mount_refinement import MountRefiner
from ..correction.stereo.field_of_view import FieldOfViewMeter
from ..correction.stereo.view import View
from ..errors import BlindFrameError, InputError
from ..estimator import DepthEstimator
from ..geometry.camera import Camera
from ..geometry.odometer import Odometer
from ..observation import Observation
from ..recordings.bags.drives import Posed, posed_observations
from ..recordings.bags.synchronizer import Synchronizer

_ENOUGH_METRES, _ENOUGH_SAMPLES = 40.0, 1000


def measure_lens(
    synchronizer: Synchronizer, estimator: DepthEstimator, tick: Callable[[], object]
) -> dict[str, float]:
    """The rig's field of view is the first guess."""

    def depth_of(observation: Observation) -> DepthMap:
        return estimator.estimate_alone(observation).surfaces.depth

    meter = FieldOfViewMeter()
    for observation, pose, stamp in _ticking(synchronizer, tick):
        view = View.of(observation.image, observation.camera, pose, stamp)
        with suppress(BlindFrameError):
            meter.add(view, partial(depth_of, observation))
    degrees = meter.degrees()
    return {
        "horizontal_fov_deg": degrees,
        "focal_length_pixels": Camera.from_fov(*observation.camera.size, degrees).fx,
    }


def measure_mount(
    synchronizer: Synchronizer, estimator: DepthEstimator, tick: Callable[[], object]
) -> dict[str, float | None]:
    """By the settings' names. `estimator` must leave the mount alone: its own samples end at each gap."""
    refiner, odometer = MountRefiner(_ENOUGH_SAMPLES), Odometer()
    for observation, pose, stamp in _ticking(synchronizer, tick):
        if observation.mount is None:
            raise InputError(
                "The bag's TF has no mount to start from. Give --floor-frame, or a rough --mount-height and "
                "--mount-pitch."
            )
        odometer.advance(stamp, pose)
        with suppress(BlindFrameError):
            frame = estimator.estimate_next(refiner.refined(observation), remember=False)
            refiner.learn(frame.surfaces, odometer.metres)
        if odometer.metres > _ENOUGH_METRES:
            break
    if refiner.measured.pitch is None:
        raise InputError(
            f"The mount cannot be measured from this drive of {odometer.metres:.1f} m. Drive at least 4 m "
            "over a level floor with some pattern, and keep the camera fixed on the robot."
        )
    return {f"mount_{name}": value for name, value in refiner.measured._asdict().items()}


def _ticking(synchronizer: Synchronizer, tick: Callable[[], object]) -> Iterator[Posed]:
    for posed in posed_observations(synchronizer):
        tick()
        if posed:
            yield posed
