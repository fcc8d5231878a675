"""A distilled model: one pass of an encoder for each row.

On a CPU that is the int8 ONNX graph, and torch is not imported. On a GPU it is the torch weights.
"""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from tokenizers import Tokenizer

from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task, load_task
from tellwhy.data.task.label_space import label_space
from tellwhy.errors import TellwhyError
from tellwhy.machine import cores, has_nvidia_driver, may_use_gpu
from tellwhy.models.model import Labelled, OnProgress, ReadTexts
from tellwhy.models.pickling import FieldsOnly
from tellwhy.models.saved import copy_model
from tellwhy.models.student.inputs import Passage, StudentInput, whole_tokenizer
from tellwhy.models.text.passages import has_words

if TYPE_CHECKING:
    import torch

    from tellwhy.models.student.network import StudentEncoder

logger = logging.getLogger(__name__)

ONNX_FILE = "student.onnx"
TORCH_FOLDER = "predictor"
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

    @cached_property
    def _on_gpu(self) -> "StudentEncoder | None":
        if self.cpu_only or (device := _gpu()) is None:
            return None
        from tellwhy.models.student.network import StudentEncoder

        with (self.folder / TORCH_FOLDER).reading() as path:
            return StudentEncoder(path, self.input).to(device)

    def label(self, table: pa.Table, explain: bool, report: OnProgress | None = None) -> Labelled:
        passages, shortened = self.input.passages(table, self._loaded[1])
        has_text = np.array([has_words(passage["text"]) for passage in passages])
        space = label_space(self.task)
        probabilities = space.probabilities(self.logits(passages, report))
        if explain:
            logger.warning("A distilled model gives no reasons. Ask its teacher for those.")
        reasons = {"explanation": pa.nulls(len(passages), pa.string())} if explain else {}
        was_cut = f"{{}} texts were cut to {self.input.max_length} tokens."
        row_warnings = {was_cut: shortened} if shortened else {}
        read = ReadTexts([each["text"] for each in passages]) if self.input.is_text else None
        return Labelled(*space.choose(probabilities, has_text), reasons, row_warnings, read)

    def logits(
        self, passages: list[Passage], report: OnProgress | None = None
    ) -> NDArray[np.float32]:
        if self._on_gpu:
            return self._on_gpu.score(passages, report)
        self._loaded  # noqa: B018 - before the threads, each of which would load it
        if len(passages) == 1:
            return self._in_int8(passages)
        count = cores()
        size = min(_ROWS_PER_TURN, -(-len(passages) // (_FEWEST_TURNS * count)))
        turns = (passages[start : start + size] for start in range(0, len(passages), size))
        logits, done = [], 0
        with ThreadPoolExecutor(count) as threads:
            for some in threads.map(self._in_int8, turns):
                logits.append(some)
                done += len(some)
                if report:
                    report(done, len(passages))
        return np.concatenate(logits)

    def _in_int8(self, passages: list[Passage]) -> NDArray[np.float32]:
        """One row at a time: int8 scales by the whole batch, which would tie a row to others."""
        session, tokenizer = self._loaded
        names = [given.name for given in session.get_inputs()]
        return np.concatenate(
            [
                session.run(None, {name: inputs[name] for name in names})[0]
                for inputs in self.input.graph_inputs(passages, tokenizer)
            ]
        )


def _gpu() -> "torch.device | None":
    if not (has_nvidia_driver() and may_use_gpu()):  # saves the seconds of importing torch
        return None
    from tellwhy.models.pretrained import default_device

    return device if (device := default_device()).type != "cpu" else None
