"""`demo` and `bench`."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..settings import Settings
from .options import (
    PATH,
    camera_options,
    camera_size_option,
    camera_source,
    json_option,
    model_options,
    mount_of,
)
from .printing import print_figures

if TYPE_CHECKING:
    from ..arrays import Pixels

_GUESSED_FOV = 65.0
_BENCH_PARTS = ("python", "topics", "profile", "1080p", "outputs", "encodings", "commands")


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
    from ..image_files import write_image
    from ..ros.client import private_ros
    from ..showcase.demo import CAMERA_HZ, run_demo
    from ..showcase.sample import motorcycle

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
        images = _endless(source or "")
        rows, columns = next(images).shape[:2]
        camera, mounts = camera_source(options)((columns, rows)), {"Your camera": mount_of(options)}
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


def _endless(source: str) -> "Iterator[Pixels]":
    from ..image_files import read_image
    from ..offline.sources import VIDEO_SUFFIXES, video_frames

    webcam = re.fullmatch(r"(?:/dev/video)?(\d+)", source)
    if not webcam and Path(source).suffix.lower() not in VIDEO_SUFFIXES:
        yield from itertools.repeat(read_image(Path(source)))
    while True:
        yield from video_frames(int(webcam[1]) if webcam else Path(source))


@click.command()
@camera_size_option(default="640x480", show_default=True)
@click.option("--frames", type=click.IntRange(10), default=200, show_default=True, help="How many to time.")
@click.option("--image", type=PATH, help="A picture to time on, in place of the demo's.")
@click.option(
    "--only",
    "parts",
    type=click.Choice(_BENCH_PARTS),
    multiple=True,
    help="Time this part alone. May repeat.",
)
@json_option
@model_options
def bench(
    camera_size: tuple[int, int],
    frames: int,
    image: Path | None,
    parts: tuple[str, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """Check and time every back end here, then Python, the node and the commands, beside the Python peer."""
    from ..image_files import read_image
    from ..showcase.bench import benchmark
    from ..showcase.footage import Footage
    from ..showcase.sample import MOUNT, motorcycle

    photo = read_image(image) if image else motorcycle().image
    footage = Footage(photo, MOUNT, camera_size, frames)
    print_figures(benchmark(footage, Settings.picked_from(options), parts or _BENCH_PARTS), as_json)
