"""The kinds of scene that a head or a wrist sees, at tables, counters and shelves."""

import math

import numpy as np

from depth_estimation_ros.geometry.camera import Camera

from . import props, storage
from .catalogue import Catalogue
from .furnishing import Furnisher
from .layout import Layout, Rect, Slab
from .placement import behind, random_roll, share, stands_on_floor
from .rooms import build_room, room_bounds
from .sampling import Rng, any_angle, log_uniform, pick
from .scene import Preview, Scene
from .viewpoint import Viewpoint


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
            position = behind(*top.rect.random_point(rng), yaw, distance, height)
            pitch = math.atan2(height - top.top, distance) + rng.uniform(-0.4, 0.1)
        else:
            position = np.array([*self.layout.bounds.random_point(rng), height])
            pitch = math.radians(rng.uniform(-3, 45))
        if not stands_on_floor(self.layout, position):
            return None
        return Viewpoint.at(camera, position, yaw, pitch, random_roll(rng))

    def _score(self, preview: Preview, variant: float) -> float:
        depth = preview.depth
        if share(depth < 0.4) > 0.05:
            return 0
        variety = float(np.log(depth).std()) / 0.2
        if variant < 0.3:
            return min(variety, share((depth < 1.5) & (np.abs(preview.height - 0.85) < 0.15)) / 0.25)
        if variant < 0.65:
            return min(variety, share(preview.height < 0.02) / 0.3)
        return min(variety, share(depth > 2.2) / 0.4)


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
        position = behind(x, y, yaw, height / math.tan(pitch), self._top.top + height)
        around = Rect(position[0], position[1], position[0], position[1]).grown(0.1)
        if not (self.layout.bounds.contains(around) and self.layout.is_free(position, 0.05)):
            return None
        return Viewpoint.at(camera, position, yaw, pitch, random_roll(rng), self._top.top)

    def _score(self, preview: Preview, variant: float) -> float:
        beyond = share(preview.height < -0.05)
        objects = share((preview.height > 0.01) & (preview.height < 0.35) & (preview.depth < 1.5))
        edges = beyond / 0.08 if variant < 0.65 else 1.03 - beyond
        return min(edges, objects / 0.04, share(np.abs(preview.height) < 0.005) / 0.22)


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
        position = behind(x, y, yaw, distance * math.cos(pitch), z + distance * math.sin(pitch))
        if position[2] < support + 0.06 or not self.layout.is_free(position, 0.04):
            return None
        return Viewpoint.at(camera, position, yaw, pitch, random_roll(rng), support)

    def _score(self, preview: Preview, variant: float) -> float:
        near = share((preview.depth < 0.8) & (preview.height > 0.003))
        return near / 0.3 * (share(preview.depth < 0.13) < 0.05)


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
        position = behind(x, y, yaw, distance * math.cos(pitch), height)
        if not self.layout.is_free(position, 0.04):
            return None
        return Viewpoint.at(camera, position, yaw, pitch, random_roll(rng), self._table.top)
