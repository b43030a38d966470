"""Straight drives at things that one picture can mistake for the floor, or the floor for."""

import math
from collections.abc import Iterator

import numpy as np

from depth_estimation_ros.navigation.scan import Scan

from ..scenes import props
from ..scenes.catalogue import Catalogue
from ..scenes.drops import build_drop
from ..scenes.furnishing import Furnisher
from ..scenes.layout import Layout, Rect, Slab
from ..scenes.mesh import Mesh, block
from ..scenes.palette import Palette
from ..scenes.rooms import build_room
from ..scenes.sampling import Rng, log_uniform, pick
from .course import Course
from .episode import FRAME_RATE
from .robot import TOP_SPEED, Base, Command, Pose, Robot
from .world import World

KINDS = ("rug", "step", "box on a rug", "low top", "drop-off")
_RUN_UP, _LAST_GAP = 2.2, 0.3  # metres from the robot's centre to the thing's near edge
_AHEAD = math.pi / 2
_MOST_WEAVE, _TURN_GAIN = 0.6, 1.5


class Approach:
    """The robot weaves along y, whatever it sees. It stops short of a hazard, and drives onto a rug."""

    def __init__(self, catalogue: Catalogue, palette: Palette, kind: str, seed: int, number: int) -> None:
        rng = np.random.default_rng([seed, KINDS.index(kind), number])
        self.robot = Robot.random(rng)
        layout, (x, y) = _layout(rng, kind)
        layout.taken.append(Slab(Rect(x - 1, y - _RUN_UP - 0.4, x + 1, y + 1.8), 2.0))
        ceiling = build_room(rng, layout, pick(rng, ("floor", "floor#lower")) if layout.terraces else "floor")
        Furnisher(rng, catalogue, layout).furnish(rng.uniform(0.1, 0.4))
        course = Course(layout, ceiling, Pose(x, y - _RUN_UP, _AHEAD), np.array([x, y + 1]))
        self.world, self.base = World(rng, course, palette), Base(self.robot, course.start)
        self._end = y if kind == "rug" else y - _LAST_GAP
        self._weave, self._phase = rng.uniform(0, _MOST_WEAVE), rng.uniform(0, math.tau)
        self.target = np.array([x, y])  # the middle of the thing's near edge

    def run(self) -> Iterator[None]:
        """Yields wherever a picture is due."""
        base = self.base
        while base.pose.y < self._end:
            yield None
            heading = _AHEAD + self._weave * math.sin(self._phase + base.time)
            base.drive(Command(TOP_SPEED, _TURN_GAIN * (heading - base.pose.yaw)), 1 / FRAME_RATE)


def free_way(scan: Scan, radius: float) -> float:
    """How far the scan lets a robot of this radius go straight on."""
    is_mark = np.isfinite(scan.ranges)
    ahead, left = (scan.ranges[is_mark] * axis(scan.angles[is_mark]) for axis in (np.cos, np.sin))
    return float(ahead[(np.abs(left) < radius) & (ahead > 0)].min(initial=np.inf))


def _layout(rng: Rng, kind: str) -> tuple[Layout, tuple[float, float]]:
    if kind == "drop-off":
        layout, (edge, *_) = build_drop(rng)
        return layout, edge.point(edge.length / 2, 0)
    layout = Layout(Rect(0, 0, rng.uniform(3.5, 5.5), rng.uniform(6, 8)))
    x, y = layout.bounds.x1 / 2, 3.2
    rug = props.large_rug(rng)
    thing = _thing(rng, kind, rug)
    layout.meshes.append(thing.moved(x, y - float(thing.bounds[0, 1])))
    if kind == "box on a rug":
        layout.meshes.append(rug.moved(x, y + 0.15))
    return layout, (x, y)


def _thing(rng: Rng, kind: str, rug: Mesh) -> Mesh:
    """A step has the covering of the floor, and a box that of its rug."""
    if kind == "step":
        return block(rng.uniform(1, 3.4), rng.uniform(0.8, 2.5), 0, log_uniform(rng, 0.06, 0.25), "floor")
    if kind == "box on a rug":
        width, depth = rng.uniform(0.12, 0.45, 2)
        return block(width, depth, 0, log_uniform(rng, 0.06, 0.2), rug.finishes[0])
    return rug if kind == "rug" else props.rug_lookalike(rng)
