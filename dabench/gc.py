"""Keeps Python's cycle collector away from objects that it would only scan again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def paused() -> Iterator[None]:
    """For work that makes many objects and no garbage, such as reading records."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@contextmanager
def importing() -> Iterator[None]:
    """Large libraries stay for good, so no collection need scan them, not even the one at exit."""
    with paused():
        yield
        gc.freeze()
