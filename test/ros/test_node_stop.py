"""`depth/stop` of the installed node over real DDS. test_health.py has the exact times."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from support import with_noise

pytest.importorskip("rclpy")
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped

from depth_estimation_ros.ros.messages import MESSAGES

pytestmark = pytest.mark.slow


def driving(client, photo, *topics):
    client.run(*topics, **photo.mount.as_settings())
    client.stop_turns(True)
    live = partial(client.send_live, photo)
    client.stop_turns(False, live)
    client.status("times the mount's height", live)
    return live


def test_silence_darkness_glare_a_frozen_picture_and_wrong_stamps_stop_within_a_second(client, photo):
    def stamped(change):
        header = client.header()
        header.stamp.sec = change(header.stamp.sec)
        client.publish("image", MESSAGES.image(with_noise(photo.image), "rgb8", header))

    glare = replace(photo, image=(photo.image * 6.0).clip(0, 255).astype(np.uint8))
    live = driving(client, photo)
    for send, reason in [
        (lambda: None, None),
        (lambda: client.send_frame(photo.image * 0, photo.camera), None),
        (partial(client.send_live, glare), "overexposed"),
        (lambda: client.send_frame(photo.image, photo.camera), "frozen"),
        (partial(stamped, lambda seconds: seconds - 5), "use_sim_time"),
        (partial(stamped, lambda seconds: seconds + 3600), "future"),
    ]:
        client.stop_turns(True, send, within=1)
        if reason:
            assert client.status(reason, send)["level"] == DiagnosticStatus.ERROR
        client.stop_turns(False, live, within=1)


def test_a_repeated_picture_is_sight_only_while_the_pose_stands_still(client, photo):
    pose = PoseStamped()

    def send(step):
        pose.header, pose.pose.position.x = client.header(), pose.pose.position.x + step
        client.publish("camera_pose", pose)
        client.send_frame(photo.image, photo.camera)

    driving(client, photo)
    client.stop_turns(True, lambda: client.send_frame(photo.image, photo.camera), within=1)
    client.stop_turns(False, partial(send, 0.0), within=10)  # the new topic must be discovered
    client.stop_turns(True, partial(send, 0.03), within=1)


def test_a_mount_in_the_wrong_unit_stops_the_robot_and_clears_nothing(client, photo):
    live = driving(client, photo, "depth/clearing", "depth/image")
    for wrong in ({"mount_pitch": 1.0}, {"mount_height": 16.0}):
        assert client.set(**wrong).successful
        client.stop_turns(True, live, within=3)
        # The pause in the frames can stop the robot before the check has answered, so wait for its reason.
        client.status("in metres", live)
        # That reason is only a warning until the last usable image has gone stale.
        client.stop_turns(True, live, within=1)
        assert client.status("in metres", live)["level"] == DiagnosticStatus.ERROR
        assert client.exchange(live, client.topics)["depth/clearing"].width == 0
        assert client.set(**photo.mount.as_settings()).successful
        client.stop_turns(False, live, within=1)
