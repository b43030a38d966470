"""The kinds of scene: what each holds, and where its cameras go."""

import math
from collections.abc import Sequence

import numpy as np

from depth_estimation_ros.arrays import Array
from depth_estimation_ros.errors import InputError
from depth_estimation_ros.geometry.camera import Camera

from . import props, storage
from .catalogue import Catalogue
from .drops import build_drop, build_pit
from .furnishing import Furnisher
from .layout import Layout, Rect, Slab
from .rooms import build_partition, build_room, room_bounds
from .sampling import Rng, any_angle, log_uniform, pick
from .scene import Preview, Scene
from .vectors import column
from .viewpoint import Viewpoint


def _share(mask: Array) -> float:
    return float(mask.mean())


def _roll(rng: Rng) -> float:
    return math.radians(rng.uniform(-25, 25) if rng.random() < 0.15 else rng.normal(0, 2))


def _behind(x: float, y: float, yaw: float, distance: float, z: float) -> Array:
    return np.array([x - distance * math.cos(yaw), y - distance * math.sin(yaw), z])


def _stands_on_floor(layout: Layout, position: Array) -> bool:
    base = Rect(position[0], position[1], position[0], position[1]).grown(0.08)
    return layout.level_under(base) == 0 and layout.is_free(position, 0.04)


class FloorScene(Scene):
    """A furnished room, seen from a robot on its floor."""

    def _build(self, rng: Rng, catalogue: Catalogue) -> None:
        self.layout = Layout(room_bounds(rng))
        self.ceiling = build_room(rng, self.layout)
        is_corridor = self.layout.bounds.x1 < 2.7
        Furnisher(rng, catalogue, self.layout).furnish(rng.uniform(0.5, 1.3) * (0.4 if is_corridor else 1))

    def _propose(self, rng: Rng, camera: Camera) -> Viewpoint | None:
        position = np.array([*self.layout.bounds.random_point(rng), log_uniform(rng, 0.05, 1.5)])
        if not _stands_on_floor(self.layout, position):
            return None
        pitch = rng.uniform(-10, 45) if rng.random() < 0.55 else rng.normal(3 + 10 * position[2], 5)
        return Viewpoint.at(camera, position, any_angle(rng), math.radians(pitch), _roll(rng))

    def _score(self, preview: Preview, variant: float) -> float:
        depth, is_obstacle = preview.depth, preview.height > 0.02
        if _share(is_obstacle & (depth < 0.25)) > 0.1 or _share(is_obstacle) > 0.97:
            return 0
        if variant < 0.2:
            return _share(depth > 2.5) / 0.25
        near = _share(is_obstacle & (depth < 2.5))
        if variant < 0.45:
            return min(near / 0.08, _share(~is_obstacle) / 0.55)
        # Also ask for varied depth, or a view of nothing but the nearest wall would pass.
        variety = np.log(depth[is_obstacle]).std() if is_obstacle.any() else 0
        return min(near / 0.15, float(variety) / 0.28)


class CloseUpScene(FloorScene):
    """A wall, a door or a piece of furniture that all but fills the view."""

    def _propose(self, rng: Rng, camera: Camera) -> Viewpoint | None:
        start, yaw = super()._propose(rng, camera), any_angle(rng)
        if start is None:
            return None
        ahead = column([math.cos(yaw), math.sin(yaw), 0])
        advance = float(self.tracer.cast(column(start.position), ahead).distance[0]) - log_uniform(
            rng, 0.15, 0.6
        )
        position = start.position + advance * ahead[:, 0]
        if advance < 0 or not _stands_on_floor(self.layout, position):
            return None
        return Viewpoint.at(camera, position, yaw, math.radians(rng.uniform(-10, 20)), start.mount.roll)

    def _score(self, preview: Preview, variant: float) -> float:
        filled = _share((preview.depth < 0.75) & (preview.height > 0.02))
        return filled / (0.97 if variant < 0.45 else 0.75) * _share(preview.depth > 0.1)


