"""The kinds of scene that a robot sees from the floor."""

import math

import numpy as np

from depth_estimation_ros.geometry.camera import Camera

from . import props
from .catalogue import Catalogue
from .drops import build_drop, build_pit
from .furnishing import Furnisher
from .layout import Layout, Rect
from .placement import behind, random_roll, share, stands_on_floor
from .rooms import build_partition, build_room, room_bounds
from .sampling import Rng, any_angle, log_uniform, pick
from .scene import Preview, Scene
from .vectors import column
from .viewpoint import Viewpoint


class FloorScene(Scene):
    """A furnished room, seen from a robot on its floor."""

    def _build(self, rng: Rng, catalogue: Catalogue) -> None:
        self.layout = Layout(room_bounds(rng))
        self.ceiling = build_room(rng, self.layout)
        is_corridor = self.layout.bounds.x1 < 2.7
        Furnisher(rng, catalogue, self.layout).furnish(rng.uniform(0.5, 1.3) * (0.4 if is_corridor else 1))

    def _propose(self, rng: Rng, camera: Camera) -> Viewpoint | None:
        position = np.array([*self.layout.bounds.random_point(rng), log_uniform(rng, 0.05, 1.5)])
        if not stands_on_floor(self.layout, position):
            return None
        pitch = rng.uniform(-10, 45) if rng.random() < 0.55 else rng.normal(3 + 10 * position[2], 5)
        return Viewpoint.at(camera, position, any_angle(rng), math.radians(pitch), random_roll(rng))

    def _score(self, preview: Preview, variant: float) -> float:
        depth, is_obstacle = preview.depth, preview.height > 0.02
        if share(is_obstacle & (depth < 0.25)) > 0.1 or share(is_obstacle) > 0.97:
            return 0
        if variant < 0.2:
            return share(depth > 2.5) / 0.25
        near = share(is_obstacle & (depth < 2.5))
        if variant < 0.45:
            return min(near / 0.08, share(~is_obstacle) / 0.55)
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
        if advance < 0 or not stands_on_floor(self.layout, position):
            return None
        return Viewpoint.at(camera, position, yaw, math.radians(rng.uniform(-10, 20)), start.mount.roll)

    def _score(self, preview: Preview, variant: float) -> float:
        filled = share((preview.depth < 0.75) & (preview.height > 0.02))
        return filled / (0.97 if variant < 0.45 else 0.75) * share(preview.depth > 0.1)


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
        position = behind(x, y, yaw, distance, log_uniform(rng, 0.07, 1.5))
        pitch = math.atan2(position[2], distance) + rng.uniform(-0.45, 0.15)
        if not (-0.17 < pitch < 0.9 and stands_on_floor(self.layout, position)):
            return None
        return Viewpoint.at(camera, position, yaw + rng.normal(0, 0.25), pitch, random_roll(rng))

    def _score(self, preview: Preview, variant: float) -> float:
        return min(share(preview.height < -0.1) / 0.05, share(np.abs(preview.height) < 0.01) / 0.08)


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
        position = behind(*pick(rng, self._aims), yaw, height + rng.uniform(0.2, 1.6), height)
        if not stands_on_floor(self.layout, position):
            return None
        pitch = rng.uniform(0, 0.6) * height + rng.normal(0, 0.03)
        return Viewpoint.at(camera, position, yaw + rng.normal(0, 0.25), pitch, rng.normal(0, 0.02))

    def _score(self, preview: Preview, variant: float) -> float:
        return share(np.abs(preview.height) < 0.01) / 0.08


class RugScene(ApproachScene):
    """A robot nears large rugs, and the things that look like them: mattresses, low tables and pits."""

    def _build(self, rng: Rng, catalogue: Catalogue) -> None:
        bounds = Rect(0, 0, rng.uniform(3.5, 5.5), rng.uniform(6.5, 9))
        x, y = bounds.grown(-1.5).random_point(rng)
        pit = Rect(x, y, x, y).grown(rng.uniform(0.4, 0.9))
        has_pit = rng.random() < 0.3
        self.layout = layout = build_pit(rng, bounds, pit) if has_pit else Layout(bounds)
        self._aims = [side.point(side.length / 2, 0) for side in pit.sides()] * has_pit
        for _ in range(3):
            spot = bounds.grown(-0.8).random_point(rng)
            if layout.place(props.rug_lookalike(rng), *spot, any_angle(rng)):
                self._aims.append(spot)
        furnisher = Furnisher(rng, catalogue, layout)
        middles = [furnisher.lay_flat(props.large_rug(rng)) for _ in range(5)]
        self._aims += [middle or (x, y) for middle in middles] * 2
        self.ceiling = build_room(rng, layout, pick(rng, ("floor", "floor#lower")) if has_pit else "floor")
        furnisher.furnish(rng.uniform(0.1, 0.5))
