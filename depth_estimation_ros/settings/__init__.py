"""The settings that the node, the command line and Python share."""

from dataclasses import dataclass

from ..errors import InputError
from .declarations import Declarations, setting

QUALITIES = ("fast", "balanced", "accurate")
# The settings that decide how the network runs.
NETWORK_SETTINGS = ("model", "backend", "precision", "engine", "quality", "threads")


@dataclass(frozen=True)
class Settings(Declarations):
    model: str = setting("", "An ONNX file from 'mono-depth export'. Empty: the embedded model.", live=False)
    backend: str = setting(
        "auto",
        "The runtime. auto takes the fastest that works; a named one never falls back.",
        choices=("auto", "tensorrt", "torch", "openvino", "onnxruntime"),
        live=False,
    )
    precision: str = setting(
        "fp16",
        "fp16 on a GPU, if it passes its check, and int8 on a CPU; or fp32 on both.",
        choices=("fp16", "fp32"),
        live=False,
    )
    engine: str = setting(
        "", "A file from 'mono-depth engine --out'. Empty: build and cache one.", live=False
    )
    quality: str = setting("balanced", "How many pixels the network sees.", choices=QUALITIES)
    threads: int = setting(
        0, "CPU threads for the network. 0: one per core, up to 4.", bounds=(0, 256), live=False
    )
    self_mask: str = setting("", "An image that is white where the camera sees the robot itself.", live=False)
    decimation: int = setting(0, "Depth has the image's size over this. 0: at most 640 wide.", bounds=(0, 64))
    cloud_decimation: int = setting(
        2, "The cloud takes every n-th row and column of the depth.", bounds=(1, 64)
    )
    max_range: float | None = setting(None, "Metres. Anything farther is +Inf. Unset: the model's range.")
    filter_edges: bool = setting(True, "Remove the veil of points between foreground and background.")
    obstacle_min_height: float = setting(
        0.05, "Metres above the floor. Lower things are no obstacle.", bounds=(0, 20)
    )
    obstacle_max_height: float = setting(1.5, "Metres above the floor. The robot passes under higher things.")
    cliff_depth: float = setting(0.1, "Metres. Ground this far below the floor is a drop-off.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.obstacle_min_height >= self.obstacle_max_height:
            raise InputError(
                f"obstacle_min_height ({self.obstacle_min_height:g}) must be below obstacle_max_height "
                f"({self.obstacle_max_height:g})."
            )


@dataclass(frozen=True)
class MountSettings(Declarations):
    mount_height: float | None = setting(
        None, "Metres from the floor or table up to the lens.", bounds=(0.01, 20)
    )
    mount_pitch: float | None = setting(None, "Radians; positive looks down. Unset: 0.", bounds=(-1.58, 1.58))
    mount_roll: float | None = setting(
        None, "Radians; positive dips the right side. Unset: 0.", bounds=(-3.15, 3.15)
    )
