"""scikit-learn's `y` and `classes_`, to and from a task's answers."""

import logging
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import column_or_1d

from tellwhy.data.io.containers import is_pandas
from tellwhy.data.task.definition import Task, label_key
from tellwhy.data.task.label_space import Choices, label_space
from tellwhy.errors import TellwhyError

logger = logging.getLogger(__name__)


class BadInput(TellwhyError, ValueError):
    """scikit-learn's tools expect a ValueError."""


@dataclass(frozen=True)
class LabelEncoding:
    task: Task
    classes: NDArray[Any]  # sorted, as scikit-learn's metrics assume, and spelt as in `y`
    positions: NDArray[np.integer]  # of each of `classes` among the task's labels

    @classmethod
    def of(cls, task: Task, y: Any) -> Self:
        spellings = list(task.classes)
        seen = [] if y is None or task.multi_label else _distinct_labels(task, y)
        if _are_codes(task, seen):
            positions = _in_order(spellings)
            taken = ", ".join(f"{code} as {spellings[at]}" for code, at in enumerate(positions))
            logger.warning("y holds numbers that are not labels of the task. Taking %s.", taken)
            return cls(task, np.arange(len(spellings)), positions)
        for label in seen:
            if (position := task.index_of(label)) is not None:
                spellings[position] = label
        positions = _in_order(spellings)
        if task.multi_label and _named_columns(task, y) not in ([], positions.tolist()):
            logger.warning(
                "y's columns are not in the order of classes_, and scikit-learn's metrics compare "
                "columns by their place. Give them y[list(classifier.classes_)]."
            )
        kind = None if len({isinstance(label, str) for label in spellings}) == 1 else object
        return cls(task, np.array(spellings, dtype=kind)[positions], positions)

    def encode(self, y: Any) -> Choices:
        """-1, None and NaN leave a row unlabelled."""
        if self.task.multi_label:
            cells = self._lists(y)
        else:
            labels = (self.task.classes[at] for at in self.positions)
            own = dict(zip(self.classes.tolist(), labels, strict=True))
            cells = [own.get(cell, cell) for cell in _cells(self.task, y)]
        try:
            return label_space(self.task).encode(cells, "y")
        except TellwhyError as error:
            raise BadInput(f"Unknown label type: {error}") from None

    def decode(self, choices: Choices) -> NDArray[Any]:
        """Labels; or, for a multi-label task, a column of 0 and 1 for each of `classes`."""
        members = label_space(self.task).members(choices)[:, self.positions]
        return members.astype(int) if self.task.multi_label else self.classes[members.argmax(-1)]

    def _lists(self, y: Any) -> list[Any]:
        """Reads `y` as lists of labels, or as a column of 0 and 1 for each label."""
        names = [self.task.classes[at] for at in self.positions]
        if _named_columns(self.task, y):
            names = list(y.columns)
        table = y.toarray() if sparse.issparse(y) else np.asarray(y, dtype=object)
        is_array = not isinstance(y, list | tuple)
        has_numbers = any(not isinstance(label, str) for label in names)
        marks = table.ndim == 2 and all(cell in (0, 1, -1) for cell in table.flat)
        if not (marks and table.size and (is_array or not has_numbers)):
            return [None if _is_unlabelled(self.task, cell) else cell for cell in table.tolist()]
        if table.shape[1] != len(names):
            raise BadInput(f"y has {table.shape[1]} columns, and the task {len(names)} labels.")
        return [
            None if -1 in row else [name for name, has in zip(names, row, strict=True) if has]
            for row in table.tolist()
        ]


def _named_columns(task: Task, y: Any) -> list[int]:
    """The label of each column, if `y` is a frame whose columns are all named for labels."""
    found = list(map(task.index_of, y.columns)) if is_pandas(y) and y.ndim == 2 else []
    return [] if None in found else [at for at in found if at is not None]


def _cells(task: Task, y: Any) -> list[Any]:
    """Reads `y` as objects, or numpy would turn the -1 in a list of texts into a text."""
    column = column_or_1d(np.asarray(y, dtype=object), warn=True)
    cells = (cell.item() if isinstance(cell, np.generic) else cell for cell in column)
    return [None if _is_unlabelled(task, cell) else _hashable(cell) for cell in cells]


def _hashable(cell: Any) -> Any:
    return tuple(cell) if isinstance(cell, list | set | np.ndarray) else cell


def _is_unlabelled(task: Task, cell: Any) -> bool:
    return label_key(cell) in ("-1", "none", "nan", "<na>", "") and task.index_of(cell) is None


def _distinct_labels(task: Task, y: Any) -> list[Any]:
    return [cell for cell in dict.fromkeys(_cells(task, y)) if cell is not None]


def _are_codes(task: Task, seen: list[Any]) -> bool:
    """Ensembles and `cross_val_predict` hand on `y` as positions among the sorted labels."""
    in_range = all(
        isinstance(cell, Integral)
        and not isinstance(cell, bool)
        and 0 <= int(cell) < len(task.classes)
        for cell in seen
    )
    return in_range and None in map(task.index_of, seen)


def _in_order(labels: list[Any]) -> NDArray[np.integer]:
    return np.array(
        sorted(range(len(labels)), key=lambda at: (isinstance(labels[at], str), labels[at]))
    )
