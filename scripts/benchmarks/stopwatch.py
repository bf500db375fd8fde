"""The work that both sides time, and how each answers the benchmark."""

import json
import sys
import time
from collections.abc import Callable
from functools import lru_cache

DOMAINS, PHOTO_BATCH, IMAGES = 3, 8, 64
MLP_WIDTH = 256
TURN_SECONDS = 0.25

Work = Callable[[], object]


def serve(**kinds: Callable[..., Work]) -> None:
    """Each line of input is a kind of work and its arguments. The work must wait for its device."""

    @lru_cache(1)
    def prepare(line: str) -> Work:
        kind, *arguments = json.loads(line)
        return kinds[kind](*arguments)

    answers, sys.stdout = sys.stdout, sys.stderr
    for work in map(prepare, sys.stdin):
        start, calls = time.perf_counter(), 0
        while (seconds := time.perf_counter() - start) < TURN_SECONDS:
            work()
            calls += 1
        print(seconds / calls, file=answers, flush=True)
