"""What a model's bank keeps of its training rows. Unless it may quote them, none of their text."""

from collections import Counter
from dataclasses import replace

import pyarrow as pa

from tellwhy.data.task.label_space import Floats
from tellwhy.models.arrays import as_matrix
from tellwhy.models.elv.network import entry_for
from tellwhy.models.elv.predictor import WORDS
from tellwhy.retrieval.bank import Entry

_LEAST_TEXTS = 2  # words that several texts have are no one's own
_COLUMNS = [*WORDS, "_label", "_round", "_explanation", "_cues", "_is_generated"]


def for_the_bank(rows: pa.Table, quote_rows: bool) -> tuple[list[Entry], Floats]:
    """An entry for each row that has an explanation, and their vectors."""
    rows = rows.filter(rows["_explanation"].is_valid())
    listed = rows.select([name for name in _COLUMNS if name in rows.column_names]).to_pylist()
    entries = [entry_for(row, row["_explanation"], row["_label"]) for row in listed]
    if not quote_rows:
        met = {(cue.casefold(), each.sentence) for each in entries for cue in each.cues}
        texts = Counter(cue for cue, _ in met)
        entries = [
            _without_text(entry, texts if row.get("_is_generated") else None)
            for entry, row in zip(entries, listed, strict=True)
        ]
    return entries, as_matrix(rows["vector"])


def _without_text(entry: Entry, texts: Counter[str] | None) -> Entry:
    """A generated explanation quotes its row, so it stays only if other `texts` say the same."""
    if texts is None:
        return replace(entry, text="")
    shared = [cue for cue in entry.cues if texts[cue.casefold()] >= _LEAST_TEXTS]
    is_shared = shared == entry.cues
    return replace(entry, text="", cues=shared, explanation=entry.explanation * is_shared)
