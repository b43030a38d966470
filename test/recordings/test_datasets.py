import subprocess
import sys

import cv2
import numpy as np
import pytest

from depth_estimation_ros import InputError, Mount
from depth_estimation_ros.recordings.datasets import list_frames

CLEAN = """image,depth,fx,fy,cx,cy,mount_height,mount_pitch,mount_roll
a/1.jpg,a/1.png,500.5,501,320,240,0.3,0.1,0
a/2.jpg,a/2.png,500.5,501,320,240,,,
"""


def listed(folder, text):
    (folder / "frames.csv").write_bytes(text.encode())
    return list(list_frames(folder))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n").replace("/", "\\"),
        "My frames,,\n\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
        CLEAN.replace(",", ";").replace("500.5", "500,5").replace("0.3", "0,3"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace("image", "Image").replace("mount_height", '"Mount Height"'),
    ],
)
def test_lists_as_people_save_them(tmp_path, text):
    clean = listed(tmp_path, CLEAN)
    assert [frame.mount for frame in clean] == [Mount(0.3, 0.1, 0), None]
    assert listed(tmp_path, text) == clean


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("501", "abc", "line 2: fy is 'abc'"),
        ("0.3", "0,3", "more cells"),
        ("fx,", "f,", "no header"),
        ("0.1", "", "mount_pitch"),
    ],
)
def test_mistakes_name_their_place(tmp_path, old, new, reason):
    with pytest.raises(InputError, match=reason):
        listed(tmp_path, CLEAN.replace(old, new))


POSED = """image,depth,fx,fy,cx,cy,stamp,x,y,z,qx,qy,qz,qw
rgb.png,depth.png,130,130,80,60,7.5,1,2,3,0,0,0.7071,0.7071
rgb.png,depth.png,130,130,80,60,7.6,,,,,,,
"""


def test_a_list_without_poses_may_keep_what_it_likes_under_stamp(tmp_path):
    (tmp_path / "frames.csv").write_text(
        "image,depth,fx,fy,cx,cy,stamp,x\na.png,b.png,500,500,320,240,noon,left"
    )
    assert [(stored.stamp, stored.pose) for stored in list_frames(tmp_path)] == [(None, None)]


def test_a_list_gives_stamps_and_poses(one_frame_set, tmp_path):
    for name in ("rgb.png", "depth.png"):
        (tmp_path / name).symlink_to(one_frame_set / name)
    posed, lost = (stored.load().observation() for stored in listed(tmp_path, POSED))
    assert (posed.stamp, lost.stamp, lost.pose) == (7.5, 7.6, None)
    assert np.allclose(posed.pose @ (1, 0, 0, 1), (1, 3, 3, 1))


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [("7.5", "", "stamp is ''"), ("7.6", "nan", "line 3: stamp"), ("0.7071,0.7071", "90,1", "length is 1")],
)
def test_a_bad_pose_is_refused(tmp_path, old, new, reason):
    with pytest.raises(InputError, match=reason):
        listed(tmp_path, POSED.replace(old, new))


def test_tum_poses_are_interpolated_but_not_across_a_gap(tmp_path):
    for name in ("rgb", "depth"):
        (tmp_path / f"{name}.txt").write_text("".join(f"{at} {name}/{at}.png\n" for at in (1.025, 1.5, 2.01)))
    (tmp_path / "groundtruth.txt").write_text(
        "# poses\n1 0 0 0 0 0 0 1\n1.1 4 0 0 0 0 0 -1\n1.5 0 0 0 0 0 0 0\n2 9 0 0 0 0 0 1\n"
    )
    between, lost, last = (stored.pose for stored in list_frames(tmp_path))
    assert between == pytest.approx((1, 0, 0, 0, 0, 0, 1))
    assert (lost, last[0]) == (None, 9)


def test_the_tum_layout(data):
    frames = list_frames(data / "tum_fr1_rpy")
    frame = frames[0].load()
    assert len(frames) >= 40
    assert frame.camera.fx == 517.3
    assert 0.5 < frame.depth[frame.depth > 0].mean() < 3


@pytest.mark.slow
def test_a_hundred_thousand_frames_take_no_memory_to_speak_of(tmp_path):
    rows = "".join(f"s{n // 50}/rgb_{n}.jpg,s{n // 50}/d_{n}.png,500,500,320,240\n" for n in range(100_000))
    (tmp_path / "frames.csv").write_text("image,depth,fx,fy,cx,cy\n" + rows)
    # In a process of its own, since tracemalloc also counts what earlier tests' threads allocate.
    script = """
import pathlib, sys, tracemalloc
from depth_estimation_ros.recordings.datasets import list_frames
tracemalloc.start()
frames = list_frames(pathlib.Path(sys.argv[1]))
print(tracemalloc.get_traced_memory()[1], len(frames), frames[-1].name, frames[73].scene)
"""
    peak, *found = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).split()
    assert found == ["100000", "s1999/rgb_99999.jpg", "s1"]
    assert int(peak) < 2e6


def test_the_bts_layout_with_and_without_its_list(data, tmp_path):
    expected = list_frames(data / "nyu_train")[0]
    for split in ("sync", "official_splits/test"):
        (tmp_path / split / expected.scene).mkdir(parents=True)
        for name in (expected.name, expected.depth):
            (tmp_path / split / name).symlink_to(expected.folder / name)
    (tmp_path / "sync/list.txt").write_text(f"\r\n/{expected.name} /{expected.depth} 518.8579\r\n")
    (found,), (listed,) = list_frames(tmp_path), list_frames(tmp_path / "sync/list.txt")
    assert found.name.startswith("sync/")
    assert [frame.name[:8] for frame in list_frames(tmp_path, for_testing=True)] == ["official"]
    for frame in (found.load(), listed.load()):
        assert frame.camera == expected.load().camera
        assert np.array_equal(frame.depth, expected.load().depth)


def test_other_pictures_are_never_given_nyus_lens(tmp_path):
    cv2.imwrite(str(tmp_path / "rgb_1.png"), np.zeros((720, 1280, 3), np.uint8))
    cv2.imwrite(str(tmp_path / "sync_depth_1.png"), np.ones((720, 1280), np.uint16))
    with pytest.raises(InputError, match=r"camera\.yaml"):
        list_frames(tmp_path)[0].load()


def test_nyus_mat_file_and_its_split(photo, tmp_path):
    import h5py
    from scipy.io import savemat

    with h5py.File(tmp_path / "nyu_depth_v2_labeled.mat", "w", userblock_size=512) as file:
        file["images"] = [np.roll(photo.image, shift, 1).T for shift in range(3)]
        file["rawDepths"] = [photo.depth.T + shift for shift in range(3)]
        names = [
            file.create_dataset(f"#refs#/{n}", data=np.uint16([[ord(c)] for c in f"room_{n}"])) for n in "abc"
        ]
        file.create_dataset("scenes", data=[[name.ref for name in names]], dtype=h5py.ref_dtype)
    with pytest.raises(InputError, match=r"splits\.mat"):
        list_frames(tmp_path)
    savemat(tmp_path / "splits.mat", {"trainNdxs": np.uint16([[2], [3]]), "testNdxs": np.uint16([[1]])})
    assert [frame.scene for frame in list_frames(tmp_path)] == ["room_b", "room_c"]
    (frame,) = (stored.load() for stored in list_frames(tmp_path, for_testing=True))
    assert np.array_equal(frame.image, photo.image)
    assert np.array_equal(frame.depth, photo.depth)
