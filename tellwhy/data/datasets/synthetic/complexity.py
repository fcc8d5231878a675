"""The 48 complexities of a synthetic task: 2 x 4 x 3 x 2."""

import re
from collections.abc import Sequence
from itertools import product
from typing import Literal, NamedTuple, get_args

from tellwhy.data.datasets.quantifier_scale import CLUES_SCALE

Classes = Literal["binary", "multiclass"]
Negation = Literal["none", "clause", "label", "both"]
Structure = Literal["simple", "conjunction", "nested"]

CLASSES: tuple[Classes, ...] = get_args(Classes)
NEGATIONS: tuple[Negation, ...] = get_args(Negation)
STRUCTURES: tuple[Structure, ...] = get_args(Structure)


class Complexity(NamedTuple):
    classes: Classes
    negation: Negation
    structure: Structure
    quantified: bool

    @property
    def name(self) -> str:
        certainty = "quantified" if self.quantified else "plain"
        return f"{self.classes}-{self.negation}-{self.structure}-{certainty}"

    @property
    def tags(self) -> dict[str, str]:
        return self._asdict() | {"quantified": "yes" if self.quantified else "no"}


COMPLEXITIES = [
    Complexity(*parts) for parts in product(CLASSES, NEGATIONS, STRUCTURES, (False, True))
]


def classes_of(labels: Sequence[object]) -> Classes:
    return "binary" if len(labels) == 2 else "multiclass"


def complexity_of(sentences: Sequence[str], labels: Sequence[object]) -> Complexity:
    """What the hardest of some "If ... , then ..." sentences asks of a reader."""
    halves = [sentence.partition(", then ") for sentence in sentences]
    conditions = [condition for condition, _, _ in halves]
    outcomes = [word for _, _, outcome in halves for word in outcome.split()]
    in_clause = any(re.search(r" not (equal|greater|lesser) ", text) for text in conditions)
    joins = max((len(re.findall(" AND | OR ", text)) for text in conditions), default=0)
    return Complexity(
        classes_of(labels),
        NEGATIONS[in_clause + 2 * ("not" in outcomes)],
        STRUCTURES[min(joins, 2)],
        any(word in CLUES_SCALE for word in outcomes),
    )
