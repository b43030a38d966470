"""The scene generator: geometry, repeatability, resuming and the held-out split."""

import csv
import importlib.util
import math
import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from depth_estimation_ros import Camera
from depth_estimation_ros.settings import Settings
from depth_estimation_training.scenes import KINDS, props, render_dataset
from depth_estimation_training.scenes.catalogue import DEFAULT_ASSETS, Catalogue
from depth_estimation_training.scenes.lights import Lamp, Lights
from depth_estimation_training.scenes.mesh import block, join
from depth_estimation_training.scenes.palette import Palette
from depth_estimation_training.scenes.renderer import render
from depth_estimation_training.scenes.texture import Material
from depth_estimation_training.scenes.tracer import Tracer
from depth_estimation_training.scenes.viewpoint import Viewpoint
from depth_estimation_training.scenes.wavefront import parse_obj

needs_renderer = pytest.mark.skipif(
    not os.environ.get("CI") and not (DEFAULT_ASSETS.is_dir() and importlib.util.find_spec("embreex")),
    reason="needs the Debian package sweethome3d-furniture and the Python package embreex",
)
FRAMES = 3


def render_small(out, kind, count=FRAMES, seed=1):
    # The held-out split has fewer models and textures to load.
    return render_dataset(out, count, seed, held_out=True, kinds=[kind])


def read_rows(folder):
    return list(csv.DictReader((folder / "frames.csv").read_text().splitlines()))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def heights(depth, fx, fy, cx, cy, mount_height, mount_pitch, mount_roll):
    """Height above the mount's plane, by the documented convention and none of the generator's code."""
    rows, columns = np.indices(depth.shape)
    sideways = (columns - cx) / fx * math.sin(mount_roll) + (rows - cy) / fy * math.cos(mount_roll)
    return mount_height - depth * (math.cos(mount_pitch) * sideways + math.sin(mount_pitch))


def depths_and_heights(folder):
    rows = read_rows(folder)
    assert len(rows) == FRAMES
    for row in rows:
        depth = cv2.imread(str(folder / row.pop("depth")), cv2.IMREAD_UNCHANGED) / 1000
        yield depth, heights(depth, **{key: float(value) for key, value in row.items() if key != "image"})


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    folders = {kind: tmp_path_factory.mktemp(kind) for kind in KINDS}
    for kind, folder in folders.items():
        assert list(render_small(folder, kind)) == [1, 2, 3]
    return folders


@pytest.mark.slow
@needs_renderer
@pytest.mark.parametrize("kind", KINDS)
def test_frames_have_the_documented_format(sets, kind):
    for row in read_rows(sets[kind]):
        assert ",".join(row) == "image,depth,fx,fy,cx,cy,mount_height,mount_pitch,mount_roll"
        assert row["image"].startswith(f"{kind}_00000/")
        image = cv2.imread(str(sets[kind] / row["image"]))
        depth = cv2.imread(str(sets[kind] / row["depth"]), cv2.IMREAD_UNCHANGED)
        assert depth.dtype == np.uint16
        assert image.shape[:2] == depth.shape in [(300, 400), (252, 448)]
        assert (depth > 0).mean() > 0.999
        assert 60 < image.mean() < 200
        assert 45 <= math.degrees(2 * math.atan(depth.shape[1] / 2 / float(row["fx"]))) <= 120
        assert 0.05 <= float(row["mount_height"]) <= (1.8 if kind == "standing" else 1.5)


@pytest.mark.slow
@needs_renderer
def test_the_floor_lies_on_the_mounts_plane(sets):
    for _, height in depths_and_heights(sets["floor"]):
        assert height.min() > -0.001
        assert (height < 0.008).mean() > 0.03


@pytest.mark.slow
@needs_renderer
def test_a_standing_camera_is_high_and_looks_ahead_or_down(sets):
    for row in read_rows(sets["standing"]):
        assert float(row["mount_height"]) > 0.9
        assert -0.3 < float(row["mount_pitch"]) < 1.25


