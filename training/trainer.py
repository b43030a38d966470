"""The training loop."""

import contextlib
import itertools
import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor, nn

from depth_estimation_ros.errors import InputError

from .data.batches import Batch, Batches
from .data.loading import batches_per_process, load_batches
from .data.sets import open_set
from .distributed import DistributedContext, gradient_sync
from .networks import DepthNetwork
from .objective import Objective
from .optimizers import make_optimizer, rate_factor, take_step
from .recipes import Recipe
from .runs.checkpoint import CHECKPOINT, Checkpoint, lock_run, optimizer_tensors, restore_optimizer
from .runs.log import RunLog
from .runs.starting_weights import load_starting_weights
from .validation import depth_of, validate

_CALIBRATION_FRAMES = 48
_MAY_CHANGE_ON_RESUMING = ("steps", "sizes", "quality_pixels")
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Progress:
    step: int
    loss: float
    validation_abs_rel: float | None = None


def _with_losses_as_begun(recipe: Recipe, stored: Recipe) -> Recipe:
    """A shipped recipe's loss may have gained an option since a run began. The run goes on without it."""
    if len(recipe.losses) != len(stored.losses):
        return recipe
    for now, then in zip(recipe.losses, stored.losses, strict=True):
        if now.name != then.name or any(now.options.get(key) != value for key, value in then.options.items()):
            return recipe
    return replace(recipe, losses=stored.losses)


