"""Runs many episodes, one on each core, and sums them up."""

import multiprocessing
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2

from depth_estimation_ros.arrays import Array
from depth_estimation_ros.estimator import DepthEstimator
from depth_estimation_ros.inference.backends import thread_count
from depth_estimation_ros.settings import Settings

from ..scenes.catalogue import Catalogue
from ..scenes.palette import Palette
from .episode import Episode, Outcome
from .sensors import CameraSensor, Sensor, TrueDepthSensor, lidar
from .video import draw

_COUNTED_ENDINGS = {"goals": "goal", "collisions": "collision", "falls": "fall", "stuck": "stuck"}


@dataclass(frozen=True)
class Trial:
    sensor: str  # camera, true-depth or lidar
    seed: int
    held_out: bool
    assets: Path | None  # None furnishes the rooms with props alone
    settings: Settings
    is_filmed: bool = False

    def run(self, episodes: int) -> Iterator[tuple[Outcome, list[Array]]]:
        """In order, each episode's outcome, and its film as JPEG pictures."""
        # A forked child would inherit the locks of threads that it does not have.
        pool = ProcessPoolExecutor(
            min(thread_count(self.settings), episodes), multiprocessing.get_context("spawn")
        )
        try:
            yield from pool.map(self.run_one, range(episodes))
        finally:
            pool.shutdown(cancel_futures=True)

    def run_one(self, number: int) -> tuple[Outcome, list[Array]]:
        cv2.setNumThreads(1)  # the episodes already fill the cores
        episode = Episode(*_assets(self.assets, self.held_out), self.seed, number)
        film = [
            cv2.imencode(".jpg", cv2.cvtColor(draw(episode, reading), cv2.COLOR_RGB2BGR))[1]
            for reading in episode.run(self._sensor(episode))
            if self.is_filmed
        ]
        return episode.outcome, film

    def _sensor(self, episode: Episode) -> Sensor:
        if self.sensor == "camera":
            return CameraSensor(_estimator(self.settings), episode.robot)
        return lidar if self.sensor == "lidar" else TrueDepthSensor(episode.robot)


def summary(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    endings = [outcome.ending for outcome in outcomes]
    return {
        "episodes": len(outcomes),
        **{name: endings.count(ending) for name, ending in _COUNTED_ENDINGS.items()},
        "metres": round(sum(outcome.metres for outcome in outcomes), 1),
        "seconds": round(sum(outcome.seconds for outcome in outcomes), 1),
    }


@lru_cache(maxsize=1)
def _assets(folder: Path | None, held_out: bool) -> tuple[Catalogue, Palette]:
    catalogue = Catalogue(folder, held_out)
    return catalogue, Palette(catalogue, [], held_out)


@lru_cache(maxsize=1)
def _estimator(settings: Settings) -> DepthEstimator:
    return DepthEstimator(**vars(settings.changed(threads=1)))
