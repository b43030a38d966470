import threading
from dataclasses import replace

import numpy as np
import pytest

from depth_estimation_ros import DepthEstimator, Mount
from depth_estimation_ros.correction.mount_check import MountCheck
from depth_estimation_ros.navigation.mount_monitor import MountMonitor
from depth_estimation_ros.recordings.datasets import list_frames

MOUNT = Mount(0.3)
AGREES, CONTRADICTS = MountCheck(0.02, 1, 0.8, 0.8), MountCheck(0.4, 1, 0.2, 0.8)


def verdicts(monitor, start, seconds, check, mount=MOUNT):
    return [
        monitor.update(mount, stamp, check).is_contradicted
        for stamp in np.arange(start, start + seconds, 0.1)
    ]


def test_a_knocked_camera_is_caught_within_three_seconds_and_one_odd_picture_is_not():
    monitor = MountMonitor()
    answers = iter([AGREES] * 4 + [CONTRADICTS] + [AGREES] * 99)
    assert not any(verdicts(monitor, 0, 20, lambda: next(answers)))
    assert verdicts(monitor, 20, 3, lambda: CONTRADICTS)[-1]
    assert all(verdicts(monitor, 23, 5, lambda: None))  # a picture that cannot tell changes nothing
    assert not any(verdicts(monitor, 28, 1, lambda: AGREES, replace(MOUNT, pitch=0.36)))


def test_a_live_frame_neither_waits_for_a_check_nor_fails_with_it():
    monitor, released = MountMonitor(), threading.Event()
    monitor.waits = False

    def stuck():
        assert released.wait(30)
        raise MemoryError("no room")

    assert not any(verdicts(monitor, 0, 5, stuck))
    released.set()
    monitor.waits = True
    assert "no room" in monitor.update(MOUNT, 5, stuck).description


@pytest.mark.slow
@pytest.mark.parametrize("change", [{"pitch": 1.0}, {"pitch": -0.1}, {"height": 0.1}])
def test_a_sequence_with_a_wrong_mount_claims_no_free_space_until_it_is_mended(photo, change):
    estimator = DepthEstimator()

    def last_frame(mount, start):
        return [
            estimator.estimate(photo.image, photo.camera, mount, stamp=start + 0.3 * n) for n in range(3)
        ][-1]

    frame = last_frame(replace(photo.mount, **change), 10)
    assert "disagrees with the mount" in frame.why_blind
    assert len(frame.obstacles.clearing) == 0
    assert not (frame.obstacles.scan.ranges > 0.5).any()
    assert last_frame(photo.mount, 11).why_blind == ""


@pytest.mark.slow
def test_the_check_tells_true_mounts_of_a_low_camera_from_wrong_ones(data, estimator):
    frames = [stored.load() for stored in list_frames(data / "low_camera")]

    def objections(error):
        mounts = [replace(frame.mount, pitch=frame.mount.pitch + error) for frame in frames]
        results = (estimator.estimate(f.image, f.camera, m) for f, m in zip(frames, mounts, strict=True))
        return sum(bool((check := estimator.check_mount(result)) and check.disagrees) for result in results)

    assert objections(0) <= 2
    assert min(objections(-0.26), objections(0.26)) >= 7
