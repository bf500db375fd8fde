"""Progress on standard error: a bar on a terminal, and an occasional line in a log."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from multiprocessing import parent_process
from typing import Any

from dabench.errors import LOG, note

QUIET_SECONDS = 15
Advance = Callable[[int], None]


def bar(what: str, total: int | None, in_bytes: bool = False) -> AbstractContextManager[Advance]:
    """Shows how far `what` has got, with its rate and the time left.

    Yields:
        The function that advances it by some amount.
    """
    # A worker's bar would fight with its launcher's for the same line.
    is_watched = LOG.isEnabledFor(logging.INFO) and sys.stderr.isatty() and not parent_process()
    return _on_terminal(what, total, in_bytes) if is_watched else _in_log(what, total)


@contextmanager
def _on_terminal(what: str, total: int | None, in_bytes: bool) -> Iterator[Advance]:
    from rich import progress
    from rich.console import Console
    from rich.text import Text

    class Rate(progress.ProgressColumn):
        def render(self, task: Any) -> Text:
            return Text(_rate(task.speed) if task.speed else "")

    columns = [progress.TextColumn("{task.description}", markup=False), progress.BarColumn()]
    columns += (
        [progress.DownloadColumn(), progress.TransferSpeedColumn()]
        if in_bytes
        else [progress.MofNCompleteColumn(), Rate()]
    )
    with progress.Progress(
        *columns,
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        speed_estimate_period=3600,
    ) as shown:
        task = shown.add_task(what, total=total)
        yield lambda amount: shown.advance(task, amount)


@contextmanager
def _in_log(what: str, total: int | None) -> Iterator[Advance]:
    start = shown = time.monotonic()
    done = 0

    def advance(amount: int) -> None:
        nonlocal done, shown
        done += amount
        if (now := time.monotonic()) - shown > QUIET_SECONDS and done:
            shown, rate = now, done / (now - start)
            left = total and f", about {timedelta(seconds=round((total - done) / rate))} left"
            note(f"{what}: {done:,}{f' of {total:,}' if total else ''}, {_rate(rate)}{left or ''}")

    yield advance


def _rate(per_second: float) -> str:
    return f"{per_second:,.1f}/s" if per_second >= 1 else f"{1 / per_second:,.1f} s each"