@pytest.mark.slow
@needs_renderer
def test_a_wrist_cameras_plane_is_the_table_top(sets):
    for _, height in depths_and_heights(sets["table"]):
        assert (np.abs(height) < 0.001).mean() > 0.15
        assert (height > 0.01).mean() > 0.02


@pytest.mark.slow
@needs_renderer
def test_drop_offs_lie_below_the_plane(sets):
    for _, height in depths_and_heights(sets["drop"]):
        assert (height < -0.1).mean() > 0.03
        assert (np.abs(height) < 0.008).mean() > 0.05
        assert height.min() > -1.501


@pytest.mark.slow
@needs_renderer
def test_close_ups_fill_the_view(sets):
    for depth, height in depths_and_heights(sets["close"]):
        assert ((depth < 0.75) & (height > 0.02)).mean() > 0.7


@pytest.mark.slow
@needs_renderer
def test_shelves_are_within_reach_and_an_approach_shows_the_floor(sets):
    for depth, _ in depths_and_heights(sets["shelf"]):
        assert (depth < 0.8).mean() > 0.25
    for _, height in depths_and_heights(sets["approach"]):
        assert (np.abs(height) < 0.01).mean() > 0.05


@pytest.mark.slow
@needs_renderer
def test_clutter_stands_close_by_on_the_mounts_plane(sets):
    for depth, height in depths_and_heights(sets["clutter"]):
        assert ((depth < 0.8) & (height > 0.003)).mean() > 0.25
        assert height[depth < 0.3].min(initial=0) > -0.1


@given(st.integers(0, 10_000))
def test_a_rug_is_floor_and_its_lookalike_is_an_obstacle(seed):
    rng = np.random.default_rng(seed)
    rug, lookalike = props.large_rug(rng), props.rug_lookalike(rng)
    assert 0 < rug.bounds[1, 2] <= props.MAX_FLAT_THICKNESS
    assert lookalike.bounds[1, 2] > Settings().obstacle_min_height


@pytest.mark.slow
@needs_renderer
def test_rugs_fill_much_of_the_floor_in_view(sets):
    heights_seen = np.concatenate([height.ravel() for _, height in depths_and_heights(sets["rug"])])
    assert ((heights_seen > 0.001) & (heights_seen < 0.007)).mean() > 0.1


@needs_renderer
def test_depth_is_exact_and_unblended_and_objects_cast_shadows():
    mesh = join([block(40, 40, -1, 0, "floor"), block(0.3, 0.3, 0, 0.2, "box")])
    viewpoint = Viewpoint.at(
        Camera(160, 120, 150.0, 150.0, 81.0, 58.0), np.array([0, 0, 1.5]), 0.4, math.pi / 2, 0.3
    )
    white, up = np.ones((3, 1), np.float32), np.array([[0], [0], [1]], np.float32)
    lamp = Lamp(3 * up, 0.1, 0 * white)
    lights = Lights(white, 0 * up, (lamp, lamp), None)
    image, depth = render(
        np.random.default_rng(0), Tracer(mesh), [Material(np.full(3, 0.5))] * 2, lights, viewpoint
    )
    assert set(np.rint(depth * 1000).ravel()) == {1300, 1500}
    is_box = (depth < 1.4).astype(np.uint8)
    assert np.argwhere(is_box).mean(axis=0) == pytest.approx((58, 81), abs=0.1)
    assert is_box.sum() == pytest.approx((0.3 * 150 / 1.3) ** 2, rel=0.02)
    beside = cv2.dilate(is_box, np.ones((7, 7), np.uint8)) > is_box
    assert image[beside].mean() < 0.95 * image[:10].mean()


@pytest.mark.slow
@needs_renderer
def test_an_interrupted_render_continues_to_the_same_bytes(sets, tmp_path):
    progress = render_small(tmp_path, "floor")
    next(progress)
    progress.close()
    (row,) = read_rows(tmp_path)
    written = (tmp_path / row["image"]).stat().st_mtime_ns
    assert list(render_small(tmp_path, "floor")) == [1, 2, 3]
    assert (tmp_path / row["image"]).stat().st_mtime_ns == written
    assert contents(tmp_path) == contents(sets["floor"])


