"""Cosine search with FAISS: exact for small banks, approximate for large, on a GPU if given one."""

import logging
import math
import os
import sys
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

logger = logging.getLogger(__name__)

EXACT_UP_TO = 100_000
MOST_NEIGHBOURS = 2048  # FAISS's limit on a GPU

_TARGET_RECALL = 0.98
_ROUNDING = 1e-5  # between two ways of computing one cosine
_PROBE_QUERIES = 256
_QUERIES_PER_BATCH = 4096
_GPU_SCRATCH_BYTES = 256 << 20  # FAISS would otherwise take 1.5 GiB from the model

Vectors = NDArray[np.float32]


@cache
def _faiss() -> Any:
    """It is imported on first use, as most labelling retrieves nothing."""
    # On macOS FAISS and torch each bring an OpenMP, and two abort unless FAISS keeps to one thread.
    if sys.platform == "darwin":
        os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")
    import faiss

    if sys.platform == "darwin":
        faiss.omp_set_num_threads(1)
    return faiss


class VectorIndex:
    """Holds vectors of unit length, so that the inner product is the cosine."""

    def __init__(self, width: int, gpu: int | None = None, exact_up_to: int = EXACT_UP_TO) -> None:
        self._index = _faiss().IndexFlatIP(width)
        self._exact_up_to = exact_up_to
        self._gpu = gpu if gpu is not None and _has_gpus() else None
        self._on_gpu: tuple[Any, Any] | None = None

    @classmethod
    def load(cls, path: Path, gpu: int | None = None) -> Self:
        stored = _faiss().read_index(str(path))
        index = cls(stored.d, gpu)
        index._index = stored
        return index

    def save(self, path: Path) -> None:
        _faiss().write_index(self._index, str(path))

    def __len__(self) -> int:
        return self._index.ntotal

    @property
    def is_exact(self) -> bool:
        return isinstance(self._index, _faiss().IndexFlat)

    @property
    def searches_on_gpu(self) -> bool:
        return isinstance(self._searcher(), getattr(_faiss(), "GpuIndex", ()))

    def add(self, vectors: Vectors) -> None:
        self._on_gpu = None
        if self.is_exact and len(self) + len(vectors) > self._exact_up_to:
            if len(self):
                vectors = np.concatenate([self._index.reconstruct_n(0, len(self)), vectors])
            self._index = _approximate(vectors)
        else:
            self._index.add(vectors)

    def search(self, queries: Vectors, count: int) -> tuple[Vectors, NDArray[np.int64]]:
        """Similarities and positions, best first: [queries, count]. Position -1 is no result."""
        index = self._searcher()
        results = [
            index.search(queries[start : start + _QUERIES_PER_BATCH], count)
            for start in range(0, len(queries), _QUERIES_PER_BATCH)
        ]
        similarities, positions = zip(*results, strict=True)
        return np.concatenate(similarities), np.concatenate(positions)

    def _searcher(self) -> Any:
        """The CPU index stays the one that is added to and saved; a GPU gets a copy."""
        if self._gpu is None:
            return self._index
        if self._on_gpu is None:
            resources = _faiss().StandardGpuResources()
            resources.setTempMemory(_GPU_SCRATCH_BYTES)
            self._on_gpu = _faiss().index_cpu_to_gpu(resources, self._gpu, self._index), resources
        return self._on_gpu[0]


@cache  # so that it is said once
def _has_gpus() -> bool:
    if not _faiss().get_num_gpus():
        logger.warning(
            "The models run on a GPU, but FAISS finds none, so it searches on the CPU. "
            "`tellwhy doctor` shows which build of FAISS is installed."
        )
    return bool(_faiss().get_num_gpus())


def _approximate(vectors: Vectors) -> Any:
    """An inverted-file index, searching as few lists as give the target recall on its data."""
    rows, width = vectors.shape
    lists = max(1, min(round(math.sqrt(rows)), rows // 40))
    index = _faiss().index_factory(width, f"IVF{lists},Flat", _faiss().METRIC_INNER_PRODUCT)
    random = np.random.default_rng(0)
    index.train(vectors[random.permutation(rows)[: 50 * lists]])
    index.add(vectors)

    queries = vectors[random.permutation(rows)[:_PROBE_QUERIES]]
    count = min(11, rows)  # a query finds itself first, which proves nothing
    truth, _ = _faiss().knn(queries, vectors, count, _faiss().METRIC_INNER_PRODUCT)
    most = min(lists, MOST_NEIGHBOURS)
    while index.nprobe < most:
        found, _ = index.search(queries, count)
        # By similarity and not by position, as any of several equal vectors is a right neighbour.
        if (found[:, 1:] >= truth[:, -1:] - _ROUNDING).mean() >= _TARGET_RECALL:
            break
        index.nprobe = min(most, 2 * index.nprobe)
    return index
