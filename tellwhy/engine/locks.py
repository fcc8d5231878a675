"""Holding a folder for one process alone. A process that is killed holds nothing."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from tellwhy.data.storage.places import Place

_RENEWAL_SECONDS = 3
_LAPSE_SECONDS = 20


class Held(Exception):
    """Another process holds the folder."""


def hold(folder: Place, wait: bool = False) -> AbstractContextManager[None]:
    return (_lock if folder.is_local else _lease)(folder / ".lock", wait)


@contextmanager
def _lock(file: Place, wait: bool) -> Iterator[None]:
    Path(file.parent.path).mkdir(parents=True, exist_ok=True)
    lock = FileLock(file.path, blocking=wait)
    try:
        lock.acquire()
    except Timeout:
        raise Held from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _lease(file: Place, wait: bool) -> Iterator[None]:
    """Storage has no locks. The holder keeps rewriting a file, and others watch for a change."""
    owner = secrets.token_hex(8).encode()
    while not _take(file, owner):
        if not wait:
            raise Held
    released = threading.Event()

    def renew() -> None:
        while not released.wait(_RENEWAL_SECONDS):
            with suppress(OSError):
                file.write(b"%s %d" % (owner, time.time_ns()))

    thread = threading.Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield
    finally:
        released.set()
        thread.join()
        file.remove()


def _take(file: Place, owner: bytes) -> bool:
    def content() -> bytes | None:
        try:
            return file.read()
        except FileNotFoundError:
            return None

    first, lapses = content(), time.monotonic() + _LAPSE_SECONDS
    while (now := content()) is not None and time.monotonic() < lapses:
        if now != first:
            return False
        time.sleep(1)
    file.write(owner)
    time.sleep(1)  # of two that start together, the later writer wins
    return content() == owner
