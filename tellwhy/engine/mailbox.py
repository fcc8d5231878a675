"""How Ray Train workers reach the driver's event log: they post to an actor, which it empties."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import ray

if TYPE_CHECKING:  # the actor imports this module, and starts sooner without these
    from tellwhy.engine.events import EventLog

_POLL_SECONDS = 0.25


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


@dataclass(frozen=True)
class Mailbox:
    box: Any
    may_be_stopped: bool

    def post(self, **event: Any) -> None:
        self.box.post.remote(event)

    def flush(self) -> None:
        ray.get(self.box.verdict.remote(""))  # an actor takes one caller's calls in order

    def goes_on(self, milestone: str, score: float) -> bool:
        self.post(milestone=milestone, score=score)
        while self.may_be_stopped:
            if (verdict := ray.get(self.box.verdict.remote(milestone))) is not None:
                return verdict
            time.sleep(_POLL_SECONDS)
        return True


@contextmanager
def forwarding_to(log: "EventLog", placement: dict[str, Any]) -> Iterator[Mailbox]:
    box = ray.remote(_Box).options(**placement).remote()
    finished = threading.Event()

    def forward() -> None:
        with suppress(ray.exceptions.RayError):
            last_pass = False
            while not last_pass:
                last_pass = finished.wait(_POLL_SECONDS)
                for event in ray.get(box.take.remote()):
                    if "milestone" in event:
                        box.rule.remote(event["milestone"], log.goes_on(**event))
                    else:
                        log.post(**event)

    thread = threading.Thread(target=forward, daemon=True)
    thread.start()
    try:
        yield Mailbox(box, log.should_continue is not None)
    finally:
        finished.set()
        thread.join()
