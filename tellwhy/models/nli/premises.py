"""A row's cells in words, for an NLI model to read beside a clause."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from tellwhy.data.task.label_space import Array
from tellwhy.explanations.rulebook import Clause
from tellwhy.explanations.table.nesting import with_nested_keys
from tellwhy.models.arrays import softmax


def features_as_text(table: pa.Table, columns: Sequence[str], paper: bool) -> list[str]:
    template, separator = ("{} | {}", " [SEP] ") if paper else ("{} is {}.", " ")
    table = with_nested_keys(table)
    present = [name for name in columns if name in table.column_names]
    return [
        separator.join(
            template.format(name, _as_text(value))
            for name, value in row.items()
            if value is not None and value == value and value != ""  # NaN differs from itself
        )
        for row in (table.select(present).to_pylist() if present else [{}] * table.num_rows)
    ]


def _as_text(value: object) -> str:
    """The same words whether a cell came from a typed file or from CSV."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    text = str(value).strip()
    return text.removesuffix(".0") if text[:-2].lstrip("-").isdigit() else text


def clause_pairs(table: pa.Table, clauses: Sequence[Clause]) -> list[list[tuple[str, str]]]:
    """For each row, the cells that each clause mentions beside that clause."""
    premises = [features_as_text(table, clause.columns, paper=False) for clause in clauses]
    return [
        [(cells[row], clause.text) for cells, clause in zip(premises, clauses, strict=True)]
        for row in range(table.num_rows)
    ]


def clause_truth(scores: Array, xp: Any = np) -> Array:
    """P(entailment) - P(contradiction), from a pair encoder's [..., 4] scores."""
    probabilities = softmax(scores[..., :3], xp)
    return probabilities[..., 0] - probabilities[..., 2]
