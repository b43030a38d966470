"""The processes that train together: one, or as many as `torchrun` started."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor, distributed

from depth_estimation_ros.inference.backends import usable_cores

_MAX_WORKERS = 8


def has_bfloat16(device: torch.device) -> bool:
    """Where the hardware lacks it, emulated bfloat16 is many times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


class Team:
    def __init__(self) -> None:
        self.rank, self.size = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
        self.device = torch.device("cpu")
        if torch.cuda.is_available():
            self.device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
            torch.cuda.set_device(self.device)
        if self.size > 1 and not distributed.is_initialized():
            distributed.init_process_group("nccl" if self.device.type == "cuda" else "gloo")

    @property
    def leads(self) -> bool:
        """Only the leader reads and writes the run's folder, so the machines need share no disk."""
        return self.rank == 0

    @property
    def data_workers(self) -> int:
        """On a CPU, workers would only take cores from the network."""
        spare = usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - 1
        return max(0, min(_MAX_WORKERS, spare)) if self.device.type == "cuda" else 0

    def mixed_precision(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=has_bfloat16(self.device))

    def from_leader(self, value: Any) -> Any:
        parcel = [value]
        if self.size > 1:
            distributed.broadcast_object_list(parcel)
        return parcel[0]

    def average(self, tensors: Iterable[Tensor]) -> None:
        """In place, as one message."""
        if self.size > 1:
            tensors = list(tensors)
            joined = torch.cat([tensor.flatten() for tensor in tensors]) / self.size
            distributed.all_reduce(joined)
            for tensor, mean in zip(tensors, joined.split([t.numel() for t in tensors]), strict=True):
                tensor.copy_(mean.view(tensor.shape))

    def disband(self) -> None:
        if distributed.is_initialized():
            distributed.barrier()
            distributed.destroy_process_group()
