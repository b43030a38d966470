"""`adapt`."""

import shlex
from pathlib import Path
from typing import Any

import click

from .bag_options import bag_options, open_bag, supervision_options
from .options import PATH, camera_options
from .printing import progress_bar


@click.command()
@click.argument("bag", type=PATH)
@click.option(
    "--out", required=True, type=PATH, metavar="RUN", help="A new folder. An interrupted run resumes."
)
@click.option("--steps", type=click.IntRange(1), default=600, show_default=True, help="More suit a long bag.")
@bag_options
@supervision_options
@camera_options
def adapt(bag: Path, out: Path, steps: int, **options: Any) -> None:
    """Fine-tune the embedded model on a bag with a camera, and odometry, a depth camera or a lidar."""
    from depth_estimation_training.adaptation import Adaptation

    with open_bag(bag, options) as synchronizer, progress_bar() as bar:
        file = options["camera_info"]
        lens = file.read_text(errors="replace") if file else str(options["fov"])
        adaptation = Adaptation(synchronizer, out, steps, options["rectified"], lens)
        for title, total, work in adaptation.stages():
            for _ in bar.track(work, total, description=title):
                pass
    verdict = adaptation.verdict
    source = synchronizer.topics.supervision or "the camera's motion"
    click.echo(f"{verdict.frames} held-out frames, scored where {source} measured:")
    for label, figures in (("before", verdict.before), ("after", verdict.after)):
        click.echo(f"  {label:<7} AbsRel {figures['abs_rel']:.3f}   within 25 %: {figures['delta1']:.1%}")
    click.echo(f"Pictures: {verdict.picture}")
    if verdict.model is None:
        raise click.ClickException(
            f"{verdict.objection}, so there is no model file. Keep the embedded one, or record longer, in "
            "more places, and check the calibration and TF."
        )
    arguments = [f"image:={synchronizer.topics.image}", f"model:={verdict.model.resolve()}"]
    if synchronizer.topics.camera_info:
        arguments.insert(1, f"camera_info:={synchronizer.topics.camera_info}")
    click.echo(
        f"Use it with:\n  ros2 launch depth_estimation_ros mono_depth.launch.py {shlex.join(arguments)}"
    )
    if not synchronizer.topics.camera_info:
        click.echo("Give the node the same lens, in its camera_info_url or horizontal_fov_deg parameter.")
