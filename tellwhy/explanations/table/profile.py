"""What a table holds, gathered once for a job so that no row's result depends on its batch."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.data.io.columns import is_numeric
from tellwhy.data.task.definition import Task
from tellwhy.data.task.glossary import Glossary
from tellwhy.data.task.targets import without_target
from tellwhy.explanations.table import cells
from tellwhy.explanations.table.columns import (
    LONGEST_COUNTED,
    MAX_VALUES,
    TODAY,
    ColumnProfile,
    describe_column,
)
from tellwhy.explanations.table.lookup import with_flat_keys_filled
from tellwhy.explanations.table.nesting import column_at, with_nested_keys, written_keys
from tellwhy.explanations.table.numbers import SIMPLE_NUMBER
from tellwhy.explanations.table.sampling import Batches, even_sample
from tellwhy.explanations.table.stated_types import column_named, contradiction

SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class TableProfile:
    """The feature columns, in the table's order. Saved, it holds no row."""

    columns: dict[str, ColumnProfile]
    rows: int
    sample: pa.Table | None = field(default=None, compare=False, repr=False)

    def only(self, names: Collection[str]) -> Self:
        """With the other columns' values and figures forgotten."""
        columns = {
            name: column if name in names else ColumnProfile(name, column.kind)
            for name, column in self.columns.items()
        }
        return type(self)(columns, self.rows)

    def outermost(self, name: str) -> str:
        """`order` for the nested key `order.total`; any other column's own name."""
        outer = name.rpartition(".")[0]
        is_nested = outer in self.columns and self.columns[outer].kind == "object"
        return self.outermost(outer) if is_nested else name

    def to_json(self) -> dict[str, Any]:
        return {"rows": self.rows, "columns": [asdict(column) for column in self.columns.values()]}

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        columns = [ColumnProfile(**_with_tuples(item)) for item in content["columns"]]
        return cls({column.name: column for column in columns}, content["rows"])


def _with_tuples(item: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in item.items()}


def profile_table(batches: Batches | Sequence[pa.Table], task: Task) -> TableProfile:
    """Kinds and quantiles come from a sample, and words are counted in every row.

    The result does not depend on the rows' order, and never on their labels.
    """
    words: dict[str, Counter[str] | None] = {}
    hints: dict[bytes, bytes] = {}
    lengths: list[int] = []
    first_cells: dict[str, dict[str, None]] = {}  # distinct ones, in order, if types are stated

    def features() -> Iterator[pa.Table]:
        is_first_pass = not lengths
        for batch in batches() if callable(batches) else batches:
            table = with_nested_keys(with_flat_keys_filled(without_target(batch, task)))
            if is_first_pass:
                hints.update(batch.schema.metadata or {})
                lengths.append(len(batch))
                for name in table.column_names:
                    if (counts := words.setdefault(name, Counter())) is not None:
                        words[name] = _count_words(table[name], counts)
                    if task.glossary.types and not pa.types.is_nested(table[name].type):
                        _note_first_cells(table[name], first_cells.setdefault(name, {}))
            yield table

    sample = even_sample(features, SAMPLE_ROWS).replace_schema_metadata(hints)
    hints |= {TODAY: task.today.isoformat().encode()} if task.today else {}
    types = _stated_types(task.glossary, words, first_cells) if words else {}
    columns = {
        name: describe_column(name, cells.flat(sample[name]), counts, hints, types.get(name))
        for name, counts in words.items()
    }
    pending = [name for name, column in columns.items() if column.kind == "object"]
    while pending:  # of objects that are written as text, only the sample is taken apart
        objects = column_at(sample, outer := pending.pop(0))
        if objects is None or (pa.types.is_struct(objects.type) and outer in words):
            continue
        for name in (f"{outer}.{key}" for key in written_keys(objects)):
            if name not in columns and (inner := column_at(sample, name)) is not None:
                columns[name] = describe_column(name, inner, None, hints)
                pending += [name] * (columns[name].kind == "object")
    return TableProfile(columns, sum(lengths), sample)


def _note_first_cells(column: pa.ChunkedArray, seen: dict[str, None]) -> None:
    if len(seen) < MAX_VALUES:
        distinct = pc.unique(cells.as_text(cells.flat(column))).drop_null()
        seen.update(dict.fromkeys(distinct[:MAX_VALUES].to_pylist()))


def _stated_types(
    glossary: Glossary, names: Collection[str], first_cells: Mapping[str, Collection[str]]
) -> dict[str, str]:
    types: dict[str, str] = {}
    for key, stated in glossary.types.items():
        types[name := column_named(glossary, "types", key, names)] = stated
        if (cell := contradiction(stated, list(first_cells.get(name, ())))) is not None:
            problem = f"the column '{name}' has the cell '{cell[:80]}', which is no {stated}."
            raise glossary.error("types", key, problem)
    return types


def _count_words(column: pa.ChunkedArray, counts: Counter[str]) -> Counter[str] | None:
    """`counts` with the cells that are not plain numbers added, or None once they are too many."""
    if is_numeric(column.type) or pa.types.is_temporal(column.type):
        return counts
    if pa.types.is_nested(column.type):
        return None
    text = cells.shortened(cells.as_text(cells.flat(column)), LONGEST_COUNTED)
    # Look at a few cells first: a column of prose or ids overflows without being hashed whole.
    for part in (text.slice(0, 4 * MAX_VALUES), text.slice(min(len(text), 4 * MAX_VALUES))):
        counted = pc.value_counts(part)
        is_plain = pc.match_substring_regex(counted.field(0), SIMPLE_NUMBER)
        if len(odd := counted.filter(pc.invert(is_plain))) > MAX_VALUES:
            return None
        counts.update(dict(zip(*(half.to_pylist() for half in odd.flatten()), strict=True)))
    return counts if len(counts) <= MAX_VALUES else None
