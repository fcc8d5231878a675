"""Rows for a person to label in a spreadsheet."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from itertools import chain, combinations
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.answers.pool import Pool
from tellwhy.data.io.columns import as_text, find_column, is_numeric
from tellwhy.data.io.reading import Source
from tellwhy.data.io.writing import Destination, append_columns, open_output
from tellwhy.data.task.definition import Task

KEY, STAMP = "row_key", "row_stamp"
RANDOM, CHOSEN = "random-", "chosen-"  # they also keep a key from being taken for a number

_FORMULA = r"^(\s*[=+@-]|[\t\r])"
# A signed number, or an @mention with nothing that could call a function or name another file.
_HARMLESS = r"^([+-][\d.,]*|@\w[^(|\[\\]*)$"
_MOST_CHANGED_NAMES = 16
_EPOCH, _TICK = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)


@dataclass(frozen=True)
class Stamp:
    """How things stood when a row was written to a sheet, which may come back weeks later."""

    ticks: int
    pool: int
    pool_rows: int
    labels: int
    cells: int

    def __str__(self) -> str:
        return "at-" + "-".join(f"{number:x}" for number in vars(self).values())

    @classmethod
    def read(cls, cell: str | None) -> Self | None:
        try:
            stamp = cls(*(int(part, 16) for part in (cell or "").strip().split("-")[1:]))
            return stamp if stamp.time else None
        except (ValueError, TypeError, OverflowError):
            return None

    @property
    def time(self) -> str:
        return (_EPOCH + self.ticks * _TICK).isoformat(timespec="microseconds")


def labels_digest(labels: Iterable[object]) -> int:
    return int(sha256(repr(sorted(map(str, labels))).encode()).hexdigest()[:8], 16)


def labels_with(digest: int, task: Task) -> tuple[str, ...] | None:
    """The labels that have this digest, if they are today's under any of their names."""
    changed = list(dict.fromkeys(chain(*reversed(task.renamed.items()))))[:_MOST_CHANGED_NAMES]
    kept = [name for name in map(str, task.classes) if name not in changed]
    subsets = chain(*(combinations(changed, count) for count in range(len(changed) + 1)))
    return next(((*kept, *own) for own in subsets if labels_digest([*kept, *own]) == digest), None)


def reason_column(task: Task) -> str:
    return "why" if find_column(task.text_columns, "explanation") else "explanation"


def to_fill_in(pool: Pool, positions: list[int], shown: pa.Table, *, random: bool) -> pa.Table:
    """`shown` with columns for the label, the explanation, and what names each of these rows."""
    task, now = pool.task, (datetime.now(UTC) - _EPOCH) // _TICK
    for name in (task.target, reason_column(task)):
        if not find_column(shown.schema, name):
            shown = shown.append_column(name, pa.nulls(len(shown), pa.string()))
    shared = now, int(pool.digest, 16), len(pool), labels_digest(task.classes)
    stamps = [str(Stamp(*shared, int(pool.rows.whole[at]))) for at in positions]
    keys = [(RANDOM if random else CHOSEN) + pool.rows.keys[at] for at in positions]
    own = {STAMP: pa.array(stamps, pa.string()), KEY: pa.array(keys, pa.string())}
    return append_columns(shown, own)


def write_sheet(rows: pa.Table, sheet: Destination, source: Source, task: Task) -> None:
    """As `predict` writes rows, but a tweet that starts with a mention needs no quote before it."""
    choices = {str(find_column(rows.schema, task.target)): list(map(str, task.classes))}
    if sheet.ending == ".csv":
        names = _escaped(pa.array(rows.column_names)).to_pylist()
        columns = [c if is_numeric(c.type) else _escaped(as_text(c)) for c in rows.columns]
        rows = pa.table(columns, names=names)
    with open_output(sheet.name, inputs=source, escape_formulas=False, every_row=False) as output:
        output.choices = choices
        output.write(rows)


def _escaped(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    is_risky = pc.and_not(*(pc.match_substring_regex(cells, p) for p in (_FORMULA, _HARMLESS)))
    return pc.if_else(is_risky, pc.binary_join_element_wise("'", cells, ""), cells)
