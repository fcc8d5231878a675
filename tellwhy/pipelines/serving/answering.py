"""Labelling several requests at once, so that each gets what `predict` gives for its rows."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from tellwhy.data.io import limits
from tellwhy.data.io.columns import infer_type, to_array
from tellwhy.data.rows import Row
from tellwhy.data.task.answers import answers_of
from tellwhy.errors import TellwhyError
from tellwhy.models.labeller import result_columns
from tellwhy.pipelines.serving.served import Served

_MOST_CELLS = 2_000_000  # rows whose keys all differ would fill a table far larger than their body


@dataclass(frozen=True)
class Ask:
    """One request's content."""

    rows: list[Row]
    explain: bool


class BadRows(Exception):
    """`position` is that of the first row at fault, or None if they only fail together."""

    def __init__(self, reason: str, position: int | None = None) -> None:
        super().__init__(reason)
        self.position = position


Reply = dict[str, Any]  # a response's content
Outcome = Reply | Exception


def answer(served: Served, asks: Sequence[Ask]) -> list[Outcome]:
    """No request changes another's outcome. Those with the same columns are labelled together."""
    outcomes: dict[int, Outcome] = {}
    groups: dict[tuple[bool, tuple[str, ...]], list[int]] = defaultdict(list)
    for at, ask in enumerate(asks):
        names = _names(ask.rows)
        if not ask.rows:
            outcomes[at] = {"results": []}
        elif fault := _find_fault(served, ask.rows, names):
            outcomes[at] = fault
        else:
            groups[ask.explain, names].append(at)
    for members in groups.values():
        found = _together(served, [asks[at] for at in members])
        outcomes.update(zip(members, found, strict=True))
    return [outcomes[at] for at in range(len(asks))]


def _names(rows: Sequence[Row]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(chain.from_iterable(rows)))


def _find_fault(served: Served, rows: Sequence[Row], names: Sequence[str]) -> BadRows | None:
    if len(names) > limits.MAX_COLUMNS or len(names) * len(rows) > _MOST_CELLS:
        return BadRows(f"they have {len(names):,} columns between them. Send those that are read.")
    for position, row in enumerate(rows):
        if reason := served.why_unusable(row):
            return BadRows(reason, position)
    return None


def _together(served: Served, asks: Sequence[Ask]) -> list[Outcome]:
    """After an error or a warning each request is labelled again, to find whose it is."""
    if len(asks) > 1 and served.can_batch:
        with suppress(Exception):
            table, is_mixed = _table([row for ask in asks for row in ask.rows])
            if not is_mixed:
                results, warnings = _label(served, table, asks[0].explain)
                if not warnings:
                    remaining = iter(results)
                    return [{"results": list(islice(remaining, len(ask.rows)))} for ask in asks]
    return [_alone(served, ask) for ask in asks]


def _alone(served: Served, ask: Ask) -> Outcome:
    try:
        results, warnings = _label(served, _table(ask.rows)[0], ask.explain)
    except (TellwhyError, pa.ArrowException) as error:
        return _blame(served, ask.rows, error)
    except Exception as error:
        return error
    return {"results": results, "warnings": warnings} if warnings else {"results": results}


def _blame(served: Served, rows: Sequence[Row], error: Exception) -> BadRows:
    if len(rows) == 1:
        return BadRows(str(error), 0)
    for position, row in enumerate(rows):
        if isinstance(outcome := _alone(served, Ask([row], explain=False)), BadRows):
            return BadRows(str(outcome), position)
    return BadRows(str(error))


def _table(rows: Sequence[Row]) -> tuple[pa.Table, bool]:
    """And whether any column has cells of several kinds, which all had to become text."""
    columns, is_mixed = {}, False
    for name in _names(rows):
        cells = [row.get(name) for row in rows]
        columns[name] = to_array(cells, kind := infer_type(cells))
        if pa.types.is_string(kind):
            is_mixed |= not set(map(type, cells)) <= {str, type(None)}
    return pa.table(columns), is_mixed


def _label(served: Served, table: pa.Table, explain: bool) -> tuple[list[Row], list[str]]:
    """The rows' results, and the warnings that `predict` would print."""
    labelled = served.label(table, explain)
    columns = {
        name: column.to_pylist() for name, column in result_columns(served.task, labelled).items()
    }
    columns["prediction"] = answers_of(served.task).decode(labelled.choices)
    results = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return results, [text.replace("{}", f"{n:,}", 1) for text, n in labelled.doubts.items() if n]
