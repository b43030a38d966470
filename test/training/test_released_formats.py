"""Runs and model files made by version 0.1.0 must keep working.

The archive was written by that version (commit 7a6db6f), and must not be regenerated with later code:

- frames/: one synthetic frame of a floor and a wall.
- gan/: a very narrow `gan-resnet50` run, stopped after step 2 of 3.
- dilated.onnx: the model file of a very narrow `dilated-resnet50`. One number in its recipe is a string.
- default.json: the metadata and tensor shapes of a narrow `default` run, whose weights are too big to keep.
"""

import json
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file
from support import difference

from depth_estimation_ros import DepthEstimator, InputError
from depth_estimation_ros.recordings.datasets import list_frames
from depth_estimation_training.networks.from_model_file import inference_network
from depth_estimation_training.recipes import Recipe
from depth_estimation_training.runs.checkpoint import CHECKPOINT, Checkpoint
from depth_estimation_training.trainer import Trainer


@pytest.fixture
def released(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("made_by_0.1.0.zip")) as archive:
        archive.extractall(tmp_path)
    return tmp_path


def test_an_unfinished_run_resumes(released, monkeypatch):
    # On a CPU without AVX-512, oneDNN corrupts memory in a strided layer of under 8 channels, as these are.
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    run = released / "gan"
    before = {name: tensor.clone() for name, tensor in load_file(run / CHECKPOINT).items()}
    trainer = Trainer(Checkpoint.load(run).recipe, [released / "frames"], run)
    for name, tensor in trainer.network.state_dict().items():
        assert torch.equal(tensor, before[f"weights/{name}"])
    assert [progress.step for progress in trainer.run()] == [3]
    after = load_file(run / CHECKPOINT)
    assert {name: t.shape for name, t in after.items()} == {name: t.shape for name, t in before.items()}
    assert after["optimizer/0.step"] == after["critic_optimizer/0.step"] == 3
    for name in ("weights/head.scores.weight", "critic/adversarial.patches.0.weight"):
        assert 0 < (after[name] - before[name]).abs().max() < 0.01
    assert [json.loads(line)["step"] for line in (run / "log.jsonl").read_text().splitlines()] == [2, 3]


def test_a_run_resumes_with_its_own_losses_though_the_shipped_ones_have_gained_an_option(released, caplog):
    run, frames = released / "gan", [released / "frames"]
    stored = Checkpoint.load(run).recipe
    l2, adversarial = stored.losses

    def with_l2(**options):
        return replace(stored, losses=(replace(l2, options=l2.options | options), adversarial))

    trainer = Trainer(with_l2(linear=True), frames, run)
    assert (trainer.step, trainer.recipe) == (2, stored)
    assert "keeps the losses" in caplog.text
    caplog.clear()
    for refused in (with_l2(weight=5), replace(with_l2(linear=True), seed=7)):
        with pytest.raises(InputError, match="another recipe"):
            Trainer(refused, frames, run)
    assert "keeps the losses" not in caplog.text


def test_the_default_recipe_is_stored_as_it_was(released):
    expected = json.loads((released / "default.json").read_text())
    recipe = Recipe.from_mapping(json.loads(expected["metadata"]["recipe"]))
    list(Trainer(recipe, [released / "frames"], released / "run").run())
    with safe_open(released / "run" / CHECKPOINT, "pt") as file:
        assert file.metadata() == expected["metadata"]
    shapes = {name: list(tensor.shape) for name, tensor in load_file(released / "run" / CHECKPOINT).items()}
    assert shapes == expected["shapes"]


def test_a_model_file_gives_the_same_depth_in_torch_as_in_its_own_graph(released):
    network = DepthEstimator(released / "dilated.onnx", backend="onnxruntime", precision="fp32").network
    frame, model = list_frames(released / "frames")[0].load(), network.model
    framing = model.metadata.framing(frame.camera, "balanced")
    inputs = model.feed(frame.image, framing, None)
    expected = network.runner(framing.input_size)(inputs)["depth"]
    depth, _ = inference_network(model, "fp32")(*map(torch.from_numpy, inputs.values()))
    assert expected.std() > 1e-3 * expected.mean()
    assert difference(depth.numpy(), expected) < 1e-5


@pytest.mark.slow
def test_the_torch_back_end_needs_no_training_library_but_torch(released):
    script = """
import sys
for name in ("pydantic", "safetensors", "huggingface_hub", "transformers", "scipy", "tensorboard"):
    sys.modules[name] = None
from depth_estimation_ros.inference.model_file import ModelFile
from depth_estimation_training.networks.gpu_runner import inference_network
for path in (None, sys.argv[1]):
    print(type(inference_network(ModelFile.open(path), "fp16").encoder).__name__)
"""
    output = subprocess.check_output([sys.executable, "-c", script, released / "dilated.onnx"], text=True)
    assert output.split() == ["Dinov2", "ResNet"]
