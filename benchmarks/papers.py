"""Draws the pictures of docs/papers.md, and prints how often Li's model picks the true bin.

python benchmarks/papers.py SET li.onnx tan.onnx docs
"""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from depth_estimation_ros import DepthEstimator
from depth_estimation_ros.images.files import write_image
from depth_estimation_ros.images.previews import ColourScale, colour_map
from depth_estimation_ros.inference.model_file import ModelFile
from depth_estimation_ros.recordings.datasets import list_frames
from depth_estimation_ros.recordings.sample import motorcycle
from depth_estimation_ros.tools.evaluate.scoring import Protocol
from depth_estimation_training.bin_analysis import BinAnalysis
from depth_estimation_training.scenes import render_dataset

PANEL_WIDTH = 256
TITLES = ("Image", "Li and others", "Tan and others", "Embedded", "True depth")


def rendered_room():
    with tempfile.TemporaryDirectory() as folder:
        list(render_dataset(Path(folder), 1, seed=0, held_out=True, kinds=["standing"]))
        return list_frames(Path(folder))[0].load()


def row(frame, estimators):
    """One colour scale serves the whole row, so a wrong scale shows as a wrong colour."""
    truth = np.where(frame.depth > 0, frame.depth, np.float32(np.nan))
    depths = [estimator.estimate(frame.image, frame.camera).depth for estimator in estimators]
    panels = [frame.image, *(colour_map(depth, ColourScale.of(truth)) for depth in (*depths, truth))]
    size = (PANEL_WIDTH, PANEL_WIDTH * frame.camera.height // frame.camera.width)
    return np.hstack([cv2.resize(panel, size, interpolation=cv2.INTER_AREA) for panel in panels])


def main(data, li, tan, out):
    estimators = [DepthEstimator(model, filter_edges=False) for model in (li, tan, None)]
    heading = np.full((28, PANEL_WIDTH * len(TITLES), 3), 255, np.uint8)
    for index, title in enumerate(TITLES):
        cv2.putText(heading, title, (index * PANEL_WIDTH + 4, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (0, 0, 0))
    rows = [row(frame, estimators) for frame in (motorcycle(), rendered_room())]
    write_image(Path(out) / "papers_depth.jpg", np.vstack([heading, *rows]))
    analysis = BinAnalysis(ModelFile.open(li), "balanced", Protocol(eigen_crop=True))
    for stored in list_frames(Path(data), for_testing=True):
        analysis.add(stored.load())
    write_image(Path(out) / "papers_bins.png", analysis.chart())
    print(f"bin_accuracy {analysis.accuracy:.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
