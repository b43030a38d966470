"""Tells a body frame (x forward, z up) from an optical one (z forward, y down).

Many drivers stamp images with a body frame. Read as optical, it would put every obstacle overhead.
"""

import numpy as np

from .mount import Mount
from .rigid import Rigid

OPTICAL_SUFFIX = "_depth_optical"
BODY_FROM_OPTICAL = Rigid(Mount(1.0).floor_from_optical, np.zeros(3))


def is_body_frame(name: str, floor_from_frame: Rigid) -> bool:
    up = floor_from_frame.rotation[2]
    return "optical" not in name.lower() and bool(abs(up[1]) < 0.3 and up[2] > 0.2)
