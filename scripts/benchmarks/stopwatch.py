"""The work that both sides time, and how each answers the benchmark."""

import sys
import time
from collections.abc import Callable
from functools import lru_cache

DOMAINS, BATCH, PHOTO_BATCH, PICTURES = 3, 32, 8, 64


Work = Callable[[], object]


def serve(prepare: Callable[[str], Work]) -> None:
    """Times the work that each line of input names. The work must wait for its device."""
    answers, sys.stdout = sys.stdout, sys.stderr
    prepare = lru_cache(1)(prepare)
    for line in sys.stdin:
        work = prepare(line.strip())
        start = time.perf_counter()
        work()
        print(time.perf_counter() - start, file=answers, flush=True)
