"""Someone who walks into the robot's way, stands there for a while, and walks on."""

import numpy as np

from depth_estimation_ros.arrays import Array

from ..scenes import props
from ..scenes.mesh import Mesh, block, cylinder, join, lathe
from ..scenes.sampling import Rng
from ..scenes.tracer import Hits, Tracer
from ..scenes.vectors import column, dot
from .robot import Pose

_NOTICE = (1.4, 2.2)  # the robot's distance from the walk's line when the walker sets off
_GAP, _ROOM_TO_BRAKE = 0.25, 0.5  # metres that the walker leaves around the robot, and ahead of it
_PATIENCE_S = 3.0


def figure(rng: Rng) -> Mesh:
    """A person of plain shapes, for when there are no models."""
    leg = cylinder(0.07, 0, 0.85, props.random_finish(rng, "fabric"))
    trunk = block(0.42, 0.22, 0.85, 1.45, props.random_finish(rng, "fabric"))
    head = lathe([(0.05, 1.45), (0.1, 1.55), (0.1, 1.64), (0, 1.72)], "panel")
    return join([leg.moved(-0.1), leg.moved(0.1), trunk, head])


class Walker:
    """It crosses the room along x, and never walks into the robot: a collision is always the robot's."""

    def __init__(self, rng: Rng, mesh: Mesh, y: float, from_x: float, to_x: float) -> None:
        self.mesh = mesh
        self.radius = float(np.hypot(mesh.corners[..., 0], mesh.corners[..., 1]).max())
        self.place = np.array([from_x, y])
        self._from_x, self._to_x = from_x, to_x
        self._waited = 0.0
        self._speed, self._notice = rng.uniform(0.5, 1.0), rng.uniform(*_NOTICE)
        self._pause = rng.uniform(1, 4)
        self._has_set_off = False

    def walk(self, seconds: float, robot: Pose, robot_radius: float) -> None:
        x, y = self.place
        self._has_set_off |= abs(robot.y - y) < self._notice
        if not self._has_set_off:
            return
        step = np.clip(self._to_x - x, -self._speed * seconds, self._speed * seconds)
        if self._pause > 0 and (robot.x - x) * step <= 0:
            self._pause -= seconds
            return
        avoided = np.array([robot.place, robot.moved(_ROOM_TO_BRAKE).place])
        now, then = (np.hypot(*(avoided - (there, y)).T).min() for there in (x, x + step))
        if then > min(now, self.radius + robot_radius + _GAP):
            self.place, self._waited = np.array([x + step, y]), 0.0
            return
        self._waited += seconds
        if self._waited > _PATIENCE_S and step:  # it gives way, or both might wait for ever
            self._from_x, self._to_x, self._waited = self._to_x, self._from_x, 0.0


class TracerWithWalker(Tracer):
    """Embree builds its tree once, so the walker has a tree of its own, and rays are shifted to meet it."""

    def __init__(self, room: Mesh, walker: Walker) -> None:
        super().__init__(room)
        self.mesh = join([room, walker.mesh])
        self._walker, self._walker_tracer = walker, Tracer(walker.mesh)
        self._first_triangle = len(room.corners)

    def cast(self, origins: Array, directions: Array) -> Hits:
        hits = super().cast(origins, directions)
        origins, directions = np.broadcast_arrays(origins - column([*self._walker.place, 0]), directions)
        # Only the rays that pass the walker, seen from above, are worth casting.
        sideways = origins[0] * directions[1] - origins[1] * directions[0]
        near = np.flatnonzero(sideways**2 <= self._walker.radius**2 * dot(directions, directions))
        if near.size:
            met = self._walker_tracer.cast(origins[:, near], directions[:, near])
            is_first = met.distance < hits.distance[near]
            met = met._replace(triangle=met.triangle + self._first_triangle)
            for field, values in zip(hits, met, strict=True):
                field[near[is_first]] = values[is_first]
        return hits
