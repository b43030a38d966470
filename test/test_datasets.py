import pytest

from depth_estimation_ros import InputError, Mount
from depth_estimation_ros.datasets import list_frames

CLEAN = """image,depth,fx,fy,cx,cy,mount_height,mount_pitch,mount_roll
a/1.jpg,a/1.png,500.5,501,320,240,0.3,0.1,0
a/2.jpg,a/2.png,500.5,501,320,240,,,
"""


def listed(folder, text):
    (folder / "frames.csv").write_bytes(text.encode())
    return list_frames(folder)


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


def test_the_tum_layout(data):
    frames = list_frames(data / "tum_fr1_rpy")
    frame = frames[0].load()
    assert len(frames) >= 40
    assert frame.camera.fx == 517.3
    assert 0.5 < frame.depth[frame.depth > 0].mean() < 3
