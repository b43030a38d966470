"""Reading bags, and `predict` and `evaluate` on them."""

import hashlib
import json
import shutil
import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
import pytest
from bag_writing import CAMERA, compressed, depth_message, header, moment, tf, write_bag
from hypothesis import given
from hypothesis import strategies as st
from rosbags.highlevel import AnyReader
from support import difference, run

from depth_estimation_ros import Camera, DepthEstimator, InputError, Mount
from depth_estimation_ros.geometry.optical_frame import BODY_FROM_OPTICAL
from depth_estimation_ros.geometry.projection import depth_points
from depth_estimation_ros.geometry.rigid import Rigid
from depth_estimation_ros.messages.observing import Rig
from depth_estimation_ros.messages.topics import OUTPUTS
from depth_estimation_ros.messages.transform_tree import TransformTree
from depth_estimation_ros.recordings.bags.storage import Bag
from depth_estimation_ros.recordings.bags.supervision import supervised_frames
from depth_estimation_ros.recordings.bags.synchronizer import Synchronizer
from depth_estimation_ros.recordings.bags.topic_selection import Topics
from depth_estimation_ros.recordings.bags.writing import MESSAGES
from depth_estimation_ros.recordings.datasets import Frame
from depth_estimation_ros.tools.evaluate.scoring import Protocol, score_frame


@pytest.fixture(scope="module")
def small(photo):
    depth = np.rint(photo.depth[::2, ::2] * 1000) / np.float32(1000)
    return Frame(photo.image[::2, ::2].copy(), depth, photo.camera.resized(320, 240), photo.mount)


def clip(frame, count=20, supervision="16UC1"):
    return (moment(index / 30, frame, supervision) for index in range(count))


def read(path, topics=None, **rig):
    warnings = []
    with Bag(path, warnings.append) as bag:
        return [
            frame
            for _, frame in filter(
                None, supervised_frames(Synchronizer(bag, Rig(**rig), topics or Topics(), True))
            )
        ], warnings


def contents(folder):
    return {file.name: hashlib.sha256(file.read_bytes()).digest() for file in folder.iterdir()}


def shifted(x=0.0, y=0.0, z=0.0):
    return Rigid(np.eye(3), np.array([x, y, z]))


STORAGES = [(storage, mode) for storage in ("MCAP", "SQLITE3") for mode in (None, "FILE", "MESSAGE")]


@pytest.mark.parametrize(("storage", "compression"), [*STORAGES, ("MCAP", "STORAGE")])
def test_every_storage_reads_whole_as_one_file_and_cut_short(small, tmp_path, storage, compression):
    # Equal frames would compress to nothing, and a cut would leave none.
    noise = np.random.default_rng(0).integers(0, 256, (19, *small.image.shape), np.uint8)
    moments = (moment(n / 30, replace(small, image=image)) for n, image in enumerate([*noise, small.image]))
    bag = write_bag(tmp_path / "bag", moments, storage, compression)
    (file,) = bag.glob("bag*")
    for source in (bag, file):
        frames, warnings = read(source)
        assert (len(frames), warnings) == (20, [])
        assert np.array_equal(frames[-1].image, small.image)
        assert np.allclose(frames[-1].depth, small.depth)
        assert vars(frames[-1].mount) == pytest.approx(vars(small.mount))
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    (bag / "metadata.yaml").unlink()
    before = contents(bag)
    frames, warnings = read(bag)
    assert 8 <= len(frames) < 20
    assert "cut short" in warnings[0]
    assert contents(bag) == before


def test_a_split_bag_is_read_in_order(small, tmp_path):
    (tmp_path / "bag").mkdir()
    for part in range(12):
        written = write_bag(tmp_path / f"{part}", [moment(part, replace(small, depth=small.depth + part))])
        shutil.move(next(written.glob("*.mcap")), tmp_path / f"bag/bag_{part}.mcap")
    assert [round(float(frame.depth.min())) for frame in read(tmp_path / "bag")[0]] == list(range(12))


