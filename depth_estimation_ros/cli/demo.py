"""`demo`."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .options import (
    PATH,
    camera_options,
    rig_of,
)

if TYPE_CHECKING:
    from ..arrays import Pixels
    from ..geometry.calibration import Calibration

_GUESSED_FOV = 65.0


@click.command()
@click.argument("source", required=False)
@click.option(
    "--out", type=PATH, default="demo_output", show_default=True, metavar="DIR", help="For demo.png."
)
@click.option(
    "--seconds", type=click.FloatRange(0.1, 3600), default=4.0, show_default=True, help="How long to play."
)
@camera_options
def demo(source: str | None, out: Path, seconds: float, **options: Any) -> None:
    """Run the real node on a photograph, or on SOURCE: an image, a video, or a webcam's number."""
    from ..images.files import write_image
    from ..recordings.sample import motorcycle
    from ..tools.demo.playback import CAMERA_HZ, run_demo
    from ..tools.harness.client import private_ros

    truth = None if source else motorcycle()
    if truth:
        images: Iterator[Pixels] = itertools.repeat(truth.image)
        camera, mounts = truth.camera, {"No mount": None, "With the mount": truth.mount}
    else:
        if options["camera_info"] is None and options["fov"] is None:
            click.echo(
                f"Guessing a {_GUESSED_FOV:g} degree lens. For true metres, give --camera-info or --fov."
            )
            options["fov"] = _GUESSED_FOV
        rig = rig_of(options)
        images = _endless(source or "", rig.calibration)
        rows, columns = next(images).shape[:2]
        camera, mounts = rig.camera((columns, rows))[0], {"Your camera": rig.mount}
    click.echo(
        f"Playing {camera.width}x{camera.height} at {CAMERA_HZ} Hz to the node, over DDS on this machine."
    )
    with private_ros():
        for title, mount in mounts.items():
            result = run_demo(images, camera, mount, seconds)
            line = f"{title}: rate {result.stream.rate_hz:.1f} Hz, latency {result.stream.median_ms:.0f} ms"
            if truth:
                line += (
                    f", error {result.errors(truth.depth)['abs_rel']:.1%} of true depth (AbsRel, not aligned)"
                )
            click.echo(line)
    write_image(out / "demo.png", result.picture)
    click.echo(f"Saved {out / 'demo.png'}")


def _endless(source: str, calibration: "Calibration | None") -> "Iterator[Pixels]":
    from ..images.files import read_photo
    from ..recordings.pictures import VIDEO_SUFFIXES, video_frames

    webcam = re.fullmatch(r"(?:/dev/video)?(\d+)", source)
    if not webcam and Path(source).suffix.lower() not in VIDEO_SUFFIXES:
        yield from itertools.repeat(read_photo(Path(source), calibration))
    while True:
        yield from video_frames(int(webcam[1]) if webcam else Path(source), calibration)
