"""The launch file under the real `ros2 launch`."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from support import ROOT

pytest.importorskip("launch_ros")
pytest.importorskip("tf2_ros")
from sensor_msgs.msg import Image
from tf2_msgs.msg import TFMessage

from depth_estimation_ros.messages.builders import seconds
from depth_estimation_ros.ros.messages import MESSAGES

pytestmark = pytest.mark.slow

PACKAGE = "depth_estimation_ros"
LAUNCH = ("ros2", "launch", "--noninteractive", PACKAGE, "mono_depth.launch.py")


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs the checkout and a stand-in for RViz. Call it to replace an executable by some Python."""

    def install(package, executable, code):
        index = tmp_path / "share/ament_index/resource_index/packages" / package
        script = tmp_path / "lib" / package / executable
        for path in (index, script):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"#!{sys.executable}\n{code}\n")
        script.chmod(0o755)

    for executable, function in (("mono_depth_node", "main"), ("mono_depth_view", "view")):
        install(PACKAGE, executable, f"from {PACKAGE}.ros.main import {function}; exit({function}())")
    install("rviz2", "rviz2", f"import sys; open('{tmp_path}/rviz', 'w').write(' '.join(sys.argv))")
    for folder in ("launch", "config"):
        shutil.copytree(ROOT / folder, tmp_path / "share" / PACKAGE / folder)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path / "log"))
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    return install


def failed_launch(*arguments):
    result = subprocess.run([*LAUNCH, *arguments], capture_output=True, text=True, timeout=60)
    assert result.returncode != 0
    return result.stdout + result.stderr


def test_a_webcam_gets_obstacles_and_an_upright_frame_and_a_killed_node_comes_back(
    client, photo, install, tmp_path
):
    file = tmp_path / "robot.yaml"
    file.write_text(
        "/**: {ros__parameters: {quality: fast}}\n/**/mono_depth: {ros__parameters: {mount_height: 5.0}}"
    )
    arguments = {
        "namespace": client.namespace,
        "tf_in_namespace": "true",
        "params_file": file,
        "rviz": "true",
        "horizontal_fov_deg": 36,
        **photo.mount.as_settings(),
    }
    client.start([*LAUNCH, *(f"{name}:={value}" for name, value in arguments.items())])
    client.listen("depth/obstacles")
    client.subscribe("tf", TFMessage)

    def send():
        header = client.header()
        client.publish("image", MESSAGES.image(photo.image, "rgb8", header))
        return seconds(header.stamp)

    def links():
        return {t.child_frame_id: t for message in client.received["tf"] for t in message.transforms}

    assert client.exchange(send, client.topics)["depth/obstacles"].width
    fixed_frame = re.search(r"-f (\S+)", (tmp_path / "rviz").read_text())[1]
    floor = "camera_optical_frame_floor"
    client.repeat_until(
        send, lambda: fixed_frame in links() and links()[fixed_frame].header.frame_id == floor
    )
    shift = links()[floor].transform.translation
    assert np.linalg.norm([shift.x, shift.y, shift.z]) == pytest.approx(photo.mount.height, rel=0.1)
    assert "/tf:=tf" in (tmp_path / "rviz").read_text()

    os.kill(int(re.search(r"mono_depth_node.*started with pid \[(\d+)", client.log)[1]), signal.SIGKILL)
    assert client.spin_until(lambda: "process has died" in client.log, 10)
    assert client.exchange(send, client.topics)
    assert client.stop_node() == 0


def test_with_no_calibration_rviz_still_gets_the_picture(client, photo, install, tmp_path):
    install(PACKAGE, "mono_depth_node", "import signal; signal.pause()")
    client.start([*LAUNCH, f"namespace:={client.namespace}", "rviz:=true"])
    client.subscribe("depth/view/camera", Image)
    client.repeat_until(
        lambda: client.publish("image", MESSAGES.image(photo.image, "rgb8", client.header())),
        lambda: client.received["depth/view/camera"],
    )
    assert client.received["depth/view/camera"][0].data.tobytes() == photo.image.tobytes()
    assert "depth/color:=depth/view/camera" in (tmp_path / "rviz").read_text()


