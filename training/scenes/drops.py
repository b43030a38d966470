"""Floors with a drop in them. The upper floor is at height 0."""

import math

from .layout import Layout, Rect, Side, Slab
from .mesh import block
from .sampling import Rng, log_uniform, pick


def build_drop(rng: Rng) -> tuple[Layout, list[Side]]:
    """The layout, and the edges of the drop. The inside of each edge is the upper floor."""
    width, length, edge = rng.uniform(3.5, 8), rng.uniform(7, 11), rng.uniform(2.5, 3.5)
    shape = pick(rng, ("ledge", "platform", "pit", "stairwell", "stairwell", "steps"))
    has_stairs = shape in ("stairwell", "steps")
    drop = rng.uniform(0.34, 1.5) if has_stairs else log_uniform(rng, 0.15, 1.5)
    layout = Layout(Rect(0, 0, width, length), -drop)
    left, right = 0.0, width
    upper = [Rect(0, 0, width, edge)]
    if shape == "platform":
        right = width * rng.uniform(0.4, 0.7)
        upper = [Rect(0, 0, right, edge)]
    elif shape in ("pit", "stairwell"):
        left = rng.uniform(0.5, width - 2.8)
        right = left + rng.uniform(0.85, 2.2)
        far = edge + rng.uniform(0.7, 2.5) if shape == "pit" else length
        upper += [Rect(0, edge, left, length), Rect(right, edge, width, length)]
        upper += [Rect(left, far, right, length)] if shape == "pit" else []
    drop_edges = [Side(left, edge, 0, right - left)]
    if shape == "platform":
        drop_edges.append(upper[0].sides()[1])
    riser = pick(rng, ("floor", "wall", "trim"))
    for rect in upper:
        _terrace(layout, Slab(rect, 0.0), "floor", riser)
    if has_stairs:
        _stairs(rng, layout, Rect(left, edge, right, length), riser)
    if shape == "stairwell":
        _add_railings(rng, layout, Rect(left, edge, right, length))
    if rng.random() < 0.25:
        layout.meshes.append(Rect(left, edge - 0.05, right, edge).extruded(0, 0.002, "plastic#edge"))
    return layout, drop_edges


def build_pit(rng: Rng, room: Rect, pit: Rect) -> Layout:
    """A room's floor with a hole in it, which may hold stairs."""
    layout, riser = Layout(room, -log_uniform(rng, 0.17, 1.2)), pick(rng, ("floor", "wall", "trim"))
    beside = room._replace(y0=pit.y0, y1=pit.y1)
    for rect in (
        room._replace(y1=pit.y0),
        room._replace(y0=pit.y1),
        beside._replace(x1=pit.x0),
        beside._replace(x0=pit.x1),
    ):
        if rect.area > 0:
            _terrace(layout, Slab(rect, 0.0), "floor", riser)
    if layout.ground < -0.34 and rng.random() < 0.5:
        _stairs(rng, layout, pit, riser)
    return layout


def _terrace(layout: Layout, slab: Slab, tread: str, riser: str) -> None:
    layout.terraces.append(slab)
    layout.meshes.append(slab.rect.extruded(layout.ground, slab.top - 0.03, riser))
    layout.meshes.append(slab.rect.extruded(slab.top - 0.03, slab.top, tread))


def _stairs(rng: Rng, layout: Layout, well: Rect, riser: str) -> None:
    count, tread_depth = max(2, math.floor(-layout.ground / rng.uniform(0.15, 0.18))), rng.uniform(0.25, 0.32)
    tread, has_nosing = pick(rng, ("floor", "floor", "floor#lower", "top")), rng.random() < 0.4
    for step in range(1, count):
        rect = well._replace(y0=well.y0 + (step - 1) * tread_depth, y1=well.y0 + step * tread_depth)
        top = layout.ground * step / count
        _terrace(layout, Slab(rect, top), tread, riser)
        if has_nosing:
            layout.meshes.append(rect._replace(y0=rect.y1 - 0.04).extruded(top, top + 0.002, "frame"))


def _add_railings(rng: Rng, layout: Layout, well: Rect) -> None:
    """A wall, a railing or nothing on each side of a stairwell."""
    for x in (well.x0 - 0.05, well.x1 + 0.05):
        line, choice = Rect(x - 0.049, well.y0, x + 0.049, well.y1), rng.random()
        top = pick(rng, (1.0, 2.4)) if choice < 0.45 else 0.95
        if choice < 0.45:
            layout.meshes.append(line.extruded(0, top, "wall"))
        elif choice < 0.8:
            baluster, spacing = block(0.02, 0.02, 0, 0.91, "frame"), pick(rng, (0.12, 0.12, 0.8))
            count = int((well.y1 - well.y0) / spacing)
            layout.meshes += [baluster.moved(x, well.y0 + 0.04 + n * spacing) for n in range(count)]
            layout.meshes.append(line.grown(-0.025).extruded(0.91, top, "frame"))
        else:
            continue
        layout.taken.append(Slab(line, top))
