"""Loads this process's batches in order. Where cores are spare, workers prepare them in advance."""

from collections.abc import Iterator

import cv2
from torch.utils.data import DataLoader, Dataset

from depth_estimation_ros.errors import InputError

from ..distributed import DistributedContext
from ..recipes import Recipe
from .batches import Batch, Batches


def batches_per_process(recipe: Recipe, context: DistributedContext) -> int:
    """The processes share a step's `accumulation` batches, so the result does not depend on their number."""
    return -(-recipe.accumulation // context.world_size)


class _Shard(Dataset[Batch | InputError]):
    """The batches that fall to one process. All batches of a step have the same image size."""

    def __init__(self, batches: Batches, recipe: Recipe, context: DistributedContext) -> None:
        self._batches, self._recipe, self._context = batches, recipe, context

    def __getitem__(self, index: int) -> Batch | InputError:
        context, sizes = self._context, self._recipe.sizes
        step = index // batches_per_process(self._recipe, context)
        try:
            return self._batches.at(index * context.world_size + context.rank, sizes[step % len(sizes)])
        except InputError as error:  # if a worker raised it, the user would get a traceback for a message
            return error


def load_batches(
    batches: Batches, recipe: Recipe, context: DistributedContext, first_step: int
) -> Iterator[Batch]:
    count, workers = batches_per_process(recipe, context), context.data_workers
    for batch in DataLoader(
        _Shard(batches, recipe, context),
        batch_size=None,
        sampler=range(first_step * count, recipe.steps * count),
        num_workers=workers,
        worker_init_fn=lambda _: cv2.setNumThreads(0),
        multiprocessing_context="fork" if workers else None,
        pin_memory=context.device.type == "cuda",
    ):
        if isinstance(batch, InputError):
            raise batch
        yield batch.to(context.device)
