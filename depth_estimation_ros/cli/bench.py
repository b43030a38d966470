"""`bench`."""

from pathlib import Path
from typing import Any

import click

from ..settings import Settings
from .options import PATH, camera_size_option, json_option, model_options
from .printing import print_figures

_BENCH_PARTS = ("python", "topics", "profile", "1080p", "outputs", "encodings", "commands")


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
    from ..images.files import read_image
    from ..recordings.sample import MOUNT, motorcycle
    from ..tools.bench.benchmark import benchmark
    from ..tools.bench.footage import Footage

    photo = read_image(image) if image else motorcycle().image
    footage = Footage(photo, MOUNT, camera_size, frames)
    print_figures(benchmark(footage, Settings.picked_from(options), parts or _BENCH_PARTS), as_json)
