"""What no training changes about a row of text, so that it is computed once."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellwhy.data.storage.places import on_disk
from tellwhy.data.task.definition import Task
from tellwhy.data.task.texts import Span, both_ends, cut, describe, read_text, select_columns
from tellwhy.models.elv.quotes import words
from tellwhy.models.labeller import Report
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.pretrained import default_device, load_tokenizer, loading

_MOST_ENTAILED_LABELS = 10  # each costs a pass of the NLI model for every row


def hypotheses(task: Task) -> dict[int, str]:
    """The statement to entail for each label that has one."""
    described = {index: text for index, text in enumerate(task.labels.values()) if text}
    return described or {
        index: f"This text is about {label}."
        for index, label in enumerate(task.classes)
        if index != task.index_of(task.fallback)
    }


def suits_entailment(task: Task) -> bool:
    return len(hypotheses(task)) <= _MOST_ENTAILED_LABELS


def describe_label(task: Task, row: dict[str, Any], label: int) -> str:
    """What the generator is told of a prepared row's label."""
    name = task.classes[label]
    about = f"{row['subject']}: " if "aspect" in (fields := json.loads(row["fields"])) else ""
    return describe(task.labels[name] or f"{about}{name}.", fields)


@dataclass(frozen=True)
class TextFeatures:
    """A batch function. It gives the columns below, and keeps those that begin with `_`."""

    task: Task
    columns: list[str]
    max_length: int
    tokenizer: str  # whose tokens `max_length` counts
    retriever: str | None
    retrieve_by: str
    nli: LazyEncoder | None

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def sentence_encoder(self) -> Any:
        from tellwhy.retrieval.encoder import SentenceEncoder

        assert self.retriever
        with loading(self.retriever):
            return SentenceEncoder(on_disk(self.retriever), str(default_device()))

    @cached_property
    def _tokenizer(self) -> Any:
        return load_tokenizer(self.tokenizer)

    def __call__(self, table: pa.Table, report: Report | None = None) -> pa.Table:
        rows = select_columns(table, self.columns).to_pylist()
        read = [read_text(row, self.task) for row in rows]
        texts = [self._cut(item.text, item.anchors) for item in read]
        subjects = [self._cut(item.subject, both_ends(item.subject)) for item in read]
        focuses = [self._cut(item.focus, both_ends(item.focus)) for item in read]
        columns = {
            "text": texts,
            "subject": subjects,
            "focus": focuses,
            "was_cut": [text != item.text for text, item in zip(texts, read, strict=True)],
            "sentence": [sentence_digest(item.text) for item in read],
            "fields": [json.dumps(item.fields) for item in read],
            "entailment": _lists(self._entailment(texts, [item.fields for item in read], report)),
        }
        if self.retriever:
            keys = focuses if self.retrieve_by == "focus" else texts
            columns["vector"] = _lists(self.sentence_encoder.encode(keys))
        kept = {name: table[name] for name in table.column_names if name.startswith("_")}
        return pa.table(columns | kept)

    def _entailment(
        self, texts: list[str], fields: list[dict[str, str]], report: Report | None
    ) -> NDArray[np.float32]:
        """Entailment and contradiction against neutral: [rows, labels * 2]."""
        evidence = np.zeros((len(texts), len(self.task.classes), 2), np.float32)
        if self.nli:
            statements = hypotheses(self.task)
            pairs = [
                (text, describe(statement, cells))
                for text, cells in zip(texts, fields, strict=True)
                for statement in statements.values()
            ]
            scores = self.nli.score(pairs, report).reshape(len(texts), len(statements), 4)
            # A two-way model has no neutral score, and its own two are measured from zero.
            neutral = np.where(scores[..., 1:2] < -1000, 0, scores[..., 1:2])
            evidence[:, list(statements)] = scores[..., [0, 2]] - neutral
        return evidence.reshape(len(texts), -1)

    def _cut(self, text: str, anchors: list[Span]) -> str:
        def spans() -> list[Span]:
            encoded = self._tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
            return encoded["offset_mapping"]

        return cut(text, anchors, spans, self.max_length)


def sentence_digest(text: str) -> str:
    """Equal for the rows of one sentence, whatever their aspects."""
    return hashlib.sha256(" ".join(words(text)).encode()).hexdigest()[:16]


def _lists(values: NDArray[np.float32]) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
