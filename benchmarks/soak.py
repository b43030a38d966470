"""Plays many VGA frames to one node, and prints its memory and latency as it goes.

python benchmarks/soak.py FRAMES QUALITY
"""

import sys

from depth_estimation_ros.recordings.sample import MOUNT, motorcycle
from depth_estimation_ros.tools.bench.footage import Footage
from depth_estimation_ros.tools.harness.client import Client, private_ros
from depth_estimation_ros.tools.harness.timing import one_at_a_time, resident_mb

TOPICS = ("depth/image", "depth/points", "depth/scan")
STRETCH = 1000


def main(frames, quality):
    footage = Footage(motorcycle().image, MOUNT, (640, 480), STRETCH)
    with private_ros(), Client() as client:
        client.start_node({"quality": quality, **MOUNT.as_settings()})
        for topic in TOPICS:
            client.subscribe(topic)
        client.exchange(lambda: client.send_frame(footage.images[0], footage.camera)[0], TOPICS)
        for done in range(STRETCH, frames + 1, STRETCH):
            client.arrivals.clear()
            stream = one_at_a_time(client, footage.play(), footage.camera, TOPICS)
            print(
                f"{done} frames: {resident_mb(client):.1f} MB, {stream.answered_share:.1%} answered, "
                f"median {stream.median_ms:.1f} ms, p99 {stream.p99_ms:.1f} ms",
                flush=True,
            )
        print(f"{client.next_diagnostics()['frames_failed']} frames failed")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
