"""`calibrate`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from ..errors import InputError
from ..settings import NETWORK_SETTINGS
from .bag_options import bag_options, open_bag
from .options import PATH, camera_options, json_option, model_options
from .printing import print_figures, progress_bar

_FIRST_GUESS = 70.0  # degrees
_LENS_ROUNDS = 2  # depth and tracking rest on the guess, so the second round starts from the first's result


@click.command()
@click.argument("bag", type=PATH)
@bag_options
@camera_options
@json_option
@model_options
def calibrate(bag: Path, as_json: bool, **options: Any) -> None:
    """Measure the camera's mount from a bag of a drive, and its focal length if it has no calibration."""
    from ..estimator import DepthEstimator
    from ..tools.calibrate import measure_lens, measure_mount

    estimator = DepthEstimator(refine_mount=False, **{name: options[name] for name in NETWORK_SETTINGS})

    def measured(title: str, measure: Callable[..., Any]) -> Any:
        with open_bag(bag, options) as synchronizer, progress_bar() as bar:
            task = bar.add_task(title, total=len(synchronizer))
            return measure(synchronizer, estimator, partial(bar.advance, task))

    figures = {}
    if not options["camera_info"] and (options["fov"] is not None or not _has_calibration(bag, options)):
        options["fov"] = _FIRST_GUESS if options["fov"] is None else options["fov"]
        for _ in range(_LENS_ROUNDS):
            figures = measured("Measuring the lens", measure_lens)
            options["fov"] = figures["horizontal_fov_deg"]
        if not as_json:  # shown now, since turns alone give the lens but not the mount
            print_figures(figures.items(), as_json)
            figures = {}
    print_figures((figures | measured("Measuring the mount", measure_mount)).items(), as_json)


def _has_calibration(bag: Path, options: dict[str, Any]) -> bool:
    """Any other fault of the bag comes up again when it is read."""
    try:
        with open_bag(bag, options) as synchronizer:
            info = synchronizer.bag.first(synchronizer.topics.camera_info)
            synchronizer.rig.camera((info.width, info.height), info)
    except InputError:
        return False
    return True
