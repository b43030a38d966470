"""Procedural textures. Each returns a repeating RGB image in 0..1 and the metres that it spans."""

import colorsys
import string
from collections.abc import Callable

import cv2
import numpy as np

from depth_estimation_ros.arrays import Array

from .sampling import Rng, log_uniform, pick

Pattern = tuple[Array, float]
FINE = 1024
COARSE = 256


def any_colour(rng: Rng) -> Array:
    saturation = rng.uniform(0.3, 0.9) if rng.random() < 0.55 else rng.uniform(0, 0.15)
    return np.array(colorsys.hsv_to_rgb(rng.random(), saturation, rng.uniform(0.12, 0.95)), np.float32)


def muted_colour(rng: Rng, darkest: float) -> Array:
    hue = rng.uniform(0.04, 0.15) if rng.random() < 0.65 else rng.random()
    return np.array(
        colorsys.hsv_to_rgb(hue, 0.45 * rng.random() ** 2, rng.uniform(darkest, 0.92)), np.float32
    )


def _wood_colour(rng: Rng) -> Array:
    value = rng.uniform(0.3, 0.88)
    hue = 0.04 + 0.06 * value + rng.uniform(-0.01, 0.01)
    return np.array(colorsys.hsv_to_rgb(hue, rng.uniform(0.15, 0.65), value), np.float32)


