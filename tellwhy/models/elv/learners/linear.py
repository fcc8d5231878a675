"""The linear model in torch, for training."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from scipy.sparse import csr_array
from torch import Tensor, nn

from tellwhy.data.rows import Row
from tellwhy.data.task.label_space import Floats, LabelSpace
from tellwhy.models.arrays import as_matrix
from tellwhy.models.batching import to_device
from tellwhy.models.elv.learners.learner import Learner
from tellwhy.models.elv.learners.linear_model import LINEAR_FILE, inputs_of, terms_in
from tellwhy.models.elv.learners.targets import targets_in
from tellwhy.models.model import OnProgress
from tellwhy.models.pretrained import loading
from tellwhy.models.trainable import Batch
from tellwhy.retrieval.bank import Retrieved

_FIXED = ("mean", "terms", "rarities")
_MOST_TERMS = 50_000
_LEAST_ROWS = 2  # a term that one row has could only learn that row


class LinearLearner(Learner):
    """A logistic regression, whose examples have `vector`, `terms` and `values`."""

    fine_tunes = False
    own_row_weight = 5.0  # it may have a hundred pseudo-labels for each

    def __init__(
        self,
        space: LabelSpace,
        mean: Floats,
        terms: NDArray[np.integer],
        rarities: Floats,
        penalty: float = 0,
    ) -> None:
        super().__init__()
        self.space, self.penalty = space, penalty
        self.mean, self.terms, self.rarities = mean, terms, rarities
        labels = len(space.task.classes)
        self.dense = nn.Parameter(torch.zeros(len(mean), labels))
        self.sparse = nn.Parameter(torch.zeros(max(1, len(terms)), labels))
        self.bias = nn.Parameter(torch.zeros(labels))

    @classmethod
    def for_rows(cls, rows: pa.Table, space: LabelSpace, words: bool, penalty: float) -> Self:
        """Makes an untrained model with these rows' terms, or without `words` with none.

        scikit-learn's vectoriser takes Python strings row by row, and is saved only as a pickle.
        """
        terms, counts = np.unique(terms_in(rows)[1], return_counts=True)
        kept = np.sort(np.argsort(-counts, kind="stable")[: _MOST_TERMS * words])
        kept = kept[counts[kept] >= _LEAST_ROWS]
        rarities = 1 + np.log((1 + len(rows)) / (1 + counts[kept]))
        mean = as_matrix(rows["vector"]).sum(0) / max(1, len(rows))
        return cls(space, mean, terms[kept], rarities, penalty)

    @classmethod
    def load(cls, folder: Path, space: LabelSpace) -> Self:
        with loading(folder):
            stored = load_file(folder / LINEAR_FILE)
            mean, terms, rarities = (stored.pop(name).numpy() for name in _FIXED)
            model = cls(space, mean, terms, rarities)
            model.load_state_dict(stored)
        return model

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        fixed = {name: torch.tensor(getattr(self, name)) for name in _FIXED}
        save_file(self.state_dict() | fixed, folder / LINEAR_FILE)

    @property
    def device(self) -> torch.device:
        return self.bias.device

    def freeze(self, layers: int | None) -> None:
        """A linear model has no layers to freeze."""

    def checkpoint_activations(self) -> None:
        """A linear model has no activations to recompute."""

    def inputs(self, rows: pa.Table) -> tuple[Floats, csr_array]:
        return inputs_of(rows, self.mean, self.terms, self.rarities)

    def examples(self, rows: pa.Table, found: Retrieved) -> list[Row]:
        vectors, sparse = self.inputs(rows)
        terms, values = (np.split(a, sparse.indptr[1:-1]) for a in (sparse.indices, sparse.data))
        each = zip(vectors, terms, values, strict=False)
        return [dict(zip(("vector", "terms", "values"), row, strict=True)) for row in each]

    def length(self, row: Mapping[str, Any]) -> int:
        return 1

    def collate(self, rows: Sequence[Mapping[str, Any]]) -> Batch:
        given = rows or [{"vector": self.mean, "terms": np.zeros(0), "values": np.zeros(0)}]
        inputs = self._tensors(
            np.stack([row["vector"] for row in given]),
            *(np.concatenate([row[key] for row in given]) for key in ("terms", "values")),
            np.cumsum([0] + [len(row["terms"]) for row in given]),
        )
        targets = targets_in(rows, self.space, self.device)
        return Batch(targets.count, (inputs, targets))

    def _tensors(self, *arrays: NDArray[np.number]) -> list[Tensor]:
        kinds = torch.float32, torch.int64, torch.float32, torch.int64
        tensors = [torch.tensor(a, dtype=kind) for a, kind in zip(arrays, kinds, strict=True)]
        return to_device(tensors, self.device)

    def loss(self, batch: Batch) -> Tensor:
        inputs, targets = batch.content
        logits = self(*inputs)
        # A tag that no row has would drive its bias down without end.
        penalised = [self.dense, self.sparse, *[self.bias] * self.space.task.multi_label]
        size = sum(weights.square().sum() for weights in penalised)
        return targets.loss(logits) + batch.count * self.penalty * size

    def forward(self, vectors: Tensor, terms: Tensor, values: Tensor, bounds: Tensor) -> Tensor:
        with torch.autocast(self.device.type, enabled=False):  # too small to gain by bf16
            of_terms = nn.functional.embedding_bag(
                terms,
                self.sparse,
                bounds,
                mode="sum",
                per_sample_weights=values,
                include_last_offset=True,
            )
            return vectors @ self.dense + of_terms + self.bias

    @torch.no_grad()
    def logits(
        self, rows: pa.Table, found: Retrieved, report: OnProgress | None
    ) -> NDArray[np.float32]:
        vectors, sparse = self.inputs(rows)
        inputs = self._tensors(vectors, sparse.indices, sparse.data, sparse.indptr)
        return self(*inputs).cpu().numpy()
