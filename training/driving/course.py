"""A room with a start, a goal, and things in the way between them."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from depth_estimation_ros.arrays import Array

from ..scenes import props
from ..scenes.catalogue import Catalogue
from ..scenes.drops import build_pit
from ..scenes.furnishing import Furnisher
from ..scenes.layout import Layout, Rect, Slab
from ..scenes.mesh import block
from ..scenes.rooms import build_partition, build_room
from ..scenes.sampling import Rng, any_angle, log_uniform, pick
from .robot import Pose
from .walker import Walker, figure

HAZARDS = ("doorway", "drop-off", "table", "low clutter", "plain wall", "thin legs")
_ROOM_AT_THE_ENDS = 0.8  # metres kept free around the start and the goal
_WAY_WIDTH = 0.75  # some way to the goal is at least this wide
_CELL = 0.025


@dataclass(frozen=True, eq=False)
class Course:
    layout: Layout
    ceiling: float
    start: Pose
    goal: Array
    hazards: tuple[str, ...] = ()
    walker: Walker | None = None


class _Spot(NamedTuple):
    """A place on the straight line to the goal."""

    x: float
    y: float


def build_course(rng: Rng, catalogue: Catalogue, hazard: str) -> Course:
    """`hazard` blocks the straight line to the goal. So does another one, or someone who walks in."""
    while True:
        course = _try_course(rng, catalogue, hazard)
        if course and _has_way(course):
            return course


def _try_course(rng: Rng, catalogue: Catalogue, hazard: str) -> Course | None:
    bounds = Rect(0, 0, rng.uniform(3.5, 5.5), rng.uniform(7.5, 9))
    start, goal = (np.array([rng.uniform(1.1, bounds.x1 - 1.1), y]) for y in (1.0, bounds.y1 - 1.0))
    main, other = (_Spot(*(start + share * (goal - start))) for share in rng.permutation([0.33, 0.7]))
    second = "walker" if rng.random() < 0.4 else pick(rng, [name for name in HAZARDS if name != "drop-off"])
    layout = build_pit(rng, bounds, _pit(rng, bounds, main)) if hazard == "drop-off" else Layout(bounds)
    # Taken for now, so that nothing is put there.
    reserved = [Slab(Rect(*end, *end).grown(_ROOM_AT_THE_ENDS), 2.0) for end in (start, goal)]
    walker = _walker(rng, catalogue, bounds, other) if second == "walker" else None
    if walker:
        reserved.append(Slab(Rect(0, other.y, bounds.x1, other.y).grown(walker.radius), 2.0))
    layout.taken += reserved
    furnisher = Furnisher(rng, catalogue, layout)
    if not all(_put(rng, layout, furnisher, *each) for each in ((hazard, main), (second, other))):
        return None
    if rng.random() < 0.5:
        rug = block(rng.uniform(1, 2), rng.uniform(0.6, 1.2), 0, props.MAX_FLAT_THICKNESS, "rug")
        layout.meshes.append(rug.moved(*other))
    ceiling = build_room(rng, layout, pick(rng, ("floor", "floor#lower")) if layout.terraces else "floor")
    furnisher.furnish(rng.uniform(0.15, 0.5))
    layout.taken = [slab for slab in layout.taken if slab not in reserved]
    if walker:  # it may have to wait at either end
        layout.taken += [
            Slab(Rect(x, other.y, x, other.y).grown(2 * walker.radius), 2.0) for x in (0, bounds.x1)
        ]
    heading = math.atan2(goal[1] - start[1], goal[0] - start[0]) + rng.uniform(-0.4, 0.4)
    return Course(layout, ceiling, Pose(start[0], start[1], heading), goal, (hazard, second), walker)


def _pit(rng: Rng, bounds: Rect, spot: _Spot) -> Rect:
    """Across the line, and as often as not open to one wall, like a stairwell."""
    half_width, half_length = rng.uniform(0.45, 1.0), rng.uniform(0.4, 0.8)
    pit = Rect(spot.x - half_width, spot.y - half_length, spot.x + half_width, spot.y + half_length)
    if rng.random() < 0.5:
        return pit
    return pit._replace(x0=0.0) if spot.x < bounds.x1 / 2 else pit._replace(x1=bounds.x1)


def _walker(rng: Rng, catalogue: Catalogue, bounds: Rect, spot: _Spot) -> Walker:
    people = [model for model in catalogue.by_role["person"] if model.size[:2].max() < 0.75]
    mesh = pick(rng, people).mesh if people else figure(rng)
    from_x, to_x = rng.permutation([0.45, bounds.x1 - 0.45])
    return Walker(rng, mesh.moved(yaw=math.copysign(math.pi / 2, to_x - from_x)), spot.y, from_x, to_x)


def _put(rng: Rng, layout: Layout, furnisher: Furnisher, hazard: str, spot: _Spot) -> bool:
    """False if it does not fit."""
    x, y = spot
    if hazard in ("doorway", "plain wall"):
        width = pick(rng, (0.8, 0.8, 0.9, 1.0)) if hazard == "doorway" else rng.uniform(1.0, 1.4)
        centre = x + pick(rng, (-1, 1)) * (width / 2 + rng.uniform(0.3, 1.2))
        if not 0.1 + width / 2 < centre < layout.bounds.x1 - 0.1 - width / 2:
            return False
        build_partition(rng, layout, y, centre, width, is_framed=hazard == "doorway")
        return True
    if hazard == "table":
        table = props.table(rng, rng.uniform(1.0, 1.8), rng.uniform(0.6, 0.9), pick(rng, (0.42, 0.6, 0.72)))
        if top := layout.place(table, x, y, rng.normal(0, 0.2)):
            furnisher.put_objects_on(top, int(rng.integers(0, 4)), 0.3)
        return top is not None
    if hazard in ("low clutter", "thin legs"):
        placed = []
        for offset in (0, -rng.uniform(0.65, 0.9), rng.uniform(0.65, 0.9)):
            sides, height = rng.uniform(0.15, 0.4, 2), log_uniform(rng, 0.08, 0.2)
            low = block(sides[0], sides[1], 0, height, props.random_finish(rng, "carton"))
            mesh = low if hazard == "low clutter" else props.chair(rng)
            placed.append(layout.place(mesh, x + offset, y + offset * rng.normal(0, 0.3), any_angle(rng)))
        return placed[0] is not None
    return True


def free_floor(layout: Layout, cell: float) -> Array:
    """A plan from above, with x along its rows: 1 where there is floor that nothing stands on or over."""
    size = np.ceil(np.array(layout.bounds[2:]) / cell).astype(int)
    free = np.full(size[::-1], not layout.terraces, np.uint8)
    for slabs, value in ((layout.terraces, 1), (layout.taken, 0)):
        for slab in slabs:
            if slab.top >= 0:
                x0, y0, x1, y1 = (round(edge / cell) for edge in slab.rect)
                cv2.rectangle(free, (x0, y0), (x1, y1), (value,), -1)
    free[[0, -1]] = free[:, [0, -1]] = 0
    return free


def _has_way(course: Course) -> bool:
    clearance = cv2.distanceTransform(free_floor(course.layout, _CELL), cv2.DIST_L2, 5) * _CELL
    regions = cv2.connectedComponents((clearance >= _WAY_WIDTH / 2).view(np.uint8))[1]
    start, goal = (regions[int(y / _CELL), int(x / _CELL)] for x, y in (course.start.place, course.goal))
    return bool(start and start == goal)
