"""Our messages, read by the libraries that users read them with."""

import subprocess
import sys

import numpy as np
import pytest
from support import ROOT

cv_bridge = pytest.importorskip("cv_bridge")
point_cloud2 = pytest.importorskip("sensor_msgs_py.point_cloud2")
from std_msgs.msg import Header

from depth_estimation_ros.images.encodings import decode_message
from depth_estimation_ros.messages.ranges import message_points
from depth_estimation_ros.ros.messages import MESSAGES


def test_images_equal_cv_bridges(photo, estimator):
    bridge, frame = cv_bridge.CvBridge(), estimator.estimate(photo.image, photo.camera)
    for pixels, encoding in ((frame.depth, "32FC1"), (frame.millimetres, "16UC1"), (frame.color, "rgb8")):
        ours = MESSAGES.image(pixels, encoding, Header())
        assert ours == bridge.cv2_to_imgmsg(pixels, encoding)
        assert np.array_equal(bridge.imgmsg_to_cv2(ours), pixels, equal_nan=True)
    for encoding in ("bayer_rggb8", "bayer_bggr8", "bayer_gbrg8", "bayer_grbg8"):
        mosaic = MESSAGES.image(photo.image[..., 1], encoding, Header())
        assert np.array_equal(decode_message(mosaic), bridge.imgmsg_to_cv2(mosaic, "rgb8"))


def test_clouds_equal_sensor_msgs_pys(photo, estimator):
    frame = estimator.estimate(photo.image, photo.camera, photo.mount)
    read = point_cloud2.read_points(MESSAGES.cloud(frame.cloud, Header()), skip_nans=True)
    assert np.array_equal(read["z"], frame.depth[::2, ::2][np.isfinite(frame.depth[::2, ::2])])
    theirs = point_cloud2.create_cloud_xyz32(Header(), frame.obstacles.marking)
    assert np.array_equal(message_points(theirs), frame.obstacles.marking)
    assert MESSAGES.cloud(frame.obstacles.marking, Header()).data == theirs.data


def test_the_example_reads_the_running_node(client, photo, tmp_path):
    client.run()
    log = tmp_path / "log"
    command = [
        sys.executable,
        ROOT / "examples/read_depth.py",
        "--ros-args",
        "-r",
        f"__ns:={client.namespace}",
    ]
    with log.open("w") as file, subprocess.Popen(command, stderr=file) as example:
        try:
            client.repeat_until(
                lambda: client.send_frame(photo.image, photo.camera),
                lambda: "Straight ahead" in log.read_text() and "Nearest point" in log.read_text(),
            )
        finally:
            example.terminate()
    assert 1 < float(log.read_text().split("Nearest point: ")[1].split()[0]) < 4
