"""Chooses random materials for one view."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from depth_estimation_ros.arrays import Array
from depth_estimation_ros.errors import InputError

from .catalogue import Catalogue
from .mesh import Finish
from .patterns import COARSE, PATTERNS, any_colour, muted_colour
from .sampling import Rng, is_held_out, log_uniform, pick, pick_weighted, stable_hash
from .texture import GAMMA, Material, Texture

_VARIANTS = 64
_MAX_PHOTOS = 600
_STYLES: dict[str, dict[str, float]] = {
    "floor": {"planks": 30, "tiles": 24, "carpet": 18, "stone": 18, "scan": 5, "muted": 3, "photo": 2},
    "wall": {"pale": 80, "colour": 7, "bricks": 5, "tiles": 4, "stone": 5, "planks": 3, "cloth": 2},
    "trim": {"pale": 6, "wood": 3, "muted": 2},
    "panel": {"wood": 4, "scan": 2, "pale": 4, "muted": 2, "colour": 1},
    "top": {"wood": 5, "scan": 3, "pale": 4, "muted": 3, "colour": 1, "cloth": 2, "stone": 3, "planks": 1},
    "rug": {"carpet": 4, "cloth": 4, "photo": 2, "scan": 1},
    "mat": {"muted": 3, "dark": 2, "pale": 1},
    "fabric": {"cloth": 3, "colour": 4, "carpet": 1},
    "frame": {"dark": 4, "muted": 3, "wood": 2},
    "plastic": {"colour": 7, "pale": 2, "dark": 1},
    "print": {"label": 6, "photo": 3, "colour": 2},
    "carton": {"cardboard": 7, "label": 1, "pale": 1, "colour": 1},
    "ceiling": {"pale": 1},
}
_MATT = ("carpet", "cloth", "cardboard", "bricks")
_TILEABLE_SCAN = r"(wood|oak|teak|alder|bois|madera|marble|granit|fabric|leather|cloth|stone).*\.jpg$"


class Palette:
    """Textures from the training split or the held-out one."""

    def __init__(self, catalogue: Catalogue, photos: Sequence[Path], held_out: bool) -> None:
        self.variants = {
            pattern: [n for n in range(_VARIANTS) if is_held_out(f"{pattern} {n}") == held_out]
            for pattern in PATTERNS
        }
        self.photos = [photo for photo in _photo_files(photos) if is_held_out(photo.name) == held_out]
        self.photos = sorted(self.photos, key=lambda photo: stable_hash(photo.stem))[:_MAX_PHOTOS]
        images = (
            model.image(file)
            for model in catalogue.models
            for file in model.files
            if re.search(_TILEABLE_SCAN, file, re.IGNORECASE)
        )
        self._scans = [Texture(_mirrored(image), 512) for image in images if image is not None]

    def draw_materials(self, rng: Rng, finishes: Sequence[Finish]) -> list[Material]:
        """A material for each finish."""
        drawn = {
            finish: self._draw(rng, finish) if isinstance(finish, str) else _repainted(rng, finish)
            for finish in dict.fromkeys(finishes)
        }
        return [drawn[finish] for finish in finishes]

    def _draw(self, rng: Rng, finish: str) -> Material:
        style = finish.partition("#")[0]
        if style == "light":
            return Material(rng.uniform(0.8, 1, 3), glow=log_uniform(rng, 1.5, 8))
        source = pick_weighted(rng, _STYLES[style])
        is_matt = source in _MATT or style in ("wall", "ceiling", "rug", "mat", "fabric")
        gloss = 0.0 if is_matt else rng.random()
        grain = rng.uniform(0.05, 0.2) if source in ("carpet", "cloth") else log_uniform(rng, 0.008, 0.06)
        if source in ("pale", "muted", "colour", "dark"):
            return Material(_paint(rng, source) ** GAMMA, gloss=gloss, grain=grain / 2)
        texture, period = self._texture(rng, source)
        tint = rng.uniform(0.75, 1.1) * rng.uniform(0.94, 1.06, 3)
        angle = pick(rng, (0, 0, 0, 2, 2, 2, 1)) * math.pi / 4 if style == "floor" else 0.0
        return Material(tint, texture, period, angle, gloss, grain)

    def _texture(self, rng: Rng, source: str) -> tuple[Texture, float]:
        if source == "photo" and self.photos:
            return _photo_crop(pick(rng, self.photos)), log_uniform(rng, 0.25, 1.2)
        if source == "scan" and self._scans:
            return pick(rng, self._scans), rng.uniform(0.7, 1.6)
        pattern = source if source in PATTERNS else "stone"
        return _pattern(pattern, pick(rng, self.variants[pattern]))


def _paint(rng: Rng, source: str) -> Array:
    if source == "pale":
        return 0.5 * muted_colour(rng, 0.6) + 0.45
    if source == "dark":
        return np.full(3, rng.uniform(0.1, 0.25))
    return muted_colour(rng, 0.25) if source == "muted" else any_colour(rng)


def _repainted(rng: Rng, material: Material) -> Material:
    if material.texture is None and rng.random() < 0.35:
        return replace(material, colour=_paint(rng, pick(rng, ("muted", "colour", "dark"))) ** GAMMA)
    return material


def _photo_files(paths: Sequence[Path]) -> list[Path]:
    files = []
    for path in paths:
        # Only JPEG files are taken from folders, since an RGB-D set's PNG files hold depth.
        found = sorted(path.rglob("*.[jJ][pP]*[gG]")) if path.is_dir() else [path] * path.is_file()
        if not found:
            raise InputError(f"No photographs at {path}. Name an image, or a folder of JPEG files.")
        files += found
    return files


def _mirrored(image: Array) -> Array:
    """Four reflections, so that the result repeats without a seam."""
    return cv2.copyMakeBorder(image, 0, image.shape[0], 0, image.shape[1], cv2.BORDER_REFLECT)


@lru_cache(maxsize=len(PATTERNS) * _VARIANTS)
def _pattern(name: str, variant: int) -> tuple[Texture, float]:
    image, period = PATTERNS[name](np.random.default_rng([stable_hash(name), variant]))
    return Texture((image.clip(0, 1) * 255).astype(np.uint8), len(image)), period


@lru_cache(maxsize=_MAX_PHOTOS)
def _photo_crop(path: Path) -> Texture:
    image = cv2.imread(str(path))
    if image is None:
        raise InputError(f"{path} cannot be read as an image. Remove it from the textures.")
    # Small crops, because a whole room printed on a flat surface would teach that rooms are flat.
    rng = np.random.default_rng(stable_hash(path.name))
    side = max(1, int(min(image.shape[:2]) * rng.uniform(0.15, 0.35)))
    top, left = (int(rng.uniform(0.1, 0.9) * (length - side)) for length in image.shape[:2])
    return Texture(_mirrored(image[top : top + side, left : left + side, ::-1].copy()), COARSE)
