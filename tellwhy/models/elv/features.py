"""What no training changes about a row of text, so that it is computed once.

A prepared row has `text`, `subject`, `focus`, `anchor`, `fields`, `sentence` and `entailment`; with
a retriever `vector` and `tokens`; and with the task's evidence `evidence` and `held`.
"""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from tokenizers import Tokenizer

from tellwhy.data.rows import Row
from tellwhy.data.task.answers import Mask
from tellwhy.data.task.definition import Task
from tellwhy.data.task.texts import (
    ASPECT,
    START,
    Span,
    Text,
    both_ends,
    cut,
    describe,
    read_text,
    select_columns,
)
from tellwhy.models.elv.quotes import words
from tellwhy.models.labeller import Report
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.pretrained import load_tokenizer
from tellwhy.models.text.embedder import Embedder
from tellwhy.models.text.entailment import against_neutral
from tellwhy.models.text.evidence import Evidence
from tellwhy.models.text.passages import MOST_WINDOWS, cut_warning, read_texts
from tellwhy.models.text.statements import hypotheses

_MOST_ENTAILED_LABELS = 10  # each costs a pass of the NLI model for every row
_KEPT_CHARACTERS = 2000  # of a text that is read in windows, for its explanation


def suits_entailment(task: Task) -> bool:
    return len(hypotheses(task)) <= _MOST_ENTAILED_LABELS


def describe_label(task: Task, row: Row, label: int) -> str:
    """What the generator is told of a prepared row's label."""
    name = task.classes[label]
    about = f"{row['subject']}: " if ASPECT in (fields := json.loads(row["fields"])) else ""
    return describe(task.labels[name] or f"{about}{name}.", fields)


def text_of(row: Row, task: Task) -> Text:
    """A prepared row, as it was read."""
    start = {ASPECT + START: row["anchor"]} if row["anchor"] >= 0 else {}
    return read_text({**json.loads(row["fields"]), **start, task.text_column: row["text"]}, task)


@dataclass(frozen=True)
class TextFeatures:
    task: Task
    columns: list[str]
    max_length: int
    tokenizer: str | None  # whose tokens `max_length` counts. With none, texts are read in windows
    retriever: str | None
    retrieve_by: str
    nli: LazyEncoder | None
    evidence: Evidence | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def embedder(self) -> Embedder:
        assert self.retriever
        if self.evidence and self.evidence.embedder:
            return self.evidence.embedder
        if self.tokenizer:
            return Embedder(self.retriever)
        return Embedder(self.retriever, self.max_length, MOST_WINDOWS)

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        assert self.tokenizer
        tokenizer = Tokenizer.from_str(load_tokenizer(self.tokenizer).backend_tokenizer.to_str())
        tokenizer.no_truncation()
        tokenizer.no_padding()
        return tokenizer

    def __call__(
        self, table: pa.Table, doubts: Counter[str], report: Report | None = None
    ) -> pa.Table:
        """It keeps the columns that begin with `_`, and adds to `doubts`. There must be a row."""
        weighed = self.evidence and self.evidence.weigh(table, None if self.nli else report)
        if weighed:
            read = weighed.texts
            doubts.update(weighed.doubts)
        else:
            read = read_texts(select_columns(table, self.columns), self.task, doubts)
        whole = [item.text for item in read]
        texts = self._cut(whole, [item.anchors for item in read])
        was_cut = [text != item for text, item in zip(texts, whole, strict=True)]
        if self.tokenizer:
            doubts[f"{{}} texts were cut to {self.max_length} tokens."] += sum(was_cut)
        focuses = self._cut([item.focus for item in read])
        starts = [item.anchors[0][0] if item.anchors else -1 for item in read]
        entailment = np.zeros((len(read), len(self.task.classes), 2), np.float32)
        if self.nli:
            fields = [item.fields for item in read]
            entailment = against_neutral(self.task, self.nli, texts, fields, report)
        columns = {
            "text": texts,
            "subject": self._cut([item.subject for item in read]),
            "focus": focuses,
            "anchor": np.where(was_cut, -1, starts),
            "fields": [json.dumps(item.fields) if item.fields else "{}" for item in read],
            "sentence": list(map(sentence_digest, whole)),
            "entailment": as_lists(entailment),
        }
        if self.retriever:
            windows = weighed.windows if weighed else None
            if windows is None:
                if not self.tokenizer:
                    texts, focuses = whole, [item.focus for item in read]
                windows = self.embedder.read(focuses if self.retrieve_by == "focus" else texts)
                doubts[cut_warning(self.max_length)] += windows.was_cut.sum() * (not self.tokenizer)
            columns["vector"] = as_lists(windows.text_vectors)
            if not self.tokenizer:
                columns["tokens"] = windows.text_tokens()
        if weighed:
            parts = [weighed.similarity, weighed.entailment, weighed.rules]
            columns["evidence"] = as_lists(np.stack(parts, -1).astype(np.float32))
            offsets = pa.array(np.append(0, weighed.held.sum(-1).cumsum()), pa.int32())
            columns["held"] = pa.ListArray.from_arrays(offsets, weighed.held.nonzero()[1])
        kept = {name: table[name] for name in table.column_names if name.startswith("_")}
        return pa.table(columns | kept)

    def _cut(self, texts: list[str], anchors: list[list[Span]] | None = None) -> list[str]:
        """Around the anchors, or else both ends. Only a text that is too long needs offsets."""
        if not self.tokenizer:
            return [text[:_KEPT_CHARACTERS] for text in texts]
        texts, tokenizer = list(texts), self._tokenizer
        long = [at for at, text in enumerate(texts) if len(text) > self.max_length]
        counted = tokenizer.encode_batch_fast([texts[at] for at in long], add_special_tokens=False)
        for at in (at for at, own in zip(long, counted, strict=True) if len(own) > self.max_length):
            spans = tokenizer.encode(texts[at], add_special_tokens=False).offsets
            around = both_ends(texts[at]) if anchors is None else anchors[at]
            texts[at] = cut(texts[at], around, spans.copy, self.max_length)
        return texts


def sentence_digest(text: str) -> str:
    """Equal for the rows of one sentence, whatever their aspects."""
    return hashlib.sha256(" ".join(words(text)).encode()).hexdigest()[:16]


def as_lists(values: NDArray[Any]) -> pa.Array:
    """A column with each row's values, flattened."""
    return pa.FixedSizeListArray.from_arrays(values.ravel(), int(np.prod(values.shape[1:])))


def as_matrix(column: pa.ChunkedArray) -> NDArray[Any]:
    """[rows, values], from `as_lists`."""
    return pc.list_flatten(column).to_numpy().reshape(len(column), column.type.list_size)


def held_in(rows: pa.Table, evidence: Evidence) -> Mask:
    """[rows, rules]: where each of the task's rules holds."""
    held, column = np.zeros((len(rows), len(evidence.rules.rulebook.active)), bool), rows["held"]
    column = column.combine_chunks()
    held[pc.list_parent_indices(column).to_numpy(), pc.list_flatten(column).to_numpy()] = True
    return held
