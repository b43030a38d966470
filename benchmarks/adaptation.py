"""Adapts to a strange camera on three quarters of a set's scenes, and scores whole images of the rest.

    python benchmarks/adaptation.py SET FOLDER {16UC1,scan} [options of mono-depth adapt]
    python benchmarks/adaptation.py SEQUENCE FOLDER odometry [options]

The second form adapts to the first 70 % of a sequence, with only its poses, and scores the last 25 %.

The models that this makes have seen evaluation frames. Never ship them.
"""

import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from depth_estimation_ros import DepthEstimator
from depth_estimation_ros.geometry.rigid import Rigid
from depth_estimation_ros.recordings.datasets import Frame, list_frames
from depth_estimation_ros.tools.evaluate.scoring import Protocol, score_frame, summarise

sys.path.insert(0, str(Path(__file__).parents[1] / "test/helpers"))
from bag_writing import CAMERA, moment, tf, write_bag


def strange(frame):
    """Upside down, negative, in false colour, soft, and dark in the corners."""
    grey = cv2.GaussianBlur(255 - cv2.cvtColor(frame.image, cv2.COLOR_RGB2GRAY), (0, 0), 2)
    x, y = frame.camera.rays
    shaded = (grey / (1 + x * x + y * y) ** 2).astype(np.uint8)
    image, depth = (
        cv2.flip(values, -1) for values in (cv2.applyColorMap(shaded, cv2.COLORMAP_INFERNO), frame.depth)
    )
    camera = frame.camera
    return Frame(
        image, depth, replace(camera, cx=camera.width - 1 - camera.cx, cy=camera.height - 1 - camera.cy), None
    )


def abs_rel(model, frames, mounted=False):
    estimator, protocol = (
        DepthEstimator(model),
        Protocol(mounted, eigen_crop=frames[0].depth.shape == (480, 640)),
    )
    return summarise(score_frame(frame, estimator, protocol) for frame in frames)["abs_rel"]


def with_odometry(frame, start):
    time, messages = moment(frame.stamp - start, frame, supervision=None)
    return time, {"/tf": tf(time, ("odom", CAMERA, Rigid.from_matrix(frame.pose))), **messages}


def main(source, folder, supervision, *options):
    stored = list_frames(Path(source))
    if supervision == "odometry":
        start = stored[0].load().stamp
        moments = (with_odometry(frame.load(), start) for frame in stored[: round(0.7 * len(stored))])
        trials = [("later pictures", [frame.load() for frame in stored[round(0.75 * len(stored)) :]], False)]
    else:
        held_scenes = sorted({frame.scene for frame in stored})[::4]
        recorded = (frame.load() for frame in stored if frame.scene not in held_scenes)
        moments = (moment(index, strange(frame), supervision) for index, frame in enumerate(recorded))
        held = [frame.load() for frame in stored if frame.scene in held_scenes]
        trials = [
            ("strange camera", list(map(strange, held)), False),
            ("plain camera", held, False),
            ("plain camera, with the mount", [frame for frame in held if frame.mount], True),
        ]
    bag, run = write_bag(Path(folder, "bag"), moments), Path(folder, "run")
    started = time.perf_counter()
    subprocess.run(
        [Path(sys.executable).with_name("mono-depth"), "adapt", bag, "--out", run, *options], check=True
    )
    print(f"{time.perf_counter() - started:.0f} s; AbsRel before and after")
    for title, frames, mounted in trials:
        figures = (f"{abs_rel(model, frames, mounted):.3f}" for model in (None, run / "model.onnx"))
        print(f"{title} ({len(frames)} frames)", *figures)


if __name__ == "__main__":
    main(*sys.argv[1:])