@pytest.mark.slow
@needs_renderer
def test_a_lost_frame_is_rendered_again(sets, tmp_path):
    copy = shutil.copytree(sets["drop"], tmp_path / "set")
    (copy / read_rows(copy)[-1]["depth"]).unlink()
    list(render_small(copy, "drop"))
    assert contents(copy) == contents(sets["drop"])


@pytest.mark.slow
@needs_renderer
def test_another_seed_gives_other_frames_and_needs_another_folder(sets, tmp_path):
    list(render_small(tmp_path, "floor", count=1, seed=2))
    assert read_rows(tmp_path)[0] != read_rows(sets["floor"])[0]
    with pytest.raises(ValueError, match="other settings"):
        list(render_small(tmp_path, "floor"))


@needs_renderer
def test_a_recorded_set_is_not_overwritten(tmp_path):
    (tmp_path / "frames.csv").write_text("image,depth\n")
    with pytest.raises(ValueError, match="not rendered"):
        list(render_small(tmp_path, "floor"))
    assert contents(tmp_path) == {Path("frames.csv"): b"image,depth\n"}


@needs_renderer
def test_held_out_assets_are_disjoint(tmp_path):
    for number in range(100):
        (tmp_path / f"{number}.jpg").touch()
    (tmp_path / "depth.png").touch()
    catalogues = [Catalogue(DEFAULT_ASSETS, held_out) for held_out in (False, True)]
    palettes = [Palette(catalogues[held_out], [tmp_path], held_out) for held_out in (False, True)]
    for training, held_out in (
        [{model.id for model in catalogue.models} for catalogue in catalogues],
        [{(name, n) for name, variants in p.variants.items() for n in variants} for p in palettes],
        [set(palette.photos) for palette in palettes],
    ):
        assert training.isdisjoint(held_out)
        assert 0.07 < len(held_out) / len(training | held_out) < 0.25
    assert sum(len(palette.photos) for palette in palettes) == 100


@needs_renderer
def test_chairs_have_their_real_size_and_stand_on_the_ground():
    chairs = Catalogue(DEFAULT_ASSETS, held_out=True).by_role["chair"]
    assert chairs
    for chair in chairs:
        low, high = chair.mesh.bounds
        assert low[2] == 0
        assert 0.5 < high[2] < 1.4
        assert high - low == pytest.approx(chair.size, abs=1e-4)


@needs_renderer
def test_missing_photographs_are_named(tmp_path):
    with pytest.raises(ValueError, match="No photographs at"):
        list(render_dataset(tmp_path / "out", 1, 0, held_out=True, textures=[tmp_path]))


def test_missing_assets_name_the_package(tmp_path):
    with pytest.raises(ValueError, match="sweethome3d-furniture"):
        list(render_dataset(tmp_path / "out", 1, 0, assets=tmp_path))


@pytest.mark.parametrize(
    ("count", "seed", "kinds", "message"),
    [(0, 0, None, "at least 1"), (1, -1, None, "at least 0"), (1, 0, ["garden"], "Choose from floor")],
)
def test_bad_settings_are_explained(tmp_path, count, seed, kinds, message):
    with pytest.raises(ValueError, match=message):
        list(render_dataset(tmp_path, count, seed, kinds=kinds))


def test_obj_polygons_and_relative_indices():
    obj = parse_obj("v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0.5 0.25\nusemtl red oak\nf 1/1 2/-1 -2//7 -1\n")
    assert obj.faces.tolist() == [[0, 1, 2], [0, 2, 3]]
    assert obj.uv[0].tolist() == [[0.5, 0.25], [0.5, 0.25], [0, 0]]
    assert [obj.material_names[index] for index in obj.material_index] == ["red oak"] * 2
