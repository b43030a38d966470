"""Times `mono-depth` itself, on a folder, a video, a bag and an RGB-D set made from the footage."""

import importlib.util
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from ...arrays import Array
from ...errors import InputError
from ...images.files import write_image
from ...recordings.datasets.frames_csv import write_csv
from ...settings import NETWORK_SETTINGS
from ..predict.results import write_camera
from .footage import Footage
from .in_python import WarmEstimator
from .stopwatch import Figures, median_ms

_COMMAND = (sys.executable, "-c", "from depth_estimation_ros.cli.main import main; main()")
_MAX_FRAMES = 200  # the bag that `predict` writes takes 6 MB for each frame
_FEW_FRAMES = 4  # a run this short is almost all start-up, which is subtracted from the long run


def command_figures(warm: WarmEstimator) -> Figures:
    yield "help_s", median_ms(lambda: _run("--help"), 5, warm_up=1) / 1000
    footage, count = warm.footage, min(warm.footage.length, _MAX_FRAMES)
    options = [f"--{name}={getattr(warm.settings, name)}" for name in NETWORK_SETTINGS]
    with tempfile.TemporaryDirectory() as scratch:
        lens, out, few, many = (Path(scratch, name) for name in ("camera.yaml", "out", "few", "many"))
        write_camera(lens, footage.camera)
        predict = ["predict", "--camera-info", str(lens), "--out", str(out)]
        commands = {
            "predict_folder": (predict, "pictures"),
            "predict_video": (predict, "video.mp4"),
            **({"predict_bag": (predict, "bag")} if importlib.util.find_spec("rosbags") else {}),
            "evaluate": (["evaluate", "--data"], "frames.csv"),
        }
        for folder, length in ((few, _FEW_FRAMES), (many, count)):
            _write_set(folder, footage, length, warm.first_frame.millimetres)
            _write_video(folder / "video.mp4", footage, length)
            if "predict_bag" in commands:
                _write_bag(folder / "bag", footage, length)
        # Only a first start compiles the network. Subtracting that one would flatter the rate.
        _run("evaluate", "--data", str(few / "frames.csv"), *options)
        for name, (command, source) in commands.items():
            seconds, network_ms = [], []
            for folder in (few, many):
                seconds.append(_run(*command, str(folder / source), *options))
                shutil.rmtree(out, ignore_errors=True)
                network_ms.append(warm.network_ms(count // 2))
            frame_ms = 1000 * (seconds[1] - seconds[0]) / (count - _FEW_FRAMES)
            yield f"{name}_start_s", seconds[0]
            yield f"{name}_frame_ms", frame_ms
            yield f"{name}_share_of_network_rate", float(np.mean(network_ms)) / frame_ms


def _run(*arguments: str) -> float:
    started = time.perf_counter()
    result = subprocess.run([*_COMMAND, *arguments], capture_output=True, text=True)
    if result.returncode:
        raise InputError(f"mono-depth {arguments[0]} failed: {result.stderr}")
    return time.perf_counter() - started


def _write_set(folder: Path, footage: Footage, length: int, millimetres: Array) -> None:
    camera = footage.camera
    write_image(folder / "depth.png", cv2.resize(millimetres, camera.size, interpolation=cv2.INTER_NEAREST))
    names = [f"pictures/{index:04d}.jpg" for index in range(length)]
    for name, image in zip(names, footage.play(length), strict=True):
        write_image(folder / name, image)
    geometry = (camera.fx, camera.fy, camera.cx, camera.cy, *vars(footage.mount).values())
    write_csv(folder / "frames.csv", ((name, "depth.png", *geometry) for name in names))


def _write_video(path: Path, footage: Footage, length: int) -> None:
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 30, footage.size)
    for image in footage.play(length):
        video.write(cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
    video.release()


def _write_bag(path: Path, footage: Footage, length: int) -> None:
    from ...recordings.bags.storage import Record
    from ...recordings.bags.writing import MESSAGES, new_bag

    with new_bag(path) as bag:
        for index, image in enumerate(footage.play(length)):
            nanoseconds = 10**9 + index * 10**9 // 30
            stamp = MESSAGES.kind("builtin_interfaces/msg/Time")(*divmod(nanoseconds, 10**9))
            message = MESSAGES.image(image, "rgb8", MESSAGES.header(stamp, "camera_optical_frame"))
            bag.write(Record("/image", nanoseconds, message))
