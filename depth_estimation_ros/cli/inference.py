"""`predict` and `evaluate`."""

from pathlib import Path
from typing import Any

import click

from ..errors import InputError
from ..settings import Settings
from .options import (
    PATH,
    camera_options,
    camera_source,
    json_option,
    model_options,
    mount_of,
    setting_options,
)
from .printing import print_figures, progress_bar


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=PATH)
@click.option("--out", required=True, type=PATH, metavar="DIR", help="Where the results go.")
@camera_options
@model_options
@setting_options("decimation", "cloud_decimation", "max_range", "filter_edges", "self_mask")
def predict(inputs: tuple[Path, ...], out: Path, **options: Any) -> None:
    """Write depth, a preview and a cloud for images, folders and videos."""
    from ..estimator import DepthEstimator
    from ..offline import prediction
    from ..offline.sources import find_sources

    camera_for, mount = camera_source(options), mount_of(options)
    sources = find_sources(inputs, out)
    estimator = DepthEstimator(**vars(Settings.picked_from(options)))
    done = skipped = 0
    with progress_bar() as bar:
        outcomes = prediction.predict(sources, estimator, camera_for, mount, out)
        for problem in bar.track(
            outcomes, sum(source.count() for source in sources), description="Predicting"
        ):
            if problem:
                bar.console.print(
                    f"Skipped {problem}", markup=False, highlight=False, emoji=False, soft_wrap=True
                )
            done, skipped = done + (not problem), skipped + bool(problem)
    click.echo(f"Wrote {done} frame{'s' * (done != 1)} to {out}")
    if skipped:
        raise InputError(f"Skipped {skipped}, for the reasons above.")


@click.command()
@click.option(
    "--data", required=True, type=PATH, metavar="DIR", help="A frames.csv folder, or a TUM sequence."
)
@click.option(
    "--mounted", is_flag=True, help="Give the model each frame's mount. Frames with none are left out."
)
@click.option("--crop", type=click.Choice(["eigen"]), help="Score only the usual crop of NYU.")
@click.option("--pitch-error", type=float, default=0.0, metavar="DEG", help="Make the mount wrong by this.")
@click.option("--simulated-lidar", is_flag=True, help="Anchor on one row of true depth, with 20 % outliers.")
@json_option
@model_options
def evaluate(
    data: Path,
    mounted: bool,
    crop: str | None,
    pitch_error: float,
    simulated_lidar: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Score the model against sensor depth, with no alignment."""
    from ..datasets import list_frames
    from ..estimator import DepthEstimator
    from ..offline.evaluation import Evaluation, Protocol

    if pitch_error and not mounted:
        raise click.UsageError("--pitch-error needs --mounted.")
    frames = [files for files in list_frames(data) if files.mount or not mounted]
    if not frames:
        raise InputError(f"No frame in {data} has a mount. Fill in the mount columns, or drop --mounted.")
    evaluation = Evaluation(
        DepthEstimator(**options), Protocol(mounted, bool(crop), pitch_error, simulated_lidar)
    )
    with progress_bar() as bar:
        for files in bar.track(frames, description="Scoring"):
            evaluation.add(files.load())
    print_figures(evaluation.summary().items(), as_json)
