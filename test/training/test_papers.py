"""The recipes of Li and others, and of Tan and others."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from support import difference, run
from tensorrt_checks import assert_builds
from tiny_recipes import SMALL, narrow

from depth_estimation_ros import DepthEstimator
from depth_estimation_ros.inference.model_file import ModelFile
from depth_estimation_ros.recordings.datasets import list_frames
from depth_estimation_training.data.batches import Batches
from depth_estimation_training.data.sets import open_set
from depth_estimation_training.networks import DepthNetwork, resnet
from depth_estimation_training.networks.from_model_file import inference_network
from depth_estimation_training.optimizers import rate_factor
from depth_estimation_training.recipes import Recipe
from depth_estimation_training.trainer import Trainer


@pytest.mark.slow
@pytest.mark.parametrize(("name", "steps"), [("dilated-resnet50", 300), ("gan-resnet50", 700)])
def test_it_overfits_exports_builds_and_runs_in_the_node(
    name, steps, one_frame_set, client, tmp_path, monkeypatch
):
    from node_driver import floats

    # Six blocks have every kind of layer that the sixteen have, and train and export faster.
    monkeypatch.setitem(resnet._BLOCKS, 50, (1, 1, 3, 1))

    # At a constant rate the generator and the discriminator never settle, so the last step would be luck.
    # A decoder of 16 channels is too narrow to learn the frame this well.
    for_the_gan = ["cooldown_share=0.5", "decoder.widths=[32, 32, 32, 32]"] if "gan" in name else []
    recipe = narrow(name, f"steps={steps}", f"checkpoint_steps={steps}", *for_the_gan)
    list(Trainer(recipe, [one_frame_set], tmp_path).run())
    assert run("export", tmp_path, "--out", tmp_path / "paper.onnx").exit_code == 0
    frame = list_frames(one_frame_set)[0].load()
    truth = np.where(frame.depth > 0, frame.depth, np.nan)
    client.run(model=str(tmp_path / "paper.onnx"), filter_edges=False)
    depth = floats(client.answer(frame.image, frame.camera)["depth/image"])
    assert difference(depth, truth) < 0.45 * difference(np.nanmedian(truth), truth)
    longer = replace(frame.camera, fx=1.5 * frame.camera.fx, fy=1.5 * frame.camera.fy)
    estimator = DepthEstimator(tmp_path / "paper.onnx", filter_edges=False)
    assert difference(estimator.estimate(frame.image, longer).depth, 1.5 * depth) < 1e-3
    model = ModelFile.open(tmp_path / "paper.onnx")
    inputs = model.feed(frame.image, model.metadata.framing(frame.camera, "balanced"), None)
    in_torch = inference_network(model, "fp32")(*map(torch.from_numpy, inputs.values()))[0].numpy()
    assert difference(estimator.network.runner((64, 48))(inputs)["depth"], in_torch) < 0.03
    assert_builds(tmp_path / "paper.onnx", "1280x720", "fp16", tmp_path)


@pytest.mark.slow
def test_resnet152_has_the_papers_size_and_takes_steps(one_frame_set, tmp_path):
    recipe = Recipe.load("dilated-resnet152").changed([*SMALL, "sizes=[[48, 32]]"])
    trainer = Trainer(recipe, [one_frame_set], tmp_path)
    assert sum(parameter.numel() for parameter in trainer.network.parameters()) == pytest.approx(
        60e6, rel=0.02
    )
    assert trainer.network.encoder.strides[-6:] == [4, 8, 8, 8, 8, 8]
    before = trainer.network.encoder.stem.conv.weight.clone()
    assert all(math.isfinite(progress.loss) for progress in itertools.islice(trainer.run(), 2))
    assert not torch.equal(before, trainer.network.encoder.stem.conv.weight)


@pytest.mark.parametrize("name", ["dilated-resnet50", "gan-resnet50"])
def test_a_short_recipe_keeps_the_papers_layers_and_losses(name):
    faithful, short = Recipe.load(name), Recipe.load(f"{name}-short")
    layers = [repr(DepthNetwork(recipe.architecture)) for recipe in (faithful, short)]
    assert layers[0] == layers[1]
    assert [loss.name for loss in short.losses] == [loss.name for loss in faithful.losses]


@pytest.mark.parametrize("change", ["encoder.dilated=true", "encoder.dilated=false", "decoder.skips=false"])
def test_lis_decoder_computes_the_same_in_training_as_when_exported(change):
    torch.manual_seed(0)
    network, image = DepthNetwork(narrow("dilated-resnet50", change).architecture), torch.randn(2, 3, 48, 80)
    maps, decoder = network.encoder(image, None), network.decoder.eval()
    exported = decoder(maps, image, None)
    decoder.training = True  # its batch norms keep their stored statistics
    torch.testing.assert_close(decoder(maps, image, None), exported)


@pytest.mark.parametrize("name", ["dilated-resnet50", "gan-resnet50"])
@pytest.mark.parametrize("size", ["[32, 32]", "[96, 64]"])
def test_a_new_network_starts_near_the_depth_of_its_data(name, size, one_frame_set, tmp_path):
    recipe = narrow(name, f"sizes=[{size}]", *["head={name: bins}"] * ("dilated" in name))
    network = Trainer(recipe, [one_frame_set], tmp_path).network
    batch = Batches([open_set(one_frame_set, 1, recipe)[0]], recipe, 2).at(0)
    errors = network(*batch[:3])[0] / batch.depth
    assert errors[batch.depth > 0].median().item() == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("steps", [50000, 500])
def test_lis_schedule_scales_with_the_steps(steps):
    recipe = replace(Recipe.load("dilated-resnet152"), steps=steps)
    at = [0, steps * 3 // 5 - 1, steps * 3 // 5, steps * 4 // 5 - 1, steps * 4 // 5, steps - 1]
    assert [rate_factor(recipe, step) for step in at] == pytest.approx([1, 1, 0.1, 0.1, 0.01, 0.01])
