"""A bag's images with their poses, for work that rests on the camera's motion."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from ...arrays import Array
from ...errors import InputError
from ...messages.builders import seconds
from ...observation import Observation
from .synchronizer import Synchronizer

_PERIOD_S = 0.095  # pictures that come faster add nothing


class Posed(NamedTuple):
    observation: Observation
    pose: Array
    stamp: float


def posed_observations(synchronizer: Synchronizer) -> Iterator[Posed | None]:
    """One item for each image, which is None if it is left out."""
    last_stamp, problem = -math.inf, "It has no pose: record /tf with odometry, or give --fixed-frame."
    for synced in synchronizer:
        posed, stamp = None, seconds(synced.header.stamp)
        try:
            if (
                abs(stamp - last_stamp) >= _PERIOD_S
                and (placement := synchronizer.place(synced)).pose is not None
            ):
                posed, last_stamp = (
                    Posed(synchronizer.observe(synced, placement), placement.pose, stamp),
                    stamp,
                )
        except InputError as error:
            problem = str(error)
        yield posed
    if last_stamp == -math.inf:
        raise InputError(f"No image in {synchronizer.bag.path} shows the camera's motion. {problem}")
