"""How a camera sits above the floor or table."""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..settings import MountSettings

MIN_HEIGHT, MAX_HEIGHT = MountSettings.declarations()["mount_height"].bounds


@dataclass(frozen=True)
class Mount:
    """Height in metres; pitch and roll in radians as in REP 103, so positive pitch looks down."""

    height: float
    pitch: float = 0.0
    roll: float = 0.0

    def __post_init__(self) -> None:
        for name in ("height", "pitch", "roll"):  # plain floats, for the same reason as in `Camera`
            object.__setattr__(self, name, float(getattr(self, name)))
        if not MIN_HEIGHT <= self.height <= MAX_HEIGHT:
            raise InputError(
                f"The mount's height is {self.height:g}, but must be {MIN_HEIGHT:g} to {MAX_HEIGHT:g} metres "
                "above the floor or table."
            )
        # The margin admits 1.571 and 3.142 as people type them.
        if not (abs(self.pitch) <= math.pi / 2 + 0.01 and abs(self.roll) <= math.pi + 0.01):
            raise InputError(
                f"Pitch {self.pitch:g} and roll {self.roll:g} must be radians, within +-1.571 and +-3.142. "
                "Multiply degrees by 0.01745."
            )

    @classmethod
    def from_settings(cls, settings: MountSettings) -> "Mount | None":
        if settings.mount_height is None:
            return None
        return cls(settings.mount_height, settings.mount_pitch or 0.0, settings.mount_roll or 0.0)

    @classmethod
    def from_down(cls, down: Array, height: float) -> "Mount":
        """From the direction of gravity in the optical frame."""
        x, y, z = (float(value) for value in down)
        return cls(float(height), math.atan2(z, math.hypot(x, y)), math.atan2(x, y))

    def as_settings(self) -> dict[str, float]:
        return {f"mount_{name}": value for name, value in vars(self).items()}

    @property
    def down(self) -> Array:
        """The unit vector towards the floor, in the optical frame."""
        level = math.cos(self.pitch)
        return np.array([level * math.sin(self.roll), level * math.cos(self.roll), math.sin(self.pitch)])

    @property
    def floor_from_optical(self) -> Array:
        """The rotation into the floor frame: x forward, y left, z up."""
        sin, cos, dip = math.sin(self.roll), math.cos(self.roll), math.sin(self.pitch)
        forward = (-dip * sin, -dip * cos, math.cos(self.pitch))
        return np.array([forward, (-cos, sin, 0.0), -self.down])
