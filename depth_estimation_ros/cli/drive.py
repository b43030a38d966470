"""`drive`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from ..settings import Settings
from .options import PATH, json_option, model_options
from .printing import print_figures, progress_bar

_MAX_EPISODES = 10_000


@click.command()
@click.option(
    "--episodes",
    type=click.IntRange(1, _MAX_EPISODES),
    default=12,
    show_default=True,
    help="How many drives.",
)
@click.option("--seed", type=click.IntRange(0), default=0, help="The random seed of the rooms and robots.")
@click.option("--held-out", is_flag=True, help="Use only the assets that the model was not trained on.")
@click.option(
    "--sensor",
    type=click.Choice(("camera", "true-depth", "lidar")),
    default="camera",
    show_default=True,
    help="What the robot steers by.",
)
@click.option("--video", type=PATH, metavar="FILE", help="Film the drives into an .mp4 or .avi file.")
@click.option("--assets", type=PATH, metavar="DIR", help="The folder of furniture libraries.")
@json_option
@model_options
def drive(
    episodes: int,
    seed: int,
    held_out: bool,
    sensor: str,
    video: Path | None,
    assets: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Drive a simulated robot to goals through rendered rooms, and count its collisions and falls."""
    from depth_estimation_training.driving.trial import Trial, summary
    from depth_estimation_training.driving.video import video_writer
    from depth_estimation_training.scenes.catalogue import DEFAULT_ASSETS

    if assets is None and DEFAULT_ASSETS.is_dir():
        assets = DEFAULT_ASSETS
    elif assets is None:
        click.echo("The furniture libraries are not installed, so the rooms hold plain props.", err=True)
    trial = Trial(sensor, seed, held_out, assets, Settings.picked_from(options), is_filmed=bool(video))
    outcomes = []
    with video_writer(video) if video else nullcontext(print) as write, progress_bar() as bar:
        for outcome, film in bar.track(trial.run(episodes), episodes, description="Driving"):
            outcomes.append(outcome)
            bar.console.print(str(outcome), highlight=False)
            for picture in film:
                write(picture)
    details = {"results": [outcome._asdict() for outcome in outcomes]} if as_json else {}
    print_figures((summary(outcomes) | details).items(), as_json)
    if video:
        click.echo(f"Saved {video}", err=True)
