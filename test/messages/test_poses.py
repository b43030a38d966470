"""The camera's pose at an image's stamp, from TF and from the pose topic."""

import numpy as np
import pytest
from bag_writing import CAMERA, header, moment, tf, write_bag
from hypothesis import given
from hypothesis import strategies as st

from depth_estimation_ros import InputError
from depth_estimation_ros.geometry.odometer import Odometer, size_of
from depth_estimation_ros.geometry.rigid import IDENTITY, Rigid
from depth_estimation_ros.messages.observing import Rig
from depth_estimation_ros.messages.poses import PoseFinder
from depth_estimation_ros.messages.transform_tree import TransformTree
from depth_estimation_ros.recordings.bags.storage import Bag
from depth_estimation_ros.recordings.bags.synchronizer import Synchronizer
from depth_estimation_ros.recordings.bags.topic_selection import Topics
from depth_estimation_ros.recordings.bags.writing import MESSAGES


def on_a_curve(time):
    """At 0.3 m/s and 0.6 rad/s."""
    yaw = 0.6 * time
    return Rigid.from_pose(
        0.5 * np.sin(yaw), 0.5 - 0.5 * np.cos(yaw), 0, 0, 0, np.sin(yaw / 2), np.cos(yaw / 2)
    )


def pose_message(time, frame="vo"):
    def make(name, *fields):
        return MESSAGES.kind(f"geometry_msgs/msg/{name}")(*fields)

    pose = on_a_curve(time)
    fields = make("Pose", make("Point", *pose.translation), make("Quaternion", *pose.quaternion))
    return make("PoseStamped", header(time, frame), fields)


def finder_of(tf_times=()):
    tree = TransformTree()
    for time in tf_times:
        tree.add(tf(time, ("odom", CAMERA, on_a_curve(time))), False)
    finder = PoseFinder(tree)
    return lambda time, messages=(): finder.find(header(time), IDENTITY, "odom", messages)


@given(st.sampled_from([10, 30, 100]), st.one_of(st.floats(-0.9, 0), st.floats(0.06, 0.24)), st.booleans())
def test_a_pose_is_interpolated_and_a_short_lag_is_bridged(rate, lag, by_topic):
    times = np.linspace(0, 1, rate + 1)
    pose = finder_of()(1 + lag, map(pose_message, times)) if by_topic else finder_of(times)(1 + lag)
    metres, radians = size_of(pose - on_a_curve(1 + lag).matrix)
    assert max(metres, radians) < (0.012 if lag > 0 else 0.001)


def test_a_source_that_has_died_paused_or_lost_track_gives_no_pose():
    times = np.linspace(0, 1, 11)
    assert finder_of(times)(1.3) is None
    assert finder_of()(1.3, map(pose_message, times)) is None
    assert finder_of()(0.5, map(pose_message, (0, 1))) is None
    lost = pose_message(0)
    lost.pose.orientation.w = 0.0
    assert finder_of()(0, [lost]) is None


def test_each_change_of_source_or_frame_is_a_jump_and_one_late_message_changes_nothing():
    find, odometer, messages, jumps, missing = finder_of(np.arange(0, 8, 0.1)), Odometer(), [], [], []
    for tenth in range(70):
        time = tenth / 10
        if 10 <= tenth < 40 and not 20 <= tenth < 23:
            messages.append(pose_message(time, "vo" if tenth < 30 else "vo_restarted"))
        if (pose := find(time, messages)) is None:
            missing.append(tenth)
        elif odometer.advance(time, pose):
            jumps.append(tenth)
    assert jumps == [10, 30, missing[-1] + 1]
    assert missing[:2] == [22, 42]
    assert missing[-1] <= 52


@pytest.mark.parametrize(
    ("topic", "named", "is_used"),
    [("/robot/camera_pose", "", True), ("/vo/pose", "vo/pose", True), ("/goal_pose", "", False)],
)
def test_a_bag_takes_its_pose_topic(photo, tmp_path, topic, named, is_used):
    moments = [(0, {topic: pose_message(0)}), moment(0.05, photo, ""), (0.1, {topic: pose_message(0.1)})]
    with Bag(write_bag(tmp_path / "bag", moments), print) as bag:
        synchronizer = Synchronizer(bag, Rig(), Topics(), False, pose_topic=named)
        (pose,) = (synchronizer.place(synced).pose for synced in synchronizer)
        with pytest.raises(InputError, match="--pose-topic"):
            Synchronizer(bag, Rig(), Topics(), False, pose_topic="/absent")
    assert np.allclose(pose, on_a_curve(0.05).matrix, atol=1e-3) if is_used else pose is None
