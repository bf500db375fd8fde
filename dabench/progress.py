"""Progress on standard error: a bar on a terminal, and an occasional line in a log."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from multiprocessing import parent_process

from dabench.errors import LOG, note

QUIET_SECONDS = 15


@contextmanager
def bar(what: str, total: int | None, in_bytes: bool = False) -> Iterator[Callable[[int], None]]:
    """Shows the progress of `what`, and yields the function that advances it."""
    # A worker's bar would fight with its launcher's for the same line.
    if LOG.isEnabledFor(logging.INFO) and sys.stderr.isatty() and not parent_process():
        from rich.console import Console
        from rich.progress import (
            BarColumn,
            DownloadColumn,
            MofNCompleteColumn,
            Progress,
            TextColumn,
            TimeRemainingColumn,
        )

        amount = DownloadColumn() if in_bytes else MofNCompleteColumn()
        columns = (TextColumn("{task.description}", markup=False), BarColumn(), amount)
        with Progress(
            *columns,
            TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            speed_estimate_period=3600,
        ) as progress:
            task = progress.add_task(what, total=total)
            yield lambda amount: progress.advance(task, amount)
        return
    start = shown = time.monotonic()
    done = 0

    def advance(amount: int) -> None:
        nonlocal done, shown
        done += amount
        if (now := time.monotonic()) - shown > QUIET_SECONDS and done:
            shown = now
            left = total and timedelta(seconds=round((now - start) * (total - done) / done))
            note(f"{what}: {done:,}" + (f" of {total:,}, about {left} left" if total else ""))

    yield advance
