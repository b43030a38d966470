import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from depth_estimation_training.optimizers.yellowfin import YellowFin, single_step

sizes = st.integers(-20, 20).map(lambda power: 1.4**power)


@given(sizes, sizes, sizes, st.sampled_from([1, 3, 1000]))
def test_a_single_step_is_the_best_that_a_search_finds(distance, variance, flattest, spread):
    rate, momentum = single_step(distance, variance, flattest, flattest * spread)
    least = (math.sqrt(spread) - 1) / (math.sqrt(spread) + 1)
    roots = np.linspace(least, 1, 20001)
    costs = roots**2 * distance**2 + ((1 - roots) ** 2 / flattest) ** 2 * variance
    assert momentum >= least**2 - 1e-12
    assert rate == pytest.approx((1 - math.sqrt(momentum)) ** 2 / flattest, rel=1e-6)
    assert momentum * distance**2 + rate**2 * variance <= costs.min() * (1 + 1e-6)


def test_without_noise_it_gives_the_heavy_balls_optimum():
    assert single_step(1, 0, 1, 9) == pytest.approx((0.25, 0.25))


def test_it_solves_noisy_least_squares_faster_than_its_starting_rate():
    torch.manual_seed(0)
    inputs = torch.randn(2000, 5) * torch.tensor([0.3, 0.5, 1, 1, 2])
    targets = inputs @ torch.tensor([1, -2, 0.5, 1, -1]) + 0.3 * torch.randn(2000)
    answer = torch.linalg.lstsq(inputs, targets[:, None]).solution[:, 0]
    errors = []
    for kind in (YellowFin, torch.optim.SGD):
        weights = torch.zeros(5, requires_grad=True)
        optimizer = kind([weights], lr=0.001)
        for rows in torch.randint(2000, (2500, 32)):
            optimizer.zero_grad()
            (inputs[rows] @ weights - targets[rows]).square().mean().backward()
            optimizer.step()
        errors.append(float((weights.detach() - answer).norm()))
    assert errors[0] < 0.1
    assert errors[0] < errors[1] / 5
