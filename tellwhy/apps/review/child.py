"""A process that runs slow functions for the page, and stays alive to keep its imports.

loky and pebble stop a worker without unwinding it, so a training could not shut down its Ray.
"""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from tellwhy.errors import TellwhyError, WorkerError, last_line
from tellwhy.terminal import MessageHandler

T = TypeVar("T")

_SECONDS_TO_END = 10


class Child:
    """A process that runs one function at a time. If it dies, the next call restarts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: BaseProcess | None = None
        self._stops = 0
        self._is_closed = False

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        stops = self._stops

        def is_stopped() -> bool:
            return self._is_closed or stops != self._stops

        with self._lock:
            if not (is_stopped() or (self._process and self._process.is_alive())):
                self._start()
            if is_stopped():  # which may have happened while the process was starting
                self._end()
                raise WorkerError("It was stopped before it began.")
            try:
                self._connection.send((function, arguments))
                result, problem = self._connection.recv()
            except (EOFError, OSError):
                self._end()
                raise WorkerError(
                    "The process ended before it had finished. It may have run out of memory."
                ) from None
        if problem:
            raise TellwhyError(problem)
        return result

    def stop(self) -> None:
        """Ends the call that is running, and those that wait for it."""
        self._stops += 1
        self._end()

    def close(self) -> None:
        """Stops it for good. Python would wait for a process that was started as it exits."""
        self._is_closed = True
        self.stop()

    def _end(self) -> None:
        if process := self._process:
            process.terminate()
            process.join(_SECONDS_TO_END)
            process.kill()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        process = context.Process(target=_serve, args=[theirs])
        process.start()
        theirs.close()
        self._process = process


def _serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle
    signal.signal(signal.SIGTERM, _unwind)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    logger = logging.getLogger("tellwhy")
    logger.handlers, logger.propagate = [MessageHandler()], False
    logger.setLevel(logging.INFO)
    while True:
        try:
            function, arguments = connection.recv()
        except EOFError:
            return
        try:
            connection.send((function(*arguments), None))
        except (TellwhyError, WorkerError) as error:
            connection.send((None, str(error)))
        except Exception as error:
            traceback.print_exc()
            connection.send((None, f"{type(error).__name__}: {last_line(error)}"))


def _unwind(*_: object) -> None:
    """Exiting in order ends a Ray that the training started. A second signal ends it at once."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    sys.exit()


def _end_with_parent() -> None:
    """A server that is killed cannot stop its children, so they watch for that themselves."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
