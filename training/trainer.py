"""The training loop."""

import contextlib
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor, nn

from depth_estimation_ros.errors import InputError

from .data.batches import Batches
from .data.loading import batches_per_process, load_batches
from .data.sets import open_set
from .data.targets import Batch
from .distributed import Team
from .losses import LOSSES
from .losses.adversary import Adversary
from .networks import DepthNetwork
from .optimizers import make_optimizer, rate_factor, take_step
from .recipes import Recipe
from .runs.checkpoint import CHECKPOINT, Checkpoint, claim, optimizer_tensors, restore_optimizer
from .runs.log import RunLog
from .runs.starting_weights import load_starting_weights
from .validation import depth_of, validate

_CALIBRATION_FRAMES = 48
_MAY_CHANGE_ON_RESUMING = ("steps", "sizes", "quality_pixels")


@dataclass(frozen=True)
class Progress:
    step: int
    loss: float
    validation_abs_rel: float | None = None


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
        self.recipe, self.step, self.team, self._folder = recipe, 0, Team(), folder
        torch.manual_seed(recipe.seed)
        self.network = DepthNetwork(recipe)
        self._losses = {part.name: part.build(LOSSES, self.network.head) for part in recipe.losses}
        self._critics = nn.ModuleDict(
            {name: loss for name, loss in self._losses.items() if isinstance(loss, Adversary)}
        )
        self._open_data(data, weights or [1.0] * len(data))
        stored = Checkpoint.load(folder) if self.team.leads and (folder / CHECKPOINT).exists() else None
        if self.team.leads and stored is None:
            load_starting_weights(self.network, recipe, init)
        for module in (self.network, self._critics):
            module.to(self.team.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        factors = self.network.encoder.learning_rate_factors(recipe.layer_decay) if recipe.pretrained else {}
        self._optimizer = make_optimizer(recipe, self.network, factors)
        self._critic_optimizer = make_optimizer(recipe, self._critics, {}) if self._critics else None
        if checkpoint := self.team.from_leader(stored):
            self._resume(checkpoint)
        elif self.team.size > 1:
            start = {name: tensor.cpu() for name, tensor in self.network.state_dict().items()}
            self.network.load_state_dict(self.team.from_leader(start))

    def run(self) -> Iterator[Progress]:
        with contextlib.ExitStack() as cleanup:
            torch.set_flush_denormal(True)  # the far tails of a softmax are very slow on a CPU otherwise
            cleanup.callback(torch.set_flush_denormal, False)
            log = None
            if self.team.leads:
                cleanup.enter_context(claim(self._folder))
                log = cleanup.enter_context(contextlib.closing(RunLog(self._folder, self.step)))
            batches = load_batches(self._training, self.recipe, self.team, self.step)
            while self.step < self.recipe.steps:
                terms = self._take_step(
                    itertools.islice(batches, batches_per_process(self.recipe, self.team))
                )
                self.step += 1
                loss = sum(terms[name] for name in self._losses)
                due = self.step % self.recipe.checkpoint_steps == 0 or self.step == self.recipe.steps
                if log:
                    log.curves(self.step, {f"loss/{name}": value for name, value in terms.items()})
                yield self._checkpoint(loss, log) if due and log else Progress(self.step, loss)

    def _open_data(self, data: Sequence[Path], weights: Sequence[float]) -> None:
        if len(weights) != len(data) or not all(0 < weight < math.inf for weight in weights):
            raise InputError("Give one positive --weight for each --data, in the same order, or none at all.")
        recipe, stride = self.recipe, self.network.decoder.stride
        splits = [open_set(source, weight, recipe) for source, weight in zip(data, weights, strict=True)]
        self._training = Batches([training for training, _ in splits], recipe, stride)
        self._validation = [Batches([held], recipe, stride, False) for _, held in splits if len(held.indices)]
        self._data = "; ".join(f"{len(part.frames)} frames at weight {part.weight:g}" for part, _ in splits)

    def _resume(self, checkpoint: Checkpoint) -> None:
        remedy = f"Choose a new --out, and add --init {self._folder} to start from its weights."
        free = {name: getattr(self.recipe, name) for name in _MAY_CHANGE_ON_RESUMING}
        if replace(checkpoint.recipe, **free).to_mapping() != self.recipe.to_mapping():
            raise InputError(f"{self._folder} holds a run of another recipe. {remedy}")
        if checkpoint.data not in ("", self._data):
            raise InputError(f"{self._folder} holds a run on other data ({checkpoint.data}). {remedy}")
        self.network.load_state_dict(checkpoint.weights)
        restore_optimizer(self._optimizer, checkpoint.optimizer)
        if self._critic_optimizer:
            self._critics.load_state_dict(checkpoint.critic)
            restore_optimizer(self._critic_optimizer, checkpoint.critic_optimizer)
        self.step = checkpoint.step

    def _take_step(self, batches: Iterable[Batch]) -> dict[str, float]:
        """One update of the network, then one of the discriminator on the maps that it just made."""
        self.network.train()
        share = 1 / batches_per_process(self.recipe, self.team)
        totals: dict[str, Tensor] = defaultdict(lambda: torch.zeros((), device=self.team.device))
        for batch in batches:
            terms = self._loss_terms(batch)
            (share * torch.stack(list(terms.values())).sum()).backward()
            for name, term in terms.items():
                totals[name] += share * term.detach()
        parameters = (*self.network.parameters(), *self._critics.parameters())
        gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
        self.team.average([*gradients, *totals.values()])
        self._require_finite([*gradients, *totals.values()])
        if self.recipe.max_gradient_norm:
            nn.utils.clip_grad_norm_(self.network.parameters(), self.recipe.max_gradient_norm, foreach=True)
        for optimizer in filter(None, (self._optimizer, self._critic_optimizer)):
            take_step(optimizer, rate_factor(self.recipe, self.step))
        return {name: total.item() for name, total in totals.items()}

    def _loss_terms(self, batch: Batch) -> dict[str, Tensor]:
        """The network's terms reach only its weights, and the discriminator's only its own."""
        target = batch.target()
        with self.team.mixed_precision():
            prediction = self.network.predict(batch.image, batch.intrinsics, batch.plane)
            terms = {}
            for name, loss in self._losses.items():
                if isinstance(loss, Adversary):
                    terms[name] = loss(prediction, target)
                    terms["discriminator"] = loss.critic_loss(prediction, target)
        return terms | {
            name: loss(prediction, target) for name, loss in self._losses.items() if name not in terms
        }

    def _require_finite(self, tensors: Iterable[Tensor]) -> None:
        if not nn.utils.get_total_norm([t for t in tensors if t.is_floating_point()]).isfinite():
            raise InputError(
                f"The loss stopped being finite after step {self.step}; the last checkpoint is untouched. "
                "Lower the recipe's learning rates, and start a new run with --init from this one."
            )

    def _checkpoint(self, loss: float, log: RunLog) -> Progress:
        # The last checkpoint sets the uncertainty that ships, and a few views would set it by chance.
        abs_rel = validate(self.network, self._validation, self.team.device, self.step == self.recipe.steps)
        samples = self._training.first(_CALIBRATION_FRAMES, self.recipe.sizes[0])
        shown = self._validation[0].at(0) if self._validation else samples[0]
        depth = depth_of(self.network, shown, self.team.device)
        weights = self.network.state_dict()
        self._require_finite([*weights.values(), depth])
        Checkpoint(
            self.recipe,
            self.step,
            self._data,
            weights,
            optimizer_tensors(self._optimizer),
            {name: torch.cat([getattr(batch, name) for batch in samples]) for name in self.network.inputs},
            self._critics.state_dict(),
            optimizer_tensors(self._critic_optimizer) if self._critic_optimizer else {},
        ).save(self._folder)
        log.checkpoint(self.step, loss, abs_rel, shown, depth.cpu().numpy())
        return Progress(self.step, loss, abs_rel)
