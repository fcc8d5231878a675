"""Labelling several requests at once, so that each gets what `predict` gives for its rows."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from tellwhy.apps.serve.served import Served
from tellwhy.data.io import limits
from tellwhy.data.io.columns import infer_type, to_array
from tellwhy.data.io.formats.json_rows import find_problem
from tellwhy.data.rows import Row
from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import label_space
from tellwhy.errors import TellwhyError
from tellwhy.models.model import Labelled, Model
from tellwhy.models.rules.model import RuleModel

_MOST_CELLS = 2_000_000  # rows whose keys all differ would fill a table far larger than their body
_PLAIN_TYPES = {str: pa.string(), float: pa.float64(), bool: pa.bool_()}


@dataclass(frozen=True)
class PredictRequest:
    """One request's content."""

    rows: Sequence[Row]
    explain: bool
    size: int = 0  # of its body, in bytes


class BadRows(Exception):
    """`position` is that of the first row at fault, or None if they only fail together."""

    def __init__(self, reason: str, position: int | None = None) -> None:
        super().__init__(reason)
        self.position = position


Names = tuple[str, ...]
Reply = dict[str, Any]  # a response's content
ReplyOrError = Reply | Exception


def answer(served: Served, asks: Sequence[PredictRequest]) -> list[ReplyOrError]:
    """No request changes another's outcome. Those with the same columns are labelled together."""
    outcomes: dict[int, ReplyOrError] = {}
    groups: dict[tuple[bool, Names], list[int]] = defaultdict(list)
    for at, ask in enumerate(asks):
        try:
            groups[ask.explain, _checked_names(served, ask.rows)].append(at)
        except BadRows as fault:
            outcomes[at] = fault
    for (_, names), members in groups.items():
        found = _together(served, [asks[at] for at in members], names)
        outcomes.update(zip(members, found, strict=True))
    return [outcomes[at] for at in range(len(asks))]


def _checked_names(served: Served, rows: Sequence[Row]) -> Names:
    """The rows' columns that the model reads."""
    names: dict[str, None] = {}
    for position, row in enumerate(rows):
        if problem := find_problem(row):
            raise BadRows("{}. {}.".format(*problem), position)
        if not (own := served.read_of(row)):
            raise BadRows(served.why_nothing_is_read, position)
        names.update(dict.fromkeys(own))
    if len(names) > limits.MAX_COLUMNS or len(names) * len(rows) > _MOST_CELLS:
        raise BadRows(f"they have {len(names):,} columns between them. Send those that are read.")
    return tuple(names)


def _together(
    served: Served, asks: Sequence[PredictRequest], names: Names
) -> Sequence[ReplyOrError]:
    """Labels the requests as one batch. If that fails, each goes alone, to find the fault."""
    if len(asks) > 1 and served.can_batch:
        with suppress(Exception):
            table, is_mixed = _table([row for ask in asks for row in ask.rows], names)
            if not is_mixed:
                return _replies(served, table, asks)
    return [_alone(served, ask, names) for ask in asks]


def _alone(served: Served, ask: PredictRequest, names: Names) -> ReplyOrError:
    if not ask.rows:
        return {"results": []}
    try:
        return _replies(served, _table(ask.rows, names)[0], [ask])[0]
    except (TellwhyError, pa.ArrowException) as error:
        return _blame(served, ask.rows, error)
    except Exception as error:  # the server's own fault, which this request alone answers 500 for
        return error


def _blame(served: Served, rows: Sequence[Row], error: Exception) -> BadRows:
    if len(rows) == 1:
        return BadRows(str(error), 0)
    for position, row in enumerate(rows):
        [outcome] = answer(served, [PredictRequest([row], explain=False)])
        if isinstance(outcome, BadRows):
            return BadRows(str(outcome), position)
    return BadRows(str(error))


def _table(rows: Sequence[Row], names: Names) -> tuple[pa.Table, bool]:
    """Returns the rows as a table, and whether a column of mixed kinds had to become text."""
    columns, is_mixed = [], False
    for name in names:
        cells = [row.get(name) for row in rows]
        kinds = set(map(type, cells)) - {type(None)}
        if len(kinds) == 1 and (kind := _PLAIN_TYPES.get(kinds.pop())):
            columns.append(pa.array(cells, kind))
        else:
            columns.append(to_array(cells, kind := infer_type(cells)))
            is_mixed |= pa.types.is_string(kind)
    return pa.Table.from_arrays(columns, names), is_mixed


def _replies(served: Served, table: pa.Table, asks: Sequence[PredictRequest]) -> list[Reply]:
    """`table` holds the rows of `asks`, in their order."""
    model = served.model_for(table)
    labelled = model.label(table, asks[0].explain)
    results = _results(served.task, labelled)
    about_cells = _cell_warnings(model, table) if labelled.row_warnings else {}
    served.log_once(text for text in labelled.row_warnings if text not in about_cells)
    replies, start = [], 0
    for ask in asks:
        reply: Reply = {"results": results[start : start + len(ask.rows)]}
        row_warnings = about_cells and _cell_warnings(model, table.slice(start, len(ask.rows)))
        counted = [text.replace("{}", f"{n:,}", 1) for text, n in row_warnings.items()]
        if counted:
            reply["warnings"] = counted
        replies.append(reply)
        start += len(ask.rows)
    return replies


def _results(task: Task, labelled: Labelled) -> list[Row]:
    """`result_columns` as rows, without the way through Arrow, which is slow for a few."""
    space = label_space(task)
    probabilities = labelled.probabilities.astype(np.float64).round(6)
    names = ["prediction", "confidence", *(f"p_{label}" for label in task.classes)]
    columns = [
        space.decode(labelled.choices),
        space.confidence(probabilities).round(6).tolist(),
        *probabilities.T.tolist(),
        *(reasons.to_pylist() for reasons in labelled.reasons.values()),
    ]
    names += labelled.reasons
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _cell_warnings(model: Model, table: pa.Table) -> Counter[str]:
    """Warnings that the sender can mend, such as a word in a column of numbers."""
    row_warnings: Counter[str] = Counter()
    if isinstance(model, RuleModel):
        model.rulebook.exact_truth(table, row_warnings)
    return +row_warnings
