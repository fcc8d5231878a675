"""The two kinds of answer: one label a row, or any number of them (`multi_label: true`).

Imports no torch. The maths takes numpy arrays to label, and torch tensors to train, through `xp`.
"""

import ast
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from tellwhy.data.task.definition import Task, label_key
from tellwhy.errors import TellwhyError, suggest

Array = Any  # a numpy array or a torch tensor
Floats = NDArray[np.floating]
Mask = NDArray[np.bool_]
# True or predicted answers, one for each row along the first axis. Only `LabelSpace` looks inside.
Choices = NDArray[np.integer]

_UNANSWERED = -1
_MARKS = {"1": True, "yes": True, "0": False, "no": False}  # in one-hot labels, by `label_key`


def label_space(task: Task) -> "LabelSpace":
    return ManyLabels(task) if task.multi_label else OneLabel(task)


@dataclass(frozen=True)
class LabelSpace(ABC):
    """How a task's answers are read, decided, learnt, scored and written."""

    task: Task

    @abstractmethod
    def encode(self, cells: Iterable[object], origin: str, first_row: int = 1) -> Choices:
        """The answers in a target column's cells. An empty cell leaves its row unanswered."""

    @abstractmethod
    def decode(self, choices: Choices) -> list[Any]:
        """Each row's label or list of labels, as the task types them; None if it is unanswered."""

    @abstractmethod
    def to_arrow(self, choices: Choices) -> pa.Array:
        """A column that `from_arrow` reads back, as `encode` does once it has been in a file."""

    @abstractmethod
    def from_arrow(self, column: pa.Array | pa.ChunkedArray) -> Choices: ...

    @abstractmethod
    def members(self, choices: Choices) -> Mask:
        """Whether each row has each label: [rows, labels]. These are the loss's hard targets."""

    @abstractmethod
    def totals(self, choices: Choices) -> NDArray[np.integer]:
        """How many rows have each label: [labels]."""

    @abstractmethod
    def probabilities(self, logits: Array, xp: Any = np) -> Array:
        """Each label's probability: [rows, labels], as `logits` is."""

    @abstractmethod
    def logits(self, probabilities: Floats) -> Floats:
        """Finite logits that give these probabilities."""

    @abstractmethod
    def decide(self, probabilities: Floats) -> Choices: ...

    @abstractmethod
    def choose(self, probabilities: Floats, covered: Mask) -> tuple[Floats, Choices]:
        """Probabilities and answers, where only the `covered` rows have any evidence."""

    @abstractmethod
    def confidence(self, probabilities: Floats) -> Floats:
        """How sure each row's decision is: [rows]."""

    @abstractmethod
    def margin(self, probabilities: Floats) -> Floats:
        """How much likelier each row's answer is than the next best, from 0 to 1: [rows]."""

    @abstractmethod
    def soft_targets(self, probabilities: Floats, choices: Choices) -> Floats:
        """What a model teaches: its probabilities, or its answer where it had no evidence."""

    @abstractmethod
    def losses(self, logits: Array, targets: Array, xp: Any = np) -> Array:
        """Each row's cross-entropy: [rows]. `targets` is [rows, labels], hard or soft."""

    def loss(self, logits: Array, targets: Array, weights: Array = 1.0, xp: Any = np) -> Array:
        """The sum of the rows' losses, each times its weight."""
        return (self.losses(logits, targets, xp) * weights).sum()

    @property
    def names(self) -> pa.Array:
        """The labels as an Arrow array: of their own type, or as text if their types differ."""
        classes = self.task.classes
        kinds = set(map(type, classes))
        typed = len(kinds) == 1 or kinds == {int, float}
        return pa.array(classes if typed else list(map(str, classes)))

    def answered(self, choices: Choices) -> Mask:
        """Which rows have an answer. An empty list of labels is one."""
        return _by_row(choices != _UNANSWERED)

    def only(self, choices: Choices, kept: Mask) -> Choices:
        """The same answers, with every row that is not `kept` left unanswered."""
        choices = choices.copy()
        choices[~kept] = _UNANSWERED
        return choices

    def same(self, first: Choices, second: Choices) -> Mask:
        """Which rows have the very same answer in both."""
        return _by_row(first == second)

    def counts(self, truth: Choices, choices: Choices) -> tuple[NDArray[np.integer], ...]:
        """For each label, the rows that were rightly given it, were given it, and truly have it."""
        agreed = np.where(truth == choices, truth, _UNANSWERED)
        return self.totals(agreed), self.totals(choices), self.totals(truth)

    def score(self, metric: str, truth: ArrayLike, choices: ArrayLike) -> float:
        """`accuracy`, `macro-f1` or `micro-f1`. An unanswered row counts as wrong."""
        truth, choices = np.asarray(truth), np.asarray(choices)
        right, given, true = self.counts(truth, choices)
        counted = given + true > 0
        if metric == "micro-f1" and (other := self.task.index_of(self.task.fallback)) is not None:
            counted[other] = False  # as in relation extraction: "none of these" earns nothing
        if metric == "accuracy" or not counted.any():
            return float(self.same(truth, choices).mean())
        found, sought = 2 * right[counted], (given + true)[counted]
        return float(
            found.sum() / sought.sum() if metric == "micro-f1" else np.mean(found / sought)
        )

    def _position(self, label: object, place: str, advice: str = "") -> int:
        if (position := self.task.index_of(label)) is None:
            advice = advice or suggest(str(label), map(str, self.task.labels))
            raise TellwhyError(f"{place}: '{label}' is not a label of the task. {advice}")
        return position

    def _listed(self, cell: object, place: str) -> Sequence[object] | None:
        """The labels in a cell that lists them, or that is one-hot. None for any other cell."""
        listed, classes = as_list(cell), self.task.classes
        if isinstance(cell, dict) and listed is None:
            marks = cell
        elif listed and len(listed) == len(classes) and all(map(self._is_a_mark, listed)):
            marks = dict(zip(classes, listed, strict=True))
        else:
            return listed
        for label, mark in marks.items():
            if label_key(mark) not in _MARKS and not self.is_empty(mark):
                raise TellwhyError(f"{place}: '{label}' has '{mark}', where 1 or 0 belongs.")
        if all(map(self.is_empty, marks.values())):
            return None
        return [label for label, mark in marks.items() if _MARKS.get(label_key(mark))]

    def _is_a_mark(self, item: object) -> bool:
        return label_key(item) in _MARKS and self.task.index_of(item) is None

    def is_empty(self, cell: object) -> bool:
        if cell is None:
            return True
        if isinstance(cell, dict):
            return all(map(self.is_empty, cell.values()))
        return self.task.index_of(cell) is None and label_key(cell) in ("", "nan")


