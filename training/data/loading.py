"""This process's batches, in order, made ahead by workers where there are cores to spare."""

from collections.abc import Iterator

import cv2
from torch.utils.data import DataLoader, Dataset

from depth_estimation_ros.errors import InputError

from ..distributed import Team
from ..recipes import Recipe
from .batches import Batches
from .targets import Batch


def batches_per_process(recipe: Recipe, team: Team) -> int:
    """The processes share a step's `accumulation` batches, so the result does not depend on their number."""
    return -(-recipe.accumulation // team.size)


class _Share(Dataset[Batch | InputError]):
    def __init__(self, batches: Batches, recipe: Recipe, team: Team) -> None:
        self._batches, self._recipe, self._team = batches, recipe, team

    def __getitem__(self, index: int) -> Batch | InputError:
        step, sizes = index // batches_per_process(self._recipe, self._team), self._recipe.sizes
        try:
            return self._batches.at(index * self._team.size + self._team.rank, sizes[step % len(sizes)])
        except InputError as error:  # raised in a worker, its message would become a traceback
            return error


def load_batches(batches: Batches, recipe: Recipe, team: Team, first_step: int) -> Iterator[Batch]:
    count, workers = batches_per_process(recipe, team), team.data_workers
    for batch in DataLoader(
        _Share(batches, recipe, team),
        batch_size=None,
        sampler=range(first_step * count, recipe.steps * count),
        num_workers=workers,
        worker_init_fn=lambda _: cv2.setNumThreads(0),
        multiprocessing_context="fork" if workers else None,
        pin_memory=team.device.type == "cuda",
    ):
        if isinstance(batch, InputError):
            raise batch
        yield batch.to(team.device)