def test_a_node_that_refuses_its_settings_fails_the_launch(install, tmp_path):
    file = tmp_path / "robot.yaml"
    file.write_text("/**: {ros__parameters: {mount_hieght: 0.3}}")
    log = failed_launch(f"params_file:={file}")
    assert "Did you mean 'mount_height'" in log
    assert log.count("process started") == 1


def test_a_node_that_crashes_at_every_start_fails_the_launch(install):
    install(PACKAGE, "mono_depth_node", "import os; os.kill(os.getpid(), 9)")
    assert failed_launch().count("process started") == 5


@pytest.mark.parametrize(
    ("argument", "reason"),
    [("mount_pich:=0.2", "Did you mean 'mount_pitch'"), ("mount_height:=20cm", "must be a number")],
)
def test_a_bad_argument_starts_nothing(install, argument, reason):
    log = failed_launch(argument)
    assert reason in log
    assert "process started" not in log


def test_an_including_file_gives_its_namespace_and_keeps_its_own_defaults(client, install, tmp_path):
    install(PACKAGE, "mono_depth_node", "import signal, sys; print(*sys.argv); signal.pause()")
    file = tmp_path / "robot.launch.py"
    file.write_text(
        f"""
from launch import LaunchDescription, actions, launch_description_sources, substitutions
from launch_ros.actions import PushRosNamespace
def generate_launch_description():
    ours = launch_description_sources.PythonLaunchDescriptionSource("{ROOT}/launch/mono_depth.launch.py")
    return LaunchDescription([
        PushRosNamespace("robot"),
        actions.IncludeLaunchDescription(ours, launch_arguments=[("namespace", "front")]),
        actions.DeclareLaunchArgument("autostart", default_value="its own"),
        actions.LogInfo(msg=["autostart is ", substitutions.LaunchConfiguration("autostart")]),
    ])
"""
    )
    client.start(["ros2", "launch", "--noninteractive", str(file)])
    assert client.spin_until(lambda: "__ns:=/robot/front" in client.log, 30), client.log
    assert "autostart is its own" in client.log


def test_the_nav2_example_gives_the_robots_size_to_all_and_lets_no_server_reach_the_base(
    client, install, tmp_path
):
    servers = {
        "nav2_controller": "controller_server",
        "nav2_planner": "planner_server",
        "nav2_behaviors": "behavior_server",
        "nav2_velocity_smoother": "velocity_smoother",
        "nav2_collision_monitor": "collision_monitor",
        "nav2_bt_navigator": "bt_navigator",
        "opennav_docking": "opennav_docking",
    }
    others = [("twist_mux", "twist_mux"), ("nav2_lifecycle_manager", "lifecycle_manager")]
    programs = [*servers.items(), *others, (PACKAGE, "mono_depth_node"), (PACKAGE, "mono_depth_gate")]
    for package, executable in programs:
        code = f"import signal, sys; print(*sys.argv, file=open('{tmp_path}/{executable}', 'w'))"
        install(package, executable, f"{code}; print('stands in'); signal.pause()")
    (own := tmp_path / "own.yaml").write_text("docking_server: {ros__parameters: {max_retries: 3}}")
    launch = (*LAUNCH[:-1], "nav2.launch.py")
    client.start([*launch, "robot_radius:=0.11", "robot_height:=0.2", f"nav2_params_file:={own}"])
    assert client.spin_until(lambda: client.log.count("stands in") == len(programs), 30), client.log

    def parameters(executable, section):
        files = re.findall(r"--params-file (\S+)", (tmp_path / executable).read_text())
        documents = [yaml.full_load(Path(file).read_text()) for file in files]
        return [each[section]["ros__parameters"] for each in documents if section in each][-1]

    for executable in servers.values():
        assert "cmd_vel:=cmd_vel_nav" in (tmp_path / executable).read_text()
    assert "cmd_vel_out:=cmd_vel" in (tmp_path / "twist_mux").read_text()
    assert parameters("mono_depth_node", "/mono_depth")["obstacle_max_height"] == 0.25
    assert parameters("mono_depth_gate", "/**")["robot_radius"] == 0.11
    assert parameters("planner_server", "/global_costmap/global_costmap")["robot_radius"] == 0.11
    refused = subprocess.run([*launch, "robot_raduis:=0.3"], capture_output=True, text=True, timeout=60)
    assert "Did you mean 'robot_radius'" in refused.stdout + refused.stderr
