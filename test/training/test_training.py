import shutil
import subprocess
import time
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
import yaml
from exact_scenes import floor_with_boards
from hypothesis import assume, given
from hypothesis import strategies as st
from support import BIN, difference, run

from depth_estimation_ros import Camera, DepthEstimator, InputError, Mount
from depth_estimation_ros.inference.model_file import ModelFile
from depth_estimation_ros.recordings.datasets import Frame
from depth_estimation_training.data.batches import Batches
from depth_estimation_training.data.loading import load_batches
from depth_estimation_training.data.moved_views import moved_view
from depth_estimation_training.data.planes import floor_labels
from depth_estimation_training.data.sets import Selection, held_out_by_scene, open_set
from depth_estimation_training.data.targets import Target
from depth_estimation_training.data.views import random_view
from depth_estimation_training.distributed import Team
from depth_estimation_training.losses import nearest_obstacle
from depth_estimation_training.networks import DepthNetwork
from depth_estimation_training.networks.dinov2 import Dinov2
from depth_estimation_training.networks.heads import Prediction
from depth_estimation_training.recipes import Recipe
from depth_estimation_training.runs.checkpoint import CHECKPOINT, Checkpoint
from depth_estimation_training.trainer import Trainer

TINY = Recipe.load("default").to_mapping() | {
    "encoder": {"name": "dinov2", "width": 64, "blocks": 4, "frozen_blocks": 0},
    "pretrained": "",
    "sizes": [[64, 48]],
    "quality_pixels": [3072, 3072, 3072],
    "steps": 120,
    "warmup_steps": 5,
    "checkpoint_steps": 40,
}


@pytest.fixture(scope="module")
def frames(one_frame_set):
    (one_frame_set / "tiny.yaml").write_text(yaml.safe_dump(TINY))
    return one_frame_set


def train_command(frames, out):
    return [BIN / "mono-depth", "train", frames / "tiny.yaml", "--data", frames, "--out", out]


@pytest.fixture(scope="module")
def finished(frames):
    result = subprocess.run(train_command(frames, frames / "run"), capture_output=True, text=True, check=True)
    assert result.stderr.count("gone.png") == 1
    return frames / "run"


def test_a_killed_run_resumes_to_the_same_weights(frames, finished, tmp_path):
    with subprocess.Popen(train_command(frames, tmp_path)) as process:
        while not (tmp_path / CHECKPOINT).exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert Checkpoint.load(tmp_path).step < TINY["steps"]
    subprocess.run(train_command(frames, tmp_path), check=True)
    resumed, whole = Checkpoint.load(tmp_path).weights, Checkpoint.load(finished).weights
    assert all(torch.allclose(resumed[name], whole[name], atol=1e-5) for name in whole)


def test_a_run_learns_and_exports_a_model_that_runs(finished, photo, tmp_path):
    assert run("export", finished, "--out", tmp_path / "tiny.onnx").exit_code == 0
    depth = (
        DepthEstimator(tmp_path / "tiny.onnx", filter_edges=False).estimate(photo.image, photo.camera).depth
    )
    truth = np.where(photo.depth > 0, photo.depth, np.nan)
    assert difference(depth, truth) < 0.85 * difference(np.nanmedian(truth), truth)


def test_a_run_resumes_under_a_recipe_with_other_sizes(frames, finished):
    recipe = Recipe.from_mapping(TINY).changed(["sizes=[[32, 32]]", "quality_pixels=[1024, 2048, 4096]"])
    assert Trainer(recipe, [frames], finished).step == recipe.steps


def test_another_recipe_never_overwrites_a_run(frames, finished):
    with pytest.raises(InputError, match="another recipe"):
        Trainer(replace(Recipe.from_mapping(TINY), seed=1), [frames], finished)
    with pytest.raises(InputError, match="other data"):
        Trainer(Recipe.from_mapping(TINY), [frames, frames], finished)


def test_several_runs_start_one_from_their_mean(frames, finished, tmp_path):
    recipe, first = Recipe.from_mapping(TINY), Checkpoint.load(finished)
    replace(first, weights={name: 3 * value for name, value in first.weights.items()}).save(
        tmp_path / "other"
    )
    trainer = Trainer(recipe, [frames], tmp_path, init=[str(finished), str(tmp_path / "other")])
    assert torch.allclose(trainer.network.head.scores.weight, 2 * first.weights["head.scores.weight"])


def test_two_trainers_never_share_a_folder(frames, tmp_path):
    first, second = (Trainer(Recipe.from_mapping(TINY), [frames], tmp_path).run() for _ in range(2))
    next(first)
    with pytest.raises(InputError, match="Another process"):
        next(second)
    first.close()


def test_tensorboard_gets_curves_and_pictures(finished):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(str(finished / "tensorboard")).Reload()
    assert len(events.Scalars("loss/log_error")) == TINY["steps"]
    assert events.Images("image, depth, truth, error")[-1].width == 4 * 64


