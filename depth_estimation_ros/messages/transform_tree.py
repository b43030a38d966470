"""The last seconds of TF, built from its messages with no tf2. It meets the `Transforms` contract."""

import bisect
from collections import deque
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..geometry.rigid import IDENTITY, Rigid
from .builders import seconds

_KEPT_S = 10.0
_MAX_EXTRAPOLATION_S = 0.05


class TransformTree:
    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._static: set[str] = set()
        # By child: each stamp, with a quaternion and a translation.
        self._poses: dict[str, deque[tuple[float, Array]]] = {}

    def add(self, message: Any, is_static: bool) -> None:
        for entry in message.transforms:
            child, stamp = entry.child_frame_id.lstrip("/"), seconds(entry.header.stamp)
            turn, shift = entry.transform.rotation, entry.transform.translation
            pose = np.array([turn.x, turn.y, turn.z, turn.w, shift.x, shift.y, shift.z])
            if not (np.isfinite(pose).all() and pose[:4].any()):
                continue
            self._parents[child] = entry.header.frame_id.lstrip("/")
            poses = self._poses.setdefault(child, deque())
            if is_static or (poses and stamp < poses[-1][0] - 1):
                poses.clear()
            if is_static:
                self._static.add(child)
            bisect.insort(poses, (stamp, pose), key=lambda stamped: stamped[0])
            while poses[0][0] < stamp - _KEPT_S:
                poses.popleft()

    def connects(self, target: str, source: str) -> bool:
        return bool(target and source) and self._lineage(target)[-1] == self._lineage(source)[-1]

    def lookup(self, target: str, source: str, stamp: Any, wait: float = 0.0) -> Rigid:
        down, up = self._lineage(target), self._lineage(source)
        if down[-1] != up[-1]:
            raise InputError(f"TF does not link '{source}' to '{target}'. Record /tf and /tf_static too.")
        from_target, from_source = (
            self._composed([frame for frame in own if frame not in other], stamp and seconds(stamp))
            for own, other in ((down, up), (up, down))
        )
        return from_target.inverse().after(from_source)

    def latest_stamp(self, target: str, source: str) -> float:
        moving = (set(self._lineage(target)) ^ set(self._lineage(source))) - self._static
        return min((self._poses[child][-1][0] for child in moving), default=0.0)

    def _lineage(self, frame: str) -> list[str]:
        frames = [frame.lstrip("/")]
        while (parent := self._parents.get(frames[-1])) is not None and parent not in frames:
            frames.append(parent)
        return frames

    def _composed(self, children: list[str], stamp: float | None) -> Rigid:
        total = IDENTITY
        for child in children:
            pose = self._poses[child][-1][1] if stamp is None else self._pose(child, stamp)
            total = Rigid.from_quaternion(tuple(pose[:4]), tuple(pose[4:])).after(total)
        return total

    def _pose(self, child: str, stamp: float) -> Array:
        poses = self._poses[child]
        later = bisect.bisect(poses, stamp, key=lambda stamped: stamped[0])
        if 0 < later < len(poses):
            (start, first), (end, second) = poses[later - 1], poses[later]
            side = np.repeat([1 if first[:4] @ second[:4] >= 0 else -1, 1], [4, 3])  # q and -q are one turn
            return first + (side * second - first) * (stamp - start) / (end - start)
        nearest, pose = poses[min(later, len(poses) - 1)]
        if child not in self._static and abs(nearest - stamp) > _MAX_EXTRAPOLATION_S:
            raise InputError(f"TF has no pose of '{child}' at the image's stamp. Check the clocks.")
        return pose
