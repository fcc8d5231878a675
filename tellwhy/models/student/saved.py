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
from tokenizers import Tokenizer

from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task, load_task
from tellwhy.data.task.texts import require_columns
from tellwhy.errors import TellwhyError
from tellwhy.explanations.rules.votes import softmax
from tellwhy.machine import cores
from tellwhy.models.labeller import Labelled, Report, choose, require_own_task
from tellwhy.models.student.inputs import Passage, StudentInput, whole_tokenizer

logger = logging.getLogger(__name__)

ONNX_FILE = "student.onnx"
TORCH_FOLDER = "predictor"
_ROWS_PER_TURN = 32


@dataclass(frozen=True)
class Student:
    folder: Place
    input: StudentInput
    cpu_only: ClassVar[bool] = True

    @classmethod
    def from_manifest(cls, folder: Place, manifest: dict[str, Any]) -> Self:
        given = (manifest[key] for key in ("columns", "is_text", "max_length", "pooling"))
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
        passages, shortened = self.input.passages(table, self._loaded[1])
        if shortened:
            logger.warning("%d texts were cut to %d tokens.", shortened, self.input.max_length)
        has_text = np.array([bool(passage["text"]) for passage in passages])
        probabilities = softmax(self.logits(passages, report))
        if explain:
            logger.warning("A distilled model gives no reasons. Ask its teacher for those.")
        reasons = {"explanation": pa.nulls(len(passages), pa.string())} if explain else {}
        return Labelled(*choose(self.task, probabilities, has_text), reasons)

    def logits(self, passages: list[Passage], report: Report | None = None) -> NDArray[np.float32]:
        """One row at a time: int8 scales by the whole batch, which would tie a row to others."""
        session, tokenizer = self._loaded
        names = [given.name for given in session.get_inputs()]

        def run(start: int) -> list[NDArray[np.float32]]:
            some = passages[start : start + _ROWS_PER_TURN]
            prepared = [self.input.graph_inputs(passage, tokenizer) for passage in some]
            return [
                session.run(None, {name: inputs[name] for name in names})[0] for inputs in prepared
            ]

        logits = []
        with ThreadPoolExecutor(_threads()) as threads:
            for some in threads.map(run, range(0, len(passages), _ROWS_PER_TURN)):
                logits += some
                if report:
                    report(len(logits), len(passages))
        return np.concatenate(logits)


def _threads() -> int:
    if (stated := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return max(1, int(stated))
    return cores()
