"""Rigid transforms, and quaternions in ROS's order: x, y, z, w."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, Points
from ..errors import InputError
from .mount import Mount


class Rigid(NamedTuple):
    """Carries points from a source frame into a target frame."""

    rotation: Array
    translation: Array

    @classmethod
    def from_quaternion(cls, quaternion: tuple[float, ...], translation: tuple[float, ...]) -> "Rigid":
        x, y, z, w = np.array(quaternion) / np.linalg.norm(quaternion)
        cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
        return cls(np.eye(3) + 2 * w * cross + 2 * cross @ cross, np.array(translation))

    @classmethod
    def from_pose(cls, *numbers: float) -> "Rigid":
        """From x, y, z, qx, qy, qz and qw, as a file or a message gives them."""
        if not np.isfinite(numbers).all() or abs(np.linalg.norm(numbers[3:]) - 1) > 0.05:
            raise InputError("A pose needs a finite x, y and z, and a qx, qy, qz and qw whose length is 1.")
        return cls.from_quaternion(numbers[3:], numbers[:3])

    @classmethod
    def from_matrix(cls, matrix: Array) -> "Rigid":
        return cls(matrix[:3, :3], matrix[:3, 3])

    @classmethod
    def optical_from_floor(cls, mount: Mount) -> "Rigid":
        """The floor frame is the point under the camera, with x forward and z up."""
        return cls(mount.floor_from_optical.T, mount.down * mount.height)

    @property
    def quaternion(self) -> Array:
        (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = self.rotation
        # Each row is a multiple of the quaternion. The longest is free of cancellation, also at half turns.
        rows = np.array(
            [
                [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
                [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
                [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
                [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
            ]
        )
        longest = rows[rows.diagonal().argmax()]
        return longest / np.linalg.norm(longest)

    @property
    def angle(self) -> float:
        """Of the rotation, in radians."""
        return float(np.arccos(np.clip((np.trace(self.rotation) - 1) / 2, -1, 1)))

    @property
    def matrix(self) -> Array:
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = self
        return matrix

    def as_mount(self) -> Mount:
        """For a transform from the optical frame into one whose z = 0 is the floor."""
        try:
            return Mount.from_down(-self.rotation[2], self.translation[2])
        except InputError as error:
            raise InputError(f"{error} Check floor_frame and the robot's description.") from None

    def apply(self, points: Points) -> Points:
        return points @ self.rotation.T + self.translation

    def after(self, first: "Rigid") -> "Rigid":
        return Rigid(self.rotation @ first.rotation, self.apply(first.translation))

    def inverse(self) -> "Rigid":
        return Rigid(self.rotation.T, -self.rotation.T @ self.translation)

    def towards(self, other: "Rigid", share: float) -> "Rigid":
        """The pose that lies this share of the way to `other`."""
        start, end = self.quaternion, other.quaternion
        end = end if start @ end >= 0 else -end  # q and -q are one turn
        position = self.translation + share * (other.translation - self.translation)
        return Rigid.from_quaternion(tuple(start + share * (end - start)), tuple(position))


IDENTITY = Rigid(np.eye(3), np.zeros(3))