class StandingScene(Scene):
    """A room with work surfaces, seen from a person's or a tall robot's head."""

    def _build(self, rng: Rng, catalogue: Catalogue) -> None:
        self.layout = layout = Layout(room_bounds(rng))
        self.ceiling = build_room(rng, layout)
        furnisher, is_corridor = Furnisher(rng, catalogue, layout), layout.bounds.x1 < 2.7
        tops = [furnisher.work_surface() for _ in range(0 if is_corridor else rng.integers(1, 4))]
        self._tops = [top for top in tops if top]
        furnisher.furnish(rng.uniform(0.02, 0.3) if is_corridor else rng.uniform(0.3, 1.2))

    def _propose(self, rng: Rng, camera: Camera) -> Viewpoint | None:
        height, yaw = rng.uniform(1.0, 1.8), any_angle(rng)
        if self._tops and rng.random() < 0.6:
            top, distance = pick(rng, self._tops), rng.uniform(0.4, 1.5)
            height = top.top + rng.uniform(0.2, 0.8)
            position = _behind(*top.rect.random_point(rng), yaw, distance, height)
            pitch = math.atan2(height - top.top, distance) + rng.uniform(-0.4, 0.1)
        else:
            position = np.array([*self.layout.bounds.random_point(rng), height])
            pitch = math.radians(rng.uniform(-3, 45))
        if not _stands_on_floor(self.layout, position):
            return None
        return Viewpoint.at(camera, position, yaw, pitch, _roll(rng))

    def _score(self, preview: Preview, variant: float) -> float:
        depth = preview.depth
        if _share(depth < 0.4) > 0.05:
            return 0
        variety = float(np.log(depth).std()) / 0.2
        if variant < 0.3:
            return min(variety, _share((depth < 1.5) & (np.abs(preview.height - 0.85) < 0.15)) / 0.25)
        if variant < 0.65:
            return min(variety, _share(preview.height < 0.02) / 0.3)
        return min(variety, _share(depth > 2.2) / 0.4)


class TableScene(Scene):
    """Objects on a table or a counter, seen from a wrist or a head."""

    def _build(self, rng: Rng, catalogue: Catalogue) -> None:
        self.layout = layout = Layout(room_bounds(rng, narrowest=3.2))
        width, depth, shape = rng.uniform(0.8, 2.0), rng.uniform(0.6, 1.1), rng.random()
        height, inset = pick(rng, (0.45, 0.72, 0.73, 0.74, 0.75, 0.76, 0.8, 0.9)), 0.0
        if shape < 0.22:
            depth, height = 0.63, 0.9
            table = props.cabinet(rng, width + 0.4, depth, height)
        elif shape < 0.36:
            table, inset = props.round_table(rng, depth + 0.25, height), 0.146 * (depth + 0.25)
        else:
            table = props.table(rng, width, depth, height)
        is_at_wall = rng.random() < 0.35
        y = layout.bounds.y1 - float(table.bounds[1, 1]) - 0.02 if is_at_wall else layout.bounds.y1 / 2
        placed = layout.place(table, layout.bounds.x1 / 2, y, 0)
        assert placed is not None, "every table fits the empty room"
        self._top = Slab(placed.rect.grown(-inset), height)
        self.ceiling = build_room(rng, layout)
        furnisher = Furnisher(rng, catalogue, layout)
        furnisher.put_objects_on(self._top, 3 + round(self._top.rect.area * log_uniform(rng, 5, 28)), 0.4)
        furnisher.put_chairs_around(placed.rect)
        furnisher.furnish(rng.uniform(0.3, 0.8))

    def _propose(self, rng: Rng, camera: Camera) -> Viewpoint | None:
        height, pitch, yaw = rng.uniform(0.15, 0.9), math.radians(rng.uniform(20, 90)), any_angle(rng)
        x, y = self._top.rect.grown(-0.1).random_point(rng)
        position = _behind(x, y, yaw, height / math.tan(pitch), self._top.top + height)
        around = Rect(position[0], position[1], position[0], position[1]).grown(0.1)
        if not (self.layout.bounds.contains(around) and self.layout.is_free(position, 0.05)):
            return None
        return Viewpoint.at(camera, position, yaw, pitch, _roll(rng), self._top.top)

    def _score(self, preview: Preview, variant: float) -> float:
        beyond = _share(preview.height < -0.05)
        objects = _share((preview.height > 0.01) & (preview.height < 0.35) & (preview.depth < 1.5))
        edges = beyond / 0.08 if variant < 0.65 else 1.03 - beyond
        return min(edges, objects / 0.04, _share(np.abs(preview.height) < 0.005) / 0.22)


