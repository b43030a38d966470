"""The installed node over real DDS, while the system around it breaks and mends."""

import functools
import itertools
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import ROOT, difference

pytest.importorskip("rclpy")
from diagnostic_msgs.msg import DiagnosticStatus
from lifecycle_msgs.msg import Transition
from node_driver import Driver, floats
from rclpy.time import Time
from rosgraph_msgs.msg import Clock

from depth_estimation_ros.geometry.projection import depth_points
from depth_estimation_ros.inference.model_file import EMBEDDED, ModelFile
from depth_estimation_ros.messages.builders import seconds
from depth_estimation_ros.ros.messages import MESSAGES

pytestmark = pytest.mark.slow


@pytest.fixture
def peer(client):
    started = []

    def start(role):
        command = [sys.executable, ROOT / "test/doubles/peer.py", client.namespace, role]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def stamped(time):
    return MESSAGES.header(Time(nanoseconds=round(time * 1e9)).to_msg(), "camera_optical_frame")


def show(client, photo, header):
    client.publish("camera_info", MESSAGES.camera_info(photo.camera, header))
    client.publish("image", MESSAGES.image(photo.image, "rgb8", header))
    return seconds(header.stamp)


def failed_frames(client):
    """Not 0 at first: an image may be discovered before its calibration."""
    return client.next_diagnostics()["frames_failed"]


def test_a_camera_that_is_killed_stops_the_robot_and_its_successor_is_followed(client, peer):
    client.run(mount_height=1.1, mount_pitch=0.26, quality="fast")
    for role in ("reliable", "best_effort"):
        camera = peer(role)
        client.stop_turns(False)
        assert client.spin_until(lambda: client.received["depth/image"], 10)
        assert client.received["depth/image"][-1].header.frame_id == f"{role}_optical"
        camera.kill()
        client.stop_turns(True, within=1)
        assert client.status("No images")["level"] == DiagnosticStatus.ERROR
        client.received["depth/image"].clear()


def test_a_frozen_subscriber_holds_up_no_other_and_catches_up(client, peer, photo):
    client.run("depth/image", "depth/points", quality="fast")
    frozen = peer("subscriber")
    readers = lambda: client.node.count_subscribers(f"{client.namespace}/depth/points")  # noqa: E731
    assert client.spin_until(lambda: readers() == 2, 30)
    client.answer(photo.image, photo.camera)
    failed = failed_frames(client)
    frozen.send_signal(signal.SIGSTOP)
    for _ in range(40):  # several times what the node's shared memory holds
        client.answer(photo.image, photo.camera)
    assert failed_frames(client) == failed
    frozen.send_signal(signal.SIGCONT)
    client.answer(photo.image, photo.camera)
    client.spin_for(1)
    frozen.kill()
    assert 1 <= frozen.stdout.read().count(b"cloud") < 20


def test_a_bag_that_loops_is_answered_and_carries_no_scale_over(client, photo, reference):
    client.run(filter_edges=False)
    doubled = 2 * depth_points(np.where(reference < 10, reference, 0), photo.camera)[::300]
    times = itertools.count(1000, 0.05)

    def send_with_anchors():
        header = stamped(next(times))
        client.publish("anchor/points", MESSAGES.cloud(doubled, header))
        return show(client, photo, header)

    client.status("scale 2.0", send_with_anchors)
    times = itertools.count(990, 0.05)
    answer = client.exchange(lambda: show(client, photo, stamped(next(times))), client.topics)
    assert difference(floats(answer["depth/image"]), reference) < 0.001


def test_while_simulated_time_stands_still_frames_are_answered_and_silence_is_noticed(client, photo):
    client.run(use_sim_time=True, mount_height=photo.mount.height, mount_pitch=photo.mount.pitch)
    now = stamped(5)

    def send():
        client.publish("/clock", Clock(clock=now.stamp))
        return show(client, photo, now)

    client.stop_turns(False, send)
    assert client.exchange(send, client.topics)
    client.stop_turns(True)
    # Frames may still have been on their way, so the silence counts from the last answer.
    assert time.perf_counter() - client.answered(seconds(now.stamp), client.topics) < 1
    assert client.status("No images")["level"] == DiagnosticStatus.ERROR
    client.stop_turns(False, send)


