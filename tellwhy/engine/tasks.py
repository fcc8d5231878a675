"""Calls on Ray's workers, whose messages and refusals reach the user as if they were made here."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from logging.handlers import QueueHandler
from queue import SimpleQueue
from typing import Any, NamedTuple

import ray

from tellwhy.errors import TellwhyError, WorkerError, last_line

logger = logging.getLogger(__name__)

_logged: SimpleQueue[logging.LogRecord] = SimpleQueue()
_keep_logged, _taking_logged = QueueHandler(_logged), threading.Lock()


class WorkerResult(NamedTuple):
    """What a worker sends back, so that the driver can tell the user what it would have."""

    value: Any
    error: TellwhyError | None
    messages: list[tuple[int, str]]

    def unwrap(self, said: set[tuple[int, str]]) -> Any:
        for message in self.messages:
            if message not in said:
                said.add(message)
                logger.log(message[0], "%s", message[1])
        if self.error:
            raise self.error
        return self.value


def result_of(call: Callable[[], Any]) -> WorkerResult:
    ours = logging.getLogger("tellwhy")
    ours.addHandler(_keep_logged)
    ours.setLevel(logging.INFO)
    try:
        value, error = call(), None
    except TellwhyError as refusal:
        value, error = None, refusal
    with _taking_logged:
        records = [_logged.get() for _ in range(_logged.qsize())]
    return WorkerResult(value, error, [(record.levelno, record.getMessage()) for record in records])


def run_as_tasks(calls: Sequence[Callable[[], Any]], gpus: float = 0) -> Iterator[Any]:
    """Each call's result, in order."""
    # A process that has used a card ends with its call, which frees the card's memory.
    remote = ray.remote(num_gpus=gpus, max_calls=int(gpus > 0), scheduling_strategy="DEFAULT")
    task = remote(result_of)
    waiting, said = [task.remote(call) for call in calls], set[tuple[int, str]]()
    try:
        for reference in waiting:
            yield ray.get(reference).unwrap(said)
    except ray.exceptions.RayError as error:
        raise WorkerError(f"A worker failed while reading the rows: {last_line(error)}") from None
