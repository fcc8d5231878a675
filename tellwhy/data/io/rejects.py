"""What becomes of a row that cannot be read."""

import json
import logging
import shutil
import tempfile
from pathlib import Path
from typing import IO

from tellwhy.errors import TellwhyError

logger = logging.getLogger(__name__)

_MAX_KEPT_LENGTH = 100_000


class Rejects:
    """Stops at the first broken row or, given a path, sets each aside as a line of JSON."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._pending: IO[str] | None = None
        self.count = 0

    def add(
        self, file: str, number: int, problem: str, mend: str, content: str, unit: str = "line"
    ) -> None:
        if self._path is None:
            raise TellwhyError(
                f"{file}, {unit} {number}: {problem}. {mend}, "
                "or set such rows aside with --rejects FILE."
            )
        if self._pending is None:
            self._pending = tempfile.TemporaryFile("w+", encoding="utf-8")  # noqa: SIM115
        row = {"file": file, unit: number, "problem": problem, "text": content[:_MAX_KEPT_LENGTH]}
        self._pending.write(json.dumps(row) + "\n")
        self.count += 1

    def save(self) -> None:
        if self._path is None or self._pending is None:
            return
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._pending as pending, self._path.open("w", encoding="utf-8") as saved:
                pending.seek(0)
                shutil.copyfileobj(pending, saved)
        except OSError as error:
            raise TellwhyError(
                f"Cannot write {self._path}: {error.strerror}. Give --rejects another path."
            ) from None
        logger.warning("Set %d broken row(s) aside in %s.", self.count, self._path)
