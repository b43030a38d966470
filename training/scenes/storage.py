"""What an arm reaches into: compartments, bins and cloth, with the things that lie in them."""

import numpy as np

from . import props
from .catalogue import Catalogue
from .mesh import Mesh, block, box, circle, join, skin
from .sampling import Rng, any_angle, log_uniform, pick

_BOARD = 0.012
_SMALLEST_SIZE = 0.45


def compartments(rng: Rng, catalogue: Catalogue) -> Mesh:
    """Shelves with a back and dividers, open towards -y."""
    across, tall, depth = rng.uniform(0.25, 0.6), rng.uniform(0.2, 0.4), rng.uniform(0.25, 0.45)
    columns, rows = int(rng.uniform(1.0, 1.5) / across), int(rng.uniform(1.2, 1.7) / tall)
    width, height, lip = columns * across, rows * tall, pick(rng, (0.001, 0.001, 0.025, 0.05))
    board, front = (props.random_finish(rng, pick(rng, ("panel", "carton", "frame"))) for _ in range(2))
    parts = [block(width, _BOARD, 0, height, board).moved(y=depth / 2)]
    parts += [
        block(_BOARD, depth, 0, height, board).moved(n * across - width / 2) for n in range(columns + 1)
    ]
    for row in range(rows + 1):
        z = row * tall + _BOARD
        parts.append(block(width, depth - 0.002, z - _BOARD, z, board))
        parts.append(block(width, 0.004, z - _BOARD, z + lip, front).moved(y=-depth / 2))
        for column in range(columns):
            goods = _goods(rng, catalogue, across, depth, int(rng.integers(0, 4)), tall - 0.03)
            parts += [each.moved((column + 0.5) * across - width / 2, 0, z) for each in goods]
    return join(parts)


def filled_bin(rng: Rng, catalogue: Catalogue) -> Mesh:
    """An open carton or tote."""
    width, depth, height = rng.uniform(0.25, 0.6), rng.uniform(0.2, 0.42), rng.uniform(0.06, 0.3)
    finish = props.random_finish(rng, pick(rng, ("carton", "carton", "plastic", "frame", "print")))
    x, y, wall = width / 2, depth / 2, rng.uniform(0.003, 0.015)
    parts = [block(width, depth, 0, 0.004, finish)]
    for side in (-1, 1):
        parts.append(block(width, wall, 0, height, finish).moved(y=side * y))
        parts.append(block(wall, depth, 0, height - 0.001, finish).moved(side * x))
        if rng.random() < 0.3:  # a flap
            parts.append(
                box((-x, -0.05, height - 0.004), (x, 0.05, height), finish).moved(y=side * (y + 0.05))
            )
    for layer in range(rng.integers(1, 4)):
        goods = _goods(rng, catalogue, width, depth, int(rng.integers(0, 6)), 0.25)
        parts += [each.moved(z=0.004 + layer * height / 4) for each in goods]
    return join(parts)


def cubby(rng: Rng, catalogue: Catalogue) -> Mesh:
    """A small carton on its side or a pigeonhole, open towards -y and crowded."""
    width, depth, height = rng.uniform(0.16, 0.4), rng.uniform(0.14, 0.35), rng.uniform(0.13, 0.32)
    finish, front = (props.random_finish(rng, pick(rng, ("carton", "frame", "panel"))) for _ in range(2))
    wall = rng.uniform(0.003, _BOARD)
    parts = [block(width, depth, z, z + wall, finish) for z in (0, height)]
    parts += [block(wall, depth, 0, height, finish).moved(side * width / 2) for side in (-1, 1)]
    parts.append(block(width, wall, 0, height, finish).moved(y=depth / 2))
    parts.append(block(width, 0.004, 0, rng.uniform(wall, 0.06), front).moved(y=-depth / 2))
    goods = small_goods(rng, catalogue, width, depth, int(rng.integers(2, 11)), height - wall)
    return join([*parts, *(each.moved(z=wall) for each in goods)])


def small_goods(
    rng: Rng, catalogue: Catalogue, width: float, depth: float, count: int, tallest: float
) -> list[Mesh]:
    """Goods in their smaller sizes too, or a network would read small things as larger ones far away."""
    goods = []
    for size in rng.uniform(_SMALLEST_SIZE, 1, count):
        fitting = _goods(rng, catalogue, width / size, depth / size, 1, tallest / size)
        goods += [each.scaled(size) for each in fitting]
    return goods


def cloth(rng: Rng) -> Mesh:
    """A crumpled sheet or garment."""
    radius, rise = rng.uniform(0.15, 0.35), log_uniform(rng, 0.02, 0.15)
    reach = np.linspace(0, 1, 30)[:, None]
    plan = reach[..., None] * circle(90)
    lengths = np.geomspace(3, 14, 8)
    waves = plan @ (rng.normal(0, 1, (2, 8)) * lengths) + rng.uniform(0, 6, 8)
    folds = np.abs(np.sin(waves)) @ (1 / lengths) / (1 / lengths).sum() - 0.2
    plan = plan * radius * (1 + 0.15 * np.sin(waves[..., :2]))
    heights = 0.002 + 2.5 * rise * folds.clip(min=0) * (1 - reach**4)
    return skin(np.dstack([plan, heights]), props.random_finish(rng, pick(rng, ("fabric", "rug", "print"))))


def _goods(
    rng: Rng, catalogue: Catalogue, width: float, depth: float, count: int, tallest: float
) -> list[Mesh]:
    """Hand-sized things within a rectangle. They may lean into each other, as goods in a heap do."""
    models, goods = catalogue.by_role["small"], []
    for _ in range(count):
        mesh = pick(rng, models).mesh if models and rng.random() < 0.25 else props.hand_sized(rng)
        mesh = (mesh.toppled() if rng.random() < 0.25 else mesh).moved(yaw=any_angle(rng))
        low, high = mesh.bounds
        spare = np.array([width, depth]) - (high - low)[:2]
        if spare.min() > 0 and high[2] < tallest:
            goods.append(mesh.moved(*(rng.uniform(-0.5, 0.5, 2) * spare - (low + high)[:2] / 2)))
    return goods
