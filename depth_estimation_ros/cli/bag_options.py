"""Options of the commands that read a bag."""

import contextlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .options import camera_source, mount_of, setting_options, together

if TYPE_CHECKING:
    from ..recordings.bags.synchronizer import Shots

bag_options = together(
    click.option("--image-topic", default="", help="A bag's camera, if it has several."),
    click.option("--camera-info-topic", default="", help="That camera's calibration."),
    setting_options("floor_frame"),
)
supervision_options = together(
    click.option("--supervision-topic", default="", help="A bag's depth image, cloud or scan."),
    click.option("--depth-info-topic", default="", help="The depth image's calibration."),
    setting_options("fixed_frame"),
)


@contextlib.contextmanager
def open_shots(path: Path, options: dict[str, Any]) -> "Iterator[Shots]":
    """With true ranges, if the command has `supervision_options`."""
    from ..recordings.bags.storage import Bag
    from ..recordings.bags.synchronizer import Rig, Shots
    from ..recordings.bags.topic_selection import Topics

    say = partial(click.echo, err=True)
    has_lens = options["camera_info"] is not None or options["fov"] is not None
    rig = Rig(
        Topics(**{name: options.get(f"{name}_topic", "") for name in vars(Topics())}),
        camera_source(options) if has_lens else None,
        options["camera_info"].read_text(errors="replace") if options["camera_info"] else str(options["fov"]),
        options["rectified"],
        mount_of(options),
        options["floor_frame"],
        options.get("fixed_frame", ""),
    )
    with Bag(path, say) as bag:
        shots = Shots(bag, rig, with_ranges="supervision_topic" in options)
        say(f"Reading {', '.join(dict.fromkeys(filter(None, vars(shots.topics).values())))}.")
        yield shots
