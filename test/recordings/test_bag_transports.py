"""The encodings, transports and frame names that drivers record, and the bags that we write."""

import gzip
import sqlite3
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
import yaml
from bag_writing import CAMERA, START, compressed, header, moment, tf, write_bag

from depth_estimation_ros import Camera
from depth_estimation_ros.geometry.rigid import IDENTITY
from depth_estimation_ros.messages.observing import Rig
from depth_estimation_ros.recordings.bags.storage import Bag, Record
from depth_estimation_ros.recordings.bags.supervision import supervised_frames
from depth_estimation_ros.recordings.bags.synchronizer import Synchronizer
from depth_estimation_ros.recordings.bags.topic_selection import Topics, choose_topics
from depth_estimation_ros.recordings.bags.transports import zstd
from depth_estimation_ros.recordings.bags.writing import MESSAGES, new_bag
from depth_estimation_ros.recordings.datasets import Frame

IMAGE, DEPTH = "/camera/color/image_raw", "/camera/aligned/image_raw"
LENS = Camera.from_fov(96, 64, 60)


def numbered(index):
    """A picture whose red tells its number."""
    image = np.full((64, 96, 3), (20 + 10 * index, 90, 200), np.uint8)
    image[:16, 2 * index : 2 * index + 16] = 255
    return Frame(image, np.full((64, 96), 2, np.float32), LENS, None)


def read(path, topics=None):
    warnings = []
    with Bag(path, warnings.append) as bag:
        frames = supervised_frames(Synchronizer(bag, Rig(), topics or Topics(), True))
        return [frame for _, frame in filter(None, frames)], warnings


def video_packets(codec, options):
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.gop_size = 96, 64, "yuv420p", 6
    encoder.time_base, encoder.framerate, encoder.options = Fraction(1, 10), 10, options
    frames = [av.VideoFrame.from_ndarray(numbered(index).image, "rgb24") for index in range(18)]
    for index, frame in enumerate(frames):
        frame.pts = index
    return [(packet.pts, bytes(packet)) for frame in (*frames, None) for packet in encoder.encode(frame)]


def video_message(kind, time, form, content):
    data, stamped = np.frombuffer(content, np.uint8), header(time)
    if kind == "ffmpeg":
        make = MESSAGES.kind("ffmpeg_image_transport_msgs/msg/FFMPEGPacket")
        return make(stamped, 96, 64, form, 0, 0, False, data)
    if kind == "foxglove":
        return MESSAGES.kind("foxglove_msgs/msg/CompressedVideo")(stamped.stamp, CAMERA, data, form)
    return compressed(time, form, content)


LIVE, B_FRAMES = {"tune": "zerolatency"}, {"x264-params": "bframes=2:b-adapt=0:scenecut=0"}


@pytest.mark.parametrize(
    ("kind", "form", "codec", "options", "stamps_by_capture", "missed"),
    [
        ("compressed", "h264", "libx264", LIVE, True, 0),
        ("compressed", "jpeg", "libx264", LIVE, True, 2),
        ("compressed", "h264", "libx264", B_FRAMES, False, 0),
        ("ffmpeg", "libx264", "libx264", B_FRAMES, True, 2),
        ("foxglove", "h265", "libx265", LIVE | {"x265-params": "log-level=none"}, True, 0),
        ("compressed", "vp8", "libvpx", {"b": "4M", "crf": "4"}, True, 0),
        ("foxglove", "av1", "libsvtav1", {"preset": "12"}, True, 0),
        ("foxglove", "vp9", "libvpx-vp9", {"deadline": "realtime"}, True, 0),
    ],
)
def test_each_frame_of_a_video_keeps_its_own_stamp(
    tmp_path, kind, form, codec, options, stamps_by_capture, missed
):
    moments = []
    # Run by root, SVT-AV1 gives its caller's thread real-time priority, which would starve later tests.
    with ThreadPoolExecutor(1) as thread:
        packets = thread.submit(video_packets, codec, options).result()
    for index, (captured, content) in list(enumerate(packets))[missed:]:
        time, messages = moment(index / 10, numbered(index))
        del messages[IMAGE]
        stamp = captured / 10 if stamps_by_capture else time
        moments.append((time, messages | {f"{IMAGE}/{kind}": video_message(kind, stamp, form, content)}))
    frames, warnings = read(write_bag(tmp_path / "bag", moments))
    expected = range(6 if missed else 0, 18)
    assert [round((frame.stamp - START) * 10) for frame in frames] == list(expected)
    for index, frame in zip(expected, frames, strict=True):
        assert np.abs(frame.image[40:].astype(int) - numbered(index).image[40:]).mean() < 3
    assert ["key frame" in warning for warning in warnings] == [True] * bool(missed)


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress])
def test_the_zstd_transport(tmp_path, compress):
    time, messages = moment(0, numbered(3))
    for topic in (IMAGE, DEPTH):
        raw = messages.pop(topic)
        fields = struct.pack("<IIBII", 64, 96, 0, raw.step, len(raw.encoding)) + raw.encoding.encode()
        messages[f"{topic}/zstd"] = compressed(0, "zstd", fields + compress(raw.data.tobytes()))
    (frame,), _ = read(write_bag(tmp_path / "bag", [(time, messages)]))
    assert np.array_equal(frame.image, numbered(3).image)
    assert np.allclose(frame.depth, 2)


