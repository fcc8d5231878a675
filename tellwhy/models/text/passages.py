"""A table's rows as texts: their columns joined, and without markup or shared boilerplate."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tellwhy.data.io.columns import as_text, find_column
from tellwhy.data.io.plain_text import cell_by_cell, changed_where, plain_text
from tellwhy.data.task.definition import Task
from tellwhy.data.task.texts import Text, read_text, require_columns, select_columns
from tellwhy.explanations.table.lookup import cells_under

MOST_WINDOWS = 32
WINDOW = 128  # tokens, unless the task or the run gives a `max_length`

_ASTRAY = (
    "In {} rows the aspect or an entity is not in the text, or not at its offset, "
    "so their labels are less sure."
)
_WORDS_A_TOKEN = 0.7
_SENTENCE_END = re.compile(r"\s*\n\s*|(?<=[.!?])\s+")
_WORD = re.compile(r"\w+")
_LINK = re.compile(r"(?:https?://|www\.)\S+", re.IGNORECASE)
_NAME = re.compile("[:_]")
_ASCII_WORDS = re.sub(rb"\W", b" ", bytes(range(256)).lower())


@dataclass(frozen=True)
class TextReader:
    task: Task
    text_columns: list[str]  # they are joined; a nested key is written `data.text`
    field_columns: list[str]  # the aspect, the entities, and cells that descriptions fill in
    cleans: bool = False  # whether markup and quoted threads go. That would move an aspect's offset
    names_emoji: bool = False  # in words, as few tokenizers know them
    boilerplate: list[str] = field(default_factory=list)  # sentences that most rows have

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "task"}

    def columns_in(self, schema: pa.Schema, origin: str = "The input") -> list[str]:
        """The columns that it reads of such rows. For a nested key, the one that holds it."""
        names = [holder_of(name, schema) for name in [*self.text_columns, *self.field_columns]]
        require_columns(schema, names, origin)
        return list(dict.fromkeys(names))

    def joined(self, table: pa.Table) -> pa.Array:
        """Each row's text. A row that has none gets an empty one."""
        self.columns_in(table.schema)
        cells = [self._cells(table, name).fill_null("") for name in self.text_columns]
        return pc.binary_join_element_wise(*cells, "\n") if len(cells) > 1 else cells[0]

    def read(self, table: pa.Table, row_warnings: Counter[str]) -> list[Text]:
        joined = with_emoji_named(self.joined(table)) if self.names_emoji else self.joined(table)
        if not self.field_columns and not has_markers(joined):
            plain = pc.utf8_trim_whitespace(joined).to_pylist()
            return [Text(text, [], "", text, {}) for text in plain]
        rows = select_columns(table, self.field_columns).append_column("_text", joined)
        rows = rows.rename_columns({"_text": self.task.text_column})
        texts = [read_text(row, self.task) for row in rows.to_pylist()]
        row_warnings[_ASTRAY] += sum(text.is_astray for text in texts)
        return texts

    def for_rules(self, table: pa.Table) -> pa.Table:
        """The table without the boilerplate, in which a keyword would hold for every row."""
        for name in self.text_columns if self.boilerplate else ():
            cells, flat = self._cells(table, name), find_column(table.schema, name)
            table = (table.drop_columns(flat) if flat else table).append_column(name, cells)
        return table

    def fitted(self, sample: pa.Table) -> Self:
        """Takes the sentences and lines that most of these distinct rows have as boilerplate."""
        texts = self.joined(sample).to_pylist()
        counts = Counter(part for text in texts for part in set(_SENTENCE_END.split(text.strip())))
        shared = [part for part, count in counts.items() if part and count > len(texts) / 2]
        return replace(self, boilerplate=sorted(shared)) if self.cleans else self

    def distinct_sample(self, batches: Iterable[pa.Table], size: int) -> pa.Table:
        """Up to `size` rows with different texts, chosen by a hash, and so whatever their order."""
        kept = pa.table({})
        for batch in batches:
            rows = pa.concat_tables([kept, batch], promote_options="permissive") if kept else batch
            rows = rows.filter(pc.not_equal(pc.utf8_trim_whitespace(self.joined(rows)), ""))
            kept = rows.take(np.unique(self.hashes(rows), return_index=True)[1][:size])
            kept = kept.replace_schema_metadata(batch.schema.metadata)
        return kept

    def hashes(self, table: pa.Table) -> NDArray[np.float64]:
        """[rows]: from 0 to 1, and equal for rows that read the same."""
        texts = pc.utf8_trim_whitespace(replace(self, boilerplate=[]).joined(table))
        cells = map(as_text, select_columns(table, self.field_columns).columns)
        rows = zip(*(column.to_pylist() for column in (texts, *cells)), strict=True)
        digests = b"".join(hashlib.sha256(repr(row).encode()).digest()[:8] for row in rows)
        return np.frombuffer(digests, "<u8") / 2.0**64

    def _cells(self, table: pa.Table, name: str) -> pa.Array:
        found = cells_under(table, name)
        cells = pa.nulls(len(table), pa.string()) if found is None else as_text(found)
        cells = plain_text(cells) if self.cleans else cells
        if not self.boilerplate:
            return cells
        shared = set(self.boilerplate)

        def own(text: str) -> str:
            return " ".join(p for p in _SENTENCE_END.split(text.strip()) if p not in shared)

        return pa.array([text and own(text) for text in cells.to_pylist()], pa.string())