class DropScene(Scene):
    """Stairs going down, a ledge, a platform's edge or a pit, seen from the upper floor."""

    def _build(self, rng: Rng, catalogue: Catalogue) -> None:
        self.layout, self._edges = build_drop(rng)
        self.ceiling = build_room(rng, self.layout, pick(rng, ("floor", "floor#lower")))
        Furnisher(rng, catalogue, self.layout).furnish(rng.uniform(0.15, 0.6))

    def _propose(self, rng: Rng, camera: Camera) -> Viewpoint | None:
        edge = pick(rng, self._edges)
        x, y = edge.point(rng.random() * edge.length, 0)
        yaw = edge.yaw + math.pi / 2 + rng.uniform(-1.3, 1.3)
        distance = rng.uniform(0.2, 1.5) if rng.random() < 0.85 else rng.uniform(1.5, 3)
        position = _behind(x, y, yaw, distance, log_uniform(rng, 0.07, 1.5))
        pitch = math.atan2(position[2], distance) + rng.uniform(-0.45, 0.15)
        if not (-0.17 < pitch < 0.9 and _stands_on_floor(self.layout, position)):
            return None
        return Viewpoint.at(camera, position, yaw + rng.normal(0, 0.25), pitch, _roll(rng))

    def _score(self, preview: Preview, variant: float) -> float:
        return min(_share(preview.height < -0.1) / 0.05, _share(np.abs(preview.height) < 0.01) / 0.08)


class ShelfScene(Scene):
    """Shelves, bins and cloth, from an arm's reach."""

    def _build(self, rng: Rng, catalogue: Catalogue) -> None:
        self.layout = layout = Layout(room_bounds(rng, narrowest=4.0))
        x, y, height = layout.bounds.x1 / 2, layout.bounds.y1 / 2, pick(rng, (0.45, 0.74, 0.9))
        shelves = layout.place(storage.compartments(rng, catalogue), x, layout.bounds.y1 - 0.26, 0)
        table = layout.place(props.table(rng, 2.0, 0.9, height), x, y, 0)
        assert shelves, "they fit the empty room"
        assert table, "so does the table"
        self._shelves, self._table = shelves, table
        for offset in (-0.66, 0, 0.66):
            mesh = storage.filled_bin(rng, catalogue) if rng.random() < 0.65 else storage.cloth(rng)
            layout.meshes.append(mesh.moved(x + offset, y + rng.normal(0, 0.05), height, rng.normal(0, 0.2)))
        self.ceiling = build_room(rng, layout)
        furnisher = Furnisher(rng, catalogue, layout)
        furnisher.put_objects_on(table, int(rng.integers(0, 10)), 0.4)
        furnisher.furnish(rng.uniform(0.1, 0.3))

    def _propose(self, rng: Rng, camera: Camera) -> Viewpoint | None:
        distance = log_uniform(rng, 0.18, 0.7)
        if rng.random() < 0.45:
            yaw, pitch, support = math.pi / 2 + rng.normal(0, 0.3), rng.uniform(-0.25, 0.6), 0.0
            x, y = self._shelves.rect.random_point(rng)[0], self._shelves.rect.y0 + 0.05
            z = rng.uniform(0.1, min(self._shelves.top - 0.15, 1.1))
        else:
            yaw, pitch, support = any_angle(rng), rng.uniform(0.35, 1.55), self._table.top
            (x, y), z = self._table.rect.grown(-0.3).random_point(rng), support + 0.08
        position = _behind(x, y, yaw, distance * math.cos(pitch), z + distance * math.sin(pitch))
        if position[2] < support + 0.06 or not self.layout.is_free(position, 0.04):
            return None
        return Viewpoint.at(camera, position, yaw, pitch, _roll(rng), support)

    def _score(self, preview: Preview, variant: float) -> float:
        near = _share((preview.depth < 0.8) & (preview.height > 0.003))
        return near / 0.3 * (_share(preview.depth < 0.13) < 0.05)


