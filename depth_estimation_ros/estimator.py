"""The road of a frame: observation, upright pinhole picture, network, corrections, outputs."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from .arrays import Array, Pixels, Points
from .correction.floor import fit_floor
from .correction.floor_contact import stand_on_floor
from .correction.guard import apply_corrections
from .correction.mount_check import MountCheck, check_mount
from .correction.outlines import trim_outlines
from .correction.surfaces import Surfaces
from .depth_frame import DepthFrame, Prediction
from .errors import InputError
from .geometry.camera import Camera
from .geometry.floor_plane import floor_plane
from .geometry.mount import Mount
from .geometry.upright import upright_turns
from .images.rectifier import Rectifier
from .images.visibility import read_self_mask
from .inference.backends import cpu_backends
from .inference.model_file import ModelFile
from .inference.network import Network
from .navigation.mount_monitor import MountVerdict
from .observation import Observation
from .sequence_state import SequenceState
from .settings import Settings

_CHECKED_QUALITY = "balanced"  # the check's limits hold for this one

Predict = Callable[[Observation], Prediction]


class Finish(Protocol):
    """The rest of the road, for a frame whose network has run."""

    def __call__(self, remember: bool = True) -> DepthFrame: ...


class DepthEstimator:
    """Takes the keywords of `Settings`. Use one estimator per camera, from one thread at a time."""

    def __init__(self, model: str | Path | None = None, **settings: Any) -> None:
        self.settings = Settings().changed(model=model, **settings)
        self.network = Network(ModelFile.open(model), self.settings)
        self.state = SequenceState()
        self_mask = read_self_mask(self.settings.self_mask) if self.settings.self_mask else None
        self._rectifier_for = lru_cache(maxsize=1)(partial(Rectifier, self_mask=self_mask))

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
        pose: Array | None = None,
    ) -> DepthFrame:
        """Depth for an RGB or grey uint8 image.

        `anchors` are true points in the optical frame. Frames with a `stamp`, in seconds, form a sequence:
        the anchors' scale is held through short gaps, and the mount is checked against the pictures.
        `pose` is a 4x4 from the optical frame into one that stands still. It gives obstacles a memory,
        and corrects depth by the camera's motion.
        """
        return self.estimate_next(Observation(image, camera, mount, anchors, stamp, pose))

    def estimate_next(
        self, observation: Observation, remember: bool = True, predict: Predict | None = None
    ) -> DepthFrame:
        """The whole road, for the next frame of a sequence. `predict` may stand in for our own.

        A caller that reads no obstacles can save the work of their memory, with `remember` off.
        """
        # Here too, since the sequence goes on through a frame that fails: a bare wall must not end it.
        self.state.advance(observation)
        if self.settings.refine_mount:
            observation = self.state.mount_refiner.refined(observation)
        return self.correct((predict or self.predict)(observation), remember)

    def begin(self, observation: Observation, predict: Predict | None = None) -> Finish:
        """Runs the network ahead of the sequence, on any thread, while earlier frames are still corrected.

        Call the results in order. Each gives what `estimate_next` would have given, or raises what it would.
        """
        run_network = predict or self.predict
        early: Prediction | InputError
        try:
            refiner = self.state.mount_refiner
            early = run_network(refiner.corrected(observation) if self.settings.refine_mount else observation)
        except InputError as error:
            early = error

        def reuse(refined: Observation) -> Prediction:
            if isinstance(early, InputError):
                raise early
            if refined.mount != early.observation.mount:  # the frames in between have corrected it
                return run_network(refined)
            return replace(early, observation=refined)

        return partial(self.estimate_next, observation, predict=reuse)

    def predict(self, observation: Observation) -> Prediction:
        """The steps that need no earlier frame."""
        settings = self.settings
        rectifier = self._rectifier_for(observation.camera, settings.decimation)
        color = rectifier(observation.image)
        rectifier.visibility.require_scene(color)
        mount = observation.mount
        output = self.network(color, rectifier.camera, mount, settings.quality, upright_turns(mount))
        return Prediction(observation, settings, rectifier.camera, color, rectifier.visibility, output)

    def correct(self, prediction: Prediction, remember: bool = True) -> DepthFrame:
        """The steps that need earlier frames. Give it one camera's predictions, in order."""
        observation, settings, state = prediction.observation, prediction.settings, self.state
        state.advance(observation)
        by_floor = (fit_floor, trim_outlines, stand_on_floor, state.floor_finder)
        corrections = (*by_floor, partial(self._by_motion, prediction), state.anchor_correction)
        surfaces = apply_corrections(corrections, _surfaces_of(prediction), observation, settings)
        if settings.refine_mount:
            state.mount_refiner.learn(surfaces, state.odometer.metres)
        if settings.use_motion:
            surfaces = self._with_remembered_floor(prediction, surfaces)
        frame = DepthFrame(prediction, surfaces, self._mount_verdict(prediction, surfaces), settings)
        return frame.with_memory(state.memory, state.odometer.metres) if remember else frame

    def estimate_alone(self, observation: Observation) -> DepthFrame:
        """As if the observation had no stamp, so that nothing is carried over from other frames."""
        return self.estimate_next(replace(observation, stamp=None, pose=None))

    def reset(self) -> None:
        """Forget earlier frames."""
        self.state.reset()

    def never_wait(self, report: Callable[[str], object]) -> None:
        """For a live camera: let no frame wait for a GPU's engine, or for a check of the mount."""
        self.network.runner.never_wait(report)
        self.state.mount_monitor.waits = False

    def check_mount(self, frame: DepthFrame) -> MountCheck | None:
        """A second opinion on a frame's mount, which runs the network again. None if there can be none."""
        if frame.mount is None or not self.network.model.takes_mount:
            return None
        return _second_opinion(self.network, frame.prediction, frame.surfaces)

    def _by_motion(self, prediction: Prediction, surfaces: Surfaces, observation: Observation) -> Surfaces:
        if not prediction.settings.use_motion:
            return surfaces
        masked = prediction.visibility.unknown_at(surfaces.camera.size)
        return self.state.motion(
            surfaces, observation, prediction.color, prediction.camera, masked, prediction.settings
        )

    def _with_remembered_floor(self, prediction: Prediction, surfaces: Surfaces) -> Surfaces:
        memory, observation, color = self.state.floor_memory, prediction.observation, prediction.color
        memory.learn(surfaces, observation, color, self.state.odometer.metres)
        recalled = memory.recall(surfaces, observation, color, prediction.settings)
        # In the dark, or in a blur, everything is plain and has the floor's colour.
        return surfaces if recalled is surfaces or prediction.legibility.problem else recalled

    def _mount_verdict(self, prediction: Prediction, surfaces: Surfaces) -> MountVerdict:
        mount, stamp = prediction.observation.mount, prediction.observation.stamp
        if mount is None or stamp is None or not self.network.model.takes_mount:
            return MountVerdict("not checked")
        check = partial(_second_opinion, self._checking_network, prediction, surfaces)
        return self.state.mount_monitor.update(mount, stamp, check)

    @cached_property
    def _checking_network(self) -> Network:
        """A copy on one CPU thread, so that no frame queues behind a check."""
        backend = self.settings.backend
        on_cpu = backend if backend in cpu_backends() else next(iter(cpu_backends()), backend)
        return Network(self.network.model, self.settings.changed(backend=on_cpu, threads=1))


def _second_opinion(network: Network, prediction: Prediction, surfaces: Surfaces) -> MountCheck | None:
    if prediction.legibility.problem:
        return None
    turns = upright_turns(prediction.observation.mount)
    unaided = network(prediction.color, prediction.camera, None, _CHECKED_QUALITY, turns)
    return check_mount(prediction.color, unaided.depth, surfaces)


def _surfaces_of(prediction: Prediction) -> Surfaces:
    output, mount = prediction.output, prediction.observation.mount
    return Surfaces(
        output.camera,
        output.depth,
        output.spread,
        output.floor_probability,
        floor=np.zeros(output.depth.shape, bool),
        plane=floor_plane(output.camera, mount) if mount else None,
        is_scaled=output.floor_probability is not None,
    )
