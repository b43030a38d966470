"""The settings that the node, the command line and Python share."""

from dataclasses import dataclass

from ..errors import InputError
from .declarations import Declarations, setting

QUALITIES = ("fast", "balanced", "accurate")
# The settings that decide how the network runs.
NETWORK_SETTINGS = ("model", "backend", "precision", "engine", "quality", "threads")


@dataclass(frozen=True)
class Settings(Declarations):
    model: str = setting(
        "", "The path of an ONNX file from 'mono-depth export'. Empty uses the embedded model.", live=False
    )
    backend: str = setting(
        "auto",
        "The library that runs the network. auto takes the fastest that works; a named one never falls back.",
        choices=("auto", "tensorrt", "torch", "openvino", "onnxruntime"),
        live=False,
    )
    precision: str = setting(
        "fp16",
        "fp16 runs fp16 on a GPU that passes its check, and int8 on a CPU. fp32 is slower, on both.",
        choices=("fp16", "fp32"),
        live=False,
    )
    engine: str = setting(
        "",
        "The path of a TensorRT engine from 'mono-depth engine --out'. Empty builds one and caches it.",
        live=False,
    )
    quality: str = setting(
        "balanced",
        "How many pixels the network sees. More give finer depth and take longer.",
        choices=QUALITIES,
    )
    threads: int = setting(
        0,
        "How many CPU threads the network uses. 0 takes one per core, up to 4.",
        bounds=(0, 256),
        live=False,
    )
    self_mask: str = setting(
        "",
        "The path of an image that is white where the camera sees the robot. Those pixels get no depth.",
        live=False,
    )
    decimation: int = setting(
        0,
        "The depth image is this many times narrower than the camera's. 0 makes it at most 640 pixels wide.",
        bounds=(0, 64),
    )
    cloud_decimation: int = setting(
        2, "The point cloud takes every n-th row and column of the depth image.", bounds=(1, 64)
    )
    max_range: float | None = setting(
        None, "Depth beyond this many metres becomes +Inf and gives no point. Unset uses the model's range."
    )
    filter_edges: bool = setting(
        True, "Remove flying pixels: the false points between an object's edge and what lies behind it."
    )
    use_motion: bool = setting(True, "Correct depth by the camera's own motion, wherever its pose is known.")
    refine_mount: bool = setting(
        True,
        "Correct small errors of the mount's pitch and roll while the robot drives. It needs use_motion.",
    )
    obstacle_min_height: float = setting(
        0.05, "Things lower than this many metres above the floor are not obstacles.", bounds=(0, 20)
    )
    obstacle_max_height: float = setting(
        1.5, "The robot passes under things that are more than this many metres above the floor."
    )
    cliff_depth: float = setting(
        0.1, "Ground that lies this many metres below the floor is a drop-off, which counts as an obstacle."
    )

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
        None, "The height of the lens above the floor or table, in metres.", bounds=(0.01, 20)
    )
    mount_pitch: float | None = setting(
        None,
        "How far the camera looks down, in radians (10 degrees is 0.175). Unset means level.",
        bounds=(-1.58, 1.58),
    )
    mount_roll: float | None = setting(
        None, "How far the camera's right side dips, in radians. Unset means upright.", bounds=(-3.15, 3.15)
    )

    @property
    def is_tilt_ignored(self) -> bool:
        return self.mount_height is None and bool(self.mount_pitch or self.mount_roll)