class Trainer:
    """Continues the run in `folder` if there is one, and otherwise starts it."""

    def __init__(
        self,
        recipe: Recipe,
        data: Sequence[Path],
        folder: Path,
        init: Sequence[str] = (),
        weights: Sequence[float] = (),
    ) -> None:
        self.distributed = DistributedContext()
        is_main = self.distributed.is_main_process
        stored = Checkpoint.load(folder) if is_main and (folder / CHECKPOINT).exists() else None
        asked_losses = recipe.losses
        if checkpoint := self.distributed.broadcast_object(stored):
            recipe = _with_losses_as_begun(recipe, checkpoint.recipe)
        self.recipe, self.step, self._folder = recipe, 0, folder
        torch.manual_seed(recipe.seed)
        self.network = DepthNetwork(recipe.architecture)
        self._objective = Objective(self.network, recipe)
        self._discriminators = discriminators = self._objective.discriminators
        self._open_data(data, weights or [1.0] * len(data))
        if is_main and stored is None:
            load_starting_weights(self.network, recipe, init, self._training)
        self._objective.to(self.distributed.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        factors = self.network.encoder.learning_rate_factors(recipe.layer_decay) if recipe.pretrained else {}
        self._optimizer = make_optimizer(recipe, self.network, factors)
        self._discriminator_optimizer = make_optimizer(recipe, discriminators, {}) if discriminators else None
        if checkpoint:
            self._resume(checkpoint)
        if recipe.losses != asked_losses:
            logger.warning(
                "The run keeps the losses that it began with. For the new ones, use --init and a new --out."
            )

    def run(self) -> Iterator[Progress]:
        """Train to the recipe's last step, yielding after each step."""
        with contextlib.ExitStack() as cleanup:
            torch.set_flush_denormal(True)  # a softmax gives denormal numbers, which are very slow on a CPU
            cleanup.callback(torch.set_flush_denormal, False)
            log = None
            if self.distributed.is_main_process:
                cleanup.enter_context(lock_run(self._folder))
                log = cleanup.enter_context(contextlib.closing(RunLog(self._folder, self.step)))
            objective = self.distributed.data_parallel(self._objective)
            batches = load_batches(self._training, self.recipe, self.distributed, self.step)
            while self.step < self.recipe.steps:
                terms = self._accumulate_gradients(objective, batches)
                self._update_weights()
                self.step += 1
                loss = sum(term for name, term in terms.items() if name != "discriminator")
                due = self.step % self.recipe.checkpoint_steps == 0 or self.step == self.recipe.steps
                if log:
                    log.add_scalars(self.step, {f"loss/{name}": value for name, value in terms.items()})
                yield self._checkpoint(loss, log) if due and log else Progress(self.step, loss)

    def _open_data(self, data: Sequence[Path], weights: Sequence[float]) -> None:
        if len(weights) != len(data) or not all(0 < weight < math.inf for weight in weights):
            raise InputError("Give one positive --weight for each --data, in the same order, or none at all.")
        recipe, stride = self.recipe, self.network.decoder.stride
        splits = [open_set(source, weight, recipe) for source, weight in zip(data, weights, strict=True)]
        self._training = Batches([training for training, _ in splits], recipe, stride)
        self._validation = [
            Batches([held_out], recipe, stride, effects=False)
            for _, held_out in splits
            if len(held_out.indices)
        ]
        self._data = "; ".join(f"{len(part.frames)} frames at weight {part.weight:g}" for part, _ in splits)

    def _resume(self, checkpoint: Checkpoint) -> None:
        remedy = f"Choose a new --out, and add --init {self._folder} to start from its weights."
        allowed_changes = {name: getattr(self.recipe, name) for name in _MAY_CHANGE_ON_RESUMING}
        if replace(checkpoint.recipe, **allowed_changes).to_mapping() != self.recipe.to_mapping():
            raise InputError(f"{self._folder} holds a run of another recipe. {remedy}")
        if checkpoint.data not in ("", self._data):
            raise InputError(f"{self._folder} holds a run on other data ({checkpoint.data}). {remedy}")
        self.network.load_state_dict(checkpoint.weights)
        restore_optimizer(self._optimizer, checkpoint.optimizer)
        if self._discriminator_optimizer:
            self._discriminators.load_state_dict(checkpoint.discriminator)
            restore_optimizer(self._discriminator_optimizer, checkpoint.discriminator_optimizer)
        self.step = checkpoint.step

    def _accumulate_gradients(self, objective: nn.Module, batches: Iterator[Batch]) -> dict[str, float]:
        """Average gradients over one step's batches in all processes, and return each loss's mean."""
        objective.train()
        count = batches_per_process(self.recipe, self.distributed)
        share = 1 / count
        totals: dict[str, Tensor] = defaultdict(lambda: torch.zeros((), device=self.distributed.device))
        for number, batch in enumerate(itertools.islice(batches, count), 1):
            with gradient_sync(objective, enabled=number == count):
                terms = objective(batch)
                (share * torch.stack(list(terms.values())).sum()).backward()
            for name, term in terms.items():
                totals[name] += share * term.detach()
        means = self.distributed.all_reduce_mean(torch.stack(list(totals.values())))
        self._require_finite([means, *(p.grad for p in objective.parameters() if p.grad is not None)])
        return dict(zip(totals, means.tolist(), strict=True))

    def _update_weights(self) -> None:
        if self.recipe.max_gradient_norm:
            nn.utils.clip_grad_norm_(self.network.parameters(), self.recipe.max_gradient_norm, foreach=True)
        for optimizer in filter(None, (self._optimizer, self._discriminator_optimizer)):
            take_step(optimizer, rate_factor(self.recipe, self.step))

    def _require_finite(self, tensors: Iterable[Tensor]) -> None:
        if not nn.utils.get_total_norm([t for t in tensors if t.is_floating_point()]).isfinite():
            raise InputError(
                f"The loss stopped being finite after step {self.step}; the last checkpoint is untouched. "
                "Lower the recipe's learning rates, and start a new run with --init from this one."
            )

    def _checkpoint(self, loss: float, log: RunLog) -> Progress:
        """Validate, save and log."""
        device = self.distributed.device
        # The last validation calibrates the uncertainty of the exported model, so it uses more views.
        abs_rel = validate(self.network, self._validation, device, thorough=self.step == self.recipe.steps)
        samples = self._training.first(_CALIBRATION_FRAMES, self.recipe.sizes[0])
        shown = self._validation[0].at(0) if self._validation else samples[0]
        depth = depth_of(self.network, shown, device)
        weights = self.network.state_dict()
        self._require_finite([*weights.values(), depth])
        Checkpoint(
            self.recipe,
            self.step,
            self._data,
            weights,
            optimizer_tensors(self._optimizer),
            {name: torch.cat([getattr(batch, name) for batch in samples]) for name in self.network.inputs},
            self._discriminators.state_dict(),
            optimizer_tensors(self._discriminator_optimizer) if self._discriminator_optimizer else {},
        ).save(self._folder)
        log.add_checkpoint(self.step, loss, abs_rel, shown, depth.cpu().numpy())
        return Progress(self.step, loss, abs_rel)
