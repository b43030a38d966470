"""Procedural objects of real size. Each stands on z = 0, centred, with its front towards -y."""

from collections.abc import Callable

import numpy as np

from .mesh import Mesh, block, box, circle, cylinder, join, lathe, skin
from .sampling import Rng, log_uniform, pick, pick_weighted

# Anything thinner counts as floor when a floor mask is derived from depth.
MAX_FLAT_THICKNESS = 0.006


def random_finish(rng: Rng, style: str) -> str:
    """One of ten finishes in this style, so that few objects share a material."""
    return f"{style}#{rng.integers(10)}"


def _legs(rng: Rng, width: float, depth: float, height: float, thickness: float) -> list[Mesh]:
    finish = random_finish(rng, "frame")
    is_round = rng.random() < 0.5
    leg = (
        cylinder(thickness / 2, 0, height, finish, 10)
        if is_round
        else block(thickness, thickness, 0, height, finish)
    )
    return [
        leg.moved(x * (width - thickness) / 2, y * (depth - thickness) / 2) for x in (-1, 1) for y in (-1, 1)
    ]


def table(rng: Rng, width: float, depth: float, height: float) -> Mesh:
    underside, inset = height - rng.uniform(0.018, 0.05), rng.uniform(0.01, 0.15)
    legs = _legs(rng, width - inset, depth - inset, underside, log_uniform(rng, 0.02, 0.07))
    return join([block(width, depth, underside, height, random_finish(rng, "top")), *legs])


def round_table(rng: Rng, diameter: float, height: float) -> Mesh:
    foot = lathe([(0.25, 0), (0.25, 0.015), (0.035, 0.04), (0.03, 0.1), (0.03, height - 0.03)], "frame")
    return join([cylinder(diameter / 2, height - 0.03, height, random_finish(rng, "top"), 48), foot])


def _cover(rng: Rng) -> str:
    return random_finish(rng, pick(rng, ("rug", "rug", "fabric", "mat")))


def large_rug(rng: Rng) -> Mesh:
    thickness = rng.uniform(0.2, 1) * MAX_FLAT_THICKNESS
    if rng.random() < 0.15:
        return cylinder(rng.uniform(0.4, 1.1), 0, thickness, _cover(rng), 40)
    return block(rng.uniform(0.9, 2.8), rng.uniform(0.6, 1.8), 0, thickness, _cover(rng))


def rug_lookalike(rng: Rng) -> Mesh:
    """A wide, level obstacle with a rug's cover. Only its sides or its legs tell it from a rug."""
    width, depth = rng.uniform(0.6, 1.8), rng.uniform(0.5, 1.1)
    if rng.random() < 0.7:
        return block(width, depth, 0, log_uniform(rng, 0.06, 0.45), _cover(rng))
    height = rng.uniform(0.2, 0.5)
    return join(
        [
            block(width, depth, height - 0.03, height, _cover(rng)),
            *_legs(rng, width, depth, height - 0.03, 0.04),
        ]
    )


def chair(rng: Rng) -> Mesh:
    side, seat, top = rng.uniform(0.38, 0.46), rng.uniform(0.43, 0.48), rng.uniform(0.78, 0.95)
    finish, thickness = (
        random_finish(rng, pick(rng, ("panel", "plastic", "fabric"))),
        rng.uniform(0.015, 0.04),
    )
    legs = _legs(rng, side, side, seat - 0.03, thickness)
    post = block(thickness, thickness, seat, top - 0.01, legs[0].finishes[0])
    back = block(side, 0.02, top - rng.uniform(0.1, 0.35), top, finish).moved(y=side / 2 - thickness)
    posts = [post.moved(x * (side - thickness) / 2, (side - thickness) / 2) for x in (-1, 1)]
    return join([block(side + 0.01, side + 0.01, seat - 0.03, seat, finish), back, *legs, *posts])


def cabinet(rng: Rng, width: float, depth: float, height: float) -> Mesh:
    finish, plinth = random_finish(rng, "panel"), rng.uniform(0.04, 0.12)
    parts = [
        block(width - 0.04, depth - 0.14, 0, plinth, "frame"),
        block(width - 0.02, depth - 0.08, plinth, height - 0.03, finish),
        block(width, depth, height - 0.03, height, random_finish(rng, "top")),
    ]
    columns, rows = max(1, round(width / 0.5)), pick(rng, (1, 1, 3, 4))
    across, tall = (width - 0.02) / columns, (height - plinth - 0.03) / rows
    grip = min(tall - 0.06, 1.0)
    front = join(
        [block(across - 0.008, 0.02, 0, tall - 0.008, finish), block(0.12, 0.06, grip, grip + 0.012, "frame")]
    )
    for column in range(columns):
        x = (column + 0.5 - columns / 2) * across
        parts += [front.moved(x, 0.03 - depth / 2, plinth + row * tall) for row in range(rows)]
    return join(parts)


