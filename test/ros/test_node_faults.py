"""The installed node over real DDS: what goes wrong on a robot."""

import numpy as np
import pytest
from support import encoded

pytest.importorskip("rclpy")
from diagnostic_msgs.msg import DiagnosticStatus
from lifecycle_msgs.msg import Transition
from node_driver import floats, to_image
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image

from depth_estimation_ros.messages.builders import seconds
from depth_estimation_ros.ros.messages import MESSAGES

pytestmark = pytest.mark.slow


def send_image(client, image):
    header = client.header()
    client.publish("image", MESSAGES.image(image, "rgb8", header))
    return seconds(header.stamp)


def test_silence_and_a_missing_calibration_are_explained(client, photo):
    client.run()
    client.publish("front/image_raw", Image())
    assert client.status("front/image_raw")["level"] == DiagnosticStatus.ERROR
    status = client.status("No usable calibration", lambda: send_image(client, photo.image))
    assert "horizontal_fov_deg" in status["message"]
    client.status(
        "no focal length",
        lambda: (client.publish("camera_info", CameraInfo()), send_image(client, photo.image)),
    )
    assert not client.received["depth/image"]
    assert "camera_info_url" in client.log
    assert client.set(horizontal_fov_deg=36).successful
    assert client.exchange(lambda: send_image(client, photo.image), client.topics)


def test_it_follows_a_camera_that_restarts_with_other_qos(client, photo):
    image, camera = photo.image[::4, ::4], photo.camera.resized(160, 120)
    client.run()
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    client.node.create_publisher(CameraInfo, "camera_info", latched).publish(
        MESSAGES.camera_info(camera, client.header())
    )
    for qos in (qos_profile_sensor_data, latched, QoSProfile(depth=5), qos_profile_sensor_data):
        publisher = client.publishers["image"] = client.node.create_publisher(Image, "image", qos)

        def matched(qos=qos):
            readers = client.node.get_subscriptions_info_by_topic(f"{client.namespace}/image")
            return [reader.qos_profile.reliability for reader in readers] == [qos.reliability]

        assert client.spin_until(matched, 30)
        assert client.exchange(lambda: send_image(client, image), client.topics)
        client.node.destroy_publisher(publisher)


def test_bad_frames_are_counted_and_publish_nothing(client, photo):
    client.run("depth/image", "depth/points")
    client.answer(photo.image, photo.camera)
    for change, reason in [
        ({"step": 7}, "does not fit"),
        ({"encoding": "32FC1"}, "32FC1"),
        ({"height": 200_000}, "megapixels"),
    ]:
        fields = encoded(photo.image, "rgb8")
        vars(fields).update(change)

        def send(fields=fields):
            header = client.header()
            client.publish("image", to_image(fields, header))
            return seconds(header.stamp)

        assert client.stays_silent(send)
        failed = int(client.status(reason, send)["frames_failed"])
    assert client.stays_silent(lambda: send_image(client, photo.image * 0))
    assert 1 <= client.log.count("Frame skipped") < failed / 3
    assert client.answer(photo.image, photo.camera)


def test_a_flood_leaves_no_backlog_and_services_still_answer(client, photo):
    image, camera = photo.image[::4, ::4], photo.camera.resized(160, 120)
    client.run(quality="accurate")
    client.answer(image, camera)
    stamps = []
    flood = client.node.create_timer(0.001, lambda: stamps.append(send_image(client, image)))
    assert client.set(max_range=3).successful
    assert client.spin_until(lambda: len(stamps) > 1000, 30)
    flood.cancel()
    before = len(client.arrivals["depth/image"])
    assert client.spin_until(lambda: stamps[-1] in client.arrivals["depth/image"], 10)
    assert len(client.arrivals["depth/image"]) - before <= 6
    assert int(client.status("frames_dropped")["frames_dropped"]) > 0


def test_parameters_change_at_run_time_or_are_refused_with_a_reason(client, photo):
    client.run("depth/image", "depth/points")
    assert client.set(max_range=3, cloud_decimation=4, decimation=2, rectified=True).successful
    refusals = [
        ({"max_range": 0.0}, "positive"),
        ({"max_range": float("nan")}, "positive"),
        ({"quality": "best"}, "fast, balanced, accurate"),
        ({"cloud_decimation": 1.5}, "whole"),
        ({"mount_pitch": 20}, "1.58"),
        ({"obstacle_min_height": 2}, "below obstacle_max_height"),
        ({"camera_info_url": "/none.yaml"}, "none.yaml"),
        ({"max_range": 9, "backend": "onnxruntime"}, "fixed"),
    ]
    for values, reason in refusals:
        result = client.set(**values)
        assert not result.successful
        assert reason in result.reason
    answer = client.answer(photo.image, photo.camera)
    depth = floats(answer["depth/image"])
    assert (depth.shape, answer["depth/points"].width) == ((240, 320), 80)
    assert np.isposinf(depth).any()
    assert depth[np.isfinite(depth)].max() <= 3


def test_without_autostart_it_works_only_while_active(client, photo):
    client.run(autostart=False)
    client.status("Not active")
    assert client.transition(Transition.TRANSITION_CONFIGURE)
    assert client.transition(Transition.TRANSITION_ACTIVATE)
    assert client.answer(photo.image, photo.camera)
    assert client.transition(Transition.TRANSITION_DEACTIVATE)
    assert client.stays_silent(lambda: send_image(client, photo.image))


def test_without_subscribers_no_frame_is_worked_on(client, photo):
    client.start_node()
    status = client.status("Idle", lambda: client.send_frame(photo.image, photo.camera))
    assert status["frames_published"] == "0"


@pytest.mark.parametrize(
    ("parameters", "reason"), [({"model": "/none.onnx"}, "none.onnx"), ({"quality": "best"}, "balanced")]
)
def test_a_bad_start_exits_with_the_reason(client, parameters, reason):
    client.run(**parameters)
    assert client.process.wait(30) == 1
    assert reason in client.log
    assert "Traceback" not in client.log


def test_a_new_size_waits_for_the_calibration_that_follows_it(client, photo):
    client.run("depth/camera_info")
    client.answer(photo.image, photo.camera)
    # A crop of the same shape: the old calibration, scaled, would fit it and be wrong.
    header, crop = client.header(), photo.camera.cropped(160, 120, 320, 240)
    client.publish("image", MESSAGES.image(photo.image[120:360, 160:480], "rgb8", header))
    client.spin_for(0.02)
    client.publish("camera_info", MESSAGES.camera_info(crop, header))
    assert client.spin_until(lambda: client.received["depth/camera_info"][-1].width == 320, 10)
    assert client.received["depth/camera_info"][-1].k[0] == crop.fx


def test_diagnostics_doubt_a_missing_or_wrong_mount(client, photo):
    client.run()

    def send():
        client.send_live(photo)

    assert client.status("unanchored", send)["level"] == DiagnosticStatus.WARN
    assert client.set(mount_pitch=photo.mount.pitch).successful
    assert client.status("ignored without mount_height", send)["level"] == DiagnosticStatus.WARN
    # The robot stops if the picture suggests over 2.8 times the height.
    assert client.set(mount_height=photo.mount.height / 3).successful
    assert "ignored" not in client.status("disagrees with the mount", send)["message"]
    client.stop_turns(True, send, within=3)
    assert client.status("disagrees with the mount", send)["level"] == DiagnosticStatus.ERROR
