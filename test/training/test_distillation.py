"""Pruning a trained network, and learning from a teacher."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny_recipes import TINY, narrow

from depth_estimation_ros import InputError
from depth_estimation_training.data.batches import Batch
from depth_estimation_training.networks import DepthNetwork
from depth_estimation_training.networks.dinov2 import neuron_counts
from depth_estimation_training.recipes import Recipe
from depth_estimation_training.runs.pruning import choose_neurons
from depth_estimation_training.runs.starting_weights import stored_network
from depth_estimation_training.teacher import Teacher
from depth_estimation_training.trainer import Trainer

RECIPE = Recipe.from_mapping(TINY).changed(["steps=15", "batch=2"])


@pytest.fixture(scope="module")
def trained(one_frame_set, tmp_path_factory):
    run = tmp_path_factory.mktemp("trained")
    list(Trainer(RECIPE, [one_frame_set], run).run())
    return str(run)


def gap(first, second, photo):
    image = torch.from_numpy(photo.image[None, ::10, ::10].copy())
    with torch.no_grad():
        depths = [one.cpu().eval()(image, torch.tensor([[60.0, 60, 32, 24]]))[0] for one in (first, second)]
    return float((depths[0] / depths[1]).log().abs().mean())


@given(st.integers(0, 1000), st.integers(2, 8), st.integers(1, 8))
def test_neurons_that_others_can_replace_are_pruned_at_almost_no_cost(seed, independent, spare):
    torch.manual_seed(seed)
    sources = torch.randn(200, independent, dtype=torch.float64)
    copies = sources[:, torch.randint(independent, (spare,))] * (0.5 + torch.rand(spare)) + torch.rand(spare)
    neurons = torch.cat([sources, copies], 1)[:, torch.randperm(independent + spare)]
    inputs = torch.nn.functional.pad(neurons, (0, 1), value=1.0)
    weights = torch.randn(16, inputs.shape[1], dtype=torch.float64)
    kept, refitted = choose_neurons(inputs.T @ inputs, weights, torch.eye(16).double(), independent)
    assert kept.sum() == independent
    found = torch.nn.functional.pad(neurons[:, kept], (0, 1), value=1.0) @ refitted.T
    assert (found - inputs @ weights.T).norm() < 0.02 * (inputs @ weights.T).norm()


@given(st.integers(0, 1000), st.integers(0, 5))
def test_the_neuron_that_is_kept_is_the_one_whose_output_matters(seed, important):
    torch.manual_seed(seed)
    inputs = torch.nn.functional.pad(torch.randn(200, 6, dtype=torch.float64), (0, 1), value=1.0)
    effects = torch.full((6,), 1e-4, dtype=torch.float64).index_fill(0, torch.tensor(important), 1).diag()
    weights = torch.eye(6, 7, dtype=torch.float64) * (1 + torch.rand(6, 1))
    kept, _ = choose_neurons(inputs.T @ inputs, weights, effects, 1)
    assert kept.nonzero().tolist() == [[important]]


@given(st.sampled_from([384, 768, 1024]), st.integers(1, 24), st.floats(0.5, 6))
def test_late_blocks_lose_the_most_neurons_and_the_mean_is_as_asked(width, blocks, ratio):
    counts = neuron_counts(width, blocks, ratio)
    assert len(counts) == blocks
    assert counts == sorted(counts, reverse=True)
    assert sum(counts) / blocks == pytest.approx(ratio * width, abs=32)
    assert ratio > 4 or counts[0] <= 4 * width
    assert neuron_counts(width, blocks, 4) == [4 * width] * blocks


@pytest.mark.slow
def test_a_narrower_recipe_starts_from_a_pruned_network(trained, one_frame_set, photo, tmp_path):
    pruned = Trainer(RECIPE.changed(["encoder.mlp_ratio=2"]), [one_frame_set], tmp_path, [trained]).network
    whole, emptied = stored_network(trained), stored_network(trained)
    counts = [len(block.expand.weight) for block in pruned.encoder.blocks]
    assert counts == [256, 160, 96, 32]
    for block, count in zip(emptied.encoder.blocks, counts, strict=True):
        block.contract.weight[:, count:] = 0
    assert gap(pruned, whole, photo) < 0.3 * gap(emptied, whole, photo)


@pytest.mark.slow
def test_a_wider_recipe_is_refused(trained, one_frame_set, tmp_path):
    with pytest.raises(InputError, match="another architecture"):
        Trainer(RECIPE.changed(["encoder.mlp_ratio=5"]), [one_frame_set], tmp_path, [trained])


@pytest.mark.slow
def test_a_student_learns_from_its_teacher_alone(trained, one_frame_set, photo, tmp_path):
    changes = [f"teacher={trained}", "seed=1", "steps=40", "losses=[{name: floor, weight: 0}]"]
    trainer, teacher = Trainer(RECIPE.changed(changes), [one_frame_set], tmp_path), stored_network(trained)
    losses = [progress.loss for progress in trainer.run()]
    assert losses[-1] < 0.5 * losses[0]
    assert gap(trainer.network, teacher, photo) < 0.1


@pytest.mark.parametrize(("label", "pull"), [(0, 1), (-1, 1), (1, 0)])
def test_a_teacher_that_takes_the_floor_for_an_obstacle_is_not_followed(label, pull):
    network = DepthNetwork(RECIPE.architecture).eval()
    with torch.no_grad():
        network.head.floor.bias.fill_(-30)
    image = torch.randint(256, (1, 48, 64, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    inputs = (image, torch.tensor([[60.0, 60, 32, 24]]), torch.tensor([[0.0, 1, 0, 0.5]]))
    teacher, own = Teacher(network, network), network.predict(*inputs)
    found = own._replace(log_depth=own.log_depth + 0.25, encoded=[maps + maps.std() for maps in own.encoded])
    batch = Batch(*inputs, own.log_depth.exp(), None, torch.full_like(own.log_depth, label))
    assert float(teacher(batch, found)) == pytest.approx(5 * pull, abs=0.01)


@pytest.mark.slow
def test_a_teacher_must_take_the_same_inputs(trained, one_frame_set, tmp_path):
    with pytest.raises(InputError, match="both take a mount"):
        Trainer(narrow("dilated-resnet50", f"teacher={trained}"), [one_frame_set], tmp_path)
