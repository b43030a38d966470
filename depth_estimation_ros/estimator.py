"""The road of a frame: observation, pinhole picture, network, corrections, outputs."""

from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from .arrays import Pixels, Points
from .correction.floor import fit_floor
from .correction.floor_contact import stand_on_floor
from .correction.mount_check import MIN_CHECKED_SHARE, MountCheck, check_mount
from .correction.surfaces import Correction, Surfaces
from .depth_frame import DepthFrame, Prediction
from .errors import InputError
from .geometry.camera import Camera
from .geometry.floor_plane import floor_plane
from .geometry.mount import Mount
from .images.rectifier import Rectifier
from .images.visibility import read_self_mask
from .inference.model_file import ModelFile
from .inference.network import Network, NetworkOutput
from .observation import Observation
from .sequence_state import SequenceState
from .settings import Settings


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
    ) -> DepthFrame:
        """Depth for an RGB or grey uint8 image.

        `anchors` are true points in the optical frame. With a `stamp` in seconds, their scale is held through
        short gaps between them.
        """
        return self.correct(self.predict(Observation(image, camera, mount, anchors, stamp)))

    def predict(self, observation: Observation) -> Prediction:
        """The steps that need no earlier frame, so that a recording's frames can take them in parallel."""
        settings = self.settings
        rectifier = self._rectifier_for(observation.camera, settings.decimation)
        color = rectifier(observation.image)
        rectifier.visibility.require_scene(color)
        output = self.network(color, rectifier.camera, observation.mount, settings.quality)
        return Prediction(observation, settings, rectifier.camera, color, rectifier.visibility, output)

    def correct(self, prediction: Prediction) -> DepthFrame:
        """The steps that remember earlier frames. Give it one camera's predictions, in order."""
        observation, state = prediction.observation, self.state
        state.advance(observation)
        surfaces = _surfaces_of(prediction.output, observation.mount)
        corrections: list[Correction] = [
            fit_floor,
            stand_on_floor,
            state.floor_finder,
            state.anchor_correction,
        ]
        for correction in corrections:
            surfaces = correction(surfaces, observation)
        return DepthFrame(prediction, surfaces, prediction.settings)

    def estimate_alone(self, observation: Observation) -> DepthFrame:
        """With nothing carried over from earlier frames, even if the observation has a stamp."""
        self.reset()
        return self.correct(self.predict(observation))

    def reset(self) -> None:
        """Forget earlier frames."""
        self.state.reset()

    def check_mount(self, frame: DepthFrame) -> MountCheck | None:
        """A second opinion on a frame's mount, at the cost of running the network again.

        A network that is told the mount obeys it, so only its view without one can show an error.
        """
        surfaces = frame.surfaces
        if not (surfaces.plane and self.network.model.takes_mount):
            return None
        if surfaces.floor.mean() < MIN_CHECKED_SHARE:
            return None
        unaided = self.network(frame.color, frame.camera, None, self.settings.quality)
        return check_mount(unaided.depth, surfaces.floor, surfaces.plane)


def _surfaces_of(output: NetworkOutput, mount: Mount | None) -> Surfaces:
    return Surfaces(
        output.camera,
        output.depth,
        output.spread,
        output.floor_probability,
        floor=np.zeros(output.depth.shape, bool),
        plane=floor_plane(output.camera, mount) if mount else None,
        is_scaled=output.floor_probability is not None,
    )
