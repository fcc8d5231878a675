"""Preparing rows of text: all that no training changes about them is computed once.

A prepared row has `text`, `subject`, `focus`, `anchor`, `fields` and `sentence`. Where they are
used it also has `entailment`, its `later` passages, `vector` and `tokens`, `evidence` and `held`.
"""

import json
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from tokenizers import Tokenizer

from tellwhy.data.rows import Row
from tellwhy.data.task.definition import Task
from tellwhy.data.task.texts import ASPECT, START, Span, Text, both_ends, cut, describe, read_text
from tellwhy.models.arrays import as_lists, as_matrix
from tellwhy.models.model import OnProgress, ReadTexts
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.pickling import FieldsOnly
from tellwhy.models.text.embedder import Embedder
from tellwhy.models.text.evidence.entailment import against_neutral
from tellwhy.models.text.evidence.evidence import UNREAD, Evidence
from tellwhy.models.text.evidence.source import TextBatch
from tellwhy.models.text.passages import MOST_WINDOWS, TextReader, cut_warning, text_digests

_KEPT_CHARACTERS = 2000  # of a text that is read in windows, for its explanation


def describe_label(task: Task, row: Row, label: int) -> str:
    """Describes a prepared row's label, for the generator's prompt."""
    name = task.classes[label]
    about = f"{row['subject']}: " if ASPECT in (fields := json.loads(row["fields"])) else ""
    return describe(task.labels[name] or f"{about}{name}.", fields)


def text_of(row: Row, task: Task) -> Text:
    """A prepared row, as it was read."""
    start = {ASPECT + START: row["anchor"]} if row["anchor"] >= 0 else {}
    return read_text({**json.loads(row["fields"]), **start, task.text_column: row["text"]}, task)


def texts_of(rows: pa.Table) -> ReadTexts:
    """The texts of prepared rows, and their vectors if they have any."""
    vectors = as_matrix(rows["vector"]) if "vector" in rows.column_names else None
    return ReadTexts(rows["text"].to_pylist(), vectors)


@dataclass(frozen=True)
class TextFeatures(FieldsOnly):
    reader: TextReader
    max_length: int
    tokenizer: str | None  # whose tokens `max_length` counts. With none, texts are read in windows
    retriever: str | None
    retrieve_by: str
    nli: LazyEncoder | None
    evidence: Evidence | None = None
    most_passages: int = 1  # of a long text, that a fine-tuned encoder reads

    @property
    def task(self) -> Task:
        return self.reader.task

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
        from tellwhy.models.pretrained import load_tokenizer

        assert self.tokenizer
        tokenizer = Tokenizer.from_str(load_tokenizer(self.tokenizer).backend_tokenizer.to_str())
        tokenizer.no_truncation()
        tokenizer.no_padding()
        return tokenizer

    def __call__(
        self, table: pa.Table, row_warnings: Counter[str], report: OnProgress | None = None
    ) -> pa.Table:
        """Prepares one row or more. It keeps columns that begin with `_`, and counts warnings."""
        batch = self.evidence.read(table, None if self.nli else report) if self.evidence else None
        prepared = self.prepare(table, batch, row_warnings, report)
        row_warnings.update(batch.row_warnings if batch else {})
        return prepared

    def prepare(
        self,
        table: pa.Table,
        batch: TextBatch | None,
        row_warnings: Counter[str],
        report: OnProgress | None,
    ) -> pa.Table:
        """The same, for rows that the evidence has read as `batch`."""
        read = batch.texts if batch else self.reader.read(table, row_warnings)
        whole = [item.text for item in read]
        long = self._too_long(
            {part for item in read for part in (item.text, item.focus, item.subject)}
        )
        texts = self._cut(whole, long, [item.anchors for item in read])
        was_cut = [text != item for text, item in zip(texts, whole, strict=True)]
        if self.tokenizer and self.most_passages == 1:
            row_warnings[f"{{}} texts were cut to {self.max_length} tokens."] += sum(was_cut)
        focuses = self._cut([item.focus for item in read], long)
        starts = [item.anchors[0][0] if item.anchors else -1 for item in read]
        columns = {
            "text": texts,
            "subject": self._cut([item.subject for item in read], long),
            "focus": focuses,
            "anchor": np.where(was_cut, -1, starts),
            "fields": [json.dumps(item.fields) if item.fields else "{}" for item in read],
            "sentence": text_digests(whole),
        }
        if self.nli:
            fields = [item.fields for item in read]
            columns["entailment"] = as_lists(
                against_neutral(self.task, self.nli, texts, fields, report)
            )
        if self.most_passages > 1:
            later = [self._later_passages(text) if text in long else [] for text in whole]
            columns["later"] = pa.array(later, pa.list_(pa.string()))
        if self.retriever:
            windows = batch.windows if batch else None
            if windows is None:
                if not self.tokenizer:
                    texts, focuses = whole, [item.focus for item in read]
                windows = self.embedder.read(focuses if self.retrieve_by == "focus" else texts)
                cut_short = windows.was_cut.sum() * (not self.tokenizer)
                row_warnings[cut_warning(self.max_length)] += cut_short
            columns["vector"] = as_lists(windows.text_vectors)
            if self.reader.cleans or not self.tokenizer:  # for a linear learner
                columns["tokens"] = windows.text_tokens()
        if self.evidence and batch:
            columns |= self.evidence.as_columns(batch)
        kept = {
            name: table[name]
            for name in table.column_names
            if name.startswith("_") and name != UNREAD
        }
        return pa.table(columns | kept)

    def _later_passages(self, text: str) -> list[str]:
        """The passages after a long text's first, spread evenly up to its very end."""
        [encoded] = self._tokenizer.encode_batch([text], add_special_tokens=False)
        spans, size = encoded.offsets, self.max_length
        count = min(self.most_passages, -(-len(spans) // size))
        starts = np.linspace(0, len(spans) - size, count).astype(int)[1:]
        return [text[spans[at][0] : spans[at + size - 1][1]] for at in starts]

    def _too_long(self, texts: set[str]) -> set[str]:
        """The texts that have more than `max_length` tokens."""
        if not self.tokenizer:
            return set()
        long = [text for text in texts if len(text) > self.max_length]
        counted = self._tokenizer.encode_batch_fast(long, add_special_tokens=False)
        return {text for text, own in zip(long, counted, strict=True) if len(own) > self.max_length}

    def _cut(
        self, texts: list[str], long: set[str], anchors: list[list[Span]] | None = None
    ) -> list[str]:
        """Cuts the long texts to the tokens around their anchors, or else to both ends."""
        if not self.tokenizer:
            return [text[:_KEPT_CHARACTERS] for text in texts]
        texts = list(texts)
        for at in (at for at, text in enumerate(texts) if text in long):
            # Unlike `encode`, this lets a server's other threads run meanwhile.
            [encoded] = self._tokenizer.encode_batch([texts[at]], add_special_tokens=False)
            around = both_ends(texts[at]) if anchors is None else anchors[at]
            texts[at] = cut(texts[at], around, encoded.offsets.copy, self.max_length)
        return texts
