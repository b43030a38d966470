"""The training loop."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from depth_estimation_ros.datasets import list_frames
from depth_estimation_ros.errors import InputError

from .batches import Batch, Batches, split_by_scene
from .losses import LOSSES, Target
from .networks import DepthNetwork
from .networks.geometry import log_unit
from .recipe import Recipe
from .run_folder import CHECKPOINT, Checkpoint, optimizer_tensors, restore_optimizer
from .starting_weights import load_starting_weights
from .validation import validate

_CALIBRATION_FRAMES = 48


@dataclass(frozen=True)
class Progress:
    step: int
    loss: float
    validation_abs_rel: float | None = None


class Trainer:
    """Continues the run in `folder` if there is one, and otherwise starts it."""

    def __init__(self, recipe: Recipe, data: Sequence[Path], folder: Path, init: str | None = None) -> None:
        self.recipe = recipe
        self.step = 0
        self._folder = folder
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        torch.manual_seed(recipe.seed)
        torch.set_flush_denormal(True)  # the far tails of a softmax are very slow on a CPU otherwise
        self.network = DepthNetwork(recipe).to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._losses = [part.build(LOSSES, self.network.head) for part in recipe.losses]
        self._optimizer = self._make_optimizer()
        splits = [split_by_scene(list_frames(path), recipe.validation_share) for path in data]
        stride = self.network.decoder.stride
        self._training = Batches([training for training, _ in splits], recipe, stride)
        self._validation = [Batches([held], recipe, stride, effects=False) for _, held in splits if held]
        if (folder / CHECKPOINT).exists():
            self._resume(Checkpoint.load(folder))
        else:
            load_starting_weights(self.network, recipe, init)

    def run(self) -> Iterator[Progress]:
        while self.step < self.recipe.steps:
            loss = self._take_step(self._training.at(self.step).to(self._device))
            self.step += 1
            due = self.step % self.recipe.checkpoint_steps == 0 or self.step == self.recipe.steps
            yield self._checkpoint(loss) if due else Progress(self.step, loss)

    def _make_optimizer(self) -> torch.optim.Optimizer:
        recipe = self.recipe
        factors = self.network.encoder.learning_rate_factors(recipe.layer_decay) if recipe.pretrained else {}
        groups: dict[tuple[float, float], list[Tensor]] = {}
        for parameter in self.network.parameters():
            if parameter.requires_grad:
                pretrained = parameter in factors
                rate = (
                    recipe.encoder_learning_rate * factors[parameter] if pretrained else recipe.learning_rate
                )
                groups.setdefault((rate, recipe.weight_decay * (parameter.ndim > 1)), []).append(parameter)
        return torch.optim.AdamW(
            [
                {"params": members, "peak": rate, "weight_decay": decay}
                for (rate, decay), members in groups.items()
            ],
            betas=(0.9, 0.99),
            fused=True,
        )

    def _resume(self, checkpoint: Checkpoint) -> None:
        if replace(checkpoint.recipe, steps=self.recipe.steps).to_mapping() != self.recipe.to_mapping():
            raise InputError(
                f"{self._folder} holds a run of another recipe. Choose a new --out, and add "
                f"--init {self._folder} to start from its weights."
            )
        self.network.load_state_dict(checkpoint.weights)
        restore_optimizer(self._optimizer, checkpoint.optimizer)
        self.step = checkpoint.step

    def _take_step(self, batch: Batch) -> float:
        recipe = self.recipe
        warmup = (self.step + 1) / (recipe.warmup_steps + 1)
        cooldown = (recipe.steps - self.step) / (recipe.steps * recipe.cooldown_share)
        for group in self._optimizer.param_groups:
            group["lr"] = group["peak"] * min(1.0, warmup, cooldown)
        with torch.autocast(self._device.type, torch.bfloat16, enabled=_has_bf16(self._device)):
            prediction = self.network.predict(batch.image, batch.intrinsics, batch.plane)
        log_depth = batch.depth.clamp(min=1e-3).log() - log_unit(batch.intrinsics, batch.plane)[:, 0]
        target = Target(log_depth, (batch.depth > 0).float(), batch.floor)
        loss = torch.stack([term(prediction, target) for term in self._losses]).sum()
        self._optimizer.zero_grad()
        loss.backward()
        if not torch.nn.utils.clip_grad_norm_(self.network.parameters(), 2.0, foreach=True).isfinite():
            raise InputError(
                f"The loss stopped being finite at step {self.step + 1}; the last checkpoint is untouched. "
                "Lower the recipe's learning rates."
            )
        self._optimizer.step()
        return loss.item()

    def _checkpoint(self, loss: float) -> Progress:
        progress = Progress(self.step, loss, validate(self.network, self._validation, self._device))
        count = -(-_CALIBRATION_FRAMES // self.recipe.batch)
        samples = [self._training.at(index, self.recipe.sizes[0]) for index in range(count)]
        inputs = {
            name: torch.cat([getattr(batch, name) for batch in samples])
            for name in ("image", "intrinsics", "plane")
        }
        weights, moments = self.network.state_dict(), optimizer_tensors(self._optimizer)
        Checkpoint(self.recipe, self.step, weights, moments, inputs).save(self._folder)
        with (self._folder / "log.jsonl").open("a") as log:
            log.write(json.dumps(vars(progress)) + "\n")
        return progress


def _has_bf16(device: torch.device) -> bool:
    """Where the hardware lacks it, emulated bfloat16 is many times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
