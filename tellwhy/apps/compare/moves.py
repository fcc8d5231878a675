"""The rows whose label changed, grouped by what it changed from and to."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellwhy.apps.compare.versions import Version
from tellwhy.data.io.columns import value_as_text
from tellwhy.data.io.reading import Source
from tellwhy.data.task.label_space import Choices, LabelSpace
from tellwhy.data.task.splits import spread

MOVES_SHOWN = 20
_EXAMPLES = 3  # for each move
# The most rows of one move whose reasons are counted: by rules, and where a network gives them.
_RULED_ROWS, _NEURAL_ROWS = 20_000, 20

Positions = NDArray[np.integer]


@dataclass
class Move:
    """In a multi-label task, `old` holds the labels that were lost and `new` those gained."""

    old: Any
    new: Any
    positions: Positions
    through: Counter[tuple[tuple[str, ...], tuple[str, ...]]] = field(default_factory=Counter)
    examples: list[dict[str, Any]] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        return {
            "from": self.old,
            "to": self.new,
            "rows": len(self.positions),
            "rows_explained": self.through.total(),
            "explanations": [
                {"old": list(old), "new": list(new), "rows": rows}
                for (old, new), rows in self.through.most_common()
            ],
            "examples": self.examples,
        }


def find_moves(space: LabelSpace, old: Choices, new: Choices) -> list[Move]:
    """The largest first."""
    moved = np.flatnonzero(~space.same(old, new))
    if not len(moved):
        return []
    before, after = old[moved], new[moved]
    if space.task.multi_label:
        had, has = space.members(before), space.members(after)
        before, after = (had & ~has).astype(old.dtype), (has & ~had).astype(new.dtype)
    pairs, kind, counts = np.unique(
        np.stack([before, after], 1), axis=0, return_inverse=True, return_counts=True
    )
    members = np.split(moved[np.argsort(kind, kind="stable")], counts.cumsum()[:-1])
    moves = map(Move, space.decode(pairs[:, 0]), space.decode(pairs[:, 1]), members)
    return sorted(moves, key=lambda move: -len(move.positions))


def explain_moves(moves: list[Move], old: Version, new: Version) -> None:
    """Counts the explanations that decided each move's rows, and keeps some rows as examples."""
    is_neural = old.is_neural or new.is_neural
    move_of = np.full(new.source.num_rows, -1)
    for number, move in enumerate(moves[:MOVES_SHOWN] if is_neural else moves):
        sampled = spread(len(move.positions), _NEURAL_ROWS if is_neural else _RULED_ROWS)
        move_of[move.positions[sampled]] = number
    for positions, rows in _chosen_rows(new.source, move_of >= 0):
        results = zip(positions.tolist(), old.explained(rows), new.explained(rows), strict=True)
        for at, (position, before, after) in enumerate(results):
            move = moves[move_of[position]]
            quoted = old.quoted_in(before["explanation"]), new.quoted_in(after["explanation"])
            move.through[_differing(*quoted)] += 1
            if len(move.examples) < _EXAMPLES:
                [row] = rows.slice(at, 1).to_pylist()
                cells = {name: _plain(cell) for name, cell in row.items()}
                move.examples.append(
                    {"row": position + 1, "cells": cells, "old": before, "new": after}
                )


def _chosen_rows(source: Source, chosen: NDArray[np.bool_]) -> Iterator[tuple[Positions, pa.Table]]:
    first = 0
    for batch in source.batches():
        if len(within := np.flatnonzero(chosen[first : first + len(batch)])):
            yield first + within, batch.take(within)
        first += len(batch)


def _differing(
    old: tuple[str, ...], new: tuple[str, ...]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Drops the explanations that both versions quote, unless there are no others."""
    if set(old) == set(new):
        return old, new
    return tuple(t for t in old if t not in new), tuple(t for t in new if t not in old)


def _plain(cell: object) -> object:
    """Returns the value in a form that JSON can hold."""
    is_finite = isinstance(cell, float) and np.isfinite(cell)
    return cell if cell is None or is_finite or isinstance(cell, int | str) else value_as_text(cell)
