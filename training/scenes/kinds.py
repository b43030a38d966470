"""The kinds of scene by name, and the order in which a set has them."""

from collections.abc import Sequence

from depth_estimation_ros.errors import InputError

from .driving_views import ApproachScene, CloseUpScene, DropScene, FloorScene, RugScene
from .scene import Scene
from .working_views import ClutterScene, ShelfScene, StandingScene, TableScene

KINDS: dict[str, type[Scene]] = {
    "floor": FloorScene,
    "table": TableScene,
    "drop": DropScene,
    "close": CloseUpScene,
    "standing": StandingScene,
    "shelf": ShelfScene,
    "approach": ApproachScene,
    "clutter": ClutterScene,
    "rug": RugScene,
}
# Scenes take their kind from a cycle, so that even a short set has the intended shares.
_ROBOT_CYCLE = tuple(
    kind
    for other in ("table", "drop", "table", "close", "table", "drop", "table", "close", "table", "drop")
    for kind in ("floor", other)
)
_ONLY_BY_NAME = ("standing", "shelf", "approach", "clutter", "rug") * 10


def kind_cycle(kinds: Sequence[str] | None) -> list[str]:
    """The repeating order in which scenes get their kinds."""
    if unknown := sorted(set(kinds or ()) - set(KINDS)):
        raise InputError(f"Unknown kind of scene: {', '.join(unknown)}. Choose from {', '.join(KINDS)}.")
    return [kind for kind in (*_ROBOT_CYCLE, *_ONLY_BY_NAME) if kind in (kinds or _ROBOT_CYCLE)]
