"""Rows for a person to label in a spreadsheet, and the answers in the filled-in file.

A spreadsheet program changes cells as it saves them: `007` becomes 7, and dates change their form.
So each row of the file carries its key, and an answer gets its cells from the pool.
"""

import logging
import re

import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.config.elv import ElvRun
from tellwhy.config.quexent import QuexentRun
from tellwhy.data.io.columns import as_text, find_column, is_numeric
from tellwhy.data.io.reading import Source
from tellwhy.data.io.writing import Destination, append_columns, open_output
from tellwhy.data.task.answer_log import Answer, cells_of, row_key
from tellwhy.data.task.definition import Task
from tellwhy.data.task.drawing import keyed_rows
from tellwhy.data.task.label_space import as_list, label_space
from tellwhy.errors import TellwhyError
from tellwhy.pipelines.teach.runs import answer_log_of, own_answers, task_of

logger = logging.getLogger(__name__)

KEY = "row_key"
EXPLANATION = "explanation"

_RANDOM, _CHOSEN = "random-", "chosen-"  # they also keep a key from being taken for a number
_FORMULA = r"^(\s*[=+@-]|[\t\r])"
# A signed number, or an @mention with nothing that could call a function or name another file.
_HARMLESS = r"^([+-][\d.,]*|@\w[^(|\[\\]*)$"


def to_fill_in(rows: pa.Table, shown: pa.Table, task: Task, *, random: bool) -> pa.Table:
    """`shown` with columns for the label, the explanation, and the keys of `rows`."""
    for name in (task.target, EXPLANATION):
        if not find_column(shown.schema, name):
            shown = shown.append_column(name, pa.nulls(len(shown), pa.string()))
    keys = [(_RANDOM if random else _CHOSEN) + row_key(row) for row in cells_of(rows, task)]
    return append_columns(shown, {KEY: pa.array(keys, pa.string())})


def write_sheet(rows: pa.Table, sheet: Destination, source: Source) -> None:
    """As `predict` writes rows, but a tweet that starts with a mention needs no quote before it."""
    if sheet.ending == ".csv":
        names = _escaped(pa.array(rows.column_names)).to_pylist()
        columns = [c if is_numeric(c.type) else _escaped(as_text(c)) for c in rows.columns]
        rows = pa.table(columns, names=names)
    with open_output(sheet.name, inputs=source, escape_formulas=False, every_row=False) as output:
        output.write(rows)


def _escaped(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    is_risky = pc.and_not(*(pc.match_substring_regex(cells, p) for p in (_FORMULA, _HARMLESS)))
    return pc.if_else(is_risky, pc.binary_join_element_wise("'", cells, ""), cells)


def read_sheet(sheet: Source, pool: Source, task: Task) -> list[Answer]:
    """The answers in a filled-in file. A row whose label is empty is not answered."""
    table = sheet.table()
    keys = [name for name in table.column_names if name.casefold().endswith(KEY)]
    if not (keys and (target := find_column(table.schema, task.target))):
        raise TellwhyError(
            f"{sheet.name} has no column '{task.target if keys else KEY}'. Fill in a file that "
            "`tellwhy suggest -o` wrote, and keep its columns."
        )
    space, why = label_space(task), find_column(table.schema, EXPLANATION)
    cells = [_split(cell, task) for cell in table[target].to_pylist()]
    labels = space.decode(space.encode(cells, sheet.name))
    marks = [(mark or "").strip() for mark in as_text(table[keys[-1]]).to_pylist()]
    reasons = as_text(table[why]).to_pylist() if why else [None] * len(table)
    filled = [
        (mark.partition("-")[2], label, (reason or "").strip(), mark.startswith(_RANDOM))
        for mark, label, reason in zip(marks, labels, reasons, strict=True)
        if label is not None
    ]
    if not filled:
        raise TellwhyError(f"{sheet.name} has no labels in its column '{target}'. Fill some in.")
    wanted = {key for key, *_ in filled}
    rows = {row.key: row.cells for row in keyed_rows(pool, task) if row.key in wanted}
    if not rows:
        raise TellwhyError(
            f"No row of {sheet.name} is in {pool.name}. Name the input that they were drawn from."
        )
    if lost := sum(key not in rows for key, *_ in filled):
        logger.warning(
            "%d labelled rows of %s are not in %s, and are left out.", lost, sheet.name, pool.name
        )
    return [
        Answer(rows[key], label, reason, random=random)
        for key, label, reason, random in filled
        if key in rows
    ]


def _split(cell: object, task: Task) -> object:
    """People type several labels as `a, b` or `a; b`, unless the task names a separator."""
    may_be_several = task.multi_label and not task.separator and task.index_of(cell) is None
    if may_be_several and isinstance(cell, str) and cell.strip() and as_list(cell) is None:
        return re.split("[,;|]", cell)
    return cell


def add_sheet(sheet: Source, pool: Source, run: ElvRun | QuexentRun) -> int:
    """Adds the answers that the run lacks, so that a file can be read again, and counts them."""
    task, log = task_of(run), answer_log_of(run)
    own = {key: (answer.label, answer.explanation) for key, answer in own_answers(log).items()}
    new = [a for a in read_sheet(sheet, pool, task) if own.get(a.key) != (a.label, a.explanation)]
    log.add(new)
    return len(new)
