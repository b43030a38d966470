"""The losses, on maps small enough to work out the answer."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny_recipes import narrow
from torch.nn.functional import avg_pool2d, interpolate

from depth_estimation_ros import InputError
from depth_estimation_training.data.holes import fill_holes
from depth_estimation_training.losses import (
    bin_cross_entropy,
    multinomial_logistic,
    nearest_obstacle,
    squared_error,
)
from depth_estimation_training.losses.adversary import Adversary
from depth_estimation_training.losses.rims import rim_costs
from depth_estimation_training.losses.target import Target
from depth_estimation_training.networks import DepthNetwork
from depth_estimation_training.networks.heads import BinHead, Prediction


def test_a_missed_leg_outweighs_a_wrong_wall_for_the_nearest_obstacle():
    truth = torch.ones(1, 30, 20)
    truth[0, 10:12] = 0
    target = Target(truth, torch.ones_like(truth), torch.ones_like(truth), torch.zeros_like(truth))
    loss = nearest_obstacle(None)
    assert loss(Prediction(2 * truth), target) < 0.01
    assert loss(Prediction(torch.ones_like(truth)), target) > 0.8
    assert loss(Prediction(truth + 1), target._replace(floor=-torch.ones_like(truth))) == 0


def test_a_near_pixel_elsewhere_does_not_make_up_for_an_obstacle_that_reads_too_far():
    truth = torch.ones(1, 30, 1)
    truth[0, 20] = 0
    target = Target(truth, torch.ones_like(truth), torch.ones_like(truth), torch.zeros_like(truth))
    assert nearest_obstacle(None)(Prediction(truth.roll(1, 1)), target) == pytest.approx(1, abs=0.01)


def box_before_a_wall(width):
    truth = torch.ones(1, 40, 40)
    truth[0, :, 10 : 10 + width] = 0
    return truth, Target(truth, torch.ones_like(truth), torch.ones_like(truth), -torch.ones_like(truth))


@given(st.floats(0.02, 1.5), st.integers(1, 3), st.floats(-1, 1))
def test_a_rim_costs_its_height_and_a_tall_one_far_more(height, width, scale):
    truth, target = box_before_a_wall(20)
    rim = torch.zeros_like(truth)
    rim[0, :, 10 : 10 + width] = height
    too_near = (rim - max(scale, 0)).relu()  # only what is nearer than the truth counts
    assert torch.allclose(rim_costs(truth - rim + scale, target), too_near + 100 * too_near**2, atol=1e-5)


@given(st.integers(1, 3))
def test_a_leg_that_the_sensor_widened_is_no_rim(width):
    target, (leg, _) = box_before_a_wall(8)[1], box_before_a_wall(width)
    assert not rim_costs(leg, target).any()


@given(st.integers(1, 20), st.integers(-2, 2))
def test_neither_a_thin_leg_nor_a_misplaced_outline_counts_as_a_rim(width, shift):
    truth, target = box_before_a_wall(width)
    assert not rim_costs(truth.roll(shift, 2), target).any()


def test_a_temperature_keeps_the_tails_of_the_scored_bins_out_of_the_depth():
    head, one = BinHead(4, False, 33, 1, 2**32), torch.ones(1, 1, 1)
    scores = torch.full((1, 1, 1, 33), 0.2 / 32).index_fill(3, torch.tensor(30), 0.8).log()
    target = Target(head.centres[30] * one, one, one, -one)
    plain, sharp = head.read(scores), head.read(2 * scores)
    assert bin_cross_entropy(head, 1, 2)(sharp, target) == pytest.approx(
        bin_cross_entropy(head, 1, 1)(plain, target)
    )
    assert head.position(plain.log_depth) < 27.5
    assert head.position(sharp.log_depth) == pytest.approx(30, abs=0.05)
    with pytest.raises(InputError, match="temperature"):
        bin_cross_entropy(head, 1, 0)


def test_lis_inference_and_both_losses_match_values_worked_out_by_hand():
    logits = torch.tensor([0.5, 0.25, 0.25]).log().view(1, 1, 1, 3)
    soft, hard = (BinHead(4, False, 3, 1, 16, threshold).eval() for threshold in (False, True))
    assert soft.read(logits).log_depth.exp().item() == pytest.approx(4**0.25 * 16**0.25)
    assert hard.read(logits).log_depth.exp().item() == pytest.approx(1)
    one = torch.ones(1, 1, 1)
    target = Target(math.log(5) * one, one, one, -one)
    assert multinomial_logistic(soft)(soft.read(logits), target).item() == pytest.approx(math.log(4))
    assert squared_error(soft, 10)(Prediction(0 * one), target).item() == pytest.approx(10 * math.log(5) ** 2)
    assert squared_error(soft, 10, linear=True)(Prediction(0 * one), target).item() == pytest.approx(160)


@pytest.mark.slow
def test_the_discriminator_learns_to_tell_blurred_depth_from_real(photo):
    torch.manual_seed(0)
    adversary = Adversary(None, widths=(16, 32, 64))
    optimizer = torch.optim.AdamW(adversary.parameters(), 1e-3)
    depth = torch.from_numpy(fill_holes(photo.depth[::10, ::10], photo.image))
    for _ in range(80):
        real = depth.log() + 0.5 * torch.randn(4, 1, 1)  # rooms of several sizes
        blurred = interpolate(avg_pool2d(real[:, None], 4), scale_factor=4, mode="bilinear")[:, 0]
        loss = adversary.discriminator_loss(Prediction(blurred), Target(real, None, 1, None))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    assert loss < 0.25 * 2 * math.log(2)  # a quarter of the loss of guessing


def test_holes_cannot_tell_the_discriminator_which_map_is_real():
    torch.manual_seed(0)
    adversary, truth, measured = (
        Adversary(None, widths=(8, 8)),
        torch.rand(2, 24, 32),
        torch.rand(2, 24, 32) > 0.3,
    )
    made = torch.where(measured, truth, 5 * torch.rand(2, 24, 32)).requires_grad_()
    target = Target(truth, torch.ones_like(truth), measured.float(), None)
    assert torch.equal(
        adversary.discriminator_input(made, target), adversary.discriminator_input(truth, target)
    )
    adversary(Prediction(made), target).backward()
    assert made.grad[measured].any()
    assert not made.grad[~measured].any()
    assert all(parameter.grad is None for parameter in adversary.parameters())
    made.grad = None
    adversary.discriminator_loss(Prediction(made), target).backward()
    assert made.grad is None


def test_a_loss_on_bins_needs_bins():
    network = DepthNetwork(narrow("gan-resnet50").architecture)
    with pytest.raises(InputError, match="no bins"):
        multinomial_logistic(network.head)
