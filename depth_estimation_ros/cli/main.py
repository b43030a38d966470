"""The `mono-depth` executable."""

import os
from typing import Any

import click

from ..errors import InputError, explain, is_out_of_memory
from . import adapt, bench, calibrate, demo, drive, engine, evaluate, predict, training


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle BLAS threads spin on the network's cores
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        try:
            return super().invoke(ctx)
        except (InputError, ModuleNotFoundError) as error:
            raise click.ClickException(explain(error)) from None
        except OSError as error:
            raise click.ClickException(
                f"{error}. Check the path, its permissions and the free space."
            ) from None
        except Exception as error:
            if is_out_of_memory(error):
                raise click.ClickException(explain(error)) from None
            raise


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="depth_estimation_ros")
def main() -> None:
    """Metric depth from one camera: everything off the robot."""


for command in (
    predict.predict,
    evaluate.evaluate,
    calibrate.calibrate,
    adapt.adapt,
    training.train,
    training.export,
    engine.engine,
    training.render,
    drive.drive,
    demo.demo,
    bench.bench,
):
    command.short_help = command.help  # or click cuts it off mid-sentence
    main.add_command(command)
