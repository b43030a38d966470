"""A replayed bag gives what one estimator, fed in order, would have given."""

from dataclasses import replace

import numpy as np
import pytest
from bag_writing import START, header, moment, write_bag
from rosbags.highlevel import AnyReader
from support import difference, run

from depth_estimation_ros.geometry.projection import depth_points
from depth_estimation_ros.recordings.bags.writing import MESSAGES

TIMES = [0.2 * index for index in range(8)]


def replayed_depth(bag, out, *options):
    result = run("predict", bag, "--out", out, "--topic", "depth/image", "--no-filter-edges", *options)
    assert result.exit_code == 0, result.output
    with AnyReader([out]) as reader:
        written = reader.messages(reader.topics["/depth/image"].connections)
        images = [reader.deserialize(content, connection.msgtype) for connection, _, content in written]
    return [image.data.view(np.float32).reshape(image.height, -1) for image in images], result.output


def record(path, photo, topic, points):
    """Anchors come with the third image alone, so that every later one depends on the scale being held."""
    moments = [moment(time, replace(photo, mount=None), None) for time in TIMES]
    moments[2][1][topic] = MESSAGES.cloud(points, header(TIMES[2]))
    return write_bag(path, moments)


@pytest.fixture(scope="module")
def half_size_points(photo, reference):
    return 0.5 * depth_points(np.where(reference < 10, reference, 0), photo.camera)[::300]


@pytest.mark.slow
def test_anchors_are_used_and_held_on_any_number_of_threads(photo, estimator, half_size_points, tmp_path):
    bag = record(tmp_path / "bag", photo, "/front/anchor/points", half_size_points)
    depths, _ = replayed_depth(bag, tmp_path / "out", "--threads", 3)
    for index, (time, depth) in enumerate(zip(TIMES, depths, strict=True)):
        anchors = half_size_points if index == 2 else None
        expected = estimator.estimate(photo.image, photo.camera, None, anchors, START + time)
        assert (expected.anchor_fit is not None) == (index >= 2)
        assert np.array_equal(depth, expected.depth)


@pytest.mark.slow
def test_a_remapped_anchor_topic_is_offered_and_can_be_named(photo, reference, half_size_points, tmp_path):
    bag = record(tmp_path / "bag", photo, "/tof", half_size_points)
    depths, said = replayed_depth(bag, tmp_path / "plain")
    assert "--anchor-topic: /tof" in said
    assert np.array_equal(depths[-1], reference)
    depths, _ = replayed_depth(bag, tmp_path / "anchored", "--anchor-topic", "tof")
    assert difference(depths[-1], 0.5 * reference) < 0.01