@pytest.mark.parametrize(
    "form",
    [
        "32FC1",
        "16UC1; compressedDepth png",
        "32FC1; compressedDepth",
        "16UC1; png compressed ",
        "16UC1; compressedDepth rvl",
        "32FC1; compressedDepth rvl",
    ],
)
def test_every_form_of_depth(small, tmp_path, form):
    (frame,), _ = read(write_bag(tmp_path / "bag", clip(small, 1, form)))
    assert np.allclose(frame.depth, small.depth, rtol=1e-3)


def board_and_wall(camera, x):
    """From a camera `x` to the right of a board at 1 m, before a wall at 4 m."""
    return np.where(np.abs(camera.rays[0] + x) < 0.15, 1, 4).repeat(camera.height, 0).astype(np.float32)


@pytest.mark.parametrize("as_cloud", [False, True])
def test_another_sensor_is_reprojected_without_what_the_camera_cannot_see(small, tmp_path, as_cloud):
    camera, sensor = Camera.from_fov(320, 240, 60), Camera.from_fov(160, 120, 75)
    time, messages = moment(0, Frame(small.image, None, camera, None), None)
    depth, stamped = board_and_wall(sensor, 0.12), header(0, "depth_optical_frame")
    if as_cloud:
        messages["/points"] = MESSAGES.cloud(depth_points(depth, sensor), stamped)
    else:
        messages["/depth/image_rect_raw"] = depth_message(0, depth, "16UC1", stamped.frame_id)
        messages["/depth/camera_info"] = MESSAGES.camera_info(sensor, stamped)
    with pytest.raises(InputError, match="TF does not link"):
        read(write_bag(tmp_path / "lost", [(time, messages)]))
    late = {"/tf_static": tf(0, (CAMERA, stamped.frame_id, shifted(x=0.12)))}
    (frame,), _ = read(write_bag(tmp_path / "bag", [(time, messages), (5, late)]))
    seen = frame.depth > 0
    assert seen.mean() > 0.1
    assert (frame.depth > 1.5 * board_and_wall(camera, 0))[seen].mean() < 0.005
    assert np.isclose(frame.depth, board_and_wall(camera, 0))[seen].mean() > 0.98


def test_a_late_scan_is_carried_to_the_images_time(small, tmp_path):
    def driving(time):
        pose = shifted(x=2 * time).after(BODY_FROM_OPTICAL)
        return time, {"/tf": tf(time, ("odom", CAMERA, pose))}

    wall = Frame(small.image, np.full((240, 320), 3, np.float32), small.camera, None)
    _, later = moment(0.1, replace(wall, depth=wall.depth - 0.2), "scan")
    scan = {topic: later[topic] for topic in ("/scan", "/tf_static")}
    moments = [driving(-0.1), moment(0, wall, None), driving(0.2), (0.3, scan)]
    (frame,), _ = read(write_bag(tmp_path / "bag", moments))
    assert np.median(frame.depth[frame.depth > 0]) == pytest.approx(3, abs=0.01)
    with pytest.raises(InputError, match="Check the clocks"):
        read(tmp_path / "bag", fixed_frame="")


def test_an_ambiguous_choice_lists_the_candidates(small, tmp_path):
    time, messages = moment(0, small)
    jpeg = compressed(0, "jpeg", cv2.imencode(".jpg", small.image)[1].tobytes())
    messages["/camera/color/image_raw/compressed"] = jpeg
    assert len(read(write_bag(tmp_path / "one", [(time, messages)]))[0]) == 1
    bag = write_bag(tmp_path / "two", [(time, messages | {"/rear/image/compressed": jpeg})])
    with pytest.raises(
        InputError, match=r"/camera/color/image_raw, /rear/image/compressed\. .*--image-topic"
    ):
        read(bag)
    with pytest.raises(InputError, match="Did you mean '/rear/image/compressed'"):
        read(bag, topics=Topics("/rear/image"))
    assert len(read(bag, topics=Topics("rear/image/compressed"))[0]) == 1


