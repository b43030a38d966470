"""A run's checkpoint: one safetensors file with everything that resuming and exporting need."""

import contextlib
import fcntl
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from depth_estimation_ros.errors import InputError
from depth_estimation_ros.files import atomic, sweep_run_folder

from ..recipes import Recipe

FORMAT_VERSION = 1
CHECKPOINT = "checkpoint.safetensors"
# A stored tensor is named "<group>/<name>". This gives the field of `Checkpoint` that holds each group.
_FIELDS = {
    "weights": "weights",
    "optimizer": "optimizer",
    "calibration": "calibration",
    "critic": "discriminator",
    "critic_optimizer": "discriminator_optimizer",
}


@dataclass(frozen=True)
class Checkpoint:
    recipe: Recipe
    step: int
    data: str  # the size and weight of each data set, to notice a run that is resumed on other data
    weights: dict[str, Tensor]
    optimizer: dict[str, Tensor]
    # A few training inputs, from which export measures the range of each activation.
    calibration: dict[str, Tensor]
    discriminator: dict[str, Tensor]
    discriminator_optimizer: dict[str, Tensor]

    def save(self, run: Path) -> None:
        tensors = {
            f"{group}/{name}": tensor.detach().cpu().contiguous()
            for group, field in _FIELDS.items()
            for name, tensor in getattr(self, field).items()
        }
        metadata = {
            "format_version": str(FORMAT_VERSION),
            "recipe": json.dumps(self.recipe.to_mapping()),
            "step": str(self.step),
            "data": self.data,
        }
        with atomic(run / CHECKPOINT) as scratch:
            save_file(tensors, scratch, metadata)

    @classmethod
    def load(cls, run: Path) -> "Checkpoint":
        path = run / CHECKPOINT
        groups: dict[str, dict[str, Tensor]] = {field: {} for field in _FIELDS.values()}
        try:
            with safe_open(path, "pt") as file:
                metadata = file.metadata() or {}
                if metadata.get("format_version") != str(FORMAT_VERSION):
                    raise InputError(f"{path} is not in run format {FORMAT_VERSION}. Upgrade this package.")
                for key in file.keys():  # noqa: SIM118
                    group, name = key.split("/", 1)
                    groups[_FIELDS[group]][name] = file.get_tensor(key).clone()
        except (OSError, SafetensorError) as error:
            raise InputError(
                f"Cannot read {path} ({error}). Give a folder from 'mono-depth train'."
            ) from None
        recipe = Recipe.from_mapping(json.loads(metadata["recipe"]))
        return cls(recipe, int(metadata["step"]), metadata.get("data", ""), **groups)


@contextlib.contextmanager
def lock_run(run: Path) -> Iterator[None]:
    """Keep other processes from training in this folder."""
    run.mkdir(parents=True, exist_ok=True)
    with (run / ".lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another process is training in {run}. Choose another --out.") from None
        sweep_run_folder(run)
        yield


def optimizer_tensors(optimizer: torch.optim.Optimizer) -> dict[str, Tensor]:
    state = optimizer.state_dict()["state"]
    return {f"{index}.{name}": tensor for index, entries in state.items() for name, tensor in entries.items()}


def restore_optimizer(optimizer: torch.optim.Optimizer, tensors: dict[str, Tensor]) -> None:
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    state: dict[int, dict[str, Tensor]] = {}
    for key, tensor in tensors.items():
        index, name = key.split(".", 1)
        parameter = parameters[int(index)]
        # The fused optimiser walks raw memory, so moments must be laid out like their parameter.
        restored = torch.empty_like(parameter).copy_(tensor) if tensor.shape == parameter.shape else tensor
        state.setdefault(int(index), {})[name] = restored
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