class OneLabel(LabelSpace):
    """Choices are [rows]: a label's position, or -1."""

    def encode(self, cells: Iterable[object], origin: str, first_row: int = 1) -> Choices:
        positions = []
        for row, cell in enumerate(cells, first_row):
            position = self.task.index_of(cell)
            if position is None:
                position = self._position_in(cell, f"{origin}, row {row}")
            positions.append(position)
        return np.array(positions, np.int64)

    def _position_in(self, cell: object, place: str) -> int:
        """doccano and Label Studio export even a single label as a list."""
        listed = self._listed(cell, place)
        labels = [own for own in ([cell] if listed is None else listed) if not self.is_empty(own)]
        if len(labels) > 1:
            advice = "For several labels a row, add 'multi_label: true' to the task."
            return self._position(labels if isinstance(cell, dict) else cell, place, advice)
        return self._position(labels[0], place) if labels else _UNANSWERED

    def decode(self, choices: Choices) -> list[Any]:
        return np.array([*self.task.classes, None], dtype=object)[choices].tolist()

    def to_arrow(self, choices: Choices) -> pa.Array:
        return self.names.take(pa.array(choices, mask=~self.answered(choices)))

    def from_arrow(self, column: pa.Array | pa.ChunkedArray) -> Choices:
        return pc.index_in(column, self.names).fill_null(_UNANSWERED).to_numpy()

    def members(self, choices: Choices) -> Mask:
        return choices[:, None] == np.arange(len(self.task.classes))

    def totals(self, choices: Choices) -> NDArray[np.integer]:
        return np.bincount(choices[self.answered(choices)], minlength=len(self.task.classes))

    def probabilities(self, logits: Array, xp: Any = np) -> Array:
        raised = xp.exp(logits - xp.amax(logits, -1)[..., None])
        return raised / raised.sum(-1)[..., None]

    def logits(self, probabilities: Floats) -> Floats:
        return np.log(probabilities.clip(1e-12))

    def decide(self, probabilities: Floats) -> Choices:
        return probabilities.argmax(-1)

    def choose(self, probabilities: Floats, covered: Mask) -> tuple[Floats, Choices]:
        """A row without evidence gets equal probabilities, and the task's default if it has one."""
        default = self.task.index_of(self.task.default)
        otherwise = _UNANSWERED if default is None else default
        return (
            np.where(covered[:, None], probabilities, 1 / len(self.task.classes)),
            np.where(covered, self.decide(probabilities), otherwise),
        )

    def confidence(self, probabilities: Floats) -> Floats:
        return probabilities.max(-1)

    def margin(self, probabilities: Floats) -> Floats:
        return np.diff(np.sort(probabilities)[:, -2:])[:, 0]

    def soft_targets(self, probabilities: Floats, choices: Choices) -> Floats:
        by_default = (np.ptp(probabilities, axis=-1) == 0) & self.answered(choices)
        return np.where(by_default[:, None], self.members(choices), probabilities)

    def losses(self, logits: Array, targets: Array, xp: Any = np) -> Array:
        shifted = logits - xp.amax(logits, -1)[..., None]
        logs = shifted - xp.log(xp.exp(shifted).sum(-1))[..., None]
        return -(targets * xp.where(targets > 0, logs, 0)).sum(-1)  # a logit may be -inf


