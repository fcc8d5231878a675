"""The rows whose guess a person has seen, and can therefore no longer answer blind."""

import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tellwhy.data.task.definition import Task


class ShownGuesses:
    def __init__(self, file: Path) -> None:
        self._file = file
        lines = file.read_text(errors="replace").split() if file.exists() else []
        self._labels = dict(
            line.partition(":")[::2] for line in lines
        )  # by key: those of the guess

    def has(self, key: str, task: Task | None = None) -> bool:
        """With a task, only a guess among its very labels counts."""
        return self._labels.get(key) == _digest(task.classes) if task else key in self._labels

    def add(self, keys: Iterable[str], labels: Iterable[object]) -> None:
        digest = _digest(labels)
        if new := {key: digest for key in keys if self._labels.get(key) != digest}:
            self._labels |= new
            with suppress(OSError), self._file.open("a") as file:  # a full disk
                file.write("".join(f"\n{key}:{digest}" for key in new))


def _digest(labels: Iterable[object]) -> str:
    return f"{zlib.crc32(repr(sorted(map(str, labels))).encode()):x}"
