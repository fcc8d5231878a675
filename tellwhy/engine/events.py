"""How workers speak to the user: they append to a file, which the driver follows."""

import json
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tellwhy.progress import bars

logger = logging.getLogger(__name__)


def emit(path: Path, **event: Any) -> None:
    with path.open("a", encoding="utf-8") as file:
        file.write(json.dumps(event) + "\n")


@contextmanager
def follow(path: Path) -> Iterator[None]:
    """Show the events that are added to `path` while the block runs."""
    finished = threading.Event()
    emit(path, started=True)  # also ends a line that a killed run left half written
    position = path.stat().st_size

    def show() -> None:
        nonlocal position
        with bars() as shown:
            last_pass = False
            while not last_pass:
                last_pass = finished.wait(0.25)
                with path.open("rb") as file:
                    file.seek(position)
                    lines = [line for line in file if line.endswith(b"\n")]
                position += sum(map(len, lines))
                for event in map(json.loads, lines):
                    if "message" in event:
                        logger.log(event["level"], "%s", event["message"])
                    elif "done" in event:
                        shown.update(event["name"], event["done"], event["total"])

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
