"""Options that several commands share."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..settings import NETWORK_SETTINGS, MountSettings
from ..settings.node import DECLARATIONS

if TYPE_CHECKING:
    from ..messages.observing import Rig

PATH = click.Path(path_type=Path)
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def setting_options(*names: str) -> Decorator:
    def option(name: str) -> Decorator:
        declaration, flag = DECLARATIONS[name], name.replace("_", "-")
        return click.option(
            f"--{flag}/--no-{flag}" if declaration.kind is bool else f"--{flag}",
            type=click.Choice(declaration.choices) if declaration.choices else declaration.kind,
            default=declaration.default,
            show_default=bool(declaration.default),
            help=declaration.description,
        )

    return together(*map(option, names))


model_options = setting_options(*NETWORK_SETTINGS)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
camera_options = together(
    click.option(
        "--camera-info", type=PATH, metavar="FILE", help="A calibration file from ROS, OpenCV or Kalibr."
    ),
    click.option(
        "--fov",
        type=float,
        metavar="DEG",
        help="Without a calibration: the field of view from left to right of the upright picture.",
    ),
    click.option("--rectified", is_flag=True, help="The pictures are already undistorted."),
    setting_options(*MountSettings.declarations()),
)


def _parse_size(context: click.Context, parameter: click.Parameter, text: str) -> tuple[int, int]:
    from ..geometry.camera import check_image_size

    if not (size := re.fullmatch(r"(\d{1,6}) *[x,] *(\d{1,6})", text.strip().lower())):
        raise click.UsageError("--camera-size is written like 640x480.")
    check_image_size(int(size[1]), int(size[2]))
    return int(size[1]), int(size[2])


def camera_size_option(**details: Any) -> Decorator:
    return click.option(
        "--camera-size",
        metavar="WxH",
        callback=_parse_size,
        help="The size of the camera's images, in pixels.",
        **details,
    )


def rig_of(options: dict[str, Any], needs_lens: bool = True) -> "Rig":
    """The rig that `camera_options` describe, with the names of the TF frames if the command takes those."""
    from ..geometry.camera import Camera, load_calibration
    from ..geometry.mount import Mount
    from ..messages.observing import Rig

    file, fov = options["camera_info"], options["fov"]
    if (file is not None) + (fov is not None) not in ((1,) if needs_lens else (0, 1)):
        raise click.UsageError("Metres need the lens: give either --camera-info YAML or --fov DEG.")
    mount_settings = MountSettings.picked_from(options)
    if mount_settings.is_tilt_ignored:
        raise click.UsageError("--mount-pitch and --mount-roll need --mount-height.")
    if fov is not None:
        Camera.from_fov(640, 480, fov)  # so that a bad angle is refused once, and not for each picture
    mount = Mount.from_settings(mount_settings)
    frames = {name: options[name] for name in ("floor_frame", "fixed_frame") if name in options}
    return Rig(file and load_calibration(file), fov, options["rectified"], mount, **frames)