@pytest.mark.parametrize(
    ("image", "info", "depth", "depth_info"),
    [
        (f"/{CAMERA}", CAMERA, CAMERA, None),
        (CAMERA, CAMERA, f"/{CAMERA}", None),
        ("", CAMERA, CAMERA, None),
        ("", "", "", None),
        (CAMERA, CAMERA, "/tof", "tof"),
        (CAMERA, CAMERA, "tof", "/tof"),
        (CAMERA, CAMERA, "", "tof"),
        (CAMERA, CAMERA, "tof", ""),
    ],
)
def test_frame_ids_as_drivers_spell_or_leave_them(tmp_path, image, info, depth, depth_info):
    time, messages = moment(0, numbered(0))
    for message, frame in zip(messages.values(), (image, info, depth), strict=True):
        message.header.frame_id = frame
    if depth_info is not None:
        messages["/camera/aligned/camera_info"] = MESSAGES.camera_info(LENS, header(0, depth_info))
        messages["/tf_static"] = tf(0, (CAMERA, "tof", IDENTITY))
    (frame,), _ = read(write_bag(tmp_path / "bag", [(time, messages)]))
    assert np.allclose(frame.depth, 2)


@pytest.mark.parametrize(("depth_baseline", "empty_columns"), [(0.12, 0), (0, 5)])
def test_depth_is_carried_to_a_stereo_pairs_second_camera(tmp_path, depth_baseline, empty_columns):
    time, messages = moment(0, numbered(0))
    messages["/camera/aligned/camera_info"] = MESSAGES.camera_info(LENS, header(0))
    messages["/camera/aligned/camera_info"].p[3] = -depth_baseline * LENS.fx
    messages["/camera/color/camera_info"].p[3] = -0.12 * LENS.fx
    (frame,), _ = read(write_bag(tmp_path / "bag", [(time, messages)]))
    assert np.flatnonzero(frame.depth[32] == 0).tolist() == list(range(96 - empty_columns, 96))


@pytest.mark.parametrize(
    ("topics", "named", "expected"),
    [
        (["/depth_camera/ir/image_raw", "/camera/aligned_depth_to_infra1/image_raw"], "", 0),
        (["/k4a/depth/image_raw", "/k4a/image"], "", 1),
        (["/tof/a", "/tof/b"], "/tof/b", 1),
    ],
)
def test_infrared_and_depth_are_told_apart_in_16uc1(tmp_path, topics, named, expected):
    image = MESSAGES.image(np.ones((64, 96), np.uint16), "16UC1", header(0))
    with Bag(write_bag(tmp_path / "bag", [(0, dict.fromkeys(topics, image))]), print) as bag:
        chosen = choose_topics(bag, Topics(named), False, True)
    assert (chosen.image, chosen.supervision) == (topics[expected], topics[1 - expected])


def test_of_one_cameras_transports_the_plainest_is_read(tmp_path):
    jpeg = compressed(0, "jpeg", cv2.imencode(".jpg", numbered(0).image)[1].tobytes())
    messages = {"/a/compressed": jpeg, "/b/ffmpeg": video_message("ffmpeg", 0, "libx264", b"\0\0\1\x67")}
    with Bag(write_bag(tmp_path / "bag", [(0, messages)]), print) as bag:
        assert choose_topics(bag, Topics(), False, False).image == "/a/compressed"


def test_a_new_bag_is_one_that_humble_can_play(tmp_path):
    """Humble has only the sqlite3 plug-in, and takes each topic's QoS as a string with numbers for names."""
    out = tmp_path / "run #2? 50%41"
    with new_bag(out) as bag:
        bag.write(Record("/tf_static", 1, tf(0, ("base", CAMERA, IDENTITY))))
    assert list(tmp_path.iterdir()) == [out]
    metadata = yaml.safe_load((out / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    assert (metadata["version"], metadata["storage_identifier"]) == (8, "sqlite3")
    (topic,) = metadata["topics_with_message_count"]
    assert yaml.safe_load(topic["topic_metadata"]["offered_qos_profiles"])[0]["durability"] == 1
    with closing(sqlite3.connect(out / metadata["relative_file_paths"][0])) as database:
        query = "SELECT timestamp, name FROM messages JOIN topics ON messages.topic_id = topics.id"
        assert database.execute(query).fetchall() == [(1, "/tf_static")]
    with new_bag(tmp_path / "other", "mcap"):
        pass
    assert (tmp_path / "other/other.mcap").exists()
