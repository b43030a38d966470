"""Random draws, and the split between training and held-out assets."""

import math
import zlib
from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np

Rng = np.random.Generator
T = TypeVar("T")

HELD_OUT_PERCENT = 15


def stable_hash(name: str) -> int:
    return zlib.crc32(name.encode())


def is_held_out(name: str) -> bool:
    return stable_hash(name) % 100 < HELD_OUT_PERCENT


def pick(rng: Rng, options: Sequence[T]) -> T:
    return options[int(rng.integers(len(options)))]


def pick_weighted(rng: Rng, weights: Mapping[T, float]) -> T:
    totals = np.cumsum(list(weights.values()))
    return list(weights)[int(np.searchsorted(totals, rng.random() * totals[-1]))]


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def any_angle(rng: Rng) -> float:
    return rng.uniform(-math.pi, math.pi)
