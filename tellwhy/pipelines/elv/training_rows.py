"""The labelled rows of a round, and the samples that it is checked on, as a worker holds them."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.data.task.splits import spread
from tellwhy.engine.parts import HeldRows, Part, Readable

MOST_HELD_ROWS = 100_000

# People's rows are repeated, so that each counts as it would among this many pseudo-labels, or
# among ten for each of them. A higher weight would not do, as gradients are clipped.
_PSEUDO_LABELS_BESIDE, _BESIDE_EACH = 10_000, 10
_SAMPLED_PARTS = 16
_OF_PSEUDO_LABELS = {
    "_probabilities": pa.list_(pa.float32()),
    "_cues": pa.list_(pa.string()),
    "_is_generated": pa.bool_(),
}


@dataclass(frozen=True)
class TrainingRows:
    """Every worker holds the same `rows`. If they are not all, training streams the `parts`."""

    parts: list[Part]
    rows: pa.Table

    @classmethod
    def read(cls, own: Sequence[Part], accepted: Sequence[Part]) -> Self:
        held, count = [], 0
        for part in [*own, *random.Random(0).sample(accepted, len(accepted))]:
            if count < MOST_HELD_ROWS:
                held.append(part.read())
                count += part.num_rows
        rows = joined(held).sort_by("_number") if held else pa.table({})
        return cls([*own, *accepted], rows)

    @property
    def num_rows(self) -> int:
        return sum(part.num_rows for part in self.parts)

    @property
    def is_held(self) -> bool:
        return len(self.rows) == self.num_rows

    @property
    def is_own(self) -> np.ndarray:
        return self.rows["_round"].to_numpy() == 0

    def weights(self, own_row_weight: float) -> np.ndarray:
        """Of the held rows, with their part of the repeats."""
        repeats = self._repeats * len(self.rows) / self.num_rows
        return row_weights(self.rows, own_row_weight) * (1 + repeats * by_people(self.rows))

    @property
    def _repeats(self) -> int:
        """How many more times than once an epoch has each of people's rows."""
        people = int(by_people(self.rows).sum())
        beside = max(_PSEUDO_LABELS_BESIDE, _BESIDE_EACH * people)
        return max(0, (self.num_rows - people) // beside - 1) if people else 0

    def epoch(self) -> pa.Table:
        """The rows to train on, if all are held."""
        repeated = self.rows.filter(by_people(self.rows))
        return pa.concat_tables([self.rows, *[repeated] * self._repeats])

    def streamed_epoch(self) -> list[Readable]:
        """The parts to train on, with the repeats spread evenly among them."""
        repeated, count = HeldRows(self.rows.filter(by_people(self.rows))), len(self.parts)
        each = np.diff(np.arange(count + 1) * self._repeats // count)
        epoch: list[Readable] = []
        for part, times in zip(self.parts, each, strict=True):
            epoch += [part, *[repeated] * times]
        return epoch

    @property
    def is_explained(self) -> np.ndarray:
        return pc.not_equal(self.rows["_explanation"], "").fill_null(False).to_numpy()

    @property
    def known(self) -> pa.Table:
        """The rows that the user explained; if there are none, those that the task did."""
        return self.rows.filter(self._is_known)

    @property
    def latent(self) -> pa.Table:
        """The other rows, whose explanations are for EM to find."""
        return self.rows.filter(~self._is_known)

    @property
    def _is_known(self) -> np.ndarray:
        if (explained := self.is_own & self.is_explained).any():
            return explained
        return self.is_explained & ~self.rows["_is_generated"].fill_null(False).to_numpy()


def row_weights(rows: pa.Table, own_row_weight: float) -> np.ndarray:
    """A teacher's label counts as a pseudo-label does, as it too may be wrong."""
    return np.where(by_people(rows), own_row_weight, 1.0)


def by_people(rows: pa.Table) -> np.ndarray:
    return (rows["_round"].to_numpy() == 0) & ~by_teacher(rows)


def by_teacher(rows: pa.Table) -> np.ndarray:
    if "_by_teacher" not in rows.column_names:
        return np.zeros(len(rows), bool)
    return rows["_by_teacher"].fill_null(False).to_numpy()


def joined(tables: Sequence[pa.Table]) -> pa.Table:
    """The user's rows and the pool's in one table."""
    return pa.concat_tables(map(_with_common_columns, tables), promote_options="default")


def _with_common_columns(rows: pa.Table) -> pa.Table:
    if "_round" not in rows.column_names:
        rows = rows.append_column("_round", pa.array(np.zeros(len(rows), int)))
        for name, kind in _OF_PSEUDO_LABELS.items():
            rows = rows.append_column(name, pa.nulls(len(rows), kind))
    return rows.drop_columns(list({"_id", "_confidence", "_hash"} & set(rows.column_names)))


def sample_of(parts: Sequence[Part], size: int | None = None) -> pa.Table:
    """About that many rows, from parts that lie far apart; with no size, all."""
    if not parts:
        return pa.table({})
    if size is None:
        return pa.concat_tables(part.read() for part in parts)
    rows = pa.concat_tables(parts[at].read() for at in spread(len(parts), _SAMPLED_PARTS))
    rows = distinct(rows)
    return rows.take(spread(len(rows), size))


def distinct(rows: pa.Table) -> pa.Table:
    """The first of the prepared rows that read the same, so that a repeated text counts once."""
    if "_hash" not in rows.column_names:
        return rows
    return rows.take(np.sort(np.unique(rows["_hash"].to_numpy(), return_index=True)[1]))
