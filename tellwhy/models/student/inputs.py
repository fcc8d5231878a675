"""How a row is put to a student, the same in training and in labelling. Imports no torch."""

from dataclasses import dataclass
from typing import Any, Literal, TypedDict

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from tokenizers import Tokenizer

from tellwhy.data.task.definition import Task
from tellwhy.data.task.texts import Span, both_ends, cut, read_text, select_columns
from tellwhy.models.quexent.table_task import features_as_text

# Which means of the tokens' vectors the head gets. `sides` is that of model format 1.
Pooling = Literal["anchors", "sides"]
POOLS: dict[Pooling, int] = {"anchors": 3, "sides": 2}

_LONGEST_PAIR = 512
_REACH = 3.0  # tokens from the anchors, over which a token's weight falls to 1/e


class Passage(TypedDict):
    text: str
    subject: str  # set beside the text, unless `span` finds it there
    span: list[int]  # from the first anchor to the last, in characters; or empty


@dataclass(frozen=True)
class StudentInput:
    task: Task
    columns: list[str]
    is_text: bool  # else the row's cells are put into words
    max_length: int
    pooling: Pooling

    def passages(self, table: pa.Table, tokenizer: Tokenizer) -> tuple[list[Passage], int]:
        """And how many texts were cut."""

        def fitted(text: str, anchors: list[Span]) -> str:
            def spans() -> list[Span]:
                return tokenizer.encode(text, add_special_tokens=False).offsets

            return cut(text, anchors, spans, self.max_length)

        rows, passages, shortened = select_columns(table, self.columns), [], 0
        if not self.is_text:
            for text in features_as_text(rows, self.columns, paper=False):
                passages.append(Passage(text=fitted(text, []), subject="", span=[]))
                shortened += passages[-1]["text"] != text
            return passages, shortened
        for row in rows.to_pylist():
            read = read_text(row, self.task)
            text, anchors = fitted(read.text, read.anchors), read.anchors
            if text != read.text:
                shortened += 1
                anchors = read_text({**row, self.task.text: text}, self.task).anchors
            subject = fitted(read.subject, both_ends(read.subject))
            span = [anchors[0][0], anchors[-1][1]] if anchors else []
            passages.append(Passage(text=text, subject=subject, span=span))
        return passages, shortened

    def graph_inputs(self, passage: Passage, tokenizer: Tokenizer) -> dict[str, NDArray[Any]]:
        """Ids and types, [1, tokens], and each mean's weights, [1, pools, tokens]."""
        span = passage["span"] if self.pooling == "anchors" else []
        alone = self.pooling == "anchors" and (span or not passage["subject"])
        encoding = tokenizer.encode(passage["text"], None if alone else passage["subject"])
        ids, types = (np.array(each[:_LONGEST_PAIR]) for each in (encoding.ids, encoding.type_ids))
        sides = np.array([-1 if side is None else side for side in encoding.sequence_ids])
        in_text, marked = sides[:_LONGEST_PAIR] == np.arange(2)[:, None]
        if span:
            starts, ends = np.array(encoding.offsets[:_LONGEST_PAIR]).T
            marked = in_text & (ends > span[0]) & (starts < span[1])
            types = marked
        members = [in_text, marked]
        if self.pooling == "anchors":
            gaps = np.abs(np.arange(len(ids))[:, None] - np.flatnonzero(marked))
            members.append(in_text * np.exp(-gaps.min(-1, initial=_LONGEST_PAIR) / _REACH))
        weights = np.array(members, np.float32)
        return {
            "input_ids": ids[None].astype(np.int64),
            "token_type_ids": types[None].astype(np.int64),
            "sides": (weights / weights.sum(-1, keepdims=True).clip(1e-6))[None],
        }

    def to_manifest(self) -> dict[str, Any]:
        return {**vars(self), "task": self.task.to_json()}


def whole_tokenizer(content: str) -> Tokenizer:
    """From a tokenizer.json, without the padding and truncation that were saved in it."""
    tokenizer = Tokenizer.from_str(content)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer
