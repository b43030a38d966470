import shlex
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from bag_writing import CAMERA, moment, tf, write_bag
from hypothesis import given
from hypothesis import strategies as st
from support import difference, run

from depth_estimation_ros import InputError
from depth_estimation_ros.geometry.rigid import Rigid
from depth_estimation_ros.inference.model_file import ModelFile
from depth_estimation_ros.messages.observing import Rig
from depth_estimation_ros.recordings.bags.storage import Bag
from depth_estimation_ros.recordings.bags.synchronizer import Synchronizer
from depth_estimation_ros.recordings.bags.topic_selection import Topics
from depth_estimation_ros.recordings.datasets import list_frames
from depth_estimation_training.adaptation import _go_part_of_the_way
from depth_estimation_training.adaptation.by_motion import measured_frames
from depth_estimation_training.adaptation.extraction import held_out_frames, mark_as_checked
from depth_estimation_training.adaptation.verdict import Verdict
from depth_estimation_training.networks.from_model_file import inference_network


def walk(data, path, supervision, scale=1.0):
    """Fifty rooms, each seen twice, in a world that is `scale` times its usual size."""
    frames = (stored.load() for stored in list_frames(data / "nyu_train")[::16])
    frames = (replace(frame, depth=frame.depth * np.float32(scale), mount=None) for frame in frames)
    moments = (
        moment(index + later, frame, supervision) for index, frame in enumerate(frames) for later in (0, 0.5)
    )
    return write_bag(path, moments)


@pytest.mark.slow
def test_a_scan_alone_teaches_a_world_of_another_size(data, tmp_path, monkeypatch):
    # Export runs each of these through the whole network in float32, which is slow.
    monkeypatch.setattr("depth_estimation_training.trainer._CALIBRATION_FRAMES", 12)
    out = tmp_path / "my run; 1"
    result = run("adapt", walk(data, tmp_path / "bag", "scan", 0.6), "--out", out, "--steps", 20)
    assert result.exit_code == 0, result.output
    assert f"model:={out}/model.onnx" in shlex.split(result.stdout.splitlines()[-1])
    adapted, embedded = ModelFile.open(out / "model.onnx"), ModelFile.open()
    assert adapted.metadata.activation_ranges.keys() == embedded.metadata.activation_ranges.keys()
    training, held_out = (
        {f.name for f in list_frames(out / f"frames/{n}.csv")} for n in ("training", "held_out")
    )
    assert len(held_out) == 10
    assert 35 <= len(training) <= 40
    assert not training & held_out
    assert cv2.imread(str(out / "before_after.jpg")).shape[1] == 4 * 320
    assert "another bag or options" in run("adapt", tmp_path / "bag", "--out", out, "--fov", 60).output


@pytest.mark.slow
def test_a_model_that_is_no_better_is_not_offered(data, tmp_path, monkeypatch):
    # The test above covers the export, which takes a minute. Here the candidate is the embedded model itself.
    monkeypatch.setattr(
        "depth_estimation_training.adaptation.export_checkpoint",
        lambda checkpoint, out: shutil.copy(ModelFile.open().path, out),
    )
    result = run("adapt", walk(data, tmp_path / "bag", "16UC1"), "--out", tmp_path / "run", "--steps", 1)
    assert "no better" in result.output
    assert "ros2 launch" not in result.output
    assert not list(tmp_path.rglob("*.onnx"))


@pytest.mark.slow
def test_odometry_alone_gives_labels_that_are_truer_than_the_network(data, tmp_path, estimator):
    frames = [stored.load() for stored in list_frames(data / "flat_walk")[:30]]
    moments = [moment(frame.stamp - frames[0].stamp, frame, supervision=None) for frame in frames]
    for (time, messages), frame in zip(moments, frames, strict=True):
        messages["/tf"] = tf(time, ("odom", CAMERA, Rigid.from_matrix(frame.pose)))
    with Bag(write_bag(tmp_path / "bag", moments), print) as bag:
        labelled = list(measured_frames(Synchronizer(bag, Rig(), Topics(), True), lambda image: True, 2))
    errors = []
    for frame, item in zip(frames, labelled, strict=True):
        if item:
            guess, known = (
                estimator.estimate(frame.image, frame.camera).depth,
                item.frame.depth * frame.depth > 0,
            )
            errors.append(
                [difference(depth[known], frame.depth[known]) for depth in (item.frame.depth, guess)]
            )
    assert 8 <= len(errors) <= 15
    by_motion, by_network = np.mean(errors, axis=0)
    assert by_motion < 0.7 * by_network


def test_a_bag_with_neither_ranges_nor_odometry_is_refused(photo, tmp_path):
    bag = write_bag(tmp_path / "bag", [moment(0, photo, supervision=None)])
    assert "record /tf with odometry" in run("adapt", bag, "--out", tmp_path / "run").output


@pytest.mark.slow
def test_a_robot_that_stood_still_gives_too_little(photo, tmp_path):
    bag = write_bag(tmp_path / "bag", (moment(index / 30, photo) for index in range(45)))
    assert "has 1 different views" in run("adapt", bag, "--out", tmp_path / "run").output
    assert "other work" in run("adapt", bag, "--out", tmp_path).output


@pytest.mark.parametrize("figure", ["obstacle_beams_found", "drop_off_beams_found", "near_pixels_found"])
def test_a_lower_error_does_not_excuse_finding_fewer_obstacles(figure):
    def objection(found):
        return Verdict(10, {"abs_rel": 0.3, figure: 0.95}, {"abs_rel": 0.1, figure: found}, None).objection

    assert "finds fewer obstacles (94.0%, against 95.0%)" in objection(0.94)
    assert objection(0.95) == ""


def test_the_lists_of_a_released_run_with_a_region_of_interest_still_open(one_frame_set, tmp_path):
    row = f"{one_frame_set}/rgb.png,{one_frame_set}/depth.png,250,250,10,20,0.3,0.1,0"
    for name in ("training", "held_out", "held_out_labels"):
        (tmp_path / f"{name}.csv").write_text(
            f"image,depth,fx,fy,cx,cy,mount_height,mount_pitch,mount_roll\n{row}\n"
        )
    with pytest.raises(InputError, match="cropped"):
        list_frames(tmp_path / "training.csv")[0].load()
    mark_as_checked(tmp_path)
    frame = list_frames(tmp_path / "training.csv")[0].load()
    assert (frame.camera.cx, frame.mount.height) == (10, 0.3)


@given(st.integers(40, 600), st.sampled_from([0.033, 0.2, 3.0]))
def test_whole_stretches_are_held_out(count, period):
    held, trainable = held_out_frames([index * period for index in range(count)])
    assert np.count_nonzero(np.diff(held)) == 4
    assert held.mean() == pytest.approx(0.2, abs=0.04)
    assert trainable.mean() > 0.7
    assert not (held & trainable).any()


@pytest.mark.parametrize(("drift_of_frozen_layers", "kept"), [(0.0, 0.7), (0.01, 1.0)])
def test_a_run_is_blended_only_with_the_weights_that_it_began_from(drift_of_frozen_layers, kept):
    network = inference_network(ModelFile.open(), "fp32")
    learnt = network.head.scores.bias
    before = learnt.clone()
    learnt.add_(1).requires_grad_()
    network.encoder.blocks[0].expand.weight += drift_of_frozen_layers
    _go_part_of_the_way(network)
    assert torch.allclose(learnt - before, torch.tensor(kept), atol=1e-4)
