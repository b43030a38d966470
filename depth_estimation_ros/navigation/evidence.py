"""Free space needs evidence: how far each beam may claim that the way is free."""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array, Mask
from ..images.legibility import Legibility
from .scan import Beams

# A reading this near is reported even from a doubtful picture: it claims next to no free space.
_ALWAYS_REPORTED = 0.5
# The robot's own bumper at the foot of the picture only makes the blind zone in front of it a little longer:
# by this many metres, or, if it runs across the picture as a crop would, by up to this factor.
_BUMPER_METRES, _BUMPER_FACTOR = 0.3, 1.5
# The robot can see if it knows this share of the beams that it could know, and that share of all.
_KNOWN_OF_UNMASKED, _KNOWN_OF_ALL = 0.5, 0.1


@dataclass(frozen=True, eq=False)
class Doubts:
    """What keeps a frame from showing free space. Masks have the network's resolution."""

    masked: Mask  # the robot's own body, and what the lens did not see
    legibility: Legibility = field(default_factory=Legibility)
    mount_problem: str = ""


class Evidence:
    def __init__(self, beams: Beams, doubts: Doubts, max_range: float, floor_in_range: Mask) -> None:
        """`floor_in_range` marks the pixels whose rays meet the floor's plane within `max_range`."""
        self._doubts, self._max_range = doubts, max_range
        self._looks_at_floor = beams.any(floor_in_range)
        masked = doubts.masked & floor_in_range
        # For each beam, the range at which its floor enters the picture, past the robot's own bumper.
        self.floor_begins = beams.nearest(beams.floor_ranges, ~masked) if masked.any() else beams.floor_begins
        self._masked_from = _masked_from(beams, masked, self.floor_begins)
        doubted = np.full(len(self._masked_from), bool(doubts.mount_problem))
        if doubts.legibility.illegible is not None:
            doubted |= beams.any(doubts.legibility.illegible & floor_in_range)
            doubted |= doubts.legibility.illegible.all()
        self._doubted = doubted
        # For each beam, the range up to which a reading stands, and up to which floor may clear.
        self.reading_limit = np.where(
            doubted, np.minimum(self._masked_from, _ALWAYS_REPORTED), self._masked_from
        )
        self.clearing_limit = np.where(doubted, 0, self._masked_from)

    def why_blind(self, ranges: Array, shows_floor: Mask) -> str:
        """Why a scan with these ranges knows too little to drive by. Empty if it knows enough."""
        doubts, possible = self._doubts, self._looks_at_floor
        if doubts.mount_problem:
            return doubts.mount_problem
        if not possible.any():
            return (
                f"By the mount, no floor within {self._max_range:g} m is in the picture. Check that "
                "mount_height is in metres and mount_pitch in radians, and check max_range."
            )
        known = possible & (~np.isnan(ranges) | (shows_floor & np.isinf(self.reading_limit)))
        unmasked = possible & np.isinf(self._masked_from)
        if known.sum() >= max(_KNOWN_OF_UNMASKED * unmasked.sum(), _KNOWN_OF_ALL * possible.sum()):
            return ""
        if (self._doubted & unmasked).any():
            return doubts.legibility.problem
        return "Hardly any floor or obstacle can be seen. Check the mount, and how much self_mask covers."


def _masked_from(beams: Beams, masked: Mask, first_visible: Array) -> Array:
    """For each beam, the range from which a mask hides the floor, and so anything that stands on it."""
    if not masked.any():
        return np.full(len(beams.floor_begins), np.inf, np.float32)
    usual_factor = min(
        1.05 * float(np.median(first_visible / beams.floor_begins.clip(1e-3, 1e9))), _BUMPER_FACTOR
    )
    longest_blind_zone = np.maximum(beams.floor_begins + _BUMPER_METRES, usual_factor * beams.floor_begins)
    blind_zone = beams.at_pixels(np.minimum(first_visible, longest_blind_zone))
    return beams.nearest(beams.floor_ranges, masked & (beams.floor_ranges > blind_zone))