def test_two_processes_train_as_one_does(frames, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    options = ["--steps", "6", "--set", "accumulation=2"]
    subprocess.run([*train_command(frames, tmp_path / "one"), *options], check=True)
    torchrun = [
        BIN / "torchrun",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
        "--no-python",
    ]
    subprocess.run([*torchrun, *train_command(frames, tmp_path / "two"), *options], check=True)
    one, two = (Checkpoint.load(tmp_path / name).weights for name in ("one", "two"))
    start = Trainer(Recipe.from_mapping(TINY), [frames], tmp_path).network.state_dict()
    assert not torch.allclose(one["head.scores.weight"], start["head.scores.weight"], atol=1e-4)
    assert all(torch.allclose(one[name], two[name], atol=1e-5) for name in one)


def test_workers_load_the_same_batches(frames):
    recipe = Recipe.from_mapping(TINY | {"steps": 4})
    batches = Batches([open_set(frames, 1, recipe)[0]], recipe, 2)
    alone, helped = (
        list(load_batches(batches, recipe, SimpleNamespace(**vars(Team()), data_workers=count), 1))
        for count in (0, 2)
    )
    assert len(alone) == 3
    assert all(torch.equal(a.image, b.image) for a, b in zip(alone, helped, strict=True))


def test_sets_are_mixed_by_weight(photo):
    def flat(depth):
        frame = Frame(
            photo.image[::10, ::10], np.full((48, 64), depth, np.float32), Camera.from_fov(64, 48, 60), None
        )
        return [SimpleNamespace(load=lambda: frame)]

    recipe = Recipe.from_mapping(TINY | {"batch": 100, "augmentation": "zoom", "moved_share": 0})
    batch = Batches([Selection(flat(1), [0], 3), Selection(flat(5), [0], 1)], recipe, 2).at(7)
    assert abs(int((batch.depth[:, 12, 16] > 3).sum()) - 25) <= 2


@given(
    st.lists(st.sampled_from([f"room{n}/rgb" for n in range(30)]), min_size=1),
    st.sampled_from([0.04, 0.5, 1]),
)
def test_a_scene_is_never_on_both_sides(scenes, share):
    held_out = held_out_by_scene([SimpleNamespace(scene=scene) for scene in scenes], share)
    assert not set(np.array(scenes)[held_out]) & set(np.array(scenes)[~held_out])
    assert not held_out.all()


@pytest.mark.parametrize("counts_per_metre", [1, 100, 5000, 10000])
def test_depth_in_another_unit_is_refused(frames, photo, tmp_path, counts_per_metre):
    shutil.copytree(frames, tmp_path / "set", ignore=shutil.ignore_patterns("run"))
    counts = (counts_per_metre * photo.depth[::4, ::4]).astype(np.uint16)
    cv2.imwrite(str(tmp_path / "set/depth.png"), counts)
    with pytest.raises(InputError, match="millimetres"):
        open_set(tmp_path / "set", 1, Recipe.from_mapping(TINY))


def test_a_loss_that_is_not_finite_leaves_the_last_checkpoint(frames, tmp_path):
    trainer = Trainer(Recipe.from_mapping(TINY | {"checkpoint_steps": 1}), [frames], tmp_path)
    steps = trainer.run()
    next(steps)
    good = (tmp_path / CHECKPOINT).read_bytes()
    trainer.network.head.scores.bias.data.fill_(np.nan)
    with pytest.raises(InputError, match="finite"):
        next(steps)
    assert (tmp_path / CHECKPOINT).read_bytes() == good


def test_the_embedded_model_loads_back_for_fine_tuning(frames, photo, estimator, tmp_path):
    recipe = replace(Recipe.from_mapping(ModelFile.open().metadata.recipe), batch=1, sizes=((64, 48),))
    trainer = Trainer(recipe, [frames], tmp_path, init=["embedded"])
    framing = estimator.network.model.metadata.framing(photo.camera, "balanced")
    inputs = estimator.network.model.feed(photo.image, framing, photo.mount)
    depth = trainer.network(*map(torch.from_numpy, inputs.values()))[0].detach().numpy()[0]
    assert difference(depth, estimator.network(photo.image, framing, photo.mount).depth) < 0.02
    before = trainer.network.encoder.blocks[-1].expand.weight.clone()
    next(trainer.run())
    assert not torch.equal(before, trainer.network.encoder.blocks[-1].expand.weight)


def test_the_encoder_computes_what_transformers_does(tmp_path):
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    config = Dinov2Config(
        hidden_size=128, num_hidden_layers=4, num_attention_heads=2, image_size=518, layerscale_value=3.0
    )
    theirs = Dinov2Model(config).eval()
    theirs.save_pretrained(tmp_path)
    ours = Dinov2(1, width=128, blocks=4)
    ours.load_pretrained(str(tmp_path))
    image = torch.randn(1, 3, 592, 592)
    patches = image.unflatten(3, (37, 16)).unflatten(2, (37, 16)).permute(0, 2, 4, 1, 3, 5).flatten(0, 2)
    small = torch.nn.functional.interpolate(patches, (14, 14), mode="bicubic")
    small = small.view(37, 37, 3, 14, 14).permute(2, 0, 3, 1, 4).reshape(1, 3, 518, 518)
    with torch.no_grad():
        expected = ours.tap_norms[2](theirs(small, output_hidden_states=True).hidden_states[3])[:, 1:]
        assert torch.allclose(ours(image, torch.ones(1, 1, 37, 37))[2].flatten(2).mT, expected, atol=1e-3)


@given(st.integers(0, 9999), st.sampled_from([(64, 48), (96, 48), (48, 64)]))
def test_an_augmented_floor_still_lies_on_its_mount(seed, size):
    camera, mount = Camera(320, 240, 260, 262, 165, 115), Mount(0.5, 0.8, 0.1)
    frame = Frame(np.zeros((240, 320, 3), np.uint8), mount.height / camera.along(mount.down), camera, mount)
    view = random_view(frame, size, 2, np.random.default_rng(seed))
    assert (view.depth > 0).mean() > 0.6
    assert (floor_labels(view, view.mount)[view.depth > 0] == 1).all()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"lerning_rate": 1}, "Did you mean 'learning_rate'"),
        ({"optimizer": "yelowfin"}, "Did you mean 'yellowfin'"),
        ({"encoder": {"name": "resnet"}}, "cannot be told the mount"),
        ({"batch": 1.5}, "value like"),
        ({"sizes": [[100, 100]]}, "multiples of 16"),
        ({"head": {"name": "bin"}}, "Did you mean 'bins'"),
        ({"head": {"name": "bins", "neerest": 1}}, "Did you mean 'nearest'"),
    ],
)
def test_mistakes_in_a_recipe_are_named(change, reason):
    with pytest.raises(InputError, match=reason):
        DepthNetwork(Recipe.from_mapping(TINY | change))


