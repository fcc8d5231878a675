"""What training workers report: messages, progress and validation scores, shown and logged."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from tellwhy.data.storage.places import Place
from tellwhy.progress import Bars, bars

logger = logging.getLogger(__name__)

# Told a milestone's name and validation score, it says whether the run should go on.
ShouldContinue = Callable[[str, float], bool]


class Stopped(Exception):
    """A search stopped this run at a milestone."""


class Reporter(Protocol):
    def post(self, **event: Any) -> None:
        """A `message` and its `level`, or the `name` of a job and its `done` and `total`."""

    def goes_on(self, milestone: str, score: float) -> bool: ...


@dataclass
class EventLog:
    """The reporter in the driver's process."""

    path: Path
    shown: Bars
    should_continue: ShouldContinue | None
    has_stopped: bool = False

    def post(self, **event: Any) -> None:
        with suppress(OSError), self.path.open("a", encoding="utf-8") as file:  # a full disk
            file.write(json.dumps(event) + "\n")
        if "message" in event:
            logger.log(event["level"], "%s", event["message"])
        elif "done" in event:
            self.shown.update(event["name"], event["done"], event["total"])

    def goes_on(self, milestone: str, score: float) -> bool:
        self.post(milestone=milestone, score=score)
        goes_on = self.should_continue is None or self.should_continue(milestone, score)
        self.has_stopped |= not goes_on
        return goes_on


@contextmanager
def event_log(file: Place, should_continue: ShouldContinue | None) -> Iterator[EventLog]:
    """Raises `Stopped` after the block, if `should_continue` stopped the run."""
    with file.appending() as path, bars() as shown:
        log = EventLog(path, shown, should_continue)
        log.post(started=True)  # also ends a line that a killed run left half written
        yield log
    if log.has_stopped:
        raise Stopped
