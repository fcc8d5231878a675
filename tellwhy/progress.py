"""Progress on stderr: bars on a terminal, and an occasional plain line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TaskID,
    TextColumn,
    TimeRemainingColumn,
)

_SECONDS_BETWEEN_LINES = 20
_SECONDS_BEFORE_FIRST_LINE = 4
_SECONDS_BEFORE_SHOWING = 1

Watcher = Callable[[str, int, int | None], None]
_watchers: list[Watcher] = []


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    """Tells it too of the progress of every job in this process."""
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.remove(watcher)


class Bars:
    """Named jobs, each shown once it has run long enough to be worth a bar."""

    def __init__(self) -> None:
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(elapsed_when_finished=True),
            console=Console(stderr=True),
            redirect_stdout=False,
            speed_estimate_period=120,
        )
        self._started: dict[str, tuple[float, int]] = {}
        self._latest: dict[str, tuple[int, int | None]] = {}
        self._bars: dict[str, TaskID] = {}
        self._printed: dict[str, float] = {}

    def update(self, name: str, done: int, total: int | None) -> None:
        now = time.monotonic()
        if self._latest.get(name) == (done, total):
            return
        self._latest[name] = done, total
        for watcher in _watchers:
            watcher(name, done, total)
        start, first = self._started.setdefault(name, (now, done))
        if now - start < _SECONDS_BEFORE_SHOWING:
            return
        if self._progress.console.is_terminal:
            if name not in self._bars:
                self._progress.start()
                self._bars[name] = self._progress.add_task(name, total=total, completed=done)
            self._progress.update(self._bars[name], completed=done, total=total)
        elif self._is_line_due(name, now, start, done == total):
            self._printed[name] = now
            line = f"{name}: {done}/{total}" if total else f"{name}: {done}"
            if total and first < done < total:
                left = (now - start) * (total - done) / (done - first)
                line += f", about {timedelta(seconds=round(left))} left"
            print(line, file=sys.stderr, flush=True)

    def _is_line_due(self, name: str, now: float, start: float, finished: bool) -> bool:
        if name not in self._printed:
            return not finished and now - start >= _SECONDS_BEFORE_FIRST_LINE
        return finished or now - self._printed[name] >= _SECONDS_BETWEEN_LINES

    def close(self) -> None:
        if self._bars:
            self._progress.stop()


@contextmanager
def bars() -> Iterator[Bars]:
    shown = Bars()
    try:
        yield shown
    finally:
        shown.close()
