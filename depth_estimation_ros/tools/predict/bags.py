"""Runs the estimator over a bag, and writes the node's topics to a new one."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from ...depth_frame import DepthFrame
from ...errors import InputError, suggestion
from ...geometry.mount import Mount
from ...geometry.optical_frame import BODY_FROM_OPTICAL, OPTICAL_SUFFIX
from ...geometry.rigid import Rigid
from ...messages.builders import FLOOR_SUFFIX
from ...messages.topics import build_messages, offered_topics
from ...recordings.bags.storage import Record
from ...recordings.bags.synchronizer import Shot, Shots
from ...recordings.bags.writing import MESSAGES, new_bag
from ..estimator_pool import EstimatorPool


def predict_bag(shots: Shots, pool: EstimatorPool, out: Path, wanted: Sequence[str]) -> Iterator[str | None]:
    """Yields None for each image done, and the reason for each that was skipped."""
    shots.bag.require_outside(out)
    offered = offered_topics(pool.model.outputs)
    topics = [topic.lstrip("/") for topic in wanted] or offered
    for unknown in set(topics) - set(offered):
        raise InputError(f"There is no output '{unknown}'. {suggestion(unknown, offered)}")

    def predict_shot(shot: Shot, mount: Mount | None, is_body: bool) -> list[Record] | str:
        try:
            frame = pool.estimate(*shots.picture(shot), mount, stamp=shot.stamp)
        except InputError as error:
            return str(error)
        return list(_records(topics, shot, frame, is_body))

    def job(shot: Shot) -> Callable[[], list[Record] | str]:
        try:  # now, before TF moves on
            return partial(predict_shot, shot, shots.mount(shot), shots.in_body_frame(shot))
        except InputError as error:
            return partial(str, error)

    with new_bag(out) as bag:
        done, problem = 0, "It has none."
        for outcome in pool.run(map(job, shots.read(bag.write))):
            if isinstance(outcome, str):
                problem = outcome
                yield f"an image: {problem}"
                continue
            for record in outcome:
                bag.write(record)
            done += 1
            yield None
        if not done:
            raise InputError(f"No image in {shots.bag.path} gave depth. {problem}")


def _records(topics: Sequence[str], shot: Shot, frame: DepthFrame, is_body: bool) -> Iterator[Record]:
    header, transforms = shot.header, []
    if is_body:
        header = MESSAGES.header(header.stamp, header.frame_id + OPTICAL_SUFFIX)
        transforms.append(MESSAGES.transform(shot.header, header.frame_id, BODY_FROM_OPTICAL))
    if frame.mount and header.frame_id:
        floor = Rigid.optical_from_floor(frame.mount)
        transforms.append(MESSAGES.transform(header, header.frame_id + FLOOR_SUFFIX, floor))
    if transforms:
        yield Record("/tf", shot.record.time, MESSAGES.kind("tf2_msgs/msg/TFMessage")(transforms))
    for topic, message in build_messages(MESSAGES, topics, frame, header).items():
        yield Record(f"/{topic}", shot.record.time, message)
