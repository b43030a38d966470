"""Merges the shipped settings and the user's into the parameters that nav2.launch.py starts Nav2 with."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..settings.node import Nav2Settings
from ..settings.parameter_files import EVERY_NODE, read_parameter_values

Sections = dict[str, dict[str, Any]]  # by node, then by dotted name
_COSTMAPS = ("local_costmap", "global_costmap")
_SHIPPED = ("nav2_costmap.yaml", "nav2_collision_monitor.yaml", "twist_mux.yaml")
# A camera sees one side at a time. With a new plan each second, the robot turns to and fro between two ways.
_TREE = "navigate_w_recovery_and_replanning_only_if_path_becomes_invalid.xml"
_ZONE = "approach_zone"


@dataclass(frozen=True)
class Nav2Parameters:
    config: Path  # the folder of the shipped files
    trees: Path  # the folder of Nav2's behaviour trees
    settings: Nav2Settings
    odom_frame: str
    namespace: str
    is_humble: bool
    use_sim_time: bool

    def by_node(self) -> Sections:
        """The user's file goes over the example. Depth is added last, so that no file can drop it."""
        nodes = self._example()
        if self.settings.nav2_params_file:
            for node, values in _read(Path(self.settings.nav2_params_file).expanduser()).items():
                nodes[node] |= values
        shipped = {node: values for name in _SHIPPED for node, values in _read(self.config / name).items()}
        for costmap in _COSTMAPS:
            self._add_layers(nodes[costmap], shipped[costmap])
        self._add_zone(nodes["collision_monitor"], shipped["collision_monitor"])
        # The gate does the lock's work. The lock would swallow the gate's zero, and block every escape.
        unlocked = {name: value for name, value in shipped["twist_mux"].items() if "locks." not in name}
        nodes["twist_mux"] |= unlocked | {"use_stamped": self.settings.stamped_cmd_vel}
        for values in nodes.values():
            if values.get("enable_stamped_cmd_vel") and not self.settings.stamped_cmd_vel:
                raise InputError("nav2_params_file enables stamped velocities. Add stamped_cmd_vel:=true.")
            values["use_sim_time"] = self.use_sim_time
            values["enable_stamped_cmd_vel"] = self.settings.stamped_cmd_vel
        return nodes

    def as_file(self) -> dict[str, Any]:
        return {self._full_name(node): {"ros__parameters": values} for node, values in self.by_node().items()}

    def _full_name(self, node: str) -> str:
        return posixpath.join(self.namespace, f"{node}/{node}" if node in _COSTMAPS else node)

    def _topic(self, name: str) -> str:
        """In full, because a costmap has a namespace of its own."""
        return posixpath.join(self.namespace, name)

    def _example(self) -> Sections:
        nodes, settings = _read(self.config / "nav2_robot.yaml"), self.settings
        frames = {"odom": self.odom_frame, "base_footprint": settings.base_frame}
        frames["map"] = settings.map_frame or self.odom_frame
        for values in nodes.values():
            values |= {name: frames[value] for name, value in values.items() if "_frame" in name}
        nodes["bt_navigator"]["default_nav_to_pose_bt_xml"] = str(self.trees / _TREE)
        if settings.map_frame:
            world = nodes["global_costmap"]
            world |= {"rolling_window": False, "track_unknown_space": True}
            world |= {
                "plugins": ["static_layer", *world["plugins"]],
                "static_layer.map_topic": self._topic("map"),
            }
        if self.is_humble:  # its behaviours have one frame, which must be the local costmap's
            nodes["behavior_server"]["global_frame"] = self.odom_frame
        return nodes

    def _add_layers(self, costmap: dict[str, Any], depth_layer: dict[str, Any]) -> None:
        for name, value in depth_layer.items():
            # A stale costmap would halt Nav2 at a bare wall, before it could turn away.
            if not name.endswith("expected_update_rate"):
                costmap.setdefault(name, self._topic(value[1:]) if name.endswith(".topic") else value)
        costmap["robot_radius"] = self.settings.robot_radius
        costmap.setdefault("inflation_layer.inflation_radius", self.settings.robot_radius + 0.4)
        added = ["depth_layer"]
        if self.settings.scan:
            added.append("lidar_layer")
            costmap["lidar_layer.scan.topic"] = self._topic(self.settings.scan)
        layers = costmap["plugins"]
        inflation = [name for name in layers if "Inflation" in costmap.get(f"{name}.plugin", "")]
        at = layers.index(inflation[0]) if inflation else len(layers)
        costmap["plugins"] = [*layers[:at], *(name for name in added if name not in layers), *layers[at:]]

    def _add_zone(self, monitor: dict[str, Any], shipped: dict[str, Any]) -> None:
        topics = {"depth_scan": self._topic("depth/scan")}
        if self.settings.scan:
            topics["lidar_scan"] = self._topic(self.settings.scan)
        if self.is_humble:  # nav2_collision_monitor.yaml says why
            topics |= {f"{name}_again": topic for name, topic in topics.items()}
        for name, topic in topics.items():
            monitor |= {f"{name}.type": "scan", f"{name}.topic": topic}
        for key, names in (("observation_sources", topics), ("polygons", [_ZONE])):
            monitor[key] = list(dict.fromkeys([*monitor.get(key, []), *names]))
        for name, value in shipped.items():
            monitor.setdefault(name, value)
        if not self.is_humble:
            del monitor[f"{_ZONE}.max_points"]
        monitor |= {
            "cmd_vel_in_topic": "cmd_vel_gated",
            "cmd_vel_out_topic": shipped["cmd_vel_out_topic"],
            f"{_ZONE}.type": "polygon",
            f"{_ZONE}.footprint_topic": "depth/zone",
            # The gate judges whether depth is stale. Jazzy's monitor would block a turn away from a wall.
            "depth_scan.source_timeout": 0.0,
        }


def _read(path: Path) -> Sections:
    """A section counts for the node that its name ends in, whatever namespace it gives."""
    nodes: Sections = defaultdict(dict)
    for document in read_parameter_values(path):
        for keys, value in _leaves(document or {}, ()):
            split = keys.index("ros__parameters")
            node = keys[split - 1] if keys[split - 1] == EVERY_NODE else posixpath.basename(keys[split - 1])
            nodes[node][".".join(keys[split + 1 :])] = value
    return nodes


def _leaves(tree: dict[Any, Any], keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*keys, str(key)))
        else:
            yield (*keys, str(key)), value