@pytest.mark.slow
def test_memory_does_not_grow_with_the_bag(small, tmp_path):
    peaks = []
    for count in (40, 400):
        path = write_bag(tmp_path / f"{count}", clip(small, count))
        tracemalloc.start()
        with Bag(path, print) as bag:
            assert (
                sum(1 for _ in filter(None, supervised_frames(Synchronizer(bag, Rig(), Topics(), True))))
                == count
            )
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@given(st.integers(0, 9999))
def test_tf_composes_through_a_common_parent(seed):
    rng, tree = np.random.default_rng(seed), TransformTree()
    arm, hand, head = (
        Rigid.from_quaternion(tuple(rng.normal(size=4)), tuple(rng.normal(size=3))) for _ in range(3)
    )
    tree.add(tf(0, ("base", "arm", arm), ("arm", "/hand", hand), ("base", "head", head)), is_static=True)
    points = rng.normal(size=(4, 3))
    assert np.allclose(
        head.apply(tree.lookup("head", "hand", header(5).stamp).apply(points)), arm.apply(hand.apply(points))
    )


@pytest.mark.slow
def test_predict_writes_the_nodes_topics_with_the_original_stamps(small, tmp_path):
    bag = write_bag(tmp_path / "bag", clip(small, 3, None))
    assert run("predict", bag, "--out", tmp_path / "out").exit_code == 0
    with AnyReader([tmp_path / "out"]) as reader:
        assert set(reader.topics) == {"/tf", *(f"/{topic}" for topic in OUTPUTS)}
        written = reader.messages(reader.topics["/depth/image"].connections)
        images = [reader.deserialize(content, connection.msgtype) for connection, _, content in written]
    stamps = [vars(image.header.stamp) for image in images]
    assert stamps == [vars(header(index / 30).stamp) for index in range(3)]
    expected = DepthEstimator().estimate(small.image, small.camera, small.mount).depth
    assert difference(images[0].data.view(np.float32).reshape(240, 320), expected) < 0.005
    before = contents(tmp_path / "out")
    assert "not empty" in run("predict", bag, "--out", tmp_path / "out").output
    assert "inside the bag" in run("predict", bag, "--out", bag / "out").output
    assert contents(tmp_path / "out") == before


def test_a_frame_with_z_up_gives_the_same_mount(small, tmp_path):
    time, messages = moment(0, replace(small, mount=None))
    for message in messages.values():
        message.header.frame_id = "camera_link"
    pose = Rigid.optical_from_floor(Mount(0.4, 0.2)).inverse().after(BODY_FROM_OPTICAL.inverse())
    messages["/tf_static"] = tf(0, ("base_footprint", "camera_link", pose))
    (frame,), _ = read(write_bag(tmp_path / "bag", [(time, messages)]))
    assert vars(frame.mount) == pytest.approx(vars(Mount(0.4, 0.2)))
    assert np.allclose(frame.depth, small.depth)


@pytest.mark.slow
def test_evaluate_scores_a_bag_as_it_does_a_folder(small, estimator, tmp_path):
    expected = score_frame(small, estimator, Protocol()).figures
    result = run("evaluate", "--data", write_bag(tmp_path / "bag", clip(small, 2)), "--json")
    assert json.loads(result.stdout)["abs_rel"] == pytest.approx(expected["abs_rel"], abs=1e-5)


@pytest.mark.parametrize(
    ("name", "reason"), [("a.bag", "ROS 1"), ("a.mcap", "No message"), ("a.db3", "No message")]
)
def test_other_files_are_refused(tmp_path, name, reason):
    (tmp_path / name).write_bytes(b"not a bag" * 99)
    assert reason in run("predict", tmp_path / name, "--out", tmp_path / "out").output
    assert not (tmp_path / "out").exists()
