"""The node's first seconds: what it refuses, and what it waits for."""

import subprocess

import pytest

pytest.importorskip("rclpy")
import yaml
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, PointCloud2
from support import ROOT

from depth_estimation_ros.messages.builders import seconds
from depth_estimation_ros.messages.ranges import message_points
from depth_estimation_ros.ros.messages import MESSAGES
from depth_estimation_ros.tools.harness.process import NODE_COMMAND

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("\tquality: fast", "tab"),
        ("    self_mask: [a, 1]", "ROS cannot start with these arguments"),
        ("    use_sim_time: 1", "use_sim_time"),
    ],
)
def test_a_broken_parameter_file_gets_a_message(client, tmp_path, line, reason):
    file = tmp_path / "robot.yaml"
    file.write_text(f"/**:\n  ros__parameters:\n{line}\n")
    client.start([*NODE_COMMAND, "--ros-args", "--params-file", str(file)])
    assert client.process.wait(30) == 1
    assert reason in client.log
    assert "Traceback" not in client.log


@pytest.mark.parametrize("megabytes", [150, 450])
def test_too_little_memory_gets_a_message(ros, megabytes):
    limited = ["bash", "-c", f'ulimit -v {megabytes}000 && exec "$@"', "-", *NODE_COMMAND]
    result = subprocess.run(limited, capture_output=True, text=True, timeout=30)
    assert result.returncode == 1
    assert "too little memory" in result.stderr
    assert "Traceback" not in result.stderr


def test_the_first_image_waits_for_a_calibration_that_is_late(client, photo):
    client.publishers["camera_info"] = client.node.create_publisher(CameraInfo, "camera_info", 1)
    client.run()
    client.status("backend")

    def send():
        header = client.header()
        client.publish("image", MESSAGES.image(photo.image, "rgb8", header))
        return seconds(header.stamp)

    assert client.stays_silent(send)
    client.publish("camera_info", MESSAGES.camera_info(photo.camera, client.header()))
    assert client.exchange(send, client.topics)
    assert "No usable calibration" not in client.log


def test_the_grasping_settings_reach_a_best_effort_reader_and_let_it_clear(client, photo):
    example = (ROOT / "docs/grasping.md").read_text().split("```yaml")[1].split("```")[0]
    settings = yaml.safe_load(example)["/**"]["ros__parameters"]
    moveit = yaml.safe_load((ROOT / "config/moveit_sensors_3d.yaml").read_text())
    assert {"octomap_frame", "octomap_resolution"} <= moveit.keys()
    clouds = []
    client.node.create_subscription(PointCloud2, "depth/points", clouds.append, qos_profile_sensor_data)
    client.run("depth/camera_info", **settings | {"self_mask": ""})
    client.repeat_until(lambda: client.send_frame(photo.image, photo.camera), lambda: clouds)
    for _ in range(10):
        stamp = seconds(client.answer(photo.image, photo.camera)["depth/camera_info"].header.stamp)
        assert client.spin_until(lambda stamp=stamp: stamp in (seconds(c.header.stamp) for c in clouds), 2)
    # MoveIt clears along rays to points beyond its own range, and skips NaN. All of this scene is beyond it.
    points = message_points(clouds[-1])
    assert (points[:, 2] > moveit["mono_depth"]["max_range"]).sum() > 0.8 * clouds[-1].width * clouds[
        -1
    ].height
