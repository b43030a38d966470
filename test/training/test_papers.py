"""The recipes of Li and others, and of Tan and others."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import difference, run
from tensorrt_checks import assert_builds

from depth_estimation_ros import Camera, DepthEstimator, InputError
from depth_estimation_ros.inference.model_file import ModelFile
from depth_estimation_ros.inference.network_inputs import intrinsics_input
from depth_estimation_ros.recordings.datasets import Frame, list_frames
from depth_estimation_training.data.holes import fill_holes
from depth_estimation_training.data.targets import Batch, Target
from depth_estimation_training.data.views import centred_view
from depth_estimation_training.losses import multinomial_logistic, squared_error
from depth_estimation_training.losses.adversary import Adversary
from depth_estimation_training.networks import DepthNetwork
from depth_estimation_training.networks.from_model_file import inference_network
from depth_estimation_training.networks.heads import BinHead, Prediction
from depth_estimation_training.networks.resnet import ResNet
from depth_estimation_training.optimizers import rate_factor
from depth_estimation_training.recipes import Recipe
from depth_estimation_training.runs.checkpoint import Checkpoint
from depth_estimation_training.trainer import Trainer

SMALL = ["pretrained=", "sizes=[[64, 48]]", "quality_pixels=[3072, 3072, 3072]", "batch=2", "accumulation=1"]
NARROW = {
    "dilated-resnet50": [
        *("encoder.width=8", "decoder.widths=[32, 32]", "head.nearest=4", "head.farthest=20"),
        "learning_rate=0.01",
    ],
    "gan-resnet50": [
        *("encoder.width=8", "decoder.widths=[32, 16, 16, 16]", "learning_rate=0.01"),
        "losses=[{name: squared_error, weight: 10}, {name: adversarial, widths: [8, 16]}]",
    ],
}


def narrow(name, *changes):
    return Recipe.load(name).changed([*SMALL, *NARROW[name], *changes])


@pytest.mark.parametrize(("name", "steps"), [("dilated-resnet50", 300), ("gan-resnet50", 700)])
def test_it_overfits_exports_builds_and_runs_in_the_node(name, steps, one_frame_set, client, tmp_path):
    from node_driver import floats

    list(
        Trainer(narrow(name, f"steps={steps}", f"checkpoint_steps={steps}"), [one_frame_set], tmp_path).run()
    )
    assert run("export", tmp_path, "--out", tmp_path / "paper.onnx").exit_code == 0
    frame = list_frames(one_frame_set)[0].load()
    truth = np.where(frame.depth > 0, frame.depth, np.nan)
    client.run(model=str(tmp_path / "paper.onnx"), filter_edges=False)
    depth = floats(client.answer(frame.image, frame.camera)["depth/image"])
    # Where an adversarial run ends depends on the rounding of the libraries under it.
    assert difference(depth, truth) < (0.65 if "gan" in name else 0.45) * difference(
        np.nanmedian(truth), truth
    )
    longer = replace(frame.camera, fx=1.5 * frame.camera.fx, fy=1.5 * frame.camera.fy)
    estimator = DepthEstimator(tmp_path / "paper.onnx", filter_edges=False)
    assert difference(estimator.estimate(frame.image, longer).depth, 1.5 * depth) < 1e-3
    model = ModelFile.open(tmp_path / "paper.onnx")
    inputs = model.feed(frame.image, model.metadata.framing(frame.camera, "balanced"), None)
    in_torch = inference_network(model, "fp32")(*map(torch.from_numpy, inputs.values()))[0].numpy()
    assert difference(estimator.network.runner((64, 48))(inputs)["depth"], in_torch) < 0.03
    assert_builds(tmp_path / "paper.onnx", "1280x720", "fp16", tmp_path)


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


def test_missing_pretrained_weights_are_never_replaced_in_silence(one_frame_set, tmp_path):
    with pytest.raises(InputError, match="--set pretrained="):
        Trainer(narrow("gan-resnet50", f"pretrained={tmp_path}"), [one_frame_set], tmp_path / "run")


@pytest.mark.parametrize(("dilated", "unit_pixels"), [(False, False), (True, False), (False, True)])
def test_the_resnet_computes_what_transformers_does(tmp_path, dilated, unit_pixels):
    from transformers import ResNetConfig, ResNetForImageClassification

    torch.manual_seed(0)
    theirs = ResNetForImageClassification(
        ResNetConfig(embedding_size=8, hidden_sizes=[32, 64, 128, 256])
    ).eval()
    theirs.save_pretrained(tmp_path)
    ours = ResNet(0, width=8, dilated=dilated, unit_pixels=unit_pixels).eval()
    ours.load_pretrained(str(tmp_path))
    image = torch.rand(1, 3, 96, 128)
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 1, 3, 1, 1)
    normalised = (image - mean) / deviation
    with torch.no_grad():
        maps = ours(image if unit_pixels else normalised, None)
        if unit_pixels:  # only the padding differs
            actual, expected = (
                maps[0][..., 2:-2, 2:-2],
                theirs.resnet.embedder.embedder(normalised)[..., 2:-2, 2:-2],
            )
        else:
            step = 4 if dilated else 1
            actual, expected = maps[-1][..., ::step, ::step], theirs.resnet(normalised).last_hidden_state
    assert (actual - expected).abs().max() < 1e-3 * expected.abs().max()


def test_lis_inference_and_both_losses_match_values_worked_out_by_hand():
    logits = torch.tensor([0.5, 0.25, 0.25]).log().view(1, 1, 1, 3)
    soft, hard = (BinHead(4, False, 3, 1, 16, threshold).eval() for threshold in (False, True))
    assert soft.read(logits).log_depth.exp().item() == pytest.approx(4**0.25 * 16**0.25)
    assert hard.read(logits).log_depth.exp().item() == pytest.approx(1)
    one = torch.ones(1, 1, 1)
    target = Target(math.log(5) * one, one, one, -one)
    assert multinomial_logistic(soft)(soft.read(logits), target).item() == pytest.approx(math.log(4))
    assert squared_error(soft, 10)(Prediction(0 * one), target).item() == pytest.approx(10 * math.log(5) ** 2)


@pytest.mark.parametrize("steps", [50000, 500])
def test_lis_schedule_scales_with_the_steps(steps):
    recipe = replace(Recipe.load("dilated-resnet152"), steps=steps)
    at = [0, steps * 3 // 5 - 1, steps * 3 // 5, steps * 4 // 5 - 1, steps * 4 // 5, steps - 1]
    assert [rate_factor(recipe, step) for step in at] == pytest.approx([1, 1, 0.1, 0.1, 0.01, 0.01])


def test_a_zoom_divides_the_target_once():
    camera, rng = Camera.from_fov(640, 480, math.degrees(2 * math.atan(320 / 520))), np.random.default_rng(0)
    wall = Frame(np.zeros((480, 640, 3), np.uint8), np.full((480, 640), 3, np.float32), camera, None)
    targets = set()
    for view in (centred_view(wall, (320, 240), 2, rng) for _ in range(20)):
        depth, intrinsics = (
            torch.from_numpy(view.depth)[None],
            torch.from_numpy(intrinsics_input(view.camera)),
        )
        batch = Batch(None, intrinsics[None], torch.zeros(1, 4), depth, depth > 0, None)
        targets.add(round(batch.target().log_depth.exp().mean().item(), 3))
    assert targets == {3, 2.5, 2}


def test_holes_cannot_tell_the_discriminator_which_map_is_real():
    torch.manual_seed(0)
    adversary, truth, measured = (
        Adversary(None, widths=(8, 8)),
        torch.rand(2, 24, 32),
        torch.rand(2, 24, 32) > 0.3,
    )
    made = torch.where(measured, truth, 5 * torch.rand(2, 24, 32)).requires_grad_()
    target = Target(truth, torch.ones_like(truth), measured.float(), None)
    assert torch.equal(adversary.seen(made, target), adversary.seen(truth, target))
    adversary(Prediction(made), target).backward()
    assert made.grad[measured].any()
    assert not made.grad[~measured].any()
    assert all(parameter.grad is None for parameter in adversary.parameters())
    made.grad = None
    adversary.critic_loss(Prediction(made), target).backward()
    assert made.grad is None


def test_a_filled_hole_follows_the_pictures_edge():
    image, depth = np.full((40, 60, 3), 200, np.uint8), np.full((40, 60), 4, np.float32)
    image[:, :22], depth[:, :22] = 50, 1
    holed = depth.copy()
    holed[10:30, 15:45] = 0
    assert np.abs(fill_holes(holed, image) - depth).max() < 0.1


@given(st.integers(0, 9999), st.sampled_from([0.05, 0.5, 0.97]))
def test_filling_keeps_measurements_and_stays_between_them(seed, share):
    rng = np.random.default_rng(seed)
    depth = (rng.uniform(1, 5, (18, 24)) * (rng.random((18, 24)) > share)).astype(np.float32)
    filled = fill_holes(depth, rng.integers(0, 256, (36, 48, 3), np.uint8))
    assert np.array_equal(filled[depth > 0], depth[depth > 0])
    assert 0.999 < filled.min() <= filled.max() < 5.001


def test_a_gan_resumes_with_both_optimisers(one_frame_set, tmp_path):
    recipe = narrow("gan-resnet50", "steps=8", "checkpoint_steps=4")
    list(Trainer(recipe, [one_frame_set], tmp_path / "whole").run())
    list(itertools.islice(Trainer(recipe, [one_frame_set], tmp_path / "cut").run(), 6))
    list(Trainer(recipe, [one_frame_set], tmp_path / "cut").run())
    whole, cut = (Checkpoint.load(tmp_path / name) for name in ("whole", "cut"))
    for group in ("weights", "critic", "optimizer", "critic_optimizer"):
        assert getattr(whole, group)
        torch.testing.assert_close(getattr(cut, group), getattr(whole, group))


@pytest.mark.parametrize("encoder", ["{name: dinov2, width: 64, blocks: 4}", "{name: resnet, width: 8}"])
@pytest.mark.parametrize("decoder", ["{name: concat, skips: false}", "{name: transposed}"])
def test_bins_and_the_adversary_work_with_any_encoder(encoder, decoder, one_frame_set, tmp_path):
    losses = "losses=[{name: multinomial_logistic}, {name: adversarial, widths: [8, 8]}]"
    recipe = narrow("dilated-resnet50", f"encoder={encoder}", f"decoder={decoder}", losses)
    trainer = Trainer(recipe, [one_frame_set], tmp_path)
    before = trainer.network.head.scores.weight.clone()
    assert math.isfinite(next(trainer.run()).loss)
    assert not torch.equal(before, trainer.network.head.scores.weight)


def test_a_loss_on_bins_needs_bins():
    network = DepthNetwork(narrow("gan-resnet50"))
    with pytest.raises(InputError, match="no bins"):
        multinomial_logistic(network.head)
