"""Times a function."""

import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

Figures = Iterator[tuple[str, Any]]  # each measurement's name and value


def median_ms(work: Callable[[], Any], count: int, warm_up: int = 2) -> float:
    times = []
    for _ in range(count + warm_up):
        start = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[warm_up:])
