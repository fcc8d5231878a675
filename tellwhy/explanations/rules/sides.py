"""The labels that each rule speaks for and against. Arrays are over E rules and L labels."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Floats = NDArray[np.floating]

_MOST_DENSE_LABELS = 32  # with more, a rule's row of `directions` is nearly all one value


class Sides:
    def __init__(
        self,
        named: Sequence[tuple[int, ...]],
        negated: Sequence[bool],
        strengths: Floats,
        labels: int,
        multi_label: bool,
    ) -> None:
        self.named = named
        self.multi_label = multi_label
        self.speaks = strengths != 0.5  # [E]
        self._names = np.zeros((len(named), labels), bool)
        for row, own in zip(self._names, named, strict=True):
            row[list(own)] = True
        self._signs = np.where(negated, -1, 1).astype(np.float32)
        self.is_for = (self._signs < 0) == (strengths < 0.5)  # `rarely approved` speaks against
        # [E, L]: how its evidence moves each label. Two labels part by twice the pull, and so does
        # one label from even odds.
        moves = (2, 0) if multi_label else (1, -1)
        self.directions = np.where(self._names, *np.array(moves, np.float32)) * self._signs[:, None]
        self.favoured = self._names == self.is_for[:, None]  # [E, L]
        if multi_label:
            self.favoured &= self._names
        # [E]: whether it gives a row its label, rather than only ruling some out.
        self.is_decisive = self.is_for if multi_label else self.favoured.sum(axis=1) == 1
        keys = self.directions * np.where(strengths < 0.5, -1, 1)[:, None] + 0.0
        ids: dict[bytes, int] = {}
        # [E]: the same number for rules that are on the same side.
        self.ids = np.array([ids.setdefault(np.int8(key).tobytes(), len(ids)) for key in keys], int)

    @cached_property
    def rules_by_label(self) -> list[NDArray[np.integer]]:
        """[L]: the rules that name it."""
        return [np.flatnonzero(rules) for rules in self._names.T]

    def disagreeing(self, at: int) -> Mask:
        """[E]: the rules that cannot be right about a row if this one is."""
        if self.multi_label:
            shares_its_labels = self._names[:, list(self.named[at])].all(axis=1)
            return shares_its_labels & (self.is_for != self.is_for[at])
        return ~self.favoured[:, np.flatnonzero(self.favoured[at])].any(axis=1)

    def logits(self, pulls: Floats) -> Floats:
        """[rows, L], from [rows, E]. With one label a row, only their differences matter."""
        return (self._moves @ pulls.T).T

    @cached_property
    def _moves(self) -> Any:
        """[L, E]"""
        if self._names.shape[1] <= _MOST_DENSE_LABELS:
            return self.directions.T.astype(np.float64)
        from scipy.sparse import csr_array

        return csr_array((2 * self._names * self._signs[:, None]).T, dtype=np.float64)
