"""Runs a model file on a pinhole image."""

import threading
import time
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..arrays import Array, DepthMap, Pixels
from ..errors import InputError
from ..geometry.camera import Camera
from ..geometry.mount import Mount
from ..geometry.upright import turned_camera, turned_mount, turned_picture
from ..settings import Settings
from .model_file import ModelFile
from .runner_cache import RunnerCache


@dataclass(frozen=True)
class NetworkOutput:
    """Maps at the network's own resolution, which `camera` describes."""

    camera: Camera
    depth: DepthMap
    spread: Array | None  # one standard deviation, as a share of depth
    floor_probability: Array | None
    max_range: float  # the farthest depth that the model knows
    seconds: float  # spent in the runtime alone


class Network:
    def __init__(self, model: ModelFile, settings: Settings) -> None:
        self.model = model
        self.runner = RunnerCache(model, settings)
        self._framing = lru_cache(maxsize=4)(model.metadata.framing)
        self._in_use = threading.Lock()  # a runner has one set of buffers

    @property
    def description(self) -> str:
        return self.runner.description

    def __call__(
        self, image: Pixels, camera: Camera, mount: Mount | None, quality: str, turns: int = 0
    ) -> NetworkOutput:
        """The network is shown the picture after `turns` quarter turns, and its maps are turned back."""
        framing = self._framing(turned_camera(camera, turns), quality)
        image, mount = turned_picture(image, turns), mount and turned_mount(mount, turns)
        inputs = self.model.feed(image, framing, mount)
        with self._in_use:
            runner = self.runner(framing.input_size)
            started = time.perf_counter()
            outputs = runner(inputs)
            seconds = time.perf_counter() - started
        maps = {
            name: turned_picture(framing.without_padding(output[0]), -turns)
            for name, output in outputs.items()
        }
        depth = maps["depth"]
        if not all(np.isfinite(values).all() for values in maps.values()) or depth.min() <= 0:
            raise InputError("The network's output is not finite. Try another back end, or export it again.")
        camera = turned_camera(framing.content, -turns).resized(depth.shape[1], depth.shape[0])
        return NetworkOutput(
            camera, depth, maps.get("spread"), maps.get("floor"), self.model.metadata.max_range, seconds
        )
