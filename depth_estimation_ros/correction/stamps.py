"""Whether a frame follows on from the last, so that a scale may be carried over."""

_MAX_JUMP_S = 1.0


class StampWatch:
    def __init__(self) -> None:
        self._last: float | None = None

    def continues(self, stamp: float | None) -> bool:
        previous, self._last = self._last, stamp
        return stamp is not None and previous is not None and 0 <= stamp - previous <= _MAX_JUMP_S
