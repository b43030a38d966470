"""Data-parallel training: one process, or as many as `torchrun` started."""

import os
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from depth_estimation_ros.inference.backends import usable_cores

_MAX_WORKERS = 16


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has bfloat16. Emulating it is many times slower than using float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def gradient_sync(model: nn.Module, enabled: bool) -> AbstractContextManager[Any]:
    """Unless `enabled`, gradients computed in this context accumulate without being exchanged."""
    return model.no_sync() if isinstance(model, DistributedDataParallel) and not enabled else nullcontext()


class DistributedContext:
    """This process's rank and device. In a single process, the collective operations do nothing."""

    def __init__(self) -> None:
        self.rank, self.world_size = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
        self.device = torch.device("cpu")
        if torch.cuda.is_available():
            self.device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
            torch.cuda.set_device(self.device)
        if self.world_size > 1 and not distributed.is_initialized():
            distributed.init_process_group("nccl" if self.device.type == "cuda" else "gloo")

    @property
    def is_main_process(self) -> bool:
        """Only rank 0 reads and writes the run's folder, so the machines need no shared disk."""
        return self.rank == 0

    @property
    def data_workers(self) -> int:
        """How many DataLoader workers to start. On a CPU they would only take cores from the network."""
        spare = usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - 1
        return max(0, min(_MAX_WORKERS, spare)) if self.device.type == "cuda" else 0

    def data_parallel(self, module: nn.Module) -> nn.Module:
        """Wrap `module` so that every process starts from rank 0's weights, and gradients are averaged."""
        if self.world_size == 1:
            return module
        # Some recipes leave parameters unused, as when a decoder reads only the encoder's last map.
        return DistributedDataParallel(module, find_unused_parameters=True)

    def broadcast_object(self, value: Any) -> Any:
        """Rank 0's `value`, in every process."""
        objects = [value]
        if self.world_size > 1:
            distributed.broadcast_object_list(objects)
        return objects[0]

    def all_reduce_mean(self, tensor: Tensor) -> Tensor:
        """The mean of `tensor` over all processes."""
        share = tensor / self.world_size
        if self.world_size > 1:
            distributed.all_reduce(share)
        return share

    def destroy_process_group(self) -> None:
        """Wait for every process to finish, then disconnect."""
        if distributed.is_initialized():
            distributed.barrier()
            distributed.destroy_process_group()
