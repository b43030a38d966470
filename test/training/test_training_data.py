"""Data sets, batches, augmentation and labels."""

import math
import shutil
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
from exact_scenes import floor_with_boards
from hypothesis import assume, given
from hypothesis import strategies as st
from tiny_recipes import TINY

from depth_estimation_ros import Camera, InputError, Mount
from depth_estimation_ros.inference.network_inputs import intrinsics_input
from depth_estimation_ros.recordings.datasets import Frame
from depth_estimation_ros.recordings.datasets.frames import NYU_CAMERA
from depth_estimation_training.data.batches import Batch, Batches
from depth_estimation_training.data.close_views import close_view
from depth_estimation_training.data.holes import fill_holes
from depth_estimation_training.data.loading import load_batches
from depth_estimation_training.data.moved_views import moved_view
from depth_estimation_training.data.planes import floor_labels
from depth_estimation_training.data.sets import Selection, held_out_by_scene, open_set
from depth_estimation_training.data.views import centred_view, cropped_view, random_view
from depth_estimation_training.distributed import DistributedContext
from depth_estimation_training.recipes import Recipe


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_workers_load_the_same_batches(one_frame_set):
    recipe = Recipe.from_mapping(TINY | {"steps": 4})
    batches = Batches([open_set(one_frame_set, 1, recipe)[0]], recipe, 2)
    alone, helped = (
        list(
            load_batches(
                batches, recipe, SimpleNamespace(**vars(DistributedContext()), data_workers=count), 1
            )
        )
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


@pytest.mark.parametrize(
    ("camera", "is_learnt"), [(NYU_CAMERA, False), (Camera.from_fov(640, 480, 63), True)]
)
def test_depth_painted_into_nyus_margin_is_not_learnt(photo, camera, is_learnt):
    depth = np.full((480, 640), 9, np.float32)
    depth[45:471, 41:601] = 2
    frame = Frame(cv2.resize(photo.image, camera.size), depth, camera, None)
    recipe = Recipe.from_mapping(TINY | {"batch": 12, "augmentation": "robot"})
    batch = Batches([Selection([SimpleNamespace(load=lambda: frame)], [0])], recipe, 2).at(0)
    assert (batch.depth > 0).float().mean() > 0.75
    assert bool((batch.depth > 5).any()) == is_learnt


@given(
    st.lists(st.sampled_from([f"room{n}/rgb" for n in range(30)]), min_size=1),
    st.sampled_from([0.04, 0.5, 1]),
)
def test_a_scene_is_never_on_both_sides(scenes, share):
    held_out = held_out_by_scene([SimpleNamespace(scene=scene) for scene in scenes], share)
    assert not set(np.array(scenes)[held_out]) & set(np.array(scenes)[~held_out])
    assert not held_out.all()


@pytest.mark.parametrize("counts_per_metre", [1, 100, 5000, 10000])
def test_depth_in_another_unit_is_refused(one_frame_set, photo, tmp_path, counts_per_metre):
    shutil.copytree(one_frame_set, tmp_path / "set")
    counts = (counts_per_metre * photo.depth[::4, ::4]).astype(np.uint16)
    cv2.imwrite(str(tmp_path / "set/depth.png"), counts)
    with pytest.raises(InputError, match="millimetres"):
        open_set(tmp_path / "set", 1, Recipe.from_mapping(TINY))


@given(st.integers(0, 9999), st.sampled_from([(64, 48), (96, 48), (48, 64)]))
def test_an_augmented_floor_still_lies_on_its_mount(seed, size):
    camera, mount = Camera(320, 240, 260, 262, 165, 115), Mount(0.5, 0.8, 0.1)
    frame = Frame(np.zeros((240, 320, 3), np.uint8), mount.height / camera.along(mount.down), camera, mount)
    view = random_view(frame, size, 2, np.random.default_rng(seed))
    assert (view.depth > 0).mean() > 0.6
    assert (floor_labels(view, view.mount)[view.depth > 0] == 1).all()


@given(st.integers(0, 9999), st.sampled_from([(64, 48), (96, 48), (48, 64)]))
def test_a_crop_stays_inside_the_frame_and_keeps_the_floor_on_its_mount(seed, size):
    camera, mount = Camera(320, 240, 260, 262, 165, 115), Mount(0.5, 0.8, 0.1)
    frame = Frame(np.zeros((240, 320, 3), np.uint8), mount.height / camera.along(mount.down), camera, mount)
    view = cropped_view(frame, size, 2, np.random.default_rng(seed))
    assert (view.depth > 0).all()
    assert (floor_labels(view, view.mount) == 1).all()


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


@given(st.integers(0, 9999), st.sampled_from([(320, 240), (368, 208), (192, 256)]))
def test_a_close_up_of_a_wall_is_near_flat_and_keeps_its_patterns_real_size(seed, size):
    camera, mount = Camera.from_fov(640, 480, 62), Mount(1.3)
    stripes = np.broadcast_to((np.arange(640) // 8 % 2 * 100 + 50).astype(np.uint8)[:, None], (480, 640, 3))
    wall = Frame(stripes.copy(), np.full((480, 640), 1.5, np.float32), camera, mount)
    view = close_view(wall, size, 2, np.random.default_rng(seed))
    assert 0.1 < np.median(view.depth) < 1.1
    assert np.abs(cv2.Laplacian(1 / view.depth, -1)[1:-1, 1:-1]).max() < 1e-3
    assert (floor_labels(view, view.mount) != 1).mean() > 0.95
    row = view.image[size[1] // 2, :, 0]
    stripe_pixels = np.diff(np.flatnonzero(np.diff(row > row.mean()))).mean()
    stripe_metres = stripe_pixels / view.camera.fx * np.median(view.depth)
    assert stripe_metres == pytest.approx(8 / camera.fx * 1.5, rel=0.15)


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
