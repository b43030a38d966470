"""Options of the commands that read a bag."""

import contextlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .options import rig_of, setting_options, together

if TYPE_CHECKING:
    from ..recordings.bags.synchronizer import Synchronizer

bag_options = together(
    click.option("--image-topic", default="", help="The camera's topic, if a bag has several."),
    click.option("--camera-info-topic", default="", help="The topic of that camera's calibration."),
    click.option(
        "--pose-topic",
        default="",
        help="The camera's pose, as PoseStamped. By default it comes from camera_pose, or else from TF.",
    ),
    setting_options("floor_frame", "fixed_frame"),
)
supervision_options = together(
    click.option(
        "--supervision-topic",
        default="",
        help="The topic in a bag that gives true depth: a depth image, a cloud or a scan.",
    ),
    click.option("--depth-info-topic", default="", help="The topic of the depth image's calibration."),
)


@contextlib.contextmanager
def open_bag(path: Path, options: dict[str, Any]) -> "Iterator[Synchronizer]":
    """True depth is read if the command has `supervision_options`, and anchors if it has --anchor-topic."""
    from ..recordings.bags.storage import Bag
    from ..recordings.bags.synchronizer import Synchronizer
    from ..recordings.bags.topic_selection import Topics, choose_anchor_topics

    say = partial(click.echo, err=True)
    rig = rig_of(options, needs_lens=False)
    named = Topics(**{name: options.get(f"{name}_topic", "") for name in vars(Topics())})
    with Bag(path, say) as bag:
        anchors = choose_anchor_topics(bag, options["anchor_topics"]) if "anchor_topics" in options else ()
        synchronizer = Synchronizer(
            bag, rig, named, "supervision_topic" in options, anchors, options["pose_topic"]
        )
        topics = filter(None, (*vars(synchronizer.topics).values(), *anchors, synchronizer.pose_topic))
        say(f"Reading {', '.join(dict.fromkeys(topics))}.")
        yield synchronizer
