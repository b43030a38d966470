import torch
from hypothesis import given
from hypothesis import strategies as st

from depth_estimation_training.optimizers.muon import Muon, orthogonalised
from depth_estimation_training.runs.checkpoint import optimizer_tensors, restore_optimizer


def descend(optimizer, parameters, steps):
    for step in steps:
        torch.manual_seed(step)
        for parameter in parameters:
            parameter.grad = torch.empty_like(parameter).copy_(torch.randn(parameter.shape))
        optimizer.step()


def zeros(*shapes):
    return [torch.zeros(shape, requires_grad=True) for shape in shapes]


@given(st.integers(0, 999), st.integers(8, 40), st.integers(60, 90), st.booleans(), st.floats(1e-6, 1e4))
def test_every_direction_gets_about_the_same_length(seed, short, long, is_tall, size):
    torch.manual_seed(seed)
    matrix = size * torch.randn(short, long) * torch.logspace(0, -1, short)[:, None]
    values = torch.linalg.svdvals(orthogonalised(matrix.T if is_tall else matrix).float())
    assert 0.6 < values.min() <= values.max() < 1.3


def test_matrices_move_as_under_torchs_muon_and_the_rest_as_under_adamw():
    ours, matrix, bias = zeros((64, 128), (64,)), zeros((64, 128)), zeros((64, 128), (64,))
    descend(Muon(ours, lr=0.01, weight_decay=0.1), ours, range(3))
    descend(torch.optim.Muon(matrix, 0.01, 0.1, adjust_lr_fn="match_rms_adamw"), matrix, range(3))
    descend(torch.optim.AdamW(bias, lr=0.01, weight_decay=0.1), bias, range(3))
    assert (ours[0] - matrix[0]).norm() < 0.1 * matrix[0].norm()
    assert torch.equal(ours[1], bias[1])


def test_it_resumes_exactly():
    whole, resumed = (zeros((32, 16, 3, 3), (32,)) for _ in range(2))
    descend(Muon(whole, fused=True), whole, range(4))
    first, second = (Muon(resumed, fused=True) for _ in range(2))
    descend(first, resumed, range(2))
    restore_optimizer(second, optimizer_tensors(first))
    descend(second, resumed, range(2, 4))
    assert all(map(torch.equal, whole, resumed))
