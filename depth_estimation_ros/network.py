"""Runs a model file on a pinhole image."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array, DepthMap, Pixels
from .backends import Runner, installed_backends, load_runner
from .camera import Camera
from .errors import InputError
from .model_file import ModelFile
from .mount import Mount
from .network_inputs import Framing, intrinsics_input, plane_input


@dataclass(frozen=True)
class NetworkOutput:
    """Maps at the network's own resolution, which `camera` describes."""

    camera: Camera
    depth: DepthMap
    spread: Array | None  # one standard deviation, as a share of depth
    floor_odds: Array | None


class Network:
    def __init__(self, model: ModelFile, backend: str, threads: int) -> None:
        self.model = model
        self._backends = installed_backends(backend)
        self._threads = threads
        self._runner: Runner | None = None
        self._runner_size = (0, 0)

    @property
    def description(self) -> str:
        runner = self._runner
        return runner.description if runner else f"{self._backends[0]}, waiting for an image"

    def framing(self, camera: Camera, quality: str) -> Framing:
        metadata = self.model.metadata
        return Framing.choose(
            camera, metadata.quality_pixels[quality], metadata.size_multiple, metadata.output_stride
        )

    def runner(self, size: tuple[int, int]) -> Runner:
        if self._runner is None or size != self._runner_size:
            self._runner = None  # frees its weights before the next are built
            self._runner = load_runner(self._backends, self.model, size, self._threads)
            self._runner_size = size
        return self._runner

    def inputs(self, image: Pixels, framing: Framing, mount: Mount | None) -> dict[str, Array]:
        offered = {
            "image": framing.image_input(image),
            "intrinsics": intrinsics_input(framing.content),
            "plane": plane_input(mount),
        }
        return {name: offered[name][None] for name in self.model.inputs}

    def __call__(self, image: Pixels, framing: Framing, mount: Mount | None) -> NetworkOutput:
        outputs = self.runner(framing.input_size)(self.inputs(image, framing, mount))
        maps = {name: framing.without_padding(output[0]) for name, output in outputs.items()}
        depth = maps["depth"]
        if not all(np.isfinite(values).all() for values in maps.values()) or depth.min() <= 0:
            raise InputError("The network's output is not finite. Try another back end, or export it again.")
        camera = framing.content.resized(depth.shape[1], depth.shape[0])
        return NetworkOutput(camera, depth, maps.get("spread"), maps.get("floor"))
