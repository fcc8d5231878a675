"""A linear model on a text's frozen embedding and on its tokens, alone and in pairs."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tellwhy.data.storage.places import Place
from tellwhy.data.task.label_space import Floats
from tellwhy.models.arrays import Integers, as_matrix
from tellwhy.models.model import OnProgress
from tellwhy.models.text.evidence.evidence import read_arrays
from tellwhy.retrieval.bank import Retrieved

LINEAR_FILE = "linear.safetensors"
_TOKEN_BITS = 24


@dataclass(frozen=True)
class LinearModel:
    """What `LinearLearner` saves. It labels without torch."""

    fine_tunes: ClassVar[bool] = False

    mean: Floats  # [width]
    terms: Integers  # ascending
    rarities: Floats  # [terms]
    dense: Floats  # [width, labels]
    sparse: Floats  # [terms, labels]
    bias: Floats  # [labels]

    @classmethod
    def load(cls, folder: Place) -> Self:
        return cls(**read_arrays(folder / LINEAR_FILE))

    def logits(
        self, rows: pa.Table, found: Retrieved, report: OnProgress | None
    ) -> NDArray[np.float32]:
        vectors, values = inputs_of(rows, self.mean, self.terms, self.rarities)
        return (vectors @ self.dense + values @ self.sparse + self.bias).astype(np.float32)


def inputs_of(
    rows: pa.Table, mean: Floats, vocabulary: Integers, rarities: Floats
) -> tuple[Floats, csr_array]:
    """The centred embeddings, and the TF-IDF values of the vocabulary's terms."""
    owners, terms = terms_in(rows)
    places = np.searchsorted(vocabulary, terms)
    known = np.append(vocabulary, -1)[places] == terms
    owners, places = owners[known], places[known]
    values = rarities[places]
    values = values / np.sqrt(np.bincount(owners, values**2))[owners]
    shape = len(rows), max(1, len(vocabulary))
    sparse = csr_array((values, (owners, places)), shape, np.float32)
    return as_matrix(rows["vector"]) - mean, sparse


def terms_in(rows: pa.Table) -> tuple[NDArray[np.integer], NDArray[np.int64]]:
    """Each row's distinct tokens and pairs of tokens, with the row that each is from.

    The pairs include the start token, so that they show how a text begins.
    """
    column = rows["tokens"].combine_chunks()
    owners = pc.list_parent_indices(column).to_numpy()
    tokens = pc.list_flatten(column).to_numpy().astype(np.int64)
    adjacent = owners[:-1] == owners[1:]
    terms = np.append(tokens, ((tokens[:-1] + 1 << _TOKEN_BITS) + tokens[1:])[adjacent])
    owners = np.append(owners, owners[1:][adjacent])
    # A sparse matrix sorts each row by itself, which is several times as fast as one long sort.
    shape = len(rows), 1 << 2 * _TOKEN_BITS + 1
    return csr_array((np.ones(len(terms), bool), (owners, terms)), shape).nonzero()
