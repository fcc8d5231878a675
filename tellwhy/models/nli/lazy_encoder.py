"""A pair encoder for scoring. It loads its graph, or else torch and its weights, on first use."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellwhy.data.storage.hub import pinned
from tellwhy.data.storage.places import Place, on_disk
from tellwhy.data.task.definition import Task
from tellwhy.explanations.rulebook import Clause
from tellwhy.models.model import OnProgress
from tellwhy.models.nli.on_cpu import NLI_MAX_LENGTH, PairGraph
from tellwhy.models.nli.premises import clause_pairs, clause_truth
from tellwhy.models.runtime.exported import Exported, has_gpu
from tellwhy.models.saved import copied_or_named
from tellwhy.models.score_cache import Memory, cached_scores

if TYPE_CHECKING:
    from tellwhy.models.nli.network import PairEncoder

logger = logging.getLogger(__name__)

Pair = tuple[str, str]
ENCODER_FOLDER = "encoder"

_LOADING = threading.Lock()


@dataclass
class LazyEncoder:
    name: str
    max_length: int
    nli_labels: Sequence[str] | None = None
    entails: bool = True
    exported: Exported | None = None
    memory: Memory = field(default_factory=Memory, compare=False)
    _loaded: "PairEncoder | None" = field(default=None, repr=False)
    _labelling: "PairEncoder | None" = field(default=None, repr=False, init=False)
    _graph: PairGraph | None = field(default=None, repr=False, init=False)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_loaded": None, "_labelling": None, "_graph": None}

    @classmethod
    def from_manifest(cls, folder: Place, manifest: dict[str, Any]) -> Self:
        name = manifest["nli_model"] or str(folder / ENCODER_FOLDER)
        return cls(name, manifest["max_length"], manifest["nli_labels"])

    @classmethod
    def for_fitting(cls, name: str, nli_labels: Sequence[str] | None) -> Self:
        """For a text's evidence. It remembers its first scores."""
        return cls(name, NLI_MAX_LENGTH, nli_labels, memory=Memory.for_fitting())

    def to_manifest(self) -> dict[str, Any]:
        return {
            "nli_model": self.name,
            "max_length": self.max_length,
            "nli_labels": self.nli_labels,
        }

    def save(self, folder: Place, is_needed: bool) -> dict[str, Any]:
        """Copies a model that has a folder, and returns the manifest's keys for it."""
        name = copied_or_named(self.name, folder / ENCODER_FOLDER)
        # Fitting does not load the model, so it may not be cached. Exact rules need no Hub.
        return self.to_manifest() | {"nli_model": name and pinned(name, ask_hub=is_needed)}

    def for_task(self, task: Task | None) -> Self:
        """This encoder with the task's `max_length` and `nli_labels`, where it states them."""
        if task is None:
            return self
        max_length = task.max_length or self.max_length
        nli_labels = task.nli_labels or self.nli_labels
        if (max_length, nli_labels) == (self.max_length, self.nli_labels):
            return self
        return replace(self, max_length=max_length, nli_labels=nli_labels, _loaded=None)

    def load(self) -> "PairEncoder":
        """The weights stay on the CPU until they first score, so a check takes no GPU."""
        with _LOADING:
            if self._loaded is None:
                from tellwhy.models.nli.network import PairEncoder

                self._loaded = PairEncoder(
                    on_disk(self.name), self.max_length, self.nli_labels, self.entails
                )
            return self._loaded

    def unload(self) -> None:
        self._loaded = self._labelling = None

    def score(self, pairs: Sequence[Pair], report: OnProgress | None = None) -> NDArray[np.float32]:
        if not pairs:
            return np.zeros((0, 4), np.float32)
        if self.exported and not has_gpu():
            graph = self._graph = self._graph or PairGraph(self.exported, self.nli_labels)
            score = partial(graph.score, report=report)
            return cached_scores(graph.fingerprint, pairs, score, self.memory)
        from tellwhy.models.precision import for_labelling
        from tellwhy.models.pretrained import default_device

        if self._labelling is None:
            self._labelling = for_labelling(self.load().to(default_device()))
        encoder = self._labelling
        already_warned = encoder.cut_pairs > 0
        score = partial(encoder.score, report=report)
        scores = cached_scores(self.load().fingerprint, pairs, score, self.memory)
        if encoder.cut_pairs and not already_warned:
            logger.warning(
                "%d pairs of a row and an explanation were cut to %d tokens. "
                "'max_length:' in the task sets that limit.",
                encoder.cut_pairs,
                encoder.max_length,
            )
        return scores

    def judge(
        self, table: pa.Table, clauses: Sequence[Clause], report: OnProgress | None = None
    ) -> NDArray[np.float32]:
        """[rows, clauses]: how true each clause is of each row, from -1 to 1."""
        pairs = [pair for row in clause_pairs(table, clauses) for pair in row]
        return clause_truth(self.score(pairs, report)).reshape(len(table), len(clauses))