class ClutterScene(ShelfScene):
    """A crowded desk in a furnished room, from a hand's length to an arm's."""

    def _build(self, rng: Rng, catalogue: Catalogue) -> None:
        self.layout = layout = Layout(room_bounds(rng, narrowest=3.2))
        x, y, height = layout.bounds.x1 / 2, layout.bounds.y1 / 2, rng.uniform(0.7, 0.9)
        table = layout.place(props.table(rng, 2.0, 0.9, height), x, y, 0)
        assert table, "it fits the empty room"
        self._table = table
        self._aims = [(x + offset, y + rng.uniform(-0.25, 0.1)) for offset in (-0.72, -0.24, 0.24, 0.72)]
        for spot in self._aims:
            if rng.random() < 0.55:
                meshes = [storage.cubby(rng, catalogue)]
            else:
                meshes = storage.small_goods(rng, catalogue, 0.4, 0.35, int(rng.integers(3, 12)), 0.3)
            layout.meshes += [mesh.moved(*spot, height, rng.normal(0, 0.1)) for mesh in meshes]
        self.ceiling = build_room(rng, layout)
        Furnisher(rng, catalogue, layout).furnish(rng.uniform(0.4, 1.0))

    def _propose(self, rng: Rng, camera: Camera) -> Viewpoint | None:
        # The width of the view is drawn, so that a long lens sees as much as a wide one does from nearer by.
        distance = log_uniform(rng, 0.25, 0.8) * camera.fx / camera.width
        yaw, pitch = math.pi / 2 + rng.normal(0, 0.45), rng.uniform(0.05, 0.75)
        x, y = pick(rng, self._aims) + rng.normal(0, 0.04, 2)
        height = self._table.top + 0.08 + distance * math.sin(pitch)
        position = _behind(x, y, yaw, distance * math.cos(pitch), height)
        if not self.layout.is_free(position, 0.04):
            return None
        return Viewpoint.at(camera, position, yaw, pitch, _roll(rng), self._table.top)


class ApproachScene(Scene):
    """Where driving goes wrong: a robot nears something low, thin legs, a doorway or a pit."""

    def _build(self, rng: Rng, catalogue: Catalogue) -> None:
        bounds = Rect(0, 0, rng.uniform(3.5, 5.5), rng.uniform(6.5, 9))
        x, y = bounds.x1 / 2, bounds.y1 / 2
        pit = Rect(x - rng.uniform(0.4, 1.2), y - rng.uniform(0.4, 0.8), x + rng.uniform(0.4, 1.2), y + 0.5)
        has_pit = rng.random() < 0.45
        self.layout = layout = build_pit(rng, bounds, pit) if has_pit else Layout(bounds)
        self._aims = [(x, pit.y0)] * 12 * has_pit
        if not has_pit and rng.random() < 0.6:
            build_partition(rng, layout, y, x, rng.uniform(0.75, 1.3), is_framed=rng.random() < 0.6)
            self._aims += [(x, y)] * 6
        for _ in range(14):
            mesh = pick(rng, (props.hand_sized, props.hand_sized, props.floor_clutter, props.chair))(rng)
            spot = bounds.grown(-0.5).random_point(rng)
            if layout.place(mesh, *spot, any_angle(rng)):
                self._aims.append(spot)
        self.ceiling = build_room(rng, layout, pick(rng, ("floor", "floor#lower")) if has_pit else "floor")
        Furnisher(rng, catalogue, layout).furnish(rng.uniform(0.1, 0.5))

    def _propose(self, rng: Rng, camera: Camera) -> Viewpoint | None:
        height, yaw = log_uniform(rng, 0.09, 0.85), any_angle(rng)
        position = _behind(*pick(rng, self._aims), yaw, height + rng.uniform(0.2, 1.6), height)
        if not _stands_on_floor(self.layout, position):
            return None
        pitch = rng.uniform(0, 0.6) * height + rng.normal(0, 0.03)
        return Viewpoint.at(camera, position, yaw + rng.normal(0, 0.25), pitch, rng.normal(0, 0.02))

    def _score(self, preview: Preview, variant: float) -> float:
        return _share(np.abs(preview.height) < 0.01) / 0.08


KINDS: dict[str, type[Scene]] = {
    "floor": FloorScene,
    "table": TableScene,
    "drop": DropScene,
    "close": CloseUpScene,
    "standing": StandingScene,
    "shelf": ShelfScene,
    "approach": ApproachScene,
    "clutter": ClutterScene,
}
# Scenes take their kind from a cycle, so that even a short set has the intended shares.
_ROBOT_CYCLE = tuple(
    kind
    for other in ("table", "drop", "table", "close", "table", "drop", "table", "close", "table", "drop")
    for kind in ("floor", other)
)
_ONLY_BY_NAME = ("standing", "shelf", "approach", "clutter") * 10


def kind_cycle(kinds: Sequence[str] | None) -> list[str]:
    """The repeating order in which scenes get their kinds."""
    if unknown := sorted(set(kinds or ()) - set(KINDS)):
        raise InputError(f"Unknown kind of scene: {', '.join(unknown)}. Choose from {', '.join(KINDS)}.")
    return [kind for kind in (*_ROBOT_CYCLE, *_ONLY_BY_NAME) if kind in (kinds or _ROBOT_CYCLE)]
