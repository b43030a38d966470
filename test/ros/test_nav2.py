"""The settings for Nav2, and the gate's node over real DDS. benchmarks/nav2.py runs them in real Nav2."""

import sys

import numpy as np
import pytest
import yaml
from support import ROOT

from depth_estimation_ros import InputError
from depth_estimation_ros.ros.nav2_parameters import Nav2Parameters
from depth_estimation_ros.settings.node import DECLARATIONS, Nav2Settings

OWN_FILE = """
/**/local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [voxels, inflate]
      robot_radius: 0.5
      inflate: {plugin: "nav2_costmap_2d::InflationLayer"}
collision_monitor:
  ros__parameters:
    cmd_vel_out_topic: cmd_vel
    polygons: [Footprint]
    observation_sources: [scan]
docking_server:
  ros__parameters:
    max_retries: 3
"""


def config(name):
    return yaml.safe_load((ROOT / "config" / name).read_text())


def parameters(is_humble=False, **settings):
    return Nav2Parameters(
        ROOT / "config", ROOT, Nav2Settings(**settings), "robot/odom", "/robot", is_humble, False
    )


def test_both_costmaps_get_one_layer_that_lets_floor_and_obstacles_through():
    layer, other = (
        section[name]["ros__parameters"]["depth_layer"]
        for name, section in config("nav2_costmap.yaml").items()
    )
    assert layer == other
    sources = {layer[name]["topic"]: layer[name] for name in layer["observation_sources"].split()}
    assert {topic: (source["marking"], source["clearing"]) for topic, source in sources.items()} == {
        "/depth/obstacles": (True, False),
        "/depth/clearing": (False, True),
        "/depth/clearing_scan": (False, True),
    }
    tallest = DECLARATIONS["obstacle_max_height"].default
    for limits in (layer, *sources.values()):
        assert limits["min_obstacle_height"] < 0 < tallest < limits["max_obstacle_height"]


def test_merged_by_hand_the_monitors_zero_comes_before_the_lock_closes():
    mux = config("twist_mux.yaml")["twist_mux"]["ros__parameters"]
    monitor = config("nav2_collision_monitor.yaml")["collision_monitor"]["ros__parameters"]
    assert mux["topics"]["navigation"]["topic"] == monitor["cmd_vel_out_topic"]
    assert mux["locks"]["depth"]["priority"] > mux["topics"]["navigation"]["priority"]
    assert monitor["source_timeout"] < DECLARATIONS["stale_after"].default < mux["locks"]["depth"]["timeout"]
    assert mux["use_stamped"] is False


@pytest.mark.parametrize("is_humble", [False, True])
def test_the_robots_size_frames_and_lidar_reach_every_node(is_humble):
    nodes = parameters(
        is_humble, robot_radius=0.11, scan="scan", base_frame="base", map_frame="world"
    ).by_node()
    assert nodes["local_costmap"]["plugins"] == ["depth_layer", "lidar_layer", "inflation_layer"]
    assert nodes["global_costmap"]["plugins"] == ["static_layer", *nodes["local_costmap"]["plugins"]]
    for name, frame in (("local_costmap", "robot/odom"), ("global_costmap", "world")):
        costmap = nodes[name]
        assert (costmap["robot_radius"], costmap["global_frame"]) == (0.11, frame)
        assert costmap["depth_layer.depth_marking.topic"] == "/robot/depth/obstacles"
    monitor = nodes["collision_monitor"]
    topics = sorted(monitor[f"{name}.topic"] for name in monitor["observation_sources"])
    assert topics == sorted(["/robot/depth/scan", "/robot/scan"] * (1 + is_humble))
    assert monitor.get("approach_zone.max_points") == (1 if is_humble else None)
    assert "base_footprint" not in str(nodes)
    assert "locks" not in str(nodes["twist_mux"])


def test_a_users_own_file_keeps_its_sensors_and_cannot_bypass_the_chain(tmp_path):
    (file := tmp_path / "own.yaml").write_text(OWN_FILE)
    nodes = parameters(nav2_params_file=file).by_node()
    assert nodes["local_costmap"]["plugins"] == ["voxels", "depth_layer", "inflate"]
    assert nodes["local_costmap"]["robot_radius"] == Nav2Settings.robot_radius
    monitor = nodes["collision_monitor"]
    assert monitor["observation_sources"] == ["scan", "depth_scan"]
    assert monitor["polygons"] == ["Footprint", "approach_zone"]
    assert monitor["cmd_vel_out_topic"] == nodes["twist_mux"]["topics.navigation.topic"]
    assert nodes["docking_server"]["max_retries"] == 3
    file.write_text("/**: {ros__parameters: {enable_stamped_cmd_vel: true}}")
    with pytest.raises(InputError, match="stamped_cmd_vel:=true"):
        parameters(nav2_params_file=file).by_node()
    file.write_text("controller_server:\n  controller_frequency: 5.0\n")
    with pytest.raises(InputError, match="ros__parameters"):
        parameters(nav2_params_file=file).by_node()


@pytest.mark.slow
def test_a_bare_wall_lets_the_robot_turn_and_a_dead_camera_or_node_gets_it_a_zero(client, photo):
    from geometry_msgs.msg import PolygonStamped, Twist, Vector3

    from depth_estimation_ros.tools.harness.process import NodeProcess

    def passes(expected, wanted, show):
        def send():
            show()
            client.publish(
                "cmd_vel_smoothed", Twist(linear=Vector3(x=wanted[0]), angular=Vector3(z=wanted[1]))
            )

        def last():
            return [(each.linear.x, each.angular.z) for each in client.received["cmd_vel_gated"]][-1:]

        client.received["cmd_vel_gated"].clear()
        client.repeat_until(send, lambda: last() == [expected], 30)

    def room():
        client.send_live(photo)

    def wall():
        client.send_frame(np.full_like(photo.image, 128), photo.camera)

    gate, ahead, spin, zero = NodeProcess(), (0.2, 0.0), (0.0, 0.5), (0.0, 0.0)
    gate.namespace = client.namespace
    gate.start_node(command=(sys.executable, "-c", "from depth_estimation_ros.ros.main import gate; gate()"))
    try:
        client.run("depth/clearing_scan", quality="fast", **photo.mount.as_settings())
        client.subscribe("cmd_vel_gated", Twist)
        client.subscribe("depth/zone", PolygonStamped)
        passes(ahead, ahead, room)
        # There is no pose, so nothing near is cleared, and the zone reaches past the blind zone.
        assert np.isnan(client.answer(photo.image, photo.camera)["depth/clearing_scan"].ranges).all()
        assert max(point.x for point in client.received["depth/zone"][-1].polygon.points) > 1
        passes(zero, ahead, wall)
        passes(spin, spin, wall)
        passes(zero, spin, lambda: None)
        passes(ahead, ahead, room)
        client.process.kill()
        client.process = None
        passes(zero, ahead, room)
    finally:
        gate.close()
