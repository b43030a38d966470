"""`evaluate`."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..settings import Settings
from .bag_options import bag_options, open_bag, supervision_options
from .options import PATH, camera_options, json_option, model_options
from .printing import print_figures, progress_bar

if TYPE_CHECKING:
    from ..recordings.datasets import StoredFrame
    from ..tools.evaluate.scoring import Score


@click.command()
@click.option("--data", required=True, type=PATH, help="A bag, or an RGB-D set; of a split, the test side.")
@click.option(
    "--mounted", is_flag=True, help="Give the model each frame's mount. Frames with none are left out."
)
@click.option("--motion", is_flag=True, help="Play the frames in order, with their poses, as a robot would.")
@click.option("--crop", type=click.Choice(["eigen"]), help="Score only the usual crop of NYU.")
@click.option("--pitch-error", type=float, default=0.0, metavar="DEG", help="Make the mount wrong by this.")
@click.option("--simulated-lidar", is_flag=True, help="Anchor on one row of true depth, with 20 % outliers.")
@click.option(
    "--report", "page", type=PATH, metavar="FILE.html", help="Errors by range, and the worst frames."
)
@click.option(
    "--bins", is_flag=True, help="Bin accuracy; with --report, scores and confusion too. Needs torch."
)
@json_option
@bag_options
@supervision_options
@camera_options
@model_options
def evaluate(
    data: Path,
    mounted: bool,
    motion: bool,
    crop: str | None,
    pitch_error: float,
    simulated_lidar: bool,
    page: Path | None,
    bins: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Score the model against sensor depth, with no alignment."""
    from ..tools.estimator_pool import EstimatorPool
    from ..tools.evaluate.report import Report
    from ..tools.evaluate.scoring import Protocol, score_set, summarise

    if pitch_error and not mounted:
        raise click.UsageError("--pitch-error needs --mounted.")
    if page and page.suffix.lower() != ".html":
        raise click.UsageError("--report must end in .html.")
    settings = Settings.picked_from(options)
    protocol = Protocol(mounted, bool(crop), pitch_error, simulated_lidar, motion)
    report, analysis = Report(), None
    with _open_frames(data, options) as (total, frames), progress_bar() as bar:
        pool = EstimatorPool(settings, total)
        if bins:
            from depth_estimation_training.bin_analysis import BinAnalysis

            analysis = BinAnalysis(pool.model, settings.quality, protocol)

        def shown(score: "Score") -> "Score":
            if page:
                report.add(score)
            if analysis:
                analysis.add(score.truth)
            return score

        scores = score_set(bar.track(frames, total, description="Scoring"), pool, protocol)
        figures = summarise(map(shown, scores)) | ({"bin_accuracy": analysis.accuracy} if analysis else {})
    print_figures(figures.items(), as_json)
    if page:
        charts = {"The bins": analysis.chart()} if analysis else {}
        report.write(page, f"{pool.model.path.name} on {data.resolve().name}", figures, charts)


@contextlib.contextmanager
def _open_frames(data: Path, options: dict[str, Any]) -> "Iterator[tuple[int, Iterable[StoredFrame | None]]]":
    from ..recordings.bags.files import is_bag
    from ..recordings.datasets import list_frames

    if is_bag(data):
        from ..recordings.bags.supervision import supervised_frames

        with open_bag(data, options) as synchronizer:
            yield len(synchronizer), supervised_frames(synchronizer)
    elif any(options[name] is not None for name in ("camera_info", "fov", "mount_height")):
        raise click.UsageError("The lens and mount options are for bags. A set states its own.")
    else:
        frames = list_frames(data, for_testing=True)
        yield len(frames), frames
