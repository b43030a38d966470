"""Preparing a network for int8."""

import numpy as np
import onnx
import torch
from tiny_recipes import TINY

from depth_estimation_training.export.quantization import activation_ranges, balance_activations
from depth_estimation_training.networks import DepthNetwork
from depth_estimation_training.recipes import Recipe


def test_balancing_shrinks_an_outlier_channel_and_changes_no_output():
    torch.manual_seed(0)
    network = DepthNetwork(Recipe.from_mapping(TINY).architecture).eval().requires_grad_(False)
    norm = network.encoder.blocks[0].mlp_norm
    norm.weight[0] = 100
    sample = (torch.randint(256, (1, 48, 64, 3), dtype=torch.uint8), torch.tensor([[50.0, 50, 32, 24]]))
    before = network(*sample)
    balance_activations(network, [sample])
    assert norm.weight[0] < 20 * norm.weight.median()
    torch.testing.assert_close(network(*sample), before, rtol=1e-4, atol=1e-5)


def test_a_network_with_no_int8_weights_has_no_ranges(small_model):
    assert activation_ranges(onnx.load(small_model), [{"image": np.zeros((1, 48, 64, 3), np.uint8)}]) == {}