@given(st.integers(0, 9999), st.sampled_from([(320, 240), (368, 208), (192, 256)]))
def test_a_moved_camera_sees_the_floor_on_its_new_mount(seed, size):
    camera, mount = Camera(640, 480, 400, 404, 330, 230), Mount(1.3, 0.8, 0.1)
    depth = mount.height / camera.along(mount.down)
    rng = np.random.default_rng(seed)
    view = moved_view(Frame(np.zeros((480, 640, 3), np.uint8), depth, camera, mount), size, 2, rng)
    assume(view)
    drops = view.depth * view.camera.resized(size[0] // 2, size[1] // 2).along(view.mount.down)
    assert view.mount.height < mount.height
    assert np.abs(drops - view.mount.height)[view.depth > 0].mean() < 0.01


def test_a_sensors_ripple_and_missed_leg_do_not_reach_a_moved_view():
    camera, mount = Camera(640, 480, 400, 404, 330, 230), Mount(1.3, 0.8)
    ripple = 0.02 * np.sin(np.arange(640) / 20)
    image = np.full((480, 640, 3), 150, np.uint8)
    image[:, 318:324] = 20
    frame = Frame(image, (mount.height + ripple) / camera.along(mount.down), camera, mount)
    views = [moved_view(frame, (320, 240), 2, np.random.default_rng(seed)) for seed in range(6)]
    legs = [view.depth[view.image[::2, ::2, 0] < 40] for view in filter(None, views)]
    assert (np.concatenate(legs) == 0).mean() > 0.8
    for view in filter(None, views):
        drops = view.depth * view.camera.resized(160, 120).along(view.mount.down)
        assert np.abs(drops - view.mount.height)[view.depth > 0].mean() < 0.003


@given(st.floats(0.1, 1.4), st.floats(2, 5), st.floats(-0.2, 0.2))
def test_the_floor_label_ends_at_the_foot_of_a_wall(height, distance_in_heights, roll):
    camera, mount = Camera.from_fov(160, 120, 70), Mount(height, 0.3, roll)
    depth, floor = floor_with_boards(mount, camera, [(height * distance_in_heights, 99, 0, 99)])
    labels = floor_labels(Frame(np.zeros((120, 160, 3), np.uint8), depth, camera, mount), mount)
    misplaced_rows = ((labels == 1) != floor).sum(0)
    assert misplaced_rows.max() <= 1


def test_a_missed_leg_outweighs_a_wrong_wall_for_the_nearest_obstacle():
    truth = torch.ones(1, 30, 20)
    truth[0, 10:12] = 0
    target = Target(truth, torch.ones_like(truth), torch.ones_like(truth), torch.zeros_like(truth))
    loss = nearest_obstacle(None)
    assert loss(Prediction(2 * truth), target) < 0.01
    assert loss(Prediction(torch.ones_like(truth)), target) > 0.8
    assert loss(Prediction(truth + 1), target._replace(floor=-torch.ones_like(truth))) == 0
