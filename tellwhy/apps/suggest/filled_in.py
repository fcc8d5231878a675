"""The answers in a filled-in sheet, which may be old, a copy, or read for the second time.

A spreadsheet program changes cells as it saves them: `007` becomes 7, and dates change their form.
So each row of the file carries its key, and an answer gets its cells from the pool.
"""

import logging
import re
from dataclasses import dataclass, replace
from functools import cache

import pyarrow as pa

from tellwhy.answers.pool import Pool, name_of
from tellwhy.answers.store import AnswerStore, login_name
from tellwhy.answers.tables import cells_of, names_of
from tellwhy.apps.suggest.spreadsheet import KEY, RANDOM, STAMP, Stamp, labels_with, reason_column
from tellwhy.data.io.columns import as_text, column_key, find_column
from tellwhy.data.io.reading import Source
from tellwhy.data.task.answer_log import PERSON, Answer
from tellwhy.data.task.definition import Label, Task
from tellwhy.data.task.label_space import as_list, label_space
from tellwhy.errors import TellwhyError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Line:
    number: int
    key: str | None  # of its row, if the pool still has that
    label: Label | list[Label]
    why: str
    is_random: bool
    stamp: Stamp | None


def add_sheet(sheet: Source, store: AnswerStore, name: str | None) -> int:
    """Adds the answers that are new, and counts them. `name` is of whoever filled it in."""
    lines, file = _lines(sheet, store.pool), name_of(sheet)
    stamp = next((line.stamp for line in lines.values() if line.stamp), None)
    person = store.spelt(name or _unnamed_author(store, file, stamp))
    # A sheet from before a label was added shows only which of them it knew by using them.
    used = tuple(dict.fromkeys(each for line in lines.values() for each in names_of(line.label)))
    among = cache(lambda digest: labels_with(digest, store.task) or used)
    new, overruled = [], []
    for (key, line), row in zip(lines.items(), store.pool.cells(list(lines)), strict=True):
        answer = store.answer(key, row, line.label, line.why, person, line.is_random)
        answer = replace(answer, sheet=file)
        if own := line.stamp:
            answer = replace(answer, pool=f"{own.pool:08x}", pool_rows=own.pool_rows)
            answer = replace(answer, among=among(own.labels))
            # Read for the first time, it is as old as its sheet, and so undoes nothing since.
            if not any(a.time == own.time and a.name == person for a in store.records.get(key, ())):
                answer = replace(answer, time=own.time)
        if not _was_given(store, key, answer, own.time if own else "", is_named=bool(name)):
            new.append(answer)
        elif (now := store.persons.get(key)) and now.label != answer.label:
            overruled.append(str(line.number))
    store.add(new)
    if overruled:
        logger.warning(
            "A later answer stands for row %s of %s. To change it back, use `tellwhy review`.",
            ", ".join(overruled[:10]) + " and more" * (len(overruled) > 10),
            sheet.name,
        )
    return len(new)


def _unnamed_author(store: AnswerStore, file: str, stamp: Stamp | None) -> str:
    """A second copy of one sheet was probably filled in by someone else, and goes by its file."""
    records = (each for own in store.records.values() for each in own)
    read_from = {each.sheet: each.name for each in records if stamp and each.time == stamp.time}
    return read_from.get(file, file) if read_from else login_name()


def _was_given(store: AnswerStore, key: str, new: Answer, since: str, is_named: bool) -> bool:
    """Whether it repeats what was answered since its sheet was written, and maybe corrected."""
    said, standing = store.labels.today(new), store.persons.get(key)
    is_news = is_named or (standing and store.labels.today(standing) == said)
    return any(
        (store.labels.today(each), each.explanation) == (said, new.explanation)
        and (each.name in (new.name, "") or not is_news)
        for each in store.records.get(key, ())
        if each.by == PERSON and each.label is not None and each.time >= since
    )


def _lines(sheet: Source, pool: Pool) -> dict[str, _Line]:
    """The labelled rows that the pool has, by key."""
    if not (filled := _filled(sheet, pool)):
        raise TellwhyError(
            f"{sheet.name} has no labels in its column '{pool.task.target}'. Fill some in."
        )
    lines: dict[str, _Line] = {}
    for line in filled:
        if line.key and (first := lines.setdefault(line.key, line)).label != line.label:
            raise TellwhyError(
                f"{sheet.name}: rows {first.number} and {line.number} are the same row, with "
                "different labels. Keep one, or read each person's file with their --name."
            )
    if not lines:
        raise TellwhyError(
            f"No row of {sheet.name} is in {pool.source.name}. "
            "Name the input that they were drawn from."
        )
    if lost := sum(line.key is None for line in filled):
        logger.warning(
            "%d labelled rows of %s have changed or are not in %s, and are left out.",
            lost,
            sheet.name,
            pool.source.name,
        )
    return lines


def _filled(sheet: Source, pool: Pool) -> list[_Line]:
    table, task = sheet.table(), pool.task
    marks, stamps = _own_column(table, KEY), _own_column(table, STAMP)
    if not (marks and (target := find_column(table.schema, task.target))):
        raise TellwhyError(
            f"{sheet.name} has no column '{task.target if marks else KEY}'. Fill in a file that "
            "`tellwhy suggest -o` wrote, and keep its columns."
        )
    space, why = label_space(task), find_column(table.schema, reason_column(task))
    labels = space.decode(
        space.encode([_split(c, task) for c in table[target].to_pylist()], sheet.name)
    )
    cells = cells_of(table.drop_columns([why] if why else []), task)
    shown = [
        {name: re.sub(r"^'(?=\s*[=+@-])", "", cell) for name, cell in row.items()} for row in cells
    ]
    by_cells, by_hash = (
        pool.keys_of(shown),
        dict(zip(pool.rows.whole.tolist(), pool.rows.keys, strict=True)),
    )
    is_all_in_key = bool(pool.reads.text) and pool.reads.by_rules() <= set(
        map(column_key, pool.reads.text)
    )
    lines = []
    for at, (label, mark, stamp, reason) in enumerate(
        zip(labels, *(_texts(table, name) for name in (marks, stamps, why)), strict=True)
    ):
        key, stamped = mark.partition("-")[2], Stamp.read(stamp)
        # An id stays when its row changes, so the cells have the last word on that.
        is_known = key in pool.positions and (is_all_in_key or not stamped)
        found = key if is_known else (stamped and by_hash.get(stamped.cells)) or by_cells[at]
        if label is not None:
            lines.append(_Line(at + 1, found, label, reason, mark.startswith(RANDOM), stamped))
    return lines


def _own_column(table: pa.Table, name: str) -> str | None:
    """It has a prefix if the pool has a column of that name."""
    return next((each for each in table.column_names[::-1] if each.casefold().endswith(name)), None)


def _texts(table: pa.Table, column: str | None) -> list[str]:
    cells = as_text(table[column]).to_pylist() if column else [None] * len(table)
    return [(cell or "").strip() for cell in cells]


def _split(cell: object, task: Task) -> object:
    """People type several labels as `a, b` or `a; b`, unless the task names a separator."""
    may_be_several = task.multi_label and not task.separator and task.index_of(cell) is None
    if may_be_several and isinstance(cell, str) and cell.strip() and as_list(cell) is None:
        return re.split("[,;|]", cell)
    return cell
