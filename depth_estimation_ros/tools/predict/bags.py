"""Replays a bag through the estimator, and writes the node's topics to a new bag."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...depth_frame import DepthFrame
from ...errors import InputError, suggestion
from ...estimator import Finish
from ...messages.observing import Placement
from ...messages.topics import build_messages, build_transforms, offered_topics
from ...recordings.bags.storage import Record
from ...recordings.bags.synchronizer import SyncedImage, Synchronizer
from ...recordings.bags.writing import MESSAGES, new_bag
from ..estimator_pool import EstimatorPool


class _Predicted(NamedTuple):
    recorded_at: int
    placement: Placement
    finish: Finish


def predict_bag(
    synchronizer: Synchronizer,
    pool: EstimatorPool,
    out: Path,
    wanted: Sequence[str],
    storage: str = "sqlite3",
) -> Iterator[str | None]:
    """Yields None for each image done, and the reason for each that was skipped.

    The network runs on several frames at once, and so does the building of messages. Between those two steps
    frames are corrected one at a time and in order, as in the node, since corrections remember earlier ones.
    """
    synchronizer.bag.require_outside(out)
    offered = offered_topics(pool.model.outputs)
    topics = [topic.lstrip("/") for topic in wanted] or offered
    for unknown in set(topics) - set(offered):
        raise InputError(f"There is no output '{unknown}'. {suggestion(unknown, offered)}")

    def predict(synced: SyncedImage, placement: Placement) -> _Predicted | str:
        try:
            return _Predicted(
                synced.image.time, placement, pool.begin(synchronizer.observe(synced, placement))
            )
        except InputError as error:
            return str(error)

    def prediction_job(synced: SyncedImage) -> Callable[[], _Predicted | str]:
        try:
            return partial(predict, synced, synchronizer.place(synced))
        except InputError as error:
            return partial(str, error)

    def output_job(predicted: _Predicted | str) -> Callable[[], list[Record] | str]:
        if isinstance(predicted, str):
            return partial(str, predicted)
        try:
            frame = predicted.finish()
        except InputError as error:
            return partial(str, error)
        if problem := predicted.placement.anchor_problem:
            # The text begins with its topic. Its figures vary from frame to frame, so show one per topic.
            synchronizer.bag.warn(problem, key=problem.partition(" ")[0])
        return partial(_records, topics, predicted, frame)

    with new_bag(out, storage) as bag:
        done, problem = 0, "It has none."
        predictions = pool.run(map(prediction_job, synchronizer.read(bag.write)))
        for outcome in pool.run(map(output_job, predictions)):
            if isinstance(outcome, str):
                problem = outcome
                yield f"an image: {problem}"
                continue
            for record in outcome:
                bag.write(record)
            done += 1
            yield None
        if not done:
            raise InputError(f"No image in {synchronizer.bag.path} gave depth. {problem}")


def _records(topics: Sequence[str], predicted: _Predicted, frame: DepthFrame) -> list[Record]:
    time, placement, _ = predicted
    transforms = build_transforms(MESSAGES, frame, placement)
    records = [Record("/tf", time, MESSAGES.kind("tf2_msgs/msg/TFMessage")(transforms))] if transforms else []
    messages = build_messages(MESSAGES, topics, frame, placement)
    return records + [Record(f"/{topic}", time, message) for topic, message in messages.items()]
