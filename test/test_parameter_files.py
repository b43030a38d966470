"""What ROS would ignore or misread in a parameter file, or on the command line, is refused."""

import re

import pytest
from support import ROOT

from depth_estimation_ros import InputError
from depth_estimation_ros.ros.arguments import RosArguments
from depth_estimation_ros.settings.node import DECLARATIONS
from depth_estimation_ros.settings.spelling import intended_name


@pytest.fixture
def check(tmp_path):
    def check(text, *arguments):
        file = tmp_path / "robot.yaml"
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        argv = ["node", "--ros-args", "--params-file", str(file), *arguments]
        RosArguments(argv, "mono_depth").check_parameters()

    return check


def section(*lines, node="/**"):
    return f"{node}:\n  ros__parameters:\n" + "".join(f"    {line}\n" for line in lines)


@pytest.mark.parametrize(
    ("line", "intended"),
    [
        ("mount_ptich: 0.2", "mount_pitch"),
        ("mont_hight: 0.2", "mount_height"),
        ("Mount_Roll: 0.2", "mount_roll"),
        ("mountHeight: 0.2", "mount_height"),
        ("cliff-depth: 0.2", "cliff_depth"),
        ("self mask: a.png", "self_mask"),
        ("\xa0mount_height: 0.2", "mount_height"),
        ("mount: {pitch: 0.2}", "mount_pitch"),
        ("mount.height_cm: 20", "mount_height"),
        ("front: {mount_height: 0.2, fps: 30}", "mount_height"),
        ("mono_depth: {quality: fast}", "quality"),
        ("ros__parameters: {max_range: 3}", "max_range"),
        ("mount_height: {value: 0.2}", "mount_height"),
        ("mount_pitch_deg: 10", "mount_pitch"),
        ("mount_pitch_in_degrees: 10", "mount_pitch"),
        ("max_rate_hz: 10", "max_rate"),
        ("stale_after_ms: 500", "stale_after"),
        ("horizontal_fov: 70", "horizontal_fov_deg"),
        ("horizontal_fov_rad: 1.2", "horizontal_fov_deg"),
        ("modle: a.onnx", "model"),
        ("use_simtime: true", "use_sim_time"),
    ],
)
def test_a_misspelt_name_is_refused_with_the_nearest(check, line, intended):
    with pytest.raises(InputError, match=f"robot.yaml, line 4.*Did you mean '{intended}'"):
        check(section("threads: 2", line))


def test_every_name_is_known_with_any_letter_dropped():
    for name in DECLARATIONS:
        for typo in {name[:cut] + name[cut + 1 :] for cut in range(len(name))} - {"mode"}:
            assert intended_name(typo, [name]) == name, typo


def test_other_nodes_names_are_allowed_for_every_node_but_not_for_ours_alone(check):
    names = """min_obstacle_height max_obstacle_height obstacle_max_range obstacle_min_range min_range
    range_max mode frame_id base_frame color_frame odom_frame max_angle max_age min_rate frame_rate thresh
    declination camera_name image_height jpeg_quality rectify scan.max_range lidar.model"""
    moveit = "mono_depth: {sensor_plugin: octomap, max_range: 1.5}"
    check(section(moveit, *(f"{name}: 1" for name in names.split())))
    check(section("use_sim_time: true", "qos_overrides./tf.publisher.depth: 5", node="mono_depth"))
    with pytest.raises(InputError, match="no parameter 'min_range'"):
        check(section("min_range: 1", node="mono_depth"))


def test_the_shipped_files_pass_alone_and_together(check):
    files = [path.read_text() for path in (ROOT / "config").glob("*.yaml") if "moveit" not in path.name]
    for text in (*files, "\n".join(files)):
        check(text, "-r", "__ns:=/front")


@pytest.mark.parametrize(
    ("written", "namespace"),
    [
        ("mono_dept", "/"),
        ("mono_depth_node", "/"),
        ("depth", "/"),
        ("mono_depth", "/front"),
        ("/*", "/front"),
    ],
)
def test_a_section_that_misses_the_node_is_refused(check, written, namespace):
    with pytest.raises(InputError, match="ROS would ignore it"):
        check(
            section("use_sim_time: true") + section("mount_height: 0.2", node=written),
            "-r",
            f"__ns:={namespace}",
        )


def test_one_file_may_serve_several_cameras(check):
    text = section("quality: fast") + section("mount_height: 0.2", node="/cam1/mono_depth")
    for namespace in ("/cam1", "/cam2"):
        check(text, "-r", f"__ns:={namespace}")
    check("".join(section("mount_height: 1", node=name) for name in ("eye1", "eye2")), "-r", "__node:=eye2")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("/**:\n  ros__parameters:\n\tquality: fast\n", "line 3.*tab"),
        (section("mount_height:", "quality: fast"), "line 3: mount_height has no value"),
        (section(), "needs 'name: value' lines"),
        ("mount_height: 0.2\n", "'mount_height' is not under 'ros__parameters:'"),
        (section("quality: fast").replace("__", "_"), "two underscores"),
        (section("mount_height:0.2", "quality: fast"), "space after each colon"),
        (section("mount_height: 0.2", "mount_height: 0.3"), "line 4: mount_height is given twice"),
        (section("horizontal_fov_deg: 070"), "octal number 56"),
        (section("floor_frame: null"), "no TF frame"),
        (section("floor_frame: “base_link”"), "no TF frame"),
        (section("fixed_frame: odom;"), "no TF frame"),
        (section("a: &height 0.2", "mount_height: *height"), "aliases"),
        (section("# hauteur de la caméra", "mount_height: 0.2").encode("latin-1"), "UTF-8"),
    ],
)
def test_a_broken_file_gets_a_message(check, text, reason):
    with pytest.raises(InputError, match=re.compile(reason)):
        check(text)


def test_the_command_line_is_checked_too(check):
    check("", "-p", "mount_pitch:=0.1", "-p", "other:mount_pich:=0.1", "-p", "floor_frame:=''")
    with pytest.raises(InputError, match="Did you mean 'mount_pitch'"):
        check("", "-p", "mono_depth:mount_pich:=0.1")


def test_a_number_in_quotes_is_refused_for_its_quotes():
    with pytest.raises(InputError, match="no quotes"):
        DECLARATIONS["mount_height"].check("mount_height", "0.2")


def test_topics_resolve_as_ros_resolves_them():
    argv = (
        "node -r /tf:=/no --ros-args -r __ns:=/a -r /tf:=tf -r b:camera_info:=no --remap camera_info:=~/info"
    )
    arguments = RosArguments(argv.split(), "mono_depth")
    resolved = [arguments.topic(name) for name in ("/tf", "/tf_static", "camera_info", "anchor/scan")]
    assert resolved == ["/a/tf", "/tf_static", "/a/mono_depth/info", "/a/anchor/scan"]