def noise(rng: Rng, size: int, across: int, down: int | None = None) -> Array:
    """Smooth noise that repeats, with the given number of cells each way."""
    cells = rng.standard_normal((down or across, across), np.float32)
    scale = np.array([[across / size, 0, 0], [0, len(cells) / size, 0]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(cells, scale, (size, size), flags=flags, borderMode=cv2.BORDER_WRAP)


def _clouds(rng: Rng, size: int, falloff: float) -> Array:
    clouds: Array = np.sum([noise(rng, size, 4 * 3**octave) * falloff**octave for octave in range(5)], axis=0)
    return clouds


def _grain(rng: Rng, size: int) -> Array:
    rings = np.sin(rng.uniform(3, 9) * noise(rng, size, 3, size // 24))
    streaks = noise(rng, size, 6, size // 3) + 0.6 * noise(rng, size, 40, size) + 0.6 * rings
    return streaks * rng.uniform(0.02, 0.09)


def _tinted(shade: Array, colour: Array) -> Array:
    image: Array = (1 + shade[..., None]) * colour
    return image


def _courses(rng: Rng, rows: int, columns: int, shifts: Array, joint: float) -> tuple[Array, Array]:
    """Pieces laid in rows: a random value for each piece, and a mask of joints `joint` pixels wide."""
    position = np.arange(FINE) / FINE
    row = (position * rows).astype(int)
    along = (position * columns + shifts[:, None]) % columns
    values = np.take_along_axis(rng.standard_normal((rows, columns), np.float32), along.astype(int), 1)
    joints = (along % 1 < joint * columns / FINE)[row] | (position * rows % 1 < joint * rows / FINE)[:, None]
    return values[row], joints


def planks(rng: Rng) -> Pattern:
    width, span = log_uniform(rng, 0.06, 0.2), 2.0
    rows = round(span / width)
    values, joints = _courses(rng, rows, int(rng.integers(1, 5)), rng.random(rows), 1.2)
    grain = _grain(rng, FINE)
    for strip in np.array_split(grain, rows):
        strip[:] = np.roll(strip, rng.integers(FINE), axis=1)
    shade = grain + values * rng.uniform(0.02, 0.12) - joints * np.float32(rng.uniform(0.1, 0.55))
    return _tinted(shade, _wood_colour(rng)), span


def tiles(rng: Rng) -> Pattern:
    side = pick(rng, (0.15, 0.2, 0.3, 0.3, 0.33, 0.4, 0.45, 0.6, 0.6))
    count = 2 * round(0.9 / side)
    shifts = np.arange(count) % 2 * pick(rng, (0, 0, 0, 0.5))
    values, joints = _courses(rng, count, count, shifts, rng.uniform(1.2, 4))
    shade = _clouds(rng, FINE, rng.uniform(0.6, 1.3))
    shade = shade / shade.std() * rng.uniform(0.005, 0.06) + values * rng.uniform(0, 0.04)
    image = _tinted(shade, muted_colour(rng, 0.4))
    if rng.random() < 0.15:
        cell = np.arange(FINE) * count // FINE
        image[(cell + cell[:, None]) % 2 == 0] *= muted_colour(rng, 0.15)
    image[joints] = image.mean() * rng.uniform(0.35, 1.25)
    return image, side * count


def bricks(rng: Rng) -> Pattern:
    rows, columns = pick(rng, ((24, 8), (8, 4)))
    values, joints = _courses(rng, rows, columns, np.arange(rows) % 2 / 2, 6)
    colour = _wood_colour(rng) if rows > 8 else muted_colour(rng, 0.6)
    image = _tinted(0.06 * values + 0.02 * _clouds(rng, FINE, 1), colour)
    image[joints] = rng.uniform(0.4, 0.8)
    return image, 1.75


def carpet(rng: Rng) -> Pattern:
    pile = noise(rng, 512, pick(rng, (170, 256, 512))) * rng.uniform(0.05, 0.22)
    ribs = noise(rng, 512, 4, 128) * pick(rng, (0, 0, 0.08))
    colour = muted_colour(rng, 0.2) if rng.random() < 0.75 else any_colour(rng) * 0.7
    return _tinted(pile + ribs + 0.015 * _clouds(rng, 512, 1), colour), 1.0


def stone(rng: Rng) -> Pattern:
    """Concrete, vinyl, granite or marble."""
    shade = _clouds(rng, 512, rng.uniform(0.5, 1.4))
    shade /= shade.std()
    if rng.random() < 0.25:
        shade = -3 * np.exp(-6 * np.abs(_clouds(rng, 512, 0.4)))
    return _tinted(shade * log_uniform(rng, 0.012, 0.12), muted_colour(rng, 0.3)), rng.uniform(0.8, 2)


def wood(rng: Rng) -> Pattern:
    return _tinted(_grain(rng, 512), _wood_colour(rng)), rng.uniform(0.6, 1.1)


def cloth(rng: Rng) -> Pattern:
    """Plain, striped, checked or blotched."""
    bands = np.sin(np.arange(512) * 2 * np.pi * rng.integers(2, 16) / 512) > rng.uniform(-0.3, 0.8)
    stripes = np.tile(bands.astype(np.float32), (512, 1))
    blotches = np.tile(noise(rng, 128, int(rng.integers(4, 14))) > 0.4, (4, 4))
    mix = pick(rng, (0 * stripes, stripes, (stripes + stripes.T) / 2, blotches, blotches | blotches.T))
    colour = any_colour(rng) * (1 - mix[..., None]) + muted_colour(rng, 0.2) * mix[..., None]
    return _tinted(0.05 * noise(rng, 512, 512), colour), rng.uniform(0.4, 1)


def _write(rng: Rng, image: Array, lines: int, largest: float, ink: Array) -> None:
    for _ in range(lines):
        text = "".join(rng.choice(list(string.ascii_letters + "0123456789    "), rng.integers(4, 16)))
        origin = (int(rng.integers(-20, int(len(image) * 0.7))), int(rng.integers(len(image))))
        mask = np.zeros(image.shape[:2], np.uint8)
        scale = log_uniform(rng, 0.3, largest)
        cv2.putText(mask, text, origin, int(rng.integers(5)), scale, 255, 1 + int(scale * 1.5))
        image[mask > 100] = ink


def label(rng: Rng) -> Pattern:
    """Printed packaging."""
    image = np.tile(any_colour(rng), (COARSE, COARSE, 1))
    for _ in range(rng.integers(2, 7)):
        x, y, width, height = (int(value) for value in rng.integers(10, COARSE, 4))
        colour = any_colour(rng).tolist()
        if rng.random() < 0.5:
            cv2.ellipse(image, (x, y), (width // 4, height // 4), 0, 0, 360, colour, -1)
        else:
            cv2.rectangle(image, (x - width, y), (x + width, y + height // 3), colour, -1)
    _write(rng, image, 5, 1.6, any_colour(rng))
    _write(rng, image, 7, 0.6, np.full(3, pick(rng, (0.08, 0.95))))
    return image, rng.uniform(0.14, 0.3)


def cardboard(rng: Rng) -> Pattern:
    colour = np.array([0.72, 0.57, 0.4], np.float32) * rng.uniform(0.75, 1.15) + rng.uniform(-0.02, 0.02, 3)
    image = _tinted(0.01 * _clouds(rng, 512, 0.9), colour)
    image[:20] *= rng.uniform(0.75, 1.2)
    image[-20:] = image[:20]
    x, y = rng.integers(30, 380, 2)
    image[y : y + 70, x : x + 110] = 0.9
    _write(rng, image, int(rng.integers(2, 14)), 1.5, any_colour(rng) * 0.4)
    return image, 0.6


PATTERNS: dict[str, Callable[[Rng], Pattern]] = {
    pattern.__name__: pattern
    for pattern in (planks, tiles, bricks, carpet, stone, wood, cloth, label, cardboard)
}
