"""The structure of a room: floor, walls, ceiling, doors, windows and skirting boards."""

from . import props
from .layout import Layout, Rect, Side, Slab, footprint
from .mesh import Mesh, block, box, join
from .sampling import Rng, pick, pick_weighted

_WALL = 0.12
_DOOR_HEIGHT, _HIGHEST_CEILING = 2.03, 5.0
# Doorways lead into a passage of this width, which runs round the room.
_PASSAGE = 2.2
_SIZES = {
    ((2.8, 5.0), (3.2, 6.0)): 52.0,
    ((4.5, 7.0), (5.0, 9.0)): 22.0,
    ((1.3, 2.6), (7.0, 18.0)): 14.0,
    ((7.0, 12.0), (9.0, 18.0)): 12.0,
}


def room_bounds(rng: Rng, narrowest: float = 0.0) -> Rect:
    """A small room, an office, a corridor or a hall."""
    width, length = pick_weighted(rng, _SIZES)
    return Rect(0, 0, max(narrowest, rng.uniform(*width)), max(narrowest, rng.uniform(*length)))


def build_room(rng: Rng, layout: Layout, floor_finish: str = "floor") -> float:
    """Encloses the layout, and returns the ceiling's height."""
    bounds = layout.bounds
    ceiling = rng.uniform(2.4, 3.0) + (rng.uniform(0, 2) if bounds.area > 60 else 0)
    outer = bounds.grown(_PASSAGE)
    layout.meshes += [
        outer.extruded(layout.ground - 0.1, layout.ground, floor_finish),
        outer.extruded(ceiling, ceiling + 0.1, "ceiling"),
        outer.grown(-0.01).extruded(layout.ground - 0.05, ceiling + 0.05, "wall#passage"),
    ]
    skirting = pick(rng, (0.004, 0.06, 0.07, 0.08, 0.1, 0.12, 0.15))
    for side in bounds.sides():
        _wall(rng, layout, side, ceiling, skirting)
    for terrace in layout.terraces:
        if terrace.top == 0:
            _skirt_terrace(layout, terrace.rect, skirting)
    for _ in range(rng.integers(0, 3) + int(bounds.area / 25)):
        layout.place_against(rng, _closed_door(rng))
    for _ in range(rng.integers(0, 4)):
        sill = pick(rng, (0.1, 0.8, 0.9, 1.0))
        layout.place_against(rng, _window(rng, 2.15 - sill), sill)
    lamp = block(pick(rng, (0.2, 0.6, 1.2)), pick(rng, (0.2, 0.6)), ceiling - 0.04, ceiling, "light")
    layout.meshes += [lamp.moved(*bounds.random_point(rng)) for _ in range(1 + int(bounds.area / 9))]
    pillar = block(rng.uniform(0.25, 0.6), rng.uniform(0.25, 0.6), 0, ceiling - layout.ground, "wall")
    for _ in range(rng.integers(0, 2 + int(bounds.area / 30))):
        if bounds.area > 40:
            layout.place(pillar, *bounds.random_point(rng), 0)
        else:
            layout.place_against(rng, pillar)
    return ceiling


def build_partition(rng: Rng, layout: Layout, y: float, centre: float, width: float, is_framed: bool) -> None:
    """A wall across the room, with a doorway in it, or a bare opening."""
    finish, skirting = pick(rng, ("wall", "wall#accent")), pick(rng, (0.004, 0.07, 0.1))
    line = layout.bounds._replace(y0=y - _WALL / 2, y1=y + _WALL / 2)
    for part in (line._replace(x1=centre - width / 2), line._replace(x0=centre + width / 2)):
        board = part._replace(y0=part.y0 - 0.014, y1=part.y1 + 0.014)
        layout.meshes += [part.extruded(0, _HIGHEST_CEILING, finish), board.extruded(0, skirting, "trim")]
        layout.taken.append(Slab(part, _HIGHEST_CEILING))
    if is_framed:
        layout.meshes.append(line.extruded(_DOOR_HEIGHT, _HIGHEST_CEILING, finish))
        # The jambs reach a centimetre into the opening that they are made for.
        layout.meshes.append(_door_frame(width + 0.018, _WALL + 0.04).moved(centre, y))


