"""What becomes of a row that cannot be read."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from tellwhy.data.storage.places import Place
from tellwhy.errors import TellwhyError

logger = logging.getLogger(__name__)

_MAX_KEPT_LENGTH = 100_000


class BrokenRow(NamedTuple):
    number: int
    problem: str
    mend: str
    text: str
    unit: str = "line"

    @classmethod
    def of(cls, number: int, problem: tuple[str, str], text: str, unit: str = "line") -> Self:
        return cls(number, *problem, text[:_MAX_KEPT_LENGTH].rstrip("\r\n"), unit)


class Rejects:
    """Stops at the first broken row or, given a path, sets each aside as a line of JSON."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._lines: list[str] = []
        self._saved = 0

    def add(self, file: str, rows: Sequence[BrokenRow]) -> None:
        for number, problem, mend, text, unit in rows:
            if self.path is None:
                raise TellwhyError(
                    f"{file}, {unit} {number}: {problem}. {mend}, "
                    "or set such rows aside with --rejects FILE."
                )
            row = {"file": file, unit: number, "problem": problem, "text": text}
            self._lines.append(json.dumps(row) + "\n")

    def save(self) -> None:
        if self.path is None or len(self._lines) == self._saved:
            return
        try:
            if self.path.exists() and not self.path.is_file():  # such as /dev/stderr
                self.path.write_text("".join(self._lines[self._saved :]))
            elif self.path.exists() and not _holds_rejects(self.path):
                raise TellwhyError(
                    f"--rejects {self.path} would overwrite a file that holds something else. "
                    "Choose another path."
                )
            else:
                Place.at(self.path).write("".join(self._lines).encode())
        except OSError as error:
            raise TellwhyError(
                f"Cannot write {self.path}: {error.strerror}. Give --rejects another path."
            ) from None
        logger.warning(
            "Set %d broken row(s) aside in %s.", len(self._lines) - self._saved, self.path
        )
        self._saved = len(self._lines)


def _holds_rejects(path: Path) -> bool:
    """Anything else may be a file that the command has yet to read, such as its task."""
    with path.open("rb") as file:
        start = file.read(8192)
    return not start.strip() or (start.startswith(b'{"file": ') and b', "problem": ' in start)
