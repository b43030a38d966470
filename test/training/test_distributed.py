"""Training in several processes."""

import subprocess

import pytest
import torch
from support import BIN
from tiny_recipes import TINY, train_command
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook
from torch.nn.parallel import DistributedDataParallel

from depth_estimation_training.networks import DepthNetwork
from depth_estimation_training.objective import Objective
from depth_estimation_training.recipes import Recipe
from depth_estimation_training.runs.checkpoint import Checkpoint
from depth_estimation_training.trainer import Trainer

TORCHRUN = [BIN / "torchrun", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2", "--no-python"]
# Each process accumulates two batches, and this decoder leaves some of the encoder's parameters unused.
ADVERSARIAL = {
    "decoder": {"name": "concat", "skips": False, "widths": [16, 8]},
    "losses": [{"name": "log_error"}, {"name": "adversarial", "widths": [8, 8]}],
    "optimizer": "sgd",
    "learning_rate": 0.01,
    "warmup_steps": 0,
    "accumulation": 4,
    "steps": 2,
}


@pytest.fixture(autouse=True)
def loopback(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")


@pytest.mark.slow
@pytest.mark.parametrize("change", [{"steps": 6, "accumulation": 2}, ADVERSARIAL], ids=["default", "gan"])
def test_two_processes_train_as_one_does(change, one_frame_set, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # rounding depends on the number of threads
    try:
        list(Trainer(Recipe.from_mapping(TINY | change), [one_frame_set], tmp_path / "one").run())
    finally:
        torch.set_num_threads(threads)
    subprocess.run([*TORCHRUN, *train_command(TINY | change, one_frame_set, tmp_path / "two")], check=True)
    one, two = (Checkpoint.load(tmp_path / name) for name in ("one", "two"))
    torch.manual_seed(one.recipe.seed)
    start = Objective(DepthNetwork(one.recipe.architecture), one.recipe)
    for module, alone, shared in (
        (start.network, one.weights, two.weights),
        (start.discriminators, one.discriminator, two.discriminator),
    ):
        assert alone.keys() == shared.keys() == module.state_dict().keys()
        # Batch norm's running statistics are left out, because each process keeps its own.
        for name, _ in module.named_parameters():
            assert torch.allclose(alone[name], shared[name], atol=1e-5), name
    assert not torch.allclose(one.weights["head.scores.weight"], start.network.head.scores.weight, atol=1e-4)
    if change is ADVERSARIAL:
        first = "adversarial.patches.0.weight"
        assert not torch.allclose(
            one.discriminator[first], start.discriminators.state_dict()[first], atol=1e-4
        )


def test_each_gradient_is_exchanged_once_in_a_step(one_frame_set, tmp_path, monkeypatch):
    exchanged = []

    def count(state, bucket):
        exchanged.append(bucket.buffer().numel())
        return allreduce_hook(state, bucket)

    trainer = Trainer(Recipe.from_mapping(TINY | ADVERSARIAL | {"batch": 2}), [one_frame_set], tmp_path)
    trainable = []

    def data_parallel(module):
        trainable.extend(parameter.numel() for parameter in module.parameters() if parameter.requires_grad)
        wrapped = DistributedDataParallel(module, find_unused_parameters=True)
        wrapped.register_comm_hook(None, count)
        return wrapped

    monkeypatch.setattr(trainer.distributed, "data_parallel", data_parallel)
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    try:
        next(trainer.run())
    finally:
        torch.distributed.destroy_process_group()
    assert sum(exchanged) == sum(trainable) > 0