def shelves(rng: Rng) -> Mesh:
    width, depth, spacing = rng.uniform(0.6, 1.6), rng.uniform(0.28, 0.5), rng.uniform(0.33, 0.45)
    levels, finish = 0.08 + spacing * np.arange(rng.integers(3, 6)), random_finish(rng, "panel")
    if rng.random() < 0.5:
        parts = _legs(rng, width + 0.01, depth + 0.01, levels[-1] + 0.01, 0.03)
    else:
        parts = [
            block(0.02, depth + 0.01, 0, levels[-1] + 0.01, finish).moved(x * width / 2) for x in (-1, 1)
        ]
    holds_books = rng.random() < 0.5
    for z in levels:
        parts.append(block(width, depth, z - 0.02, z, finish))
        x = -width / 2 + 0.02
        while x + (across := rng.uniform(0.02, 0.07) if holds_books else rng.uniform(0.15, 0.4)) < width / 2:
            if rng.random() < 0.75:
                low = (x, rng.uniform(0.01, 0.07) - depth / 2, z)
                high = (x + across - 0.003, depth / 2 - 0.02, z + rng.uniform(0.16, 0.3))
                parts.append(box(low, high, random_finish(rng, "print" if holds_books else "carton")))
            x += across
    return join(parts)


def carton(rng: Rng) -> Mesh:
    width, depth, height = rng.uniform(0.2, 0.6), rng.uniform(0.15, 0.45), log_uniform(rng, 0.08, 0.5)
    lower = block(width, depth, 0, height, random_finish(rng, "carton"))
    if rng.random() < 0.75:
        return lower
    upper = block(
        width * 0.8, depth * 0.85, height, height + rng.uniform(0.1, 0.35), random_finish(rng, "carton")
    )
    return join([lower, upper.moved(yaw=rng.normal(0, 0.3))])


def packet(rng: Rng) -> Mesh:
    width, depth, height = rng.permutation(
        [rng.uniform(0.08, 0.28), rng.uniform(0.05, 0.19), rng.uniform(0.03, 0.08)]
    )
    return block(width, depth, 0, height, random_finish(rng, "print"))


def toy_block(rng: Rng) -> Mesh:
    side, height, finish = rng.uniform(0.03, 0.07), rng.uniform(0.03, 0.09), random_finish(rng, "plastic")
    cone = lathe([(side / 2, 0), (0, height)], finish, pick(rng, (4, 20)))
    return pick(rng, (cone, block(side, side, 0, height, finish), cylinder(side / 2, 0, height, finish, 6)))


def books(rng: Rng) -> Mesh:
    parts, z = [], 0.0
    for _ in range(rng.integers(1, 4)):
        width, thickness = rng.uniform(0.12, 0.21), rng.uniform(0.012, 0.04)
        cover = block(width, width * 1.4, z, z + thickness, random_finish(rng, "print"))
        pages = block(width - 0.004, width * 1.4 + 0.001, z + 0.002, z + thickness - 0.002, "ceiling")
        parts.append(join([cover, pages.moved(0.003)]).moved(yaw=rng.normal(0, 0.2)))
        z += thickness
    return join(parts)


def bottle(rng: Rng) -> Mesh:
    radius, height, neck = rng.uniform(0.026, 0.045), rng.uniform(0.14, 0.3), rng.uniform(0.012, 0.018)
    shoulder = height * rng.uniform(0.55, 0.78)
    body = [(0, 0), (radius, 0), (radius, shoulder), (radius * 0.85, shoulder + 0.015), (neck, height * 0.91)]
    parts = [
        lathe(body, random_finish(rng, "plastic")),
        cylinder(neck + 0.001, height * 0.9, height, random_finish(rng, "plastic"), 12),
        cylinder(radius + 0.0005, shoulder * 0.25, shoulder * 0.9, random_finish(rng, "print")),
    ]
    return join(parts).toppled() if rng.random() < 0.2 else join(parts)


def can(rng: Rng) -> Mesh:
    radius, height = rng.uniform(0.028, 0.05), rng.uniform(0.04, 0.16)
    lid = cylinder(radius + 0.001, height, height + 0.004, random_finish(rng, "frame"))
    whole = join([cylinder(radius, 0, height, random_finish(rng, "print")), lid])
    return whole.toppled() if rng.random() < 0.2 else whole


