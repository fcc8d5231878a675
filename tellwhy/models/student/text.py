"""A distilled model of plain text. Its folder is also a standard Hugging Face classifier."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from tokenizers import Tokenizer

from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task, load_task
from tellwhy.models.model import Labelled, OnProgress
from tellwhy.models.pickling import FieldsOnly
from tellwhy.models.runtime.exported import has_gpu
from tellwhy.models.runtime.graph import Graph
from tellwhy.models.saved import copy_model
from tellwhy.models.student.model import REMEDY, as_labelled, read_tokenizer
from tellwhy.models.text.embedder import CHARACTERS_A_TOKEN
from tellwhy.models.text.passages import TextReader

if TYPE_CHECKING:
    from tellwhy.models.student.classifier import TextClassifier

GRAPH_FILE = "onnx/model.onnx"


@dataclass(frozen=True)
class TextStudent(FieldsOnly):
    folder: Place
    reader: TextReader
    columns: list[str]
    max_length: int
    cpu_only: bool = False

    rulebook, passes_per_row, taken_from_rows = None, 1, ()

    @classmethod
    def from_manifest(cls, folder: Place, manifest: dict[str, Any]) -> Self:
        reader = TextReader(load_task(manifest["task"]), **manifest["reader"])
        return cls(folder, reader, manifest["columns"], manifest["max_length"])

    def to_manifest(self) -> dict[str, Any]:
        own = {"columns": self.columns, "max_length": self.max_length}
        return {"task": self.task.to_json(), "reader": self.reader.to_json(), **own}

    def save(self, folder: Place) -> None:
        copy_model(self.folder, folder)

    @property
    def task(self) -> Task:
        return self.reader.task

    def texts(self, table: pa.Table) -> list[str]:
        room = self.max_length * CHARACTERS_A_TOKEN
        return [each.text[:room] for each in self.reader.read(table, Counter())]

    def label(self, table: pa.Table, explain: bool, report: OnProgress | None = None) -> Labelled:
        texts = self.texts(table)
        logits, cut = np.zeros((0, len(self.task.classes)), np.float32), 0
        if texts:
            places = {text: at for at, text in enumerate(dict.fromkeys(texts))}
            logits, was_cut = self._logits(list(places), report)
            rows = [places[text] for text in texts]
            logits, cut = logits[rows], int(was_cut[rows].sum())
        return as_labelled(self.task, texts, logits, cut, self.max_length, explain, is_text=True)

    def _logits(
        self, texts: list[str], report: OnProgress | None
    ) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """Also which of the texts were cut."""
        read = self._tokenizer.encode_batch_fast(texts)
        was_cut = np.array([bool(each.overflowing) for each in read])
        if self._on_gpu:
            return self._on_gpu.score(texts, report), was_cut
        return self._graph.run({"input_ids": [each.ids for each in read]}, report), was_cut

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return read_tokenizer(self.folder)

    @cached_property
    def _graph(self) -> Graph:
        return Graph(self.folder / GRAPH_FILE, REMEDY)

    @cached_property
    def _on_gpu(self) -> "TextClassifier | None":
        if self.cpu_only or not has_gpu():
            return None
        from tellwhy.models.precision import for_labelling
        from tellwhy.models.pretrained import default_device
        from tellwhy.models.student.classifier import TextClassifier

        network = TextClassifier(str(self.folder), self.task, self.max_length)
        return for_labelling(network.to(default_device()))