def holder_of(name: str, schema: pa.Schema) -> str:
    """The column that holds a nested key: `data` for `data.text`. Any other name is returned."""
    outer, key = name, ""
    while not (found := find_column(schema, outer)) and "." in outer:
        outer, _, key = outer.rpartition(".")
    if not (found and key):
        return name
    kind = schema.field(found).type
    return name if pa.types.is_struct(kind) and key not in kind.names else outer


def with_emoji_named(cells: pa.Array) -> pa.Array:
    def named(text: str) -> str:
        import emoji

        return emoji.replace_emoji(
            text, lambda _, known: f" {_NAME.sub(' ', known['en']).strip()} "
        )

    return changed_where(cells, r"[\x{203c}-\x{3299}\x{1f000}-\x{1faff}]", cell_by_cell(named))


def has_words(text: str) -> bool:
    """Punctuation, digits or a bare link means nothing to a model, though a rule may test it."""
    return any(map(str.isalpha, _LINK.sub("", text)))


def has_markers(cells: pa.Array) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, r"\b(SUBJ|OBJ)\b")).as_py())


def cut_warning(window: int) -> str:
    return (
        f"{{}} texts are longer than {MOST_WINDOWS} windows of {window} tokens, and only rules "
        "read the rest. 'max_length' sets a window's length."
    )


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def text_digests(texts: Sequence[str]) -> list[str]:
    """Equal for texts with the same words, whatever their case and punctuation."""
    return [hashlib.sha256(_words_as_bytes(text)).hexdigest()[:16] for text in texts]


def _words_as_bytes(text: str) -> bytes:
    if text.isascii():  # the same result, several times as fast
        return b" ".join(text.encode().translate(_ASCII_WORDS).split())
    return " ".join(words(text)).encode()


def word_windows(text: Text, tokens: int) -> list[str]:
    """Overlapping runs of about that many tokens; only the one around any aspect or entity."""
    every, size = text.text.split(), int(_WORDS_A_TOKEN * tokens)
    if len(every) <= size:
        return [text.text]
    if text.anchors:
        start = max(0, len(text.text[: text.anchors[0][0]].split()) - size // 2)
        return [" ".join(every[start : start + size])]
    step = size - size // 8
    return [" ".join(every[at : at + size]) for at in range(0, len(every) - size + step, step)]


def both_ends_of(text: str, tokens: int) -> str:
    """About that many tokens. A long text most often gives its point first or last."""
    every, half = text.split(), int(_WORDS_A_TOKEN * tokens) // 2
    return text if len(every) <= 2 * half else " ".join([*every[:half], "...", *every[-half:]])
