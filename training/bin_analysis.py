"""The scores and the confusion matrix of a head with depth bins, as in Li and others (2017)."""

import cv2
import numpy as np
import torch
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from depth_estimation_ros.arrays import Array, Pixels
from depth_estimation_ros.errors import InputError
from depth_estimation_ros.inference.model_file import ModelFile
from depth_estimation_ros.recordings.datasets import Frame
from depth_estimation_ros.tools.evaluate.metrics import scored_pixels
from depth_estimation_ros.tools.evaluate.scoring import Protocol

from .networks.from_model_file import inference_network
from .networks.geometry import log_unit
from .networks.heads import BinHead

_DRAWN_BINS = 50
_EXAMPLES = 3


class BinAnalysis:
    """Runs the model in torch, because the ONNX graph does not output the bins' scores."""

    def __init__(self, model: ModelFile, quality: str, protocol: Protocol) -> None:
        network = inference_network(model, "fp32") if model.metadata.recipe else None
        if network is None or not isinstance(network.head, BinHead):
            raise InputError(f"{model.path.name} has no bins. Drop --bins.")
        self._model, self._quality, self._protocol = model, quality, protocol
        self._network, self._head = network, network.head
        count = len(self._head.centres)
        self._confusion = np.zeros((count, count), np.int64)  # by true bin, then by best-scoring bin
        self._examples: list[tuple[Array, int]] = []

    @property
    def accuracy(self) -> float:
        """The share of all scored pixels whose best-scoring bin is the true one."""
        return float(self._confusion.trace() / max(1, self._confusion.sum()))

    def add(self, truth: Frame) -> None:
        framing = self._model.metadata.framing(truth.camera, self._quality)
        feed = self._model.feed(truth.image, framing, truth.mount if self._protocol.mounted else None)
        inputs = {"plane": torch.zeros(1, 4)} | {
            name: torch.from_numpy(value) for name, value in feed.items()
        }
        logits = self._network.predict(**inputs).bin_logits
        assert logits is not None
        scores = framing.without_padding(logits[0].numpy())
        scored = truth.depth * scored_pixels(truth.depth, self._protocol.eigen_crop)
        depth = cv2.resize(scored, scores.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        log_depth = torch.from_numpy(depth[depth > 0]).log()
        unit = log_unit(inputs["intrinsics"], inputs["plane"]).item()
        true_bins, scores = self._head.position(log_depth - unit).round().long().numpy(), scores[depth > 0]
        np.add.at(self._confusion, (true_bins, scores.argmax(1)), 1)
        if len(scores) and len(self._examples) < _EXAMPLES:
            middle = len(scores) // 2
            self._examples.append((torch.from_numpy(scores[middle]).softmax(0).numpy(), true_bins[middle]))

    def chart(self) -> Pixels:
        figure = Figure((12.8, 5), layout="constrained")
        scores, confusion = figure.subplots(1, 2)
        for index, (probabilities, true_bin) in enumerate(self._examples):
            scores.plot(probabilities, color=f"C{index}")
            scores.axvline(true_bin, color=f"C{index}", linestyle=":")
        scores.set(title="Scores of one pixel each in the first frames; dotted: the true bin", xlabel="bin")
        count = len(self._confusion)
        starts = np.unique(np.arange(_DRAWN_BINS) * count // _DRAWN_BINS)
        merged = np.add.reduceat(np.add.reduceat(self._confusion, starts, 0), starts, 1)
        shares = merged / merged.sum(1, keepdims=True).clip(min=1)
        figure.colorbar(confusion.imshow(shares, extent=(0, count, count, 0)), label="share of the row")
        confusion.set(title="Confusion matrix", xlabel="best-scoring bin", ylabel="true bin")
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        return np.ascontiguousarray(np.asarray(canvas.buffer_rgba())[..., :3])
