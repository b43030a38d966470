"""The installed node over real DDS: what it publishes."""

import array

import cv2
import numpy as np
import pytest
from support import CALIBRATION, ENCODINGS, difference, encoded

pytest.importorskip("rclpy")
from node_driver import floats, to_image
from sensor_msgs.msg import CompressedImage, LaserScan
from std_msgs.msg import Header

from depth_estimation_ros.images.encodings import decode_message
from depth_estimation_ros.messages.ranges import message_points
from depth_estimation_ros.messages.topics import OUTPUTS
from depth_estimation_ros.ros.messages import MESSAGES


def test_every_topic_carries_the_estimators_result(client, photo, estimator):
    client.run(
        *OUTPUTS, filter_edges=False, **{f"mount_{name}": value for name, value in vars(photo.mount).items()}
    )
    answer = client.answer(photo.image, photo.camera)
    frame = estimator.estimate(photo.image, photo.camera, photo.mount)
    images = {
        "image": (frame.depth, "32FC1"),
        "image_raw": (frame.millimetres, "16UC1"),
        "color": (photo.image, "rgb8"),
    }
    images |= {"uncertainty": (frame.uncertainty, "32FC1"), "preview": (frame.preview, "rgb8")}
    for name, (expected, encoding) in images.items():
        message = answer[f"depth/{name}"]
        assert (message.width, message.height, message.encoding) == (640, 480, encoding)
        assert bytes(message.data) == expected.tobytes()
    info, cloud, scan = answer["depth/camera_info"], answer["depth/points"], answer.pop("depth/scan")
    assert np.array_equal(info.k, photo.camera.matrix.ravel())
    assert np.array_equal(info.p.reshape(3, 4)[:, :3].ravel(), info.k)
    assert [(field.name, field.offset) for field in cloud.fields] == [
        ("x", 0),
        ("y", 4),
        ("z", 8),
        ("rgb", 12),
    ]
    assert (cloud.width, cloud.height, bytes(cloud.data)) == (320, 240, frame.cloud.tobytes())
    assert np.array_equal(message_points(answer["depth/obstacles"]), frame.obstacles.marking)
    assert np.array_equal(message_points(answer["depth/clearing"]), frame.obstacles.clearing)
    assert np.array_equal(scan.ranges, frame.obstacles.scan.ranges, equal_nan=True)
    assert len(scan.ranges) == round((scan.angle_max - scan.angle_min) / scan.angle_increment) + 1
    assert answer.pop("depth/clearing_scan").header == scan.header
    assert {message.header.frame_id for message in answer.values()} == {"camera_optical_frame"}
    assert scan.header.frame_id == "camera_optical_frame_floor"
    status = client.status("Running", lambda: client.send_live(photo))
    assert "int8" in status["backend"]
    assert client.stop_node() == 0
    assert "Traceback" not in client.log


@pytest.mark.slow
def test_it_follows_changes_of_encoding_and_resolution(client, photo, estimator):
    client.run(filter_edges=False)
    for encoding in ENCODINGS:
        fields = encoded(photo.image, encoding, padding=8)
        answer = client.answer_to(
            lambda header, fields=fields: {
                "camera_info": MESSAGES.camera_info(photo.camera, header),
                "image": to_image(fields, header),
            }
        )
        assert (
            difference(
                floats(answer["depth/image"]), estimator.estimate(decode_message(fields), photo.camera).depth
            )
            < 1e-4
        )
    wide = photo.camera.cropped(0, 60, 640, 360).resized(1280, 720)
    assert floats(client.answer(cv2.resize(photo.image[60:420], wide.size), wide)["depth/image"]).shape == (
        360,
        640,
    )


@pytest.mark.parametrize(
    ("topic", "focal", "undistorted"), [("image_raw", 995, True), ("image_rect", 990, False)]
)
@pytest.mark.slow
def test_compressed_raw_and_rectified_topics(client, photo, tmp_path, topic, focal, undistorted):
    (tmp_path / "camera.yaml").write_text(CALIBRATION.replace("-0.01", "-0.4"))
    client.run(
        "depth/color",
        "depth/camera_info",
        arguments=("-r", f"image:=front/{topic}"),
        image_transport="compressed",
        camera_info_url=f"file://{tmp_path}/camera.yaml",
    )
    data = array.array("B", cv2.imencode(".png", photo.image[..., ::-1])[1].tobytes())
    answer = client.answer_to(
        lambda header: {f"front/{topic}/compressed": CompressedImage(header=header, format="jpeg", data=data)}
    )
    assert answer["depth/camera_info"].k[0] == focal
    assert np.array_equal(decode_message(answer["depth/color"]), photo.image) != undistorted


@pytest.mark.parametrize("kind", ["points", "scan"])
@pytest.mark.slow
def test_anchors_set_the_scale_only_while_their_stamps_match(client, photo, reference, kind):
    x, y = photo.camera.rays
    points = (0.5 * np.dstack([x * reference, y * reference, reference]))[::16, ::16].reshape(-1, 3)
    client.run(filter_edges=False)

    def frame(header, age=0):
        old = Header(
            stamp=type(header.stamp)(sec=header.stamp.sec - age, nanosec=header.stamp.nanosec),
            frame_id=header.frame_id,
        )
        old.frame_id = "lidar" if kind == "scan" else old.frame_id
        scan = LaserScan(header=old, angle_increment=0.1, range_max=9.0, ranges=[1.0] * 9)
        return {
            f"anchor/{kind}": scan if kind == "scan" else MESSAGES.cloud(points, old),
            "camera_info": MESSAGES.camera_info(photo.camera, header),
            "image": MESSAGES.image(photo.image, "rgb8", header),
        }

    client.status("Check the clocks", lambda: client.answer_to(lambda header: frame(header, 5)))
    assert difference(floats(client.received["depth/image"][-1]), reference) < 1e-4
    # With no transform from the lidar's frame, the scan is reported and left out.
    client.status(
        "residual" if kind == "points" else "anchor/scan is not used", lambda: client.answer_to(frame)
    )
    assert (
        difference(
            floats(client.answer_to(frame)["depth/image"]), reference * (0.5 if kind == "points" else 1)
        )
        < 0.01
    )
