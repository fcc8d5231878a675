"""How workers speak to the driver: they post to an actor, which it empties and logs."""

import json
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import ray

from tellwhy.data.storage.places import Place
from tellwhy.engine.nodes import on_node
from tellwhy.progress import bars

logger = logging.getLogger(__name__)

# Told a milestone's name and validation score, it says whether the run should go on.
Judge = Callable[[str, float], bool]

_POLL_SECONDS = 0.25


class Stopped(Exception):
    """The judge stopped the run."""


class _Box:
    def __init__(self) -> None:
        self._events: list[dict[str, Any]] = []
        self._verdicts: dict[str, bool] = {}

    def post(self, event: dict[str, Any]) -> None:
        self._events.append(event)

    def take(self) -> list[dict[str, Any]]:
        events, self._events = self._events, []
        return events

    def rule(self, milestone: str, goes_on: bool) -> None:
        self._verdicts[milestone] = goes_on

    def verdict(self, milestone: str) -> bool | None:
        return self._verdicts.get(milestone)

    def has_stopped(self) -> bool:
        return not all(self._verdicts.values())


@dataclass(frozen=True)
class Mailbox:
    box: Any
    judged: bool

    def post(self, **event: Any) -> None:
        self.box.post.remote(event)

    def flush(self) -> None:
        ray.get(self.box.has_stopped.remote())  # an actor takes one caller's calls in order

    def goes_on(self, milestone: str, score: float) -> bool:
        self.post(milestone=milestone, score=score)
        while self.judged:
            if (verdict := ray.get(self.box.verdict.remote(milestone))) is not None:
                return verdict
            time.sleep(_POLL_SECONDS)
        return True


@contextmanager
def follow(log: Place, judge: Judge | None) -> Iterator[Mailbox]:
    """Show and log what is posted while the block runs. Raises `Stopped` if the judge said so."""
    box = ray.remote(_Box).options(**on_node(ray.get_runtime_context().get_node_id())).remote()
    finished = threading.Event()

    def show(record: Callable[[dict[str, Any]], None]) -> None:
        with bars() as shown, suppress(ray.exceptions.RayError):
            last_pass = False
            while not last_pass:
                last_pass = finished.wait(_POLL_SECONDS)
                for event in ray.get(box.take.remote()):
                    record(event)
                    if "message" in event:
                        logger.log(event["level"], "%s", event["message"])
                    elif "done" in event:
                        shown.update(event["name"], event["done"], event["total"])
                    elif judge:
                        milestone = event["milestone"]
                        box.rule.remote(milestone, judge(milestone, event["score"]))

    with log.appending() as path:

        def record(event: dict[str, Any]) -> None:
            with suppress(OSError), path.open("a", encoding="utf-8") as file:  # a full disk
                file.write(json.dumps(event) + "\n")

        record({"started": True})  # also ends a line that a killed run left half written
        thread = threading.Thread(target=show, args=(record,), daemon=True)
        thread.start()
        try:
            yield Mailbox(box, judge is not None)
        finally:
            finished.set()
            thread.join()
    if ray.get(box.has_stopped.remote()):
        raise Stopped
