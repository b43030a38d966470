"""`engine`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from ..settings import Settings
from .options import PATH, camera_size_option, setting_options


@click.command()
@camera_size_option(required=True)
@click.option("--out", type=PATH, metavar="FILE", help="Also write a plain engine, for the 'engine' setting.")
@click.option("--verify/--no-verify", default=True, help="--no-verify only builds. RTX then needs no GPU.")
@setting_options("model", "precision", "quality")
def engine(camera_size: tuple[int, int], out: Path | None, verify: bool, **options: Any) -> None:
    """Build a TensorRT engine, prove it against the CPU, and cache it for the node."""
    from ..tools.engine import make_engine

    if out and out.suffix.lower() == ".onnx":
        raise click.UsageError("--out would replace a model file. End its name in .engine.")
    report = partial(click.echo, err=True)
    click.echo(make_engine(Settings.picked_from(options), camera_size, out, verify, report))
