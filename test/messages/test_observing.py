"""From messages and TF to an observation, as the node and bags both do it."""

from types import SimpleNamespace

import numpy as np
import pytest
from bag_writing import header, tf

from depth_estimation_ros import Camera, InputError, Mount
from depth_estimation_ros.geometry.optical_frame import BODY_FROM_OPTICAL
from depth_estimation_ros.geometry.rigid import Rigid
from depth_estimation_ros.messages.observing import Locator, MountLostError, Rig, observe
from depth_estimation_ros.messages.topics import build_transforms
from depth_estimation_ros.messages.transform_tree import TransformTree
from depth_estimation_ros.observation import Observation
from depth_estimation_ros.recordings.bags.writing import MESSAGES

MOUNT = Mount(0.4, 0.2)
FLOOR_FROM_BODY = Rigid.optical_from_floor(MOUNT).inverse().after(BODY_FROM_OPTICAL.inverse())


def locator(is_static=True):
    tree = TransformTree()
    tree.add(tf(0, ("base_footprint", "camera_link", FLOOR_FROM_BODY)), is_static)
    return Locator(tree)


@pytest.mark.parametrize("given", [None, MOUNT])
def test_a_body_frame_is_noticed_with_or_without_mount_parameters(given):
    stamped = header(0, "camera_link")
    ahead = MESSAGES.cloud(np.float32([[2, 0, 0]]), stamped)
    placement = locator().place(stamped, Rig(mount=given), {"anchor/points": [ahead]})
    assert placement.optical_frame == "camera_link_depth_optical"
    assert vars(placement.mount) == pytest.approx(vars(MOUNT))
    assert np.allclose(placement.anchors, [[0, 0, 2]])


def test_tf_that_stops_loses_the_mount_unless_parameters_give_it():
    with pytest.raises(MountLostError):
        locator(is_static=False).place(header(5, "camera_link"), Rig(), {})
    assert locator(is_static=False).place(header(5, "camera_link"), Rig(mount=MOUNT), {}).in_body_frame


def test_an_anchor_that_is_late_or_unlinked_is_reported_and_the_other_is_used():
    def cloud(time, frame):
        return [MESSAGES.cloud(np.float32([[0, 0, 1]]), header(time, frame))]

    anchors = {"late": cloud(-1, "camera"), "unlinked": cloud(0, "tof"), "good": cloud(-0.1, "camera")}
    placement = locator().place(header(0, "camera"), Rig(), anchors)
    assert placement.anchors.tolist() == [[0, 0, 1]]
    assert "late is not used. Its nearest stamp is 1.00 s" in placement.anchor_problem
    assert "unlinked is not used. TF does not link" in placement.anchor_problem


def test_the_pose_is_the_optical_frames_at_the_images_stamp_or_none():
    tree = TransformTree()
    tree.add(tf(0, ("base_footprint", "camera_link", FLOOR_FROM_BODY)), is_static=True)
    assert Locator(tree).place(header(1, "camera_link"), Rig(), {}).pose is None
    for time in (0, 2):
        tree.add(tf(time, ("odom", "base_footprint", Rigid(np.eye(3), np.array([time, 0.0, 0.0])))), False)
    assert Locator(tree).place(header(3, "camera_link"), Rig(), {}).pose is None
    image = MESSAGES.image(np.zeros((24, 32), np.uint8), "mono8", header(1, "camera_link"))
    placement = Locator(tree).place(image.header, Rig(), {})
    pose = observe(image, placement, lambda size: Camera.from_fov(*size, 60)).pose
    assert np.allclose(pose @ [0, 0, 1, 1], [1 + np.cos(0.2), 0, 0.4 - np.sin(0.2), 1])


@pytest.mark.parametrize(
    ("pose", "stamp", "reason"),
    [
        (np.eye(4), None, "stamp"),
        (np.eye(3), 0.0, "4x4"),
        (np.full((4, 4), np.nan), 0.0, "finite"),
        (np.diag([2, 2, 2, 1]), 0.0, "rigid"),
        (np.diag([1, 1, -1, 1]), 0.0, "rigid"),
        (np.eye(4) + np.eye(4, k=-3), 0.0, "rigid"),
    ],
)
def test_a_pose_must_be_rigid_and_stamped(pose, stamp, reason):
    with pytest.raises(InputError, match=reason):
        Observation(np.zeros((24, 32), np.uint8), Camera.from_fov(32, 24, 60), stamp=stamp, pose=pose)


def info_with_baseline(frame, right, down=0.0):
    info = MESSAGES.camera_info(Camera(64, 48, 50, 50, 32, 24), header(0, frame))
    info.p[[3, 7]] = -50 * right, -50 * down
    return info


@pytest.mark.parametrize(
    ("frame", "baseline", "offset"),
    [
        ("left_camera_optical_frame", (0.12, 0), (0.12, 0)),
        ("camera_infra1_optical_frame", (0.05, 0), (0.05, 0)),
        ("stereo_optical_frame", (0.12, 0), (0.12, 0)),
        ("right_arm_leftCamera_optical", (0.12, 0), (0.12, 0)),
        ("stereo_optical_frame", (0, 0.1), (0, 0.1)),
        ("zed_right_camera_optical_frame", (0.12, 0), (0, 0)),
        ("camera_infra2_optical_frame", (-0.05, 0), (0, 0)),
        ("oak_left_camera_optical_frame", (-0.075, 0), (0, 0)),
    ],
)
def test_a_stereo_pairs_second_camera_is_placed_by_p_unless_it_names_its_own_frame(frame, baseline, offset):
    origin = MESSAGES.cloud(np.float32([[0, 0, 0]]), header(0, frame))
    info = info_with_baseline(frame, *baseline)
    placement = Locator(TransformTree()).place(origin.header, Rig(), {"anchor/points": [origin]}, info=info)
    assert placement.optical_frame == frame + "_depth_optical" * any(offset)
    assert np.allclose(placement.anchors, [[-offset[0], -offset[1], 0]])
    links = build_transforms(MESSAGES, SimpleNamespace(mount=None), placement)
    shifts = [(link.transform.translation.x, link.transform.translation.y) for link in links]
    assert shifts == [pytest.approx(offset)] * any(offset)


def test_the_mount_is_the_second_cameras_own_even_in_a_body_frame():
    info = info_with_baseline("camera_link", 0, 0.1)
    placement = locator().place(info.header, Rig(), {}, info=info)
    assert placement.mount.height == pytest.approx(0.4 - 0.1 * np.cos(0.2))


def test_a_baseline_in_millimetres_is_refused():
    info = info_with_baseline("left_optical", 120)
    with pytest.raises(InputError, match="120 m from"):
        locator().place(info.header, Rig(), {}, info=info)


@pytest.mark.parametrize("spelling", ["/camera_link", "camera_link\0", " camera_link", ""])
def test_outputs_name_the_frame_as_tf_does(spelling):
    placement = locator().place(header(0, spelling), Rig(), {}, info=info_with_baseline("/camera_link", 0))
    assert placement.optical_frame == "camera_link_depth_optical"
    assert vars(placement.mount) == pytest.approx(vars(MOUNT))