def _wall(rng: Rng, layout: Layout, side: Side, ceiling: float, skirting: float) -> None:
    finish, ground = pick(rng, ("wall", "wall", "wall", "wall#accent")), layout.ground
    parts, start = [], -_WALL

    def close_up_to(end: float) -> None:
        parts.append(box((start, 0, ground), (end, _WALL, ceiling), finish))
        parts.append(box((start, -0.014, ground), (end, 0, ground + skirting), "trim"))

    while not layout.terraces:
        width = pick(rng, (0.76, 0.8, 0.85, 0.9, 0.9, 1.5))
        centre = start + width / 2 + rng.uniform(0.3, 7)
        if centre + width / 2 > side.length - 0.15:
            break
        close_up_to(centre - width / 2)
        start = centre + width / 2
        parts.append(box((centre - width / 2, 0, _DOOR_HEIGHT), (start, _WALL, ceiling), finish))
        parts.append(_door_frame(width, _WALL + 0.04).moved(centre, _WALL / 2))
        if width < 1:
            leaf = _door_leaf(rng, width).moved(width / 2)
            parts.append(leaf.moved(centre - width / 2, _WALL - 0.02, yaw=pick(rng, (0, 0.6, 1.3, 1.6))))
        threshold = footprint(block(width + 0.1, 0.3, 0, 1, finish), *side.point(centre, 0), side.yaw)
        layout.taken.append(Slab(threshold, _DOOR_HEIGHT))
    close_up_to(side.length + _WALL)
    layout.meshes.append(join(parts).moved(side.x, side.y, yaw=side.yaw))


def _skirt_terrace(layout: Layout, terrace: Rect, height: float) -> None:
    for side, edge, wall in zip(terrace.sides(), terrace[::-1], layout.bounds[::-1], strict=True):
        if edge == wall:
            board = box((0, -0.014, 0), (side.length, 0, height), "trim")
            layout.meshes.append(board.moved(side.x, side.y, yaw=side.yaw))


def _door_frame(width: float, depth: float) -> Mesh:
    jamb = block(0.07, depth, 0, _DOOR_HEIGHT - 0.01, "trim")
    head = block(width + 0.12, depth, _DOOR_HEIGHT - 0.01, _DOOR_HEIGHT + 0.06, "trim")
    return join([head, jamb.moved(-width / 2 - 0.025), jamb.moved(width / 2 + 0.025)])


def _door_leaf(rng: Rng, width: float) -> Mesh:
    finish = props.random_finish(rng, "panel")
    parts = [
        block(width - 0.03, 0.04, 0.01, _DOOR_HEIGHT - 0.015, finish),
        block(0.04, 0.05, 0.92, 1.08, "frame").moved(width / 2 - 0.07),
        block(0.13, 0.1, 1.02, 1.04, "frame").moved(width / 2 - 0.12),
    ]
    if rng.random() < 0.5:
        for bottom, top in ((0.2, 0.85), (1.12, 1.85)):
            parts += [block(width * 0.28, 0.056, bottom, top, finish).moved(x * width * 0.2) for x in (-1, 1)]
    elif rng.random() < 0.4:
        parts.append(block(width - 0.06, 0.044, 0.02, 0.22, "frame"))
    return join(parts)


def _closed_door(rng: Rng) -> Mesh:
    width = rng.uniform(0.76, 0.92)
    return join([_door_frame(width, 0.1), _door_leaf(rng, width)])


def _window(rng: Rng, height: float) -> Mesh:
    panes, pane = int(rng.integers(1, 4)), rng.uniform(0.45, 0.75)
    width, bar = panes * pane, block(0.05, 0.06, 0.05, height - 0.05, "trim")
    rails = [block(width + 0.06, 0.07, z, z + 0.05, "trim") for z in (0, height - 0.05)]
    bars = [bar.moved(n * pane - width / 2) for n in range(panes + 1)]
    return join([block(width, 0.02, 0.02, height - 0.02, "light#window"), *rails, *bars])
