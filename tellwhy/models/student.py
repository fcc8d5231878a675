"""A distilled model: one pass of an int8 ONNX encoder for each row. Imports no torch."""

import logging
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from tellwhy.data.places import Place
from tellwhy.data.task import Task, load_task
from tellwhy.data.texts import both_ends, cut, read_text, require_columns, select_columns
from tellwhy.errors import TellwhyError
from tellwhy.explanations.votes import softmax
from tellwhy.machine import cores
from tellwhy.models.labeller import Labelled, Report, choose, require_own_task
from tellwhy.models.table_task import features_as_text

logger = logging.getLogger(__name__)

ONNX_FILE = "student.onnx"
TORCH_FOLDER = "predictor"
_LONGEST_PAIR = 512
_ROWS_PER_TURN = 32


@dataclass(frozen=True)
class StudentInput:
    """How a row is put to the student: its text, beside the words that bear most on its label."""

    task: Task
    columns: list[str]
    is_text: bool  # else the row's cells are put into words
    max_length: int

    def pairs(self, table: pa.Table, tokenizer: Tokenizer) -> tuple[list[tuple[str, str]], int]:
        """And how many texts were cut."""

        def fitted(text: str, anchors: list[tuple[int, int]]) -> str:
            def spans() -> list[tuple[int, int]]:
                return tokenizer.encode(text, add_special_tokens=False).offsets

            return cut(text, anchors, spans, self.max_length)

        rows = select_columns(table, self.columns)
        if self.is_text:
            read = [read_text(row, self.task) for row in rows.to_pylist()]
            texts = [item.text for item in read]
            pairs = [
                (fitted(item.text, item.anchors), fitted(item.subject, both_ends(item.subject)))
                for item in read
            ]
        else:
            texts = features_as_text(rows, self.columns, paper=False)
            pairs = [(fitted(text, []), "") for text in texts]
        return pairs, sum(text != kept for text, (kept, _) in zip(texts, pairs, strict=True))

    def to_manifest(self) -> dict[str, Any]:
        return {**vars(self), "task": self.task.to_json()}


def whole_tokenizer(content: str) -> Tokenizer:
    """From a tokenizer.json, without the padding and truncation that were saved in it."""
    tokenizer = Tokenizer.from_str(content)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


@dataclass(frozen=True)
class Student:
    folder: Place
    input: StudentInput
    cpu_only: ClassVar[bool] = True

    @classmethod
    def from_manifest(cls, folder: Place, manifest: dict[str, Any]) -> Self:
        given = (manifest[key] for key in ("columns", "is_text", "max_length"))
        return cls(folder, StudentInput(load_task(manifest["task"]), *given))

    def __getstate__(self) -> dict[str, Any]:
        return {"folder": self.folder, "input": self.input}

    @property
    def task(self) -> Task:
        return self.input.task

    @property
    def passes_per_row(self) -> int:
        return 1

    @cached_property
    def _loaded(self) -> tuple[Any, Tokenizer]:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # threads take rows of their own instead
        try:
            graph = (self.folder / ONNX_FILE).read()
            session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
            words = (self.folder / TORCH_FOLDER / "tokenizer.json").read().decode()
            return session, whole_tokenizer(words)
        except Exception as error:  # neither library has a kind of its own
            raise TellwhyError(f"{self.folder} is damaged: {error} Distil it again.") from None

    def labeller(self, task: Task, batches: Callable[[], Iterable[pa.Table]]) -> Self:
        require_own_task(task, self.task, str(self.folder))
        require_columns(next(iter(batches())).schema, self.input.columns, "The input")
        return self

    def label(self, table: pa.Table, explain: bool, report: Report | None = None) -> Labelled:
        pairs, shortened = self.input.pairs(table, self._loaded[1])
        if shortened:
            logger.warning("%d texts were cut to %d tokens.", shortened, self.input.max_length)
        has_text = np.array([bool(text) for text, _ in pairs])
        probabilities = softmax(self.logits(pairs, report))
        if explain:
            logger.warning("A distilled model gives no reasons. Ask its teacher for those.")
        reasons = {"explanation": pa.nulls(len(pairs), pa.string())} if explain else {}
        return Labelled(*choose(self.task, probabilities, has_text), reasons)

    def logits(
        self, pairs: list[tuple[str, str]], report: Report | None = None
    ) -> NDArray[np.float32]:
        """One row at a time: int8 scales by the whole batch, which would tie a row to others."""
        session, tokenizer = self._loaded
        names = [given.name for given in session.get_inputs()]

        def run(start: int) -> list[NDArray[np.float32]]:
            some = (tokenizer.encode(*pair) for pair in pairs[start : start + _ROWS_PER_TURN])
            return [
                session.run(None, {name: inputs[name] for name in names})[0]
                for inputs in map(graph_inputs, some)
            ]

        logits = []
        with ThreadPoolExecutor(_threads()) as threads:
            for some in threads.map(run, range(0, len(pairs), _ROWS_PER_TURN)):
                logits += some
                if report:
                    report(len(logits), len(pairs))
        return np.concatenate(logits)


def graph_inputs(encoding: Encoding) -> dict[str, NDArray[Any]]:
    """One row's ids and types, [1, tokens], and each side's averaging weights, [1, 2, tokens]."""
    sides = np.array([-1 if side is None else side for side in encoding.sequence_ids])
    members = sides[:_LONGEST_PAIR] == np.arange(2)[:, None]
    return {
        "input_ids": np.array([encoding.ids[:_LONGEST_PAIR]], np.int64),
        "token_type_ids": np.array([encoding.type_ids[:_LONGEST_PAIR]], np.int64),
        "sides": (members / members.sum(-1, keepdims=True).clip(1))[None].astype(np.float32),
    }


def _threads() -> int:
    if (stated := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return max(1, int(stated))
    return cores()
