"""Keeps Python's cycle collector away from objects that it would only scan again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

freezes_imports = False
"""Set in processes that are dabench's own, since frozen objects are never freed."""


@contextmanager
def paused() -> Iterator[None]:
    """For work that makes many objects and no garbage, such as reading records."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def importing() -> Iterator[None]:
    """Large libraries stay for good, so no collection need scan them, not even the one at exit."""
    with paused():
        yield
        if freezes_imports:
            gc.freeze()
