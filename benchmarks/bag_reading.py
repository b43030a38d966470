"""Times reading a VGA bag of colour and depth at 30 Hz, and gives the peak memory.

python benchmarks/bag_reading.py NEW_FOLDER SECONDS
"""

import multiprocessing
import resource
import sys
import time
from pathlib import Path

from depth_estimation_ros.messages.observing import Rig
from depth_estimation_ros.recordings.bags.storage import Bag
from depth_estimation_ros.recordings.bags.supervision import supervised_frames
from depth_estimation_ros.recordings.bags.synchronizer import Synchronizer
from depth_estimation_ros.recordings.bags.topic_selection import Topics

sys.path.insert(0, str(Path(__file__).parents[1] / "test/helpers"))
from bag_writing import moment, write_bag


def record(path, seconds):
    from depth_estimation_ros.recordings.datasets import Frame
    from depth_estimation_ros.recordings.sample import motorcycle

    full = motorcycle()
    frame = Frame(
        full.image[:480, :640], full.depth[:480, :640], full.camera.cropped(0, 0, 640, 480), full.mount
    )
    write_bag(path, (moment(index / 30, frame) for index in range(30 * seconds)))


def main(path, seconds):
    recorder = multiprocessing.Process(target=record, args=(path, seconds))  # its memory is not the reader's
    recorder.start()
    recorder.join()
    started = time.perf_counter()
    with Bag(path, print) as bag:
        count = sum(
            1 for _ in filter(None, supervised_frames(Synchronizer(bag, Rig(), Topics(), supervised=True)))
        )
    rate, peak = count / (time.perf_counter() - started), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{count} frames at {rate:.0f} a second, {peak * 1024 / 1e6:.0f} MB at the peak")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
