"""Writes rendered frames as an RGB-D set."""

import csv
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from depth_estimation_ros.arrays import Array
from depth_estimation_ros.errors import InputError
from depth_estimation_ros.files import write_bytes
from depth_estimation_ros.recordings.datasets.frames_csv import write_csv

from .catalogue import DEFAULT_ASSETS, Catalogue
from .kinds import KINDS, kind_cycle
from .lights import draw_lights
from .palette import Palette
from .renderer import render
from .scene import Scene
from .viewpoint import Viewpoint

VIEWS_PER_SCENE = 6
_INDEX_INTERVAL = 100
_JPEG_QUALITY = 92


def render_dataset(
    out: Path,
    count: int,
    seed: int,
    *,
    held_out: bool = False,
    kinds: Sequence[str] | None = None,
    textures: Sequence[Path] = (),
    assets: Path | None = None,
) -> Iterator[int]:
    """Renders `count` frames into `out`, yielding the number finished after each.

    A frame depends only on its number and the settings, so an interrupted or shorter set is continued.
    `textures` are photographs, or folders of JPEG files; `assets` is the folder of furniture libraries.
    """
    if count < 1 or seed < 0:
        raise InputError(f"The count must be at least 1 and the seed at least 0, not {count} and {seed}.")
    cycle = kind_cycle(kinds)
    catalogue = Catalogue(assets or DEFAULT_ASSETS, held_out)
    palette = Palette(catalogue, textures, held_out)
    photos = [photo.name for photo in palette.photos]
    _record_settings(out, {"seed": seed, "held_out": held_out, "kinds": sorted(set(cycle)), "photos": photos})

    rows = _finished_rows(out)
    yield from range(1, min(len(rows), count) + 1)
    scene: Scene | None = None
    try:
        for frame in range(len(rows), count):
            number, view = divmod(frame, VIEWS_PER_SCENE)
            kind = cycle[number % len(cycle)]
            if scene is None or view == 0:
                scene = KINDS[kind](np.random.default_rng([seed, held_out, number, 0]), catalogue)
            rng = np.random.default_rng([seed, held_out, number, 1 + view])
            viewpoint = scene.find_view(rng)
            materials = palette.draw_materials(rng, scene.tracer.mesh.finishes)
            lights = draw_lights(rng, scene.layout.bounds, scene.ceiling, viewpoint)
            image, depth = render(rng, scene.tracer, materials, lights, viewpoint)
            rows.append(_write_frame(out, f"{kind}_{number:05d}", frame, viewpoint, image, depth))
            if len(rows) % _INDEX_INTERVAL == 0:
                write_csv(out / "frames.csv", rows)
            yield len(rows)
    finally:
        write_csv(out / "frames.csv", rows)


def _record_settings(out: Path, settings: dict[str, object]) -> None:
    """Records the settings, so that frames from different ones are never mixed."""
    record = out / "render.json"
    if record.exists():
        if json.loads(record.read_text()) != settings:
            raise InputError(
                f"{out} was rendered with other settings, listed in {record}. Use those, or another folder."
            )
    elif (out / "frames.csv").exists():
        raise InputError(f"{out} holds a set that was not rendered. Choose another folder.")
    else:
        write_bytes(record, json.dumps(settings).encode())


def _finished_rows(out: Path) -> list[list[str]]:
    """The rows of frames.csv, up to the first whose files are missing."""
    index = out / "frames.csv"
    rows = list(csv.reader(index.read_text().splitlines()))[1:] if index.exists() else []
    for number, row in enumerate(rows):
        if not all((out / name).is_file() for name in row[:2]):
            return rows[:number]
    return rows


def _write_frame(
    out: Path, folder: str, frame: int, viewpoint: Viewpoint, image: Array, depth: Array
) -> list[str]:
    names = [f"{folder}/rgb_{frame:05d}.jpg", f"{folder}/sync_depth_{frame:05d}.png"]
    jpeg = cv2.imencode(
        ".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY]
    )[1]
    png = cv2.imencode(".png", np.rint(depth * 1000).astype(np.uint16))[1]
    for name, encoded in zip(names, (jpeg, png), strict=True):
        write_bytes(out / name, encoded.tobytes())
    camera, mount = viewpoint.camera, viewpoint.mount
    numbers = (camera.fx, camera.fy, camera.cx, camera.cy, mount.height, mount.pitch, mount.roll)
    return [*names, *(f"{number:.6f}" for number in numbers)]
