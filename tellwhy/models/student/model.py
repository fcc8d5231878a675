"""A distilled model of a table's rows, or of texts with aspects or entities: one pass a row.

On a CPU that is an ONNX graph, and torch is not imported. On a GPU it is the torch weights.
"""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from tokenizers import Tokenizer

from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task, load_task
from tellwhy.data.task.label_space import label_space
from tellwhy.errors import TellwhyError
from tellwhy.machine import cores
from tellwhy.models.model import Labelled, OnProgress, ReadTexts
from tellwhy.models.pickling import FieldsOnly
from tellwhy.models.runtime.exported import has_gpu
from tellwhy.models.runtime.graph import Graph
from tellwhy.models.saved import copy_model
from tellwhy.models.student.inputs import Passage, StudentInput
from tellwhy.models.text.passages import has_words

if TYPE_CHECKING:
    from tellwhy.models.student.network import StudentEncoder

logger = logging.getLogger(__name__)

ONNX_FILE = "student.onnx"
TORCH_FOLDER = "predictor"
REMEDY = "Copy the whole folder again, or distil into a new one."
_ROWS_PER_TURN = 32
_FEWEST_TURNS = 2  # for each thread, so that a server's small batches use them all evenly


@dataclass(frozen=True)
class Student(FieldsOnly):
    folder: Place
    input: StudentInput
    cpu_only: bool = False

    rulebook, passes_per_row, taken_from_rows = None, 1, ()

    @classmethod
    def from_manifest(cls, folder: Place, manifest: dict[str, Any]) -> Self:
        given = (manifest[key] for key in ("columns", "is_text", "max_length"))
        return cls(folder, StudentInput(load_task(manifest["task"]), *given), manifest["cpu_only"])

    def save(self, folder: Place) -> None:
        copy_model(self.folder, folder)

    def to_manifest(self) -> dict[str, Any]:
        return {**vars(self.input), "task": self.task.to_json(), "cpu_only": self.cpu_only}

    @property
    def task(self) -> Task:
        return self.input.task

    @property
    def columns(self) -> list[str]:
        return self.input.columns

    @cached_property
    def _graph(self) -> Graph:
        return Graph(self.folder / ONNX_FILE, REMEDY)

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        tokenizer = read_tokenizer(self.folder / TORCH_FOLDER)
        tokenizer.no_truncation()
        return tokenizer

    @cached_property
    def _on_gpu(self) -> "StudentEncoder | None":
        if self.cpu_only or not has_gpu():
            return None
        from tellwhy.models.pretrained import default_device
        from tellwhy.models.student.network import StudentEncoder

        with (self.folder / TORCH_FOLDER).reading() as path:
            return StudentEncoder(path, self.input).to(default_device())

    def label(self, table: pa.Table, explain: bool, report: OnProgress | None = None) -> Labelled:
        given = self.input
        passages, cut = given.passages(table, self._tokenizer)
        texts, logits = [each["text"] for each in passages], self.logits(passages, report)
        return as_labelled(self.task, texts, logits, cut, given.max_length, explain, given.is_text)

    def logits(
        self, passages: list[Passage], report: OnProgress | None = None
    ) -> NDArray[np.float32]:
        if self._on_gpu:
            return self._on_gpu.score(passages, report)
        on_cpu = partial(one_by_one, self._graph, self.input, self._tokenizer)
        if len(passages) == 1:
            return on_cpu(passages)
        count = cores()
        size = min(_ROWS_PER_TURN, -(-len(passages) // (_FEWEST_TURNS * count)))
        turns = (passages[start : start + size] for start in range(0, len(passages), size))
        logits, done = [], 0
        with ThreadPoolExecutor(count) as threads:
            for some in threads.map(on_cpu, turns):
                logits.append(some)
                done += len(some)
                if report:
                    report(done, len(passages))
        return np.concatenate(logits)


def one_by_one(
    graph: Graph, given: StudentInput, tokenizer: Tokenizer, passages: list[Passage]
) -> NDArray[np.float32]:
    """The graph takes one row, with the weights of its own anchors."""
    return np.concatenate(
        [
            graph.session.run(None, {name: inputs[name] for name in graph.inputs})[0]
            for inputs in given.graph_inputs(passages, tokenizer)
        ]
    )


def read_tokenizer(folder: Place) -> Tokenizer:
    """With padding switched off."""
    try:
        tokenizer = Tokenizer.from_buffer((folder / "tokenizer.json").read())
    except (OSError, ValueError):
        raise TellwhyError(f"{folder / 'tokenizer.json'} is damaged. {REMEDY}") from None
    tokenizer.no_padding()
    return tokenizer


def as_labelled(
    task: Task,
    texts: list[str],
    logits: NDArray[np.float32],
    cut: int,
    max_length: int,
    explain: bool,
    is_text: bool,
) -> Labelled:
    """What any student makes of its logits."""
    space, has_text = label_space(task), np.array(list(map(has_words, texts)), bool)
    if explain:
        logger.warning("A distilled model gives no reasons. Ask its teacher for those.")
    reasons = {"explanation": pa.nulls(len(texts), pa.string())} if explain else {}
    row_warnings = {f"{{}} texts were cut to {max_length} tokens.": cut} if cut else {}
    chosen = space.choose(space.probabilities(logits), has_text)
    return Labelled(*chosen, reasons, row_warnings, ReadTexts(texts) if is_text else None)
