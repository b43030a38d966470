"""The training loop, and the folder of a run."""

import itertools
import math
import shutil
import subprocess
import time
from dataclasses import replace

import numpy as np
import pytest
import torch
from support import difference, run
from tiny_recipes import TINY, narrow, train_command

from depth_estimation_ros import DepthEstimator, InputError
from depth_estimation_ros.inference.model_file import ModelFile
from depth_estimation_training.recipes import Recipe
from depth_estimation_training.runs.checkpoint import CHECKPOINT, Checkpoint
from depth_estimation_training.trainer import Trainer


@pytest.fixture(scope="module")
def finished(one_frame_set, tmp_path_factory):
    out = tmp_path_factory.mktemp("finished") / "run"
    assert run(*train_command(TINY, one_frame_set, out)[1:]).exit_code == 0
    return out


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_weights(one_frame_set, finished, tmp_path):
    out = tmp_path / "run"
    with subprocess.Popen(train_command(TINY, one_frame_set, out)) as process:
        while not (out / CHECKPOINT).exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert Checkpoint.load(out).step < TINY["steps"]
    result = subprocess.run(
        train_command(TINY, one_frame_set, out), capture_output=True, text=True, check=True
    )
    assert "Resuming" in result.stdout
    assert result.stderr.count("gone.png") == 1
    resumed, whole = Checkpoint.load(out).weights, Checkpoint.load(finished).weights
    assert all(torch.allclose(resumed[name], whole[name], atol=1e-5) for name in whole)


@pytest.mark.slow
def test_a_run_learns_and_exports_a_model_that_runs(finished, photo, tmp_path):
    assert run("export", finished, "--out", tmp_path / "tiny.onnx").exit_code == 0
    depth = (
        DepthEstimator(tmp_path / "tiny.onnx", filter_edges=False).estimate(photo.image, photo.camera).depth
    )
    truth = np.where(photo.depth > 0, photo.depth, np.nan)
    assert difference(depth, truth) < 0.85 * difference(np.nanmedian(truth), truth)


@pytest.mark.slow
def test_a_run_resumes_under_a_recipe_with_other_sizes(one_frame_set, finished, tmp_path):
    recipe = Recipe.from_mapping(TINY).changed(["sizes=[[32, 32]]", "quality_pixels=[1024, 2048, 4096]"])
    trainer = Trainer(
        recipe.changed(["steps=121"]), [one_frame_set], shutil.copytree(finished, tmp_path / "run")
    )
    assert [progress.step for progress in trainer.run()] == [121]
    assert Checkpoint.load(tmp_path / "run").calibration["image"].shape[1:] == (32, 32, 3)


@pytest.mark.slow
def test_another_recipe_never_overwrites_a_run(one_frame_set, finished):
    with pytest.raises(InputError, match="another recipe"):
        Trainer(replace(Recipe.from_mapping(TINY), seed=1), [one_frame_set], finished)
    with pytest.raises(InputError, match="other data"):
        Trainer(Recipe.from_mapping(TINY), [one_frame_set, one_frame_set], finished)


@pytest.mark.slow
def test_several_runs_start_one_from_their_mean(one_frame_set, finished, tmp_path):
    recipe, first = Recipe.from_mapping(TINY), Checkpoint.load(finished)
    replace(first, weights={name: 3 * value for name, value in first.weights.items()}).save(
        tmp_path / "other"
    )
    trainer = Trainer(recipe, [one_frame_set], tmp_path, init=[str(finished), str(tmp_path / "other")])
    assert torch.allclose(trainer.network.head.scores.weight, 2 * first.weights["head.scores.weight"])


@pytest.mark.slow
def test_starting_weights_keep_their_distribution_at_another_temperature(one_frame_set, finished, tmp_path):
    recipe = Recipe.from_mapping(TINY | {"losses": [{"name": "bin_cross_entropy"}]})  # 1, in place of 2
    scores = Trainer(recipe, [one_frame_set], tmp_path, init=[str(finished)]).network.head.scores
    for name, value in scores.named_parameters():
        assert torch.allclose(2 * value, Checkpoint.load(finished).weights[f"head.scores.{name}"])


def test_two_trainers_never_share_a_folder(one_frame_set, tmp_path):
    first, second = (Trainer(Recipe.from_mapping(TINY), [one_frame_set], tmp_path).run() for _ in range(2))
    next(first)
    with pytest.raises(InputError, match="Another process"):
        next(second)
    first.close()


@pytest.mark.slow
def test_tensorboard_gets_curves_and_pictures(finished):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(str(finished / "tensorboard")).Reload()
    assert len(events.Scalars("loss/log_error")) == TINY["steps"]
    assert events.Images("image, depth, truth, error")[-1].width == 4 * 64


def test_a_loss_that_is_not_finite_leaves_the_last_checkpoint(one_frame_set, tmp_path):
    trainer = Trainer(Recipe.from_mapping(TINY | {"checkpoint_steps": 1}), [one_frame_set], tmp_path)
    steps = trainer.run()
    next(steps)
    good = (tmp_path / CHECKPOINT).read_bytes()
    trainer.network.head.scores.bias.data.fill_(np.nan)
    with pytest.raises(InputError, match="finite"):
        next(steps)
    assert (tmp_path / CHECKPOINT).read_bytes() == good


@pytest.mark.slow
def test_the_embedded_model_loads_back_for_fine_tuning(one_frame_set, photo, estimator, tmp_path):
    recipe = replace(Recipe.from_mapping(ModelFile.open().metadata.recipe), batch=1, sizes=((64, 48),))
    trainer = Trainer(recipe, [one_frame_set], tmp_path, init=["embedded"])
    framing = estimator.network.model.metadata.framing(photo.camera, "balanced")
    inputs = estimator.network.model.feed(photo.image, framing, photo.mount)
    depth = trainer.network(*map(torch.from_numpy, inputs.values()))[0].detach().numpy()[0]
    assert (
        difference(depth, estimator.network(photo.image, photo.camera, photo.mount, "balanced").depth) < 0.02
    )
    before = trainer.network.encoder.blocks[-1].expand.weight.clone()
    next(trainer.run())
    assert not torch.equal(before, trainer.network.encoder.blocks[-1].expand.weight)


def test_missing_pretrained_weights_are_never_replaced_in_silence(one_frame_set, tmp_path):
    with pytest.raises(InputError, match="--set pretrained="):
        Trainer(narrow("gan-resnet50", f"pretrained={tmp_path}"), [one_frame_set], tmp_path / "run")


@pytest.mark.slow
def test_a_gan_resumes_with_both_optimisers(one_frame_set, tmp_path):
    recipe = narrow("gan-resnet50", "steps=8", "checkpoint_steps=4")
    list(Trainer(recipe, [one_frame_set], tmp_path / "whole").run())
    list(itertools.islice(Trainer(recipe, [one_frame_set], tmp_path / "cut").run(), 6))
    list(Trainer(recipe, [one_frame_set], tmp_path / "cut").run())
    whole, cut = (Checkpoint.load(tmp_path / name) for name in ("whole", "cut"))
    for group in ("weights", "discriminator", "optimizer", "discriminator_optimizer"):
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
