"""Rows of text: plain, about an aspect, or about the relation between two entities."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from tellwhy.data.io.columns import find_column
from tellwhy.data.task.definition import Task
from tellwhy.errors import TellwhyError, suggest

ASPECT = "aspect"
ENTITIES = {"subject": "SUBJ", "object": "OBJ"}

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_MARKER = re.compile(r"\b(?:SUBJ|OBJ)\b")
_WORDS_BEFORE, _WORDS_AFTER = 4, 5

Span = tuple[int, int]


@dataclass(frozen=True)
class Text:
    text: str
    anchors: list[Span]  # where the aspect or the entities are
    subject: str  # the aspect, or the entities with what lies between them; else empty
    focus: str  # the words that bear most on the label
    fields: dict[str, str]  # the cells that label descriptions fill in


def described_columns(task: Task) -> list[str]:
    """The columns that the labels' descriptions fill in."""
    names = (name for text in task.labels.values() for name in _PLACEHOLDER.findall(text or ""))
    return list(dict.fromkeys(names))


def input_columns(task: Task, schema: pa.Schema) -> list[str]:
    """The columns that a model trained on rows like these will need."""
    special = [name for name in (ASPECT, *ENTITIES) if find_column(schema, name)]
    if len(set(special) & set(ENTITIES)) == 1:  # an email's subject is no entity
        special = [name for name in special if name not in ENTITIES]
    columns = list(dict.fromkeys([task.text, *special, *described_columns(task)]))
    if find_column(columns, task.target):
        raise TellwhyError(f"The label column '{task.target}' cannot also be an input.")
    return columns


def require_columns(schema: pa.Schema, columns: Iterable[str], origin: str) -> None:
    for name in columns:
        if not find_column(schema, name):
            raise TellwhyError(
                f"{origin} has no column '{name}', which the task needs. "
                f"{suggest(name, schema.names)}"
            )


def select_columns(table: pa.Table, columns: list[str], origin: str = "The input") -> pa.Table:
    require_columns(table.schema, columns, origin)
    return table.select([find_column(table.schema, name) for name in columns]).rename_columns(
        columns
    )


def read_text(row: Mapping[str, Any], task: Task) -> Text:
    fields = {name: _as_words(cell) for name, cell in row.items()}
    text = fields.pop(task.text)
    if aspect := fields.get(ASPECT):
        text = text.replace("$T$", aspect)
        if not (found := _find(aspect, text)):
            return Text(text, [], aspect, text, fields)
        before = text[: found.start()].split()[-_WORDS_BEFORE:]
        after = text[found.end() :].split()[:_WORDS_AFTER]
        return Text(text, [found.span()], aspect, " ".join([*before, found[0], *after]), fields)
    if all(name in fields for name in ENTITIES) and not _MARKER.search(text):
        for name, marker in ENTITIES.items():
            if fields[name] and (found := _find(fields[name], text)):
                text = f"{text[: found.start()]}{marker} ({found[0]}){text[found.end() :]}"
    anchors = [marker.span() for marker in _MARKER.finditer(text)]
    between = text[anchors[0][0] : anchors[-1][1]] if len(anchors) > 1 else ""
    return Text(text, anchors, between, between or text, fields)


def cut(text: str, anchors: list[Span], tokenize: Callable[[], list[Span]], most: int) -> str:
    """At most that many tokens: those nearest an anchor, or else the first."""
    if len(text) <= most or len(spans := np.array(tokenize())) <= most:
        return text
    distances = np.min(
        [np.maximum(a - spans[:, 1], spans[:, 0] - b) for a, b in anchors or [(0, 0)]], axis=0
    )
    kept = np.sort(np.argsort(distances, kind="stable")[:most])
    runs = np.split(kept, np.flatnonzero(np.diff(kept) > 1) + 1)
    return " ... ".join(text[spans[run[0], 0] : spans[run[-1], 1]] for run in runs)


def both_ends(text: str) -> list[Span]:
    return [(0, 0), (len(text), len(text))]


def _as_words(cell: object) -> str:
    return "" if cell is None else str(cell).strip()


def _find(phrase: str, text: str) -> re.Match[str] | None:
    escaped = re.escape(phrase)
    whole_words = re.search(rf"(?<!\w){escaped}(?!\w)", text, re.IGNORECASE)
    return whole_words or re.search(escaped, text, re.IGNORECASE)


def describe(description: str, fields: Mapping[str, object]) -> str:
    """Fills in `{column}`, and nothing else: it is no format string."""
    return _PLACEHOLDER.sub(lambda name: _as_words(fields.get(name[1], name[0])), description)
