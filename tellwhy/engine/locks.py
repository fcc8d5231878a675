"""Holding a folder for one process alone. A process that is killed holds nothing."""

import _thread
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from tellwhy.data.storage import versions
from tellwhy.data.storage.places import Place
from tellwhy.errors import WorkerError

_RENEWAL_SECONDS = 3
_LAPSE_SECONDS = 20


class Held(Exception):
    """Another process holds the folder."""


def hold(folder: Place, wait: bool = False) -> AbstractContextManager[None]:
    return hold_by(folder / ".lock", wait)


def hold_by(file: Place, wait: bool) -> AbstractContextManager[None]:
    return (_lock if file.is_local else _lease)(file, wait)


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
    """Storage has no locks. The holder keeps rewriting a file, and others watch for a change.

    A holder that stalls for too long loses the folder. It is then stopped, as by Ctrl-C.
    """
    owner = secrets.token_hex(8).encode()
    while not _take(file, owner):
        if not wait:
            raise Held
    released, lost = threading.Event(), threading.Event()
    can_be_interrupted = threading.current_thread() is threading.main_thread()

    def renew() -> None:
        while not released.wait(_RENEWAL_SECONDS):
            with suppress(OSError):
                if (version := _own_version(file, owner)) is None:
                    lost.set()
                    if can_be_interrupted and not released.is_set():
                        _thread.interrupt_main()
                    return
                versions.write_if(file, b"%s %d" % (owner, time.time_ns()), version)

    thread = threading.Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield
    except KeyboardInterrupt:
        if not lost.is_set():
            raise
    finally:
        released.set()
        thread.join()
        if version := _own_version(file, owner):
            versions.remove_if(file, version)
    if lost.is_set():
        raise WorkerError(
            f"This job could not reach {file.parent} for {_LAPSE_SECONDS} seconds, and another "
            "has taken the folder over. Let that one finish."
        )


def _own_version(file: Place, owner: bytes) -> str | None:
    """Read afresh each time, as a write whose answer was lost may have gone through."""
    found = versions.read_versioned(file)
    return found[1] if found and found[0].startswith(owner) else None


def _take(file: Place, owner: bytes) -> bool:
    first, lapses = versions.read_versioned(file), time.monotonic() + _LAPSE_SECONDS
    while (now := versions.read_versioned(file)) is not None and time.monotonic() < lapses:
        if now != first:
            return False
        time.sleep(1)
    if now not in (None, first) or not versions.write_if(file, owner, now[1] if now else None):
        return False
    if not versions.is_conditional(file):
        time.sleep(1)  # of two that start together, the later writer wins
    return _own_version(file, owner) is not None