def test_no_frame_sees_half_of_a_change_of_parameters(client, photo):
    topics = ("depth/camera_info", "depth/image", "depth/points")
    choices = {640: {"decimation": 1, "cloud_decimation": 4}, 320: {"decimation": 2, "cloud_decimation": 2}}
    client.run(*topics, quality="fast", **choices[640])
    client.answer(photo.image, photo.camera)
    failed = failed_frames(client)
    client.node.create_timer(0.02, lambda: client.send_frame(photo.image, photo.camera))
    seen = set()

    def widths_since(stamp):
        """Of the depth in any later frame. The node drops most frames, so waiting for a given one is slow."""
        infos, depths, clouds = ({seconds(m.header.stamp): m for m in client.received[t]} for t in topics)
        whole = infos.keys() & depths.keys() & clouds.keys()
        seen.update((infos[t].width, depths[t].width, clouds[t].width) for t in whole)
        return {depths[t].width for t in whole if t >= stamp}

    for width in (320, 640) * 3:
        assert client.set(**choices[width]).successful
        answered = functools.partial(widths_since, client.send_frame(photo.image, photo.camera)[0])
        assert client.spin_until(answered, 60), client.log
        assert answered() == {width}
    assert seen == {(640, 640, 160), (320, 320, 160)}
    assert failed_frames(client) == failed


def test_transitions_under_a_running_camera_leak_no_threads(client, photo):
    client.run(quality="fast")
    client.node.create_timer(0.05, lambda: client.send_frame(photo.image, photo.camera))
    threads = []
    for steps in (("DEACTIVATE", "CLEANUP", "CONFIGURE", "ACTIVATE"), ("DEACTIVATE", "ACTIVATE")) * 2:
        assert client.answer(photo.image, photo.camera)
        threads.append(len(list(Path(f"/proc/{client.process.pid}/task").iterdir())))
        for step in steps:
            assert client.transition(getattr(Transition, f"TRANSITION_{step}"))
    assert client.answer(photo.image, photo.camera)
    assert max(threads) == threads[0]
    assert client.stop_node() == 0
    assert "Traceback" not in client.log


def test_two_cameras_in_two_namespaces_keep_apart(client, photo, estimator):
    mirrored = np.ascontiguousarray(photo.image[:, ::-1])
    with Driver() as other:
        sides = ((client, photo.image), (other, mirrored))
        for side, _ in sides:
            side.run(filter_edges=False)
        for side, image in sides * 2:
            depth = floats(side.answer(image, photo.camera)["depth/image"])
            assert difference(depth, estimator.estimate(image, photo.camera).depth) < 1e-5
        assert not client.arrivals["depth/image"].keys() & other.arrivals["depth/image"].keys()
        assert other.stop_node() == 0
    assert client.answer(photo.image, photo.camera)


def test_a_model_cut_short_or_too_new_is_named_and_another_can_be_set(client, photo, tmp_path):
    (tmp_path / "cut.onnx").write_bytes(EMBEDDED.read_bytes()[:5_000_000])
    newer = ModelFile.open().graph()
    newer.metadata_props[0].value = '{"format_version": 2}'
    onnx.save(newer, tmp_path / "newer.onnx")
    client.run(autostart=False)
    for name, reason in (("cut.onnx", "is cut short"), ("newer.onnx", "has format 2")):
        assert client.set(model=str(tmp_path / name)).successful
        assert not client.transition(Transition.TRANSITION_CONFIGURE)
        assert f"{name} {reason}" in client.log
    assert client.set(model="").successful
    assert client.transition(Transition.TRANSITION_CONFIGURE)
    assert client.transition(Transition.TRANSITION_ACTIVATE)
    assert client.answer(photo.image, photo.camera)


def test_the_rate_limit_leaves_frames_out_until_it_is_lifted(client, photo):
    client.run(max_rate=0.001)
    client.answer(photo.image, photo.camera)
    assert client.stays_silent(lambda: client.send_frame(photo.image, photo.camera)[0])
    assert client.set(max_rate="").successful
    assert client.answer(photo.image, photo.camera)
