"""`train`, `export` and `render`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from .options import PATH
from .printing import progress_bar

_set_option = click.option(
    "--set", "changes", multiple=True, metavar="KEY=VALUE", help="Change the recipe, as in head.bins=50."
)


@click.command()
@click.argument("recipe")
@click.option("--data", required=True, multiple=True, type=PATH, help="An RGB-D set. May repeat.")
@click.option(
    "--weight", "weights", multiple=True, type=float, help="How often to draw from each --data, in order."
)
@click.option(
    "--out", required=True, type=PATH, metavar="RUN", help="The run's folder. An existing run resumes."
)
@click.option("--steps", type=click.IntRange(1), help="Replaces the recipe's steps, and scales its schedule.")
@click.option(
    "--init",
    multiple=True,
    metavar="SOURCE",
    help="Starting weights: a run, a model file or 'embedded'. Several runs are averaged.",
)
@_set_option
def train(recipe: str, out: Path, steps: int | None, changes: tuple[str, ...], **options: Any) -> None:
    """Train RECIPE: a YAML file, or one of the shipped recipes.

    Those are default, dinov2-base, dinov2-large, dilated-resnet152, dilated-resnet50 and gan-resnet50.
    For minutes on a CPU, the last two also come as dilated-resnet50-short and gan-resnet50-short.
    """
    from depth_estimation_training.recipes import Recipe
    from depth_estimation_training.trainer import Trainer

    loaded = Recipe.load(recipe).changed(changes)
    trainer = Trainer(replace(loaded, steps=steps or loaded.steps), folder=out, **options)
    is_main_process = trainer.distributed.is_main_process
    if is_main_process and trainer.step:
        click.echo(f"Resuming {out} at step {trainer.step}.")
    with progress_bar(shown=is_main_process) as bar:
        task = bar.add_task("Training", total=trainer.recipe.steps, completed=trainer.step)
        for progress in trainer.run():
            bar.update(task, completed=progress.step, description=f"Loss {progress.loss:.3f}")
            if progress.validation_abs_rel is not None:
                bar.console.print(f"Step {progress.step}: held-out AbsRel {progress.validation_abs_rel:.3f}")
    trainer.distributed.destroy_process_group()
    if is_main_process:
        click.echo(f"{out} is at step {trainer.step}. Make a model file of it with 'mono-depth export'.")


@click.command()
@click.argument("source", metavar="RUN_OR_HUB_ID")
@click.option("--out", required=True, type=PATH, metavar="FILE.onnx", help="The model file to write.")
@_set_option
def export(source: str, out: Path, changes: tuple[str, ...]) -> None:
    """Make a model file for the node, from a run or a Depth Anything V2 metric checkpoint."""
    if out.suffix.lower() != ".onnx":
        raise click.UsageError("--out must end in .onnx.")
    from depth_estimation_training.export import export_run
    from depth_estimation_training.export.depth_anything import export_depth_anything, names_a_checkpoint

    if names_a_checkpoint(source):
        if changes:
            raise click.UsageError("--set is for runs. A hub model has no recipe.")
        click.echo(export_depth_anything(source, out))
    else:
        export_run(Path(source), out, changes)
    click.echo(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB).")


@click.command()
@click.option(
    "--out", required=True, type=PATH, metavar="DIR", help="The set's folder. A partial set continues."
)
@click.option("--count", required=True, type=int, help="How many frames the set should hold.")
@click.option("--seed", type=int, default=0, help="The random seed of the scenes.")
@click.option("--held-out", is_flag=True, help="Use only the assets that other sets never use.")
@click.option("--kind", "kinds", multiple=True, help="A kind from docs/scenes.md, such as shelf. May repeat.")
@click.option(
    "--textures", multiple=True, type=PATH, metavar="DIR", help="Photographs to take textures from."
)
@click.option("--assets", type=PATH, metavar="DIR", help="The folder of furniture libraries.")
def render(out: Path, count: int, seed: int, **options: Any) -> None:
    """Render training scenes from robots' viewpoints."""
    from depth_estimation_training.scenes import render_dataset

    with progress_bar() as bar:
        for _ in bar.track(render_dataset(out, count, seed, **options), count, description="Rendering"):
            pass
    click.echo(f"Wrote {out / 'frames.csv'}.")
