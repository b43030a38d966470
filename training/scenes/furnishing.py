"""Fills a room with furniture, clutter and flat things that are not obstacles."""

import math

from . import props
from .catalogue import Catalogue
from .layout import Layout, Rect, Slab, footprint
from .mesh import Mesh, block, cylinder
from .sampling import Rng, any_angle, log_uniform, pick


class Furnisher:
    def __init__(self, rng: Rng, catalogue: Catalogue, layout: Layout) -> None:
        self._rng, self._catalogue, self._layout = rng, catalogue, layout

    def furnish(self, density: float) -> None:
        """`density` is 1 for a well-filled room."""
        rng, layout = self._rng, self._layout
        area = min(layout.bounds.area, 30 + layout.bounds.area / 4) * density
        perimeter = min(sum(side.length for side in layout.bounds.sides()), 30)
        self._lay_flat_things(area)
        for _ in range(rng.poisson(area / 18)):
            self._table_with_chairs()
        for _ in range(round(perimeter * 0.65 * density)):
            self._put_against_wall()
        for role, per_square_metre in (("furniture", 0.08), ("chair", 0.1), ("person", 0.025)):
            for _ in range(rng.poisson(area * per_square_metre)):
                self._scatter(layout, self._model(role))
        for _ in range(round(area * rng.uniform(0.4, 1.7))):
            self._scatter(layout, self._model("clutter") if rng.random() < 0.4 else props.floor_clutter(rng))
        for _ in range(round(perimeter / 5)):
            self._decorate_wall()

    def put_objects_on(self, top: Slab, count: int, model_share: float) -> None:
        """Puts hand-sized objects on a table top."""
        surface = Layout(top.rect, top.top)
        for _ in range(count):
            is_model = self._rng.random() < model_share
            self._scatter(surface, self._model("small") if is_model else props.hand_sized(self._rng))
        self._layout.meshes += surface.meshes
        self._layout.taken += surface.taken

    def work_surface(self) -> Slab | None:
        """A busy counter or desk against a wall, if one fits."""
        rng, width = self._rng, self._rng.uniform(1.0, 2.6)
        is_counter = rng.random() < 0.6
        mesh = props.cabinet(rng, width, 0.62, 0.9) if is_counter else props.table(rng, width, 0.7, 0.74)
        if top := self._layout.place_against(rng, mesh, gap=0.02):
            self.put_objects_on(top, round(width * rng.uniform(2, 9)), 0.7)
        return top

    def put_chairs_around(self, table: Rect) -> None:
        rng = self._rng
        chair = self._model("chair") if rng.random() < 0.65 else props.chair(rng)
        for side in table.sides():
            seats = int(side.length / 0.65)
            for seat in range(seats):
                if rng.random() < 0.55:
                    x, y = side.point((seat + 0.5) * side.length / seats, -rng.uniform(0.34, 0.55))
                    self._layout.place(chair, x, y, side.yaw + rng.normal(0, 0.25))

    def lay_flat(self, mesh: Mesh) -> tuple[float, float] | None:
        """Lays down something that other things may stand on. Returns its middle, if it fits."""
        rng, layout = self._rng, self._layout
        yaw = pick(rng, (0, math.pi / 2, any_angle(rng)))
        for _ in range(4):
            x, y = layout.bounds.random_point(rng)
            if (level := layout.level_under(footprint(mesh, x, y, yaw))) is not None:
                layout.meshes.append(mesh.moved(x, y, level, yaw))
                return x, y
        return None

    def _model(self, role: str) -> Mesh:
        models = self._catalogue.by_role[role]
        return pick(self._rng, models).mesh if models else props.carton(self._rng)

    def _scatter(self, layout: Layout, mesh: Mesh) -> None:
        for _ in range(4):
            if layout.place(mesh, *layout.bounds.random_point(self._rng), any_angle(self._rng)):
                return

    def _table_with_chairs(self) -> None:
        rng, layout = self._rng, self._layout
        height = pick(rng, (0.42, 0.72, 0.74, 0.76))
        table = props.table(rng, rng.uniform(0.8, 1.8), rng.uniform(0.6, 0.95), height)
        if top := layout.place(
            table, *layout.bounds.grown(-1).random_point(rng), pick(rng, (0, math.pi / 2))
        ):
            self.put_objects_on(top, int(rng.integers(0, 6)), 0.3)
            self.put_chairs_around(top.rect)

    def _put_against_wall(self) -> None:
        rng, choice = self._rng, self._rng.random()
        if choice < 0.6:
            mesh = self._model("furniture" if choice < 0.52 else "chair")
        elif choice < 0.72:
            mesh = props.shelves(rng)
        elif choice < 0.88:
            height = pick(rng, (0.55, 0.75, 0.9, 0.9, 1.3, 1.9))
            mesh = props.cabinet(rng, rng.uniform(0.45, 2.0), rng.uniform(0.4, 0.62), height)
        else:
            mesh = props.table(rng, rng.uniform(1.0, 1.7), rng.uniform(0.55, 0.8), rng.uniform(0.72, 0.76))
        top = self._layout.place_against(rng, mesh, gap=rng.uniform(0.02, 0.1))
        if top and choice >= 0.72:
            self.put_objects_on(top, int(rng.integers(0, 6)), 0.3)

    def _decorate_wall(self) -> None:
        rng, layout = self._rng, self._layout
        picture = block(
            rng.uniform(0.2, 1), 0.02, 0, rng.uniform(0.3, 0.8), props.random_finish(rng, "print")
        )
        layout.place_against(rng, picture, rng.uniform(1.0, 1.5))
        if sockets := self._catalogue.by_role["socket"]:
            layout.place_against(rng, pick(rng, sockets).mesh, pick(rng, (0.2, 0.25, 0.3, 0.35, 1.1)))
        if (hanging := self._catalogue.by_role["hanging"]) and rng.random() < 0.5:
            model = pick(rng, hanging)
            layout.place_against(rng, model.mesh, model.elevation)

    def _lay_flat_things(self, area: float) -> None:
        """Rugs, mats, paper and tape."""
        rng = self._rng
        count = int(rng.poisson(1 + area / 10))
        for index in range(count):
            # No two are equally thick, or they would flicker where they overlap.
            top = props.MAX_FLAT_THICKNESS * (index + 1) / (count + 1)
            rug = props.random_finish(rng, "rug")
            options = (
                block(rng.uniform(1.2, 2.6), rng.uniform(0.7, 1.8), 0, top, rug),
                block(rng.uniform(0.6, 0.9), rng.uniform(0.4, 0.6), 0, top, rug),
                cylinder(rng.uniform(0.35, 0.9), 0, top, rug, 40),
                block(
                    log_uniform(rng, 0.6, 5),
                    rng.uniform(0.04, 0.1),
                    0,
                    top,
                    props.random_finish(rng, "plastic"),
                ),
                block(0.21, 0.297, 0, top, props.random_finish(rng, "print")),
            )
            self.lay_flat(pick(rng, options))
