"""Depth from motion in the running node, on a real sequence."""

import itertools

import numpy as np
import pytest

pytest.importorskip("rclpy")
from geometry_msgs.msg import PoseStamped
from node_driver import floats
from rclpy.time import Time
from std_msgs.msg import Header

from depth_estimation_ros.geometry.rigid import Rigid
from depth_estimation_ros.messages.builders import seconds
from depth_estimation_ros.recordings.datasets import list_frames
from depth_estimation_ros.ros.messages import MESSAGES

pytestmark = pytest.mark.slow


def test_a_wrists_poses_give_a_close_up_its_scale(client, data):
    frames = [stored.load() for stored in list_frames(data / "box_closeup")[:16]]
    there_and_back, ticks, sent = itertools.cycle(frames + frames[-2:0:-1]), itertools.count(1000), {}

    def send():
        frame, stamp = next(there_and_back), Time(nanoseconds=next(ticks) * 10**8).to_msg()
        message, pose = (
            PoseStamped(header=Header(stamp=stamp, frame_id="odom")),
            Rigid.from_matrix(frame.pose),
        )
        turn, place = message.pose.orientation, message.pose.position
        turn.x, turn.y, turn.z, turn.w = pose.quaternion.tolist()
        place.x, place.y, place.z = pose.translation.tolist()
        header = Header(stamp=stamp, frame_id="camera_optical_frame")
        client.publish("camera_pose", message)
        client.publish("camera_info", MESSAGES.camera_info(frame.camera, header))
        client.spin_for(0.03)
        client.publish("image", MESSAGES.image(frame.image, "rgb8", header))
        sent[seconds(stamp)] = frame.depth
        return seconds(stamp)

    client.run("depth/image")
    client.status("odometry good to", send)
    answer = client.exchange(send, client.topics)["depth/image"]
    truth = sent[seconds(answer.header.stamp)]
    assert np.nanmedian(floats(answer)[truth > 0] / truth[truth > 0]) == pytest.approx(1, abs=0.15)