def _vessel(rng: Rng, radius: float, height: float, base: float, bulge: float) -> Mesh:
    rise = np.linspace(0, 1, 6)
    outside = np.stack([radius * (base + (1 - base) * rise**bulge), height * rise], axis=1)
    inside = np.maximum(outside[::-1] - (0.004, 0), (0, 0.005))
    return lathe(
        np.vstack([outside, inside, [(0, 0.005)]]),
        random_finish(rng, pick(rng, ("plastic", "plastic", "trim"))),
    )


def cup(rng: Rng) -> Mesh:
    radius, height = rng.uniform(0.034, 0.045), rng.uniform(0.075, 0.125)
    if rng.random() < 0.5:
        return _vessel(rng, radius, height, 0.7, 1)
    mug = _vessel(rng, radius, height, 0.95, 1)
    ring = lathe(np.vstack([circle(6), circle(6)[:1]]) * 0.005 + (0.024, 0), mug.finishes[0], 14)
    return join([mug, ring.toppled().moved(0, radius + 0.008, height / 2 - 0.029)])


def bowl(rng: Rng) -> Mesh:
    return _vessel(rng, rng.uniform(0.06, 0.13), rng.uniform(0.02, 0.09), 0.45, 0.6)


def bucket(rng: Rng) -> Mesh:
    return _vessel(rng, rng.uniform(0.11, 0.2), rng.uniform(0.22, 0.55), rng.uniform(0.7, 1), 1)


def _lump(rng: Rng, size: tuple[float, float, float], roughness: float, style: str) -> Mesh:
    latitude = np.linspace(0, np.pi, 13)[:, None]
    points = np.dstack([np.sin(latitude)[..., None] * circle(20), -np.cos(latitude).repeat(20, 1)])
    dents = np.sin(points @ rng.normal(0, 3, (3, 6)) + rng.uniform(0, 6, 6)).sum(axis=2, keepdims=True)
    points = points * (1 + roughness * dents) * size / 2
    points[..., 2] = np.maximum(points[..., 2] + size[2] * (0.5 - 3 * roughness), 0)
    return skin(points, random_finish(rng, style))


def ball(rng: Rng) -> Mesh:
    """A ball or a fruit."""
    diameter = rng.uniform(0.04, 0.1)
    return _lump(
        rng, (diameter * pick(rng, (1, 1, 1.3)), diameter, diameter), rng.uniform(0, 0.015), "plastic"
    )


def bag(rng: Rng) -> Mesh:
    """A bag, a cushion or a heap of clothes."""
    size = (rng.uniform(0.2, 0.55), rng.uniform(0.15, 0.35), log_uniform(rng, 0.06, 0.5))
    return _lump(rng, size, rng.uniform(0.03, 0.08), "fabric")


def cable(rng: Rng) -> Mesh:
    radius, steps = rng.uniform(0.003, 0.008), int(rng.integers(20, 50))
    heading = np.cumsum(np.convolve(rng.normal(0, 0.2, steps), np.ones(5) / 2, "same"))
    path = np.cumsum(0.03 * np.stack([np.cos(heading), np.sin(heading), 0 * heading], axis=1), axis=0)
    sideways = np.stack([-np.sin(heading), np.cos(heading), 0 * heading], axis=1)
    section = circle(6)[:, :1] * sideways[:, None] + (circle(6)[:, 1:] + 1) * (0, 0, 1)
    return skin((path - path.mean(axis=0))[:, None] + radius * section, random_finish(rng, "frame"))


def batten(rng: Rng) -> Mesh:
    return block(
        rng.uniform(0.3, 1.2), rng.uniform(0.04, 0.2), 0, rng.uniform(0.03, 0.12), random_finish(rng, "panel")
    )


Maker = Callable[[Rng], Mesh]
_HAND_SIZED: dict[Maker, float] = {
    packet: 4,
    bottle: 3,
    can: 2,
    cup: 3,
    bowl: 2,
    books: 2,
    ball: 2,
    toy_block: 2,
}
_ON_FLOORS: dict[Maker, float] = {carton: 16, bag: 8, bucket: 5, cable: 4, batten: 2, **_HAND_SIZED}


def hand_sized(rng: Rng) -> Mesh:
    return pick_weighted(rng, _HAND_SIZED)(rng)


def floor_clutter(rng: Rng) -> Mesh:
    return pick_weighted(rng, _ON_FLOORS)(rng)
