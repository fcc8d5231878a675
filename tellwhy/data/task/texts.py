"""Rows of text: plain, about an aspect, or about the relation between two entities."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa

from tellwhy.data.io.columns import find_column
from tellwhy.data.task.definition import Task
from tellwhy.errors import TellwhyError, suggest

ASPECT = "aspect"
ENTITIES = {"subject": "SUBJ", "object": "OBJ"}
START = "_start"  # `aspect_start` says at which character the aspect is meant, and so on

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_MARKER = re.compile(r"\b(?:SUBJ|OBJ)\b")
_WORDS_BEFORE, _WORDS_AFTER = 4, 5
_MOST_MENTIONS = 20

Span = tuple[int, int]


@dataclass(frozen=True)
class Text:
    text: str
    anchors: list[Span]  # where the aspect or the entities are
    subject: str  # the aspect, or the entities with what lies between them; else empty
    focus: str  # the words that bear most on the label
    fields: dict[str, str]  # the cells that label descriptions fill in
    is_astray: bool = False  # its aspect or an entity is not in the text, or not where it says


def described_columns(task: Task) -> list[str]:
    """The columns that the labels' descriptions fill in."""
    names = (name for text in task.labels.values() for name in _PLACEHOLDER.findall(text or ""))
    return list(dict.fromkeys(names))


def is_about_mentions(task: Task) -> bool:
    """Whether the descriptions speak of a row's aspect, entities or other cells."""
    return any(_PLACEHOLDER.search(t) or _MARKER.search(t) for t in task.labels.values() if t)


def has_mentions(table: pa.Table, task: Task) -> bool:
    """Whether its rows are about an aspect or entities, rather than plain texts."""
    if set(input_columns(task, table.schema)) & {ASPECT, *ENTITIES}:
        return True
    texts = select_columns(table, [task.text_column]).column(0).to_pylist()
    return any(_MARKER.search(_as_words(text)) for text in texts)


def input_columns(task: Task, schema: pa.Schema) -> list[str]:
    """The columns that a model trained on rows like these will need."""
    special = [name for name in (ASPECT, *ENTITIES) if find_column(schema, name)]
    if len(set(special) & set(ENTITIES)) == 1:  # an email's subject is no entity
        special = [name for name in special if name not in ENTITIES]
    columns = list(dict.fromkeys([task.text_column, *special, *described_columns(task)]))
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
    """Under these very names, with any offsets that the table gives for its aspect or entities."""
    require_columns(table.schema, columns, origin)
    offsets = (name + START for name in (ASPECT, *ENTITIES) if name in columns)
    names = list(dict.fromkeys([*columns, *(n for n in offsets if find_column(table.schema, n))]))
    return table.select([find_column(table.schema, name) for name in names]).rename_columns(names)


def read_text(row: Mapping[str, Any], task: Task) -> Text:
    fields = {name: _as_words(cell) for name, cell in row.items()}
    text, written = fields.pop(task.text_column), str(row[task.text_column])
    indent = len(written) - len(written.lstrip())
    starts = {
        name: _offset(cell) - indent
        for name in (ASPECT, *ENTITIES)
        if (cell := fields.pop(name + START, ""))
    }
    if aspect := fields.get(ASPECT):
        if "$T$" in text:
            starts[ASPECT], text = text.index("$T$"), text.replace("$T$", aspect)
        found, is_astray = _mentions(aspect, text, starts.get(ASPECT))
        if not found:
            return Text(text, [], aspect, text, fields, is_astray=bool(text))
        start, end = found[0]
        before, after = text[:start].split()[-_WORDS_BEFORE:], text[end:].split()[:_WORDS_AFTER]
        focus = " ".join([*before, text[start:end], *after])
        return Text(text, found[:1], aspect, focus, fields, is_astray)
    is_astray = False
    if all(name in fields for name in ENTITIES) and not _MARKER.search(text):
        text, is_astray = _with_entities_marked(text, fields, starts)
    anchors = [marker.span() for marker in _MARKER.finditer(text)]
    between = text[anchors[0][0] : anchors[-1][1]] if len(anchors) > 1 else ""
    return Text(text, anchors, between, between or text, fields, is_astray and bool(text))


def _with_entities_marked(
    text: str, fields: Mapping[str, str], starts: Mapping[str, int]
) -> tuple[str, bool]:
    """The first two mentions that do not overlap: `York` is not the end of `New York`."""
    found = [_mentions(fields[name], text, starts.get(name)) for name in ENTITIES]
    options = [[*spans[:_MOST_MENTIONS], None] for spans, _ in found]

    def marked_length(pair: tuple[Span | None, ...]) -> int:
        spans = sorted(filter(None, pair))
        overlap = len(spans) == 2 and spans[0][1] > spans[1][0]
        return -1 if overlap else sum(end - start for start, end in spans)

    pair = max(product(*options), key=marked_length)
    marks = [(span, marker) for span, marker in zip(pair, ENTITIES.values(), strict=True) if span]
    for (start, end), marker in sorted(marks, reverse=True):
        text = f"{text[:start]}{marker} ({text[start:end]}){text[end:]}"
    return text, len(marks) < 2 or any(is_astray for _, is_astray in found)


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


def _offset(cell: str) -> int:
    if not re.fullmatch(r"\d+(\.0*)?", cell):
        raise TellwhyError(f"'{cell}' is no offset. Give a count of characters, starting from 0.")
    return int(float(cell))


def _mentions(phrase: str, text: str, start: int | None) -> tuple[list[Span], bool]:
    """Where the phrase stands, and whether `start` was given and is none of those places."""
    if not phrase:
        return [], False
    if start is not None and text[start : start + len(phrase)].lower() == phrase.lower():
        return [(start, start + len(phrase))], False
    escaped = re.escape(phrase)
    for pattern in (rf"(?<!\w){escaped}(?!\w)", escaped):
        if spans := [found.span() for found in re.finditer(pattern, text, re.IGNORECASE)]:
            break
    return spans, start is not None


def describe(description: str, fields: Mapping[str, object]) -> str:
    """Fills in `{column}`, and nothing else: it is no format string."""
    return _PLACEHOLDER.sub(lambda name: _as_words(fields.get(name[1], name[0])), description)
