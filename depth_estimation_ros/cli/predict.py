"""The `predict` command."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from ..errors import InputError
from ..settings import Settings
from .bag_options import bag_options, open_bag
from .options import PATH, camera_options, model_options, rig_of, setting_options
from .printing import progress_bar


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=PATH)
@click.option("--out", required=True, type=PATH, metavar="DIR", help="The folder for the results.")
@camera_options
@bag_options
@click.option(
    "--anchor-topic",
    "anchor_topics",
    multiple=True,
    help="A scan or cloud in the bag whose true ranges correct the depth. Repeat the option for several. "
    "By default, anchor/scan and anchor/points are used.",
)
@click.option(
    "--topic",
    "topics",
    multiple=True,
    help="Write only this output to the new bag. Repeat the option for several.",
)
@click.option(
    "--storage",
    type=click.Choice(["sqlite3", "mcap"]),
    default="sqlite3",
    show_default=True,
    help="The new bag's format. Humble plays mcap only with an extra package.",
)
@model_options
@setting_options("decimation", "cloud_decimation", "max_range", "filter_edges", "self_mask")
@setting_options("obstacle_min_height", "obstacle_max_height", "cliff_depth")
def predict(inputs: tuple[Path, ...], out: Path, topics: tuple[str, ...], **options: Any) -> None:
    """Write depth, a preview and a cloud for images, folders and videos, or a new bag for a bag."""
    from ..recordings.bags.files import is_bag
    from ..recordings.pictures import find_sources
    from ..tools.estimator_pool import EstimatorPool
    from ..tools.predict import pictures

    settings = Settings.picked_from(options)
    if not any(map(is_bag, inputs)):
        rig = rig_of(options)
        sources = find_sources(inputs, out)
        total = sum(source.count() for source in sources)
        pool = EstimatorPool(settings, total)
        _follow(pictures.predict(sources, pool, rig, out), total, out)
    elif len(inputs) > 1:
        raise click.UsageError("Give a bag by itself: its folder, or one of its files.")
    else:
        from ..tools.predict.bags import predict_bag

        with open_bag(inputs[0], options) as synchronizer:
            pool = EstimatorPool(settings, len(synchronizer))
            _follow(predict_bag(synchronizer, pool, out, topics, options["storage"]), len(synchronizer), out)


def _follow(outcomes: Iterable[str | None], total: int, out: Path) -> None:
    done, skipped, last_problem = 0, 0, None
    with progress_bar() as bar:
        for problem in bar.track(outcomes, total, description="Predicting"):
            if problem and problem != last_problem:
                last_problem = problem
                bar.console.print(
                    f"Skipped {problem}", markup=False, highlight=False, emoji=False, soft_wrap=True
                )
            done, skipped = done + (not problem), skipped + bool(problem)
    click.echo(f"Wrote {done} frame{'s' * (done != 1)} to {out}")
    if skipped:
        raise InputError(f"Skipped {skipped}, for the reasons above.")
