"""A run's log: a line of JSON for each checkpoint, and curves and pictures for TensorBoard."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from depth_estimation_ros.arrays import Array
from depth_estimation_ros.images.previews import comparison

from ..data.batches import Batch

_PICTURES = 4


class RunLog:
    def __init__(self, folder: Path, step: int) -> None:
        self._lines = folder / "log.jsonl"
        # A resumed run repeats the steps after its last checkpoint, so their earlier events are purged.
        self._board = SummaryWriter(str(folder / "tensorboard"), purge_step=step + 1, flush_secs=20)

    def add_scalars(self, step: int, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self._board.add_scalar(name, value, step)

    def add_checkpoint(
        self, step: int, loss: float, abs_rel: float | None, batch: Batch, depth: Array
    ) -> None:
        if abs_rel is not None:
            self.add_scalars(step, {"validation/abs_rel": abs_rel})
        rows = list(map(comparison, batch.image.numpy()[:_PICTURES], depth, batch.depth.numpy()))
        self._board.add_image("image, depth, truth, error", np.vstack(rows), step, dataformats="HWC")
        self._board.flush()
        with self._lines.open("a") as lines:
            lines.write(json.dumps({"step": step, "loss": loss, "validation_abs_rel": abs_rel}) + "\n")

    def close(self) -> None:
        self._board.close()
