"""How a row is put to a student, the same in training and in labelling. Imports no torch."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypedDict

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from tokenizers import Tokenizer

from tellwhy.data.task.definition import Task
from tellwhy.data.task.texts import Span, both_ends, cut, read_text, select_columns
from tellwhy.models.nli.premises import features_as_text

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

    pools = 3  # means of the tokens: of the text, of its anchors, and of the words near those

    def passages(self, table: pa.Table, tokenizer: Tokenizer) -> tuple[list[Passage], int]:
        """Each row as a passage, and the number of texts that had to be cut."""

        def fitted(text: str, anchors: list[Span]) -> str:
            def spans() -> list[Span]:
                return tokenizer.encode_batch([text], add_special_tokens=False)[0].offsets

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
                anchors = read_text({**row, self.task.text_column: text}, self.task).anchors
            subject = fitted(read.subject, both_ends(read.subject))
            span = [anchors[0][0], anchors[-1][1]] if anchors else []
            passages.append(Passage(text=text, subject=subject, span=span))
        return passages, shortened

    def sequences(self, passage: Passage) -> str | tuple[str, str]:
        """The subject follows the text only where it cannot be marked within it."""
        is_whole = passage["span"] or not passage["subject"]
        return passage["text"] if is_whole else (passage["text"], passage["subject"])

    def padded(
        self, passages: Sequence[Passage], tokenizer: Tokenizer, padding: int = 0
    ) -> dict[str, NDArray[Any]]:
        """Ids, types and mask, [rows, tokens], and each mean's weights, [rows, pools, tokens]."""
        spans = np.array([p["span"] or [0, 0] for p in passages])
        has_span = spans[:, 1:] > 0
        texts = list(map(self.sequences, passages))
        with_offsets = has_span.any()
        encodings = (tokenizer.encode_batch if with_offsets else tokenizer.encode_batch_fast)(texts)
        lengths = np.array([len(encoding) for encoding in encodings])
        positions = np.arange(lengths.max())
        present = positions < lengths[:, None]

        def grid(values: Iterable[list[Any]], filler: int, *shape: int) -> NDArray[Any]:
            filled = np.full((*present.shape, *shape), filler, np.float64)
            filled[present] = np.array(list(chain.from_iterable(values)), np.float64)
            return filled[:, :_LONGEST_PAIR]

        ids = grid((encoding.ids for encoding in encodings), padding)
        types = grid((encoding.type_ids for encoding in encodings), 0)
        sides = grid((encoding.sequence_ids for encoding in encodings), -1)
        in_text, marked = sides == 0, sides == 1
        if with_offsets:
            offsets = grid((encoding.offsets for encoding in encodings), 0, 2)
            in_span = (offsets[..., 1] > spans[:, :1]) & (offsets[..., 0] < spans[:, 1:])
            marked = np.where(has_span, in_text & in_span, marked)
            types = np.where(has_span, marked, types)
        members = [in_text, marked, in_text * _nearness(marked)]
        weights = np.stack(members, 1).astype(np.float32)
        return {
            "input_ids": ids.astype(np.int64),
            "token_type_ids": types.astype(np.int64),
            "attention_mask": present[:, :_LONGEST_PAIR].astype(np.int64),
            "sides": weights / weights.sum(-1, keepdims=True).clip(1e-6),
        }

    def graph_inputs(
        self, passages: Sequence[Passage], tokenizer: Tokenizer
    ) -> list[dict[str, NDArray[Any]]]:
        """Each row's inputs for the ONNX graph, which takes one row with no padding."""
        inputs = self.padded(passages, tokenizer)
        lengths = inputs.pop("attention_mask").sum(-1).tolist()
        return [
            {name: values[row : row + 1, ..., :length] for name, values in inputs.items()}
            for row, length in enumerate(lengths)
        ]


def _nearness(marked: NDArray[np.bool_]) -> NDArray[np.float64]:
    """1 in each row's run of marked tokens, and less with distance; 0 in a row that has none."""
    positions, first = np.arange(marked.shape[1]), marked.argmax(-1)[:, None]
    count = marked.sum(-1, keepdims=True)
    gaps = np.maximum(first - positions, positions - (first + count - 1)).clip(0)
    return np.exp(-gaps / _REACH) * (count > 0)


def whole_tokenizer(content: str) -> Tokenizer:
    """The tokenizer in a tokenizer.json, with padding and truncation switched off."""
    tokenizer = Tokenizer.from_str(content)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer
