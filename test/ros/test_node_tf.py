"""The node with real tf2."""

import signal

import numpy as np
import pytest
from support import difference

tf2_ros = pytest.importorskip("tf2_ros")
from geometry_msgs.msg import TransformStamped
from node_driver import floats
from rclpy.time import Time
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from depth_estimation_ros import Mount
from depth_estimation_ros.geometry.rigid import Rigid
from depth_estimation_ros.messages.builders import seconds
from depth_estimation_ros.ros.messages import MESSAGES

pytestmark = pytest.mark.slow


OPTICAL = "camera_optical_frame"


def at(time, frame):
    return Header(stamp=Time(nanoseconds=round(time * 1e9)).to_msg(), frame_id=frame)


def pose(time, parent, child, rotation, translation):
    message = TransformStamped(header=at(time, parent), child_frame_id=child)
    turn, shift = message.transform.rotation, message.transform.translation
    turn.x, turn.y, turn.z, turn.w = Rigid(rotation, None).quaternion.tolist()
    shift.x, shift.y, shift.z = map(float, translation)
    return message


def mounted(time, mount):
    return pose(time, "base_footprint", OPTICAL, mount.floor_from_optical, (0, 0, mount.height))


def show(client, photo, header):
    client.publish("camera_info", MESSAGES.camera_info(photo.camera, header))
    client.spin_for(0.03)
    client.publish("image", MESSAGES.image(photo.image, "rgb8", header))
    return seconds(header.stamp)


def test_the_mount_is_taken_at_the_stamp_and_its_loss_fails_the_frame(client, photo, estimator):
    client.run("depth/image", "depth/scan", filter_edges=False)
    broadcaster, buffer = tf2_ros.TransformBroadcaster(client.node), tf2_ros.Buffer()
    client.listener = tf2_ros.TransformListener(buffer, client.node)
    expected = estimator.estimate(photo.image, photo.camera, photo.mount).depth
    for start in (1000, 50):  # the second pass is a bag that loops
        times = iter(np.arange(start, start + 200, 0.5))

        def send(times=times):
            time = next(times)
            broadcaster.sendTransform([mounted(time, photo.mount), mounted(time + 0.2, Mount(0.3, 0.8))])
            return show(client, photo, at(time, OPTICAL))

        answer = client.exchange(send, client.topics)
        assert difference(floats(answer["depth/image"]), expected) < 0.005
        if start == 1000:
            stamp = Time.from_msg(client.exchange(send, client.topics)["depth/scan"].header.stamp)
            assert client.spin_until(
                lambda stamp=stamp: buffer.can_transform("base_footprint", f"{OPTICAL}_floor", stamp), 5
            )
            found = buffer.lookup_transform("base_footprint", f"{OPTICAL}_floor", stamp).transform
            assert np.allclose(
                [found.translation.x, found.translation.z, abs(found.rotation.w)], [0, 0, 1], atol=1e-5
            )
    assert client.stays_silent(lambda: show(client, photo, at(500, OPTICAL)))
    client.status("The mount is lost", lambda: show(client, photo, at(500, OPTICAL)))


def test_a_body_frame_is_not_taken_for_an_optical_one(client, photo, estimator):
    client.run(filter_edges=False)
    client.static, buffer = tf2_ros.StaticTransformBroadcaster(client.node), tf2_ros.Buffer()
    client.listener = tf2_ros.TransformListener(buffer, client.node)
    rotation = photo.mount.floor_from_optical @ Mount(1).floor_from_optical.T
    client.static.sendTransform(
        pose(0, "base_footprint", "camera_link", rotation, (0, 0, photo.mount.height))
    )
    times = iter(range(1, 999))

    def send():
        return show(client, photo, at(next(times), "camera_link"))

    client.status("so outputs are in", send)
    depth = client.exchange(send, client.topics)["depth/image"]
    assert difference(floats(depth), estimator.estimate(photo.image, photo.camera, photo.mount).depth) < 0.005
    turn = buffer.lookup_transform("base_footprint", depth.header.frame_id, Time()).transform.rotation
    found = Rigid.from_quaternion((turn.x, turn.y, turn.z, turn.w), (0, 0, 0))
    assert np.allclose(found.rotation, photo.mount.floor_from_optical)


def test_a_scan_is_carried_to_the_images_time(client, photo, reference):
    client.run(filter_edges=False, floor_frame="")
    broadcaster, level = tf2_ros.TransformBroadcaster(client.node), Mount(1).floor_from_optical
    client.static = tf2_ros.StaticTransformBroadcaster(client.node)
    client.static.sendTransform(
        [pose(0, "base", OPTICAL, level, (0, 0, 0)), pose(0, "base", "lidar", np.eye(3), (0, 0, 0))]
    )
    # The world is half the size that the network thinks, and the robot was 0.3 m further back at the scan.
    depth = 0.5 * reference[round(photo.camera.cy)]
    forward, left = depth + 0.3, -photo.camera.rays[0][0] * depth
    bearings, angles = np.arctan2(left, forward), np.arange(-0.2, 0.2, 0.002)
    ranges = np.hypot(forward, left)[np.abs(bearings - angles[:, None]).argmin(1)]
    times = iter(range(100, 900))

    def send():
        time = next(times)
        broadcaster.sendTransform(
            [pose(time + lag, "odom", "base", np.eye(3), (3 * lag, 0, 0)) for lag in (-0.1, 0)]
        )
        scan = LaserScan(
            header=at(time - 0.1, "lidar"),
            angle_min=-0.2,
            angle_increment=0.002,
            range_max=20.0,
            ranges=ranges.tolist(),
        )
        client.publish("anchor/scan", scan)
        return show(client, photo, at(time, OPTICAL))

    client.status("residual", send)
    assert difference(floats(client.exchange(send, client.topics)["depth/image"]), 0.5 * reference) < 0.04


def test_images_do_not_push_out_tf_from_the_same_process(client, photo):
    """The client is on stock Fast DDS, whose shared memory holds less than one image."""
    client.run(arguments=("-r", "/tf:=tf"), quality="fast")
    tf = client.node.create_publisher(TFMessage, "tf", 100)

    def send():
        header = client.header()
        image, transform = MESSAGES.image(photo.image, "rgb8", header), mounted(0, photo.mount)
        transform.header.stamp = header.stamp
        client.publish("camera_info", MESSAGES.camera_info(photo.camera, header))
        tf.publish(TFMessage(transforms=[transform]))
        client.publish("image", image)
        return seconds(header.stamp)

    before = client.status("TF base_footprint", send)
    client.exchange(send, client.topics)
    # A node that is busy reads nothing until the image has overwritten the transform.
    for _ in range(10):
        client.process.send_signal(signal.SIGSTOP)
        send()
        client.process.send_signal(signal.SIGCONT)
        client.spin_for(0.1)
    assert client.status("frames_failed")["frames_failed"] == before["frames_failed"]


def test_odometry_that_lags_the_images_still_gives_obstacles_a_memory(client, photo):
    client.run("depth/scan", quality="fast")
    broadcaster = tf2_ros.TransformBroadcaster(client.node)
    client.static = tf2_ros.StaticTransformBroadcaster(client.node)
    client.static.sendTransform(mounted(0, photo.mount))
    times = iter(np.arange(100, 200, 0.1))

    def send():
        time = next(times)
        broadcaster.sendTransform(pose(time - 0.12, "odom", "base_footprint", np.eye(3), (0.1 * time, 0, 0)))
        return show(client, photo, at(time, OPTICAL))

    client.status("'memory': 'on'", send)
    scan = client.exchange(send, client.topics)["depth/scan"]
    assert scan.angle_max - scan.angle_min > 6