class ManyLabels(LabelSpace):
    """Choices are [rows, labels]: 1 or 0, and -1 throughout an unanswered row."""

    def encode(self, cells: Iterable[object], origin: str, first_row: int = 1) -> Choices:
        cells = list(cells)
        choices = np.zeros((len(cells), len(self.task.classes)), np.int8)
        for row, (cell, own) in enumerate(zip(cells, choices, strict=True), first_row):
            if (labels := self._labels_in(cell, place := f"{origin}, row {row}")) is None:
                own[:] = _UNANSWERED
                continue
            for label in labels:
                own[self._position(label, place, self._advice(label))] = 1
        return choices

    def _labels_in(self, cell: object, place: str) -> Sequence[object] | None:
        labels = self._listed(cell, place)
        if labels is None or self.task.index_of(cell) is not None:
            if self.is_empty(cell):
                return None
            is_several = self.task.separator and self.task.index_of(cell) is None
            labels = str(cell).split(self.task.separator) if is_several else [cell]
        return [label for label in labels if not self.is_empty(label)]

    def _advice(self, label: object) -> str:
        if self.task.separator:
            return ""
        mark = next((mark for mark in ";|," if mark in str(label)), None)
        return f"If it is several, add separator: '{mark}' to the task." if mark else ""

    def decode(self, choices: Choices) -> list[Any]:
        labels = np.array(self.task.classes, dtype=object)
        rows = zip(self.members(choices), self.answered(choices), strict=True)
        return [labels[has].tolist() if answered else None for has, answered in rows]

    def to_arrow(self, choices: Choices) -> pa.Array:
        members = self.members(choices)
        offsets = pa.array(np.append(0, members.sum(-1).cumsum()), pa.int32())
        labels = self.names.take(members.nonzero()[1])
        return pa.ListArray.from_arrays(offsets, labels, mask=pa.array(~self.answered(choices)))

    def from_arrow(self, column: pa.Array | pa.ChunkedArray) -> Choices:
        if isinstance(column, pa.ChunkedArray):
            column = column.combine_chunks()
        choices = np.zeros((len(column), len(self.task.classes)), np.int8)
        positions = pc.index_in(pc.list_flatten(column), self.names).to_numpy()
        choices[pc.list_parent_indices(column).to_numpy(), positions] = 1
        return self.only(choices, column.is_valid().to_numpy(zero_copy_only=False))

    def members(self, choices: Choices) -> Mask:
        return choices > 0

    def totals(self, choices: Choices) -> NDArray[np.integer]:
        return self.members(choices).sum(0)

    def probabilities(self, logits: Array, xp: Any = np) -> Array:
        return 0.5 + 0.5 * xp.tanh(logits / 2)  # the sigmoid, in a form that cannot overflow

    def logits(self, probabilities: Floats) -> Floats:
        return np.log(probabilities.clip(1e-12)) - np.log((1 - probabilities).clip(1e-12))

    def decide(self, probabilities: Floats) -> Choices:
        """Each label that is likelier than not, to the six decimals that are written."""
        return (probabilities.astype(np.float64).round(6) > 0.5).astype(np.int8)

    def choose(self, probabilities: Floats, covered: Mask) -> tuple[Floats, Choices]:
        """A label without evidence has even odds and is not given. No label means the default."""
        probabilities = np.where(covered[:, None], probabilities, 0.5)
        choices = self.decide(probabilities)
        if (default := self.task.index_of(self.task.default)) is not None:
            choices[~choices.any(-1), default] = 1
        return probabilities, choices

    def confidence(self, probabilities: Floats) -> Floats:
        """The chance that every label is right, whether it is given or not."""
        return np.maximum(probabilities, 1 - probabilities).prod(-1)

    def margin(self, probabilities: Floats) -> Floats:
        return np.abs(2 * probabilities - 1).min(-1)

    def soft_targets(self, probabilities: Floats, choices: Choices) -> Floats:
        members = self.members(choices)
        unfounded = (probabilities == 0.5) | (members & (probabilities < 0.5))
        return np.where(unfounded, members, probabilities)

    def losses(self, logits: Array, targets: Array, xp: Any = np) -> Array:
        return (xp.logaddexp(logits, xp.zeros_like(logits)) - targets * logits).sum(-1)


def _by_row(holds: Mask) -> Mask:
    return np.all(holds, axis=1) if holds.ndim > 1 else holds


def as_list(cell: object) -> Sequence[object] | None:
    """The cell's items if it is a list, or text that spells one in JSON or Python."""
    if isinstance(cell, dict) and list(cell) == ["choices"]:  # as Label Studio exports them
        return as_list(cell["choices"])
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return as_list(parse(cell.strip()))
    return list(cell) if isinstance(cell, list | tuple | set | np.ndarray) else None
