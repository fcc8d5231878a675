"""Arrays as columns of a table."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Integers = NDArray[np.integer]


def as_lists(values: NDArray[Any]) -> pa.Array:
    """A column with each row's values, flattened."""
    return pa.FixedSizeListArray.from_arrays(values.ravel(), int(np.prod(values.shape[1:])))


def as_matrix(column: pa.ChunkedArray) -> NDArray[Any]:
    """[rows, values], from `as_lists`."""
    return pc.list_flatten(column).to_numpy().reshape(len(column), column.type.list_size)
