"""The work that both sides time, and how."""

import statistics
import time
from collections.abc import Callable

DOMAINS, BATCH, PHOTO_BATCH, PICTURES = 3, 32, 8, 192


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    """After one call to warm up. `work` must wait for its device."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
