"""A table's rows as texts to weigh."""

from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.data.io.columns import as_text
from tellwhy.data.task.definition import Task
from tellwhy.data.task.texts import Text, described_columns, read_text

MOST_WINDOWS = 32
WINDOW = 128  # tokens, unless the task or the run gives a `max_length`

_ASTRAY = (
    "In {} rows the aspect or an entity is not in the text, or not at its offset, "
    "so their labels are less sure."
)
_WORDS_A_TOKEN = 0.7


def cut_warning(window: int) -> str:
    return (
        f"{{}} texts are longer than {MOST_WINDOWS} windows of {window} tokens, and only rules "
        "read the rest. 'max_length' sets a window's length."
    )


def read_texts(table: pa.Table, task: Task, doubts: Counter[str]) -> list[Text]:
    """A table without the task's text column must hold only prose, and any described columns."""
    if task.text_column not in table.column_names:
        prose = [as_text(table[n]) for n in table.column_names if n not in described_columns(task)]
        joined = pc.binary_join_element_wise(*(p.fill_null("") for p in prose), "\n")
        table = table.append_column(task.text_column, joined)
    if table.num_columns == 1 and not _has_markers(cells := as_text(table.column(0))):
        plain = pc.utf8_trim_whitespace(cells.fill_null("")).to_pylist()
        return [Text(text, [], "", text, {}) for text in plain]
    texts = [read_text(row, task) for row in table.to_pylist()]
    doubts[_ASTRAY] += sum(text.is_astray for text in texts)
    return texts


def _has_markers(cells: pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, r"\b(SUBJ|OBJ)\b")).as_py())


def word_windows(text: Text, tokens: int) -> list[str]:
    """Overlapping runs of about that many tokens; only the one around any aspect or entity."""
    words, size = text.text.split(), int(_WORDS_A_TOKEN * tokens)
    if len(words) <= size:
        return [text.text]
    if text.anchors:
        start = max(0, len(text.text[: text.anchors[0][0]].split()) - size // 2)
        return [" ".join(words[start : start + size])]
    step = size - size // 8
    return [" ".join(words[at : at + size]) for at in range(0, len(words) - size + step, step)]
