"""Which rules count for a row, and which are overruled there. Arrays are [rules, rows]."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tellwhy.explanations.rules.sides import Sides

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Precedence:
    sides: Sides
    is_first: bool = False  # `combine: first`
    lets_failures_count: bool = True
    remainders: Sequence[int] = ()  # the rules about "everything else"
    # A rule, and those that disagree with it and are strictly narrower.
    exceptions: Sequence[tuple[int, NDArray[np.integer]]] = ()
    overriding: Sequence[int] = ()  # the rules that say that they win over all others

    @property
    def overrules(self) -> bool:
        some_win = self.is_first or self.remainders or self.exceptions or self.overriding
        return bool(some_win or self.sides.multi_label)

    def counted(self, holds: Mask, fails: Mask) -> Mask:
        """False where a rule gives a row no evidence, as another rule takes precedence."""
        holds = holds & self.sides.speaks[:, None]
        holds[list(self.remainders)] = False
        left = holds.copy() if self.overriding else holds
        for at in self.overriding:
            left[self.sides.disagreeing(at)] &= ~left[at]
        standing = self._first(left) if self.is_first else self._narrowest(left)
        for at in self.remainders:
            standing[at] = ~standing[self.displacing(at)].any(axis=0)
        if self.sides.multi_label:
            return standing | (fails & self._unopposed(standing))
        if not self.lets_failures_count:
            return standing
        decided = standing if self.is_first else standing[[*self.remainders, *self.overriding]]
        failures = ~holds & ~decided.any(axis=0)
        failures[list(self.remainders)] = False
        return standing | failures

    def _first(self, holds: Mask) -> Mask:
        """A rule that leaves several labels open (`never approve`) lets later ones choose."""
        open_ended = np.flatnonzero(~self.sides.is_decisive).tolist()
        for at in open_ended:
            later = at + 1 + np.flatnonzero(self.sides.disagreeing(at)[at + 1 :])
            holds[later] &= ~holds[at]
        undecided = np.ones(holds.shape[1], bool)
        for own, is_decisive in zip(holds, self.sides.is_decisive, strict=True):
            own &= undecided
            if is_decisive:
                undecided ^= own
        return holds

    def _narrowest(self, holds: Mask) -> Mask:
        """Rows are packed eight to a byte, as tiers of one column make very many pairs."""
        if not self.exceptions:
            return holds.copy()
        packed = np.packbits(holds, axis=1)
        standing = packed.copy()
        for at, narrower in self.exceptions:
            standing[at] &= ~np.bitwise_or.reduce(packed[narrower], axis=0)
        return np.unpackbits(standing, axis=1, count=holds.shape[1]).view(bool)

    def displacing(self, remainder: int) -> Mask:
        """The rules whose rows are not "everything else"."""
        displacing = self.sides.is_decisive | self.sides.disagreeing(remainder)
        displacing[list(self.remainders)] = False
        return displacing

    def _unopposed(self, standing: Mask) -> Mask:
        """With several labels a row, failing never gives a label, nor takes one that was given."""
        spoken_of = np.array([standing[rules].any(axis=0) for rules in self.sides.rules_by_label])
        unopposed = np.zeros_like(standing)
        for at in np.flatnonzero(self.sides.is_decisive).tolist():
            unopposed[at] = ~spoken_of[list(self.sides.named[at])].any(axis=0)
        return unopposed


def exceptions_among(narrower: Mask, sides: Sides) -> list[tuple[int, NDArray[np.integer]]]:
    """From `implication.narrower`, for `Precedence.exceptions`."""
    broad = np.flatnonzero(narrower.any(axis=0)).tolist()
    found = [(at, np.flatnonzero(narrower[:, at] & sides.disagreeing(at))) for at in broad]
    return [(at, rules.astype(np.int32)) for at, rules in found if len(rules)]
