"""The append-only file of answers that a person or a teacher gave for rows of the pool."""

import hashlib
import json
import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import pyarrow as pa

from tellwhy.data.io.columns import as_text, column_key
from tellwhy.data.storage.staging import writing_to
from tellwhy.data.task.definition import Label, Task

logger = logging.getLogger(__name__)

PERSON = "person"

Cells = dict[str, str]  # a row's filled cells, as text


@dataclass(frozen=True)
class Answer:
    """It holds its row, so that it outlives a change of the pool, the task or the model."""

    row: Cells
    label: Label | list[Label] | None  # None undoes the row's last answer by the same source
    explanation: str = ""
    by: str = PERSON  # or the name of the teacher's model
    random: bool = False  # whether the row was drawn at random, and so counts in an estimate
    skipped: str = ""  # why a teacher's reply has no label; the record stops it being asked again

    @property
    def key(self) -> str:
        return row_key(self.row)


def answers_beside(run_file: Path) -> Path:
    return run_file.with_suffix(".answers.jsonl")


def cells_of(table: pa.Table, task: Task) -> list[Cells]:
    """Each row as an answer holds it, without its label and explanation."""
    left_out = {column_key(task.target), "explanation"}
    names = [name for name in table.column_names if column_key(name) not in left_out]
    rows = pa.table({name: as_text(table[name]) for name in names}).to_pylist()
    return [{name: cell for name, cell in row.items() if cell} for row in rows]


def row_key(row: Mapping[str, str]) -> str:
    """A hash of the row's content. Rows in the order of their keys are in a random order."""
    cells = sorted((column_key(name), cell) for name, cell in row.items())
    content = [cell for cell in cells if cell[0] != "id"]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:20]


@dataclass(frozen=True)
class AnswerLog:
    path: Path

    def add(self, answers: Iterable[Answer]) -> None:
        """They are on the disk when this returns. Processes may add at the same time."""
        # Each record starts its own line, in case a killed writer left half of one.
        lines = "".join(f"\n{json.dumps(asdict(each), ensure_ascii=False)}" for each in answers)
        with writing_to(self.path), self.path.open("ab") as file:
            file.write(lines.encode(errors="replace"))
            file.flush()
            os.fsync(file.fileno())

    def read(self) -> list[Answer]:
        """Every record, oldest first."""
        lines = self.path.read_bytes().splitlines() if self.path.exists() else []
        answers = []
        for number, line in enumerate(lines, 1):
            try:
                answers += [Answer(**json.loads(line))] if line.strip() else []
            except (ValueError, TypeError):
                logger.warning("%s, line %d is damaged, and is left out.", self.path, number)
        return answers

    def current(self) -> dict[str, Answer]:
        """By row key, the answer that stands: a person's latest, or else a teacher's."""
        given: dict[tuple[bool, str], list[Answer]] = {}
        for answer in (each for each in self.read() if not each.skipped):
            earlier = given.setdefault((answer.by == PERSON, answer.key), [])
            if answer.label is None:
                del earlier[-1:]
            else:  # a row that was drawn at random stays so when its answer is corrected
                earlier.append(replace(answer, random=any(a.random for a in [*earlier, answer])))
        return {key: own[-1] for (_, key), own in sorted(given.items()) if own}
