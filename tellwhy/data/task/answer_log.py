"""The append-only file of answers that people and teachers gave."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from tellwhy.data.storage.appending import growing_file
from tellwhy.data.storage.staging import writing_to
from tellwhy.data.task.definition import Label
from tellwhy.errors import TellwhyError

PERSON = "person"
FAILED = "the request failed"  # as `skipped`: the row is asked again, and uses up no budget

Cells = dict[str, str]  # a row's cells, as text

_CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")
_ALWAYS_WRITTEN = ("row", "label", "explanation", "by", "random")


@dataclass(frozen=True)
class Answer:
    """It holds its row, so that it outlives a change of the pool, the task or the model."""

    row: Cells
    label: Label | list[Label] | None  # None undoes an answer by the same source
    explanation: str = ""
    by: str = PERSON  # or the name of the teacher's model
    random: bool = False  # whether the row was drawn at random, with no guess in view
    skipped: str = ""  # why the record has no label, such as a teacher's reply that was cut off
    name: str = field(default="", compare=False)  # of the person
    time: str = field(default="", compare=False)  # in UTC. A record without one is the oldest
    among: tuple[str, ...] = field(default=(), compare=False)  # the labels that were on offer
    pool: str = field(default="", compare=False)  # a digest of the rows that it was drawn from
    pool_rows: int = field(default=0, compare=False)  # how many of them differ
    sheet: str = field(default="", compare=False)  # the file that it was read from
    settles: tuple[str, ...] = field(default=(), compare=False)  # the people that it overrules
    undoes: str = field(default="", compare=False)  # the time of the answer that it takes back


_RECORD = TypeAdapter(Answer)


class Parsed(NamedTuple):
    answers: list[Answer]
    damaged: list[int]  # the numbers of the lines that hold no answer


def answers_beside(run_file: Path) -> Path:
    return run_file.with_suffix(".answers.jsonl")


def time_after(earlier: str = "") -> str:
    """The time now, but later than `earlier` even if that came from a clock that is ahead."""
    now = datetime.now(UTC)
    if earlier:
        now = max(now, datetime.fromisoformat(earlier) + timedelta(microseconds=1))
    return now.isoformat(timespec="microseconds")


class AnswerLog:
    def __init__(self, location: str | Path) -> None:
        self._file = growing_file(location)
        self.path = self._file.path

    def add(self, answers: Iterable[Answer]) -> None:
        """They are kept when this returns. Processes may add at the same time."""
        lines, time = [], ""
        for answer in answers:
            record = vars(answer) | {"time": answer.time or (time := time_after(time))}
            stated = {
                key: value for key, value in record.items() if value or key in _ALWAYS_WRITTEN
            }
            # Each record starts its own line, in case a killed writer left half of one.
            lines.append(f"\n{json.dumps(stated, ensure_ascii=False)}")
        with writing_to(self.path):
            self._file.append("".join(lines).encode(errors="replace"))

    def read(self) -> list[Answer]:
        """Every record, in the file's order."""
        return self.parse(self.content()).answers

    def content(self, start: int = 0) -> bytes:
        with self._reading():
            return self._file.read(start)

    def stamp(self) -> tuple[int, ...]:
        """Changes when the file does, and is empty if there is none."""
        with self._reading():
            return self._file.stamp()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise TellwhyError(f"Cannot read {self.path}: {error.strerror or error}.") from None

    def parse(self, content: bytes, first_line: int = 1) -> Parsed:
        answers, damaged = [], []
        for number, line in enumerate(
            content.removeprefix(b"\xef\xbb\xbf").split(b"\n"), first_line
        ):
            if line.startswith(_CONFLICT_MARKERS):
                raise TellwhyError(
                    f"{self.path}, line {number}: a merge left a conflict marker. Delete the "
                    "markers and keep the answers of both sides, as their order does not matter."
                )
            try:
                answers += [_in_utc(_RECORD.validate_json(line))] if line.strip() else []
            except ValueError:
                damaged.append(number)
        return Parsed(answers, damaged)


def _in_utc(answer: Answer) -> Answer:
    """Times are compared as text, so all must be written in one way."""
    if not answer.time:
        return answer
    time = datetime.fromisoformat(answer.time).astimezone(UTC).isoformat(timespec="microseconds")
    return answer if time == answer.time else replace(answer, time=time)
