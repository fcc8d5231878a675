"""Small helpers for arrays, and arrays as columns of a table."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tellwhy.data.task.label_space import Array

Integers = NDArray[np.integer]


def softmax(scores: Array, xp: Any = np) -> Array:
    """Over the last axis, of a numpy array or, with `xp=torch`, of a tensor."""
    raised = xp.exp(scores - xp.amax(scores, -1)[..., None])
    return raised / raised.sum(-1)[..., None]


def as_lists(values: NDArray[Any]) -> pa.Array:
    """A column with each row's values, flattened."""
    return pa.FixedSizeListArray.from_arrays(values.ravel(), int(np.prod(values.shape[1:])))


def as_matrix(column: pa.ChunkedArray) -> NDArray[Any]:
    """[rows, values], from `as_lists`."""
    return pc.list_flatten(column).to_numpy().reshape(len(column), column.type.list_size)
