"""The little that we need of TF. The node answers from tf2, and a bag from its own recorded transforms."""

from typing import Any, Protocol

from ..geometry.rigid import IDENTITY, Rigid
from .builders import seconds


class Transforms(Protocol):
    def connects(self, target: str, source: str) -> bool: ...

    def lookup(self, target: str, source: str, stamp: Any, wait: float = 0.0) -> Rigid:
        """From `source` into `target` at a message's stamp, or the latest if that is None.

        Live TF may wait for `wait` seconds. Raises `InputError` if there is no such transform.
        """
        ...

    def latest_stamp(self, target: str, source: str) -> float:
        """In seconds, the last time for which every link between two connected frames is known."""
        ...


def between_stamps(transforms: Transforms, target: Any, source: Any, fixed_frame: str, wait: float) -> Rigid:
    """From one header's frame at its stamp into another's, so that the robot's motion does not count.

    Without a frame that stands still, the robot is taken to have stood still itself.
    """
    has_odometry = transforms.connects(fixed_frame, target.frame_id)
    if has_odometry and seconds(source.stamp) != seconds(target.stamp):
        fixed_from_source = transforms.lookup(fixed_frame, source.frame_id, source.stamp, wait)
        return transforms.lookup(target.frame_id, fixed_frame, target.stamp, wait).after(fixed_from_source)
    if source.frame_id == target.frame_id:
        return IDENTITY
    return transforms.lookup(target.frame_id, source.frame_id, target.stamp, wait)
