"""Rules: how they are drawn, how they are said, and the labels that they give."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
from numpy.typing import NDArray

from tellwhy.data.datasets.quantifier_scale import CLUES_SCALE
from tellwhy.data.datasets.synthetic.columns import Category, Codes, Column
from tellwhy.data.datasets.synthetic.complexity import STRUCTURES, Complexity

Mask = NDArray[np.bool_]

_COMPARISONS = {
    "equal to": operator.eq,
    "greater than": operator.gt,
    "lesser than": operator.lt,
    "greater than or equal to": operator.ge,
    "lesser than or equal to": operator.le,
    "not equal to": operator.ne,
    "not greater than": operator.le,
    "not lesser than": operator.ge,
}
_JOINS = {"AND": operator.and_, "OR": operator.or_}


@dataclass(frozen=True)
class SyntheticClause:
    column: int
    comparison: str
    code: int

    def holds(self, rows: Codes) -> Mask:
        return _COMPARISONS[self.comparison](rows[:, self.column], self.code)

    def text(self, columns: Sequence[Column]) -> str:
        column = columns[self.column]
        return f"{column.name} {self.comparison} {column.text(self.code)}"


@dataclass(frozen=True)
class Compound:
    first: SyntheticClause
    join: str
    rest: "SyntheticClause | Compound"

    def holds(self, rows: Codes) -> Mask:
        return _JOINS[self.join](self.first.holds(rows), self.rest.holds(rows))

    def text(self, columns: Sequence[Column]) -> str:
        rest = self.rest.text(columns)
        if isinstance(self.rest, Compound):
            rest = f"( {rest} )"
        return f"{self.first.text(columns)} {self.join} {rest}"


@dataclass(frozen=True)
class SyntheticRule:
    condition: SyntheticClause | Compound
    label: int
    negated: bool
    quantifier: str | None

    def text(self, columns: Sequence[Column], labels: Sequence[str]) -> str:
        hedge = f"it is {self.quantifier} " if self.quantifier else ""
        denial = "not " if self.negated else ""
        return f"If {self.condition.text(columns)} , then {hedge}{denial}{labels[self.label]}"


def draw_rules(
    random: Random,
    complexity: Complexity,
    columns: Sequence[Column],
    named_labels: Sequence[int],
    quantifiers: Sequence[str],
) -> list[SyntheticRule]:
    """A rule for each label. Each trait of the complexity shows in at least one of them."""
    count = len(named_labels)
    deepest = STRUCTURES.index(complexity.structure)
    in_clause = complexity.negation in ("clause", "both")
    in_label = complexity.negation in ("label", "both")
    depths = [deepest] + [random.randint(deepest // 2, deepest) for _ in range(count - 1)]
    random.shuffle(depths)
    negated_clauses = iter(_some(random, sum(depths) + count, in_clause))
    rules = []
    for label, depth, negated, quantifier in zip(
        named_labels, depths, _some(random, count, in_label), quantifiers, strict=False
    ):
        positions = random.sample(range(len(columns)), depth + 1)
        clauses = [_draw_clause(random, columns, i, next(negated_clauses)) for i in positions]
        condition: SyntheticClause | Compound = clauses.pop()
        for clause, join in zip(clauses, random.sample(list(_JOINS), 2), strict=False):
            condition = Compound(clause, join, condition)
        rules.append(
            SyntheticRule(condition, label, negated, quantifier if complexity.quantified else None)
        )
    return rules


def _some(random: Random, count: int, wanted: bool) -> list[bool]:
    certain = random.randrange(count)
    return [wanted and (index == certain or random.random() < 0.4) for index in range(count)]


def _draw_clause(
    random: Random, columns: Sequence[Column], position: int, negated: bool
) -> SyntheticClause:
    column = columns[position]
    prefix = "not " if negated else ""
    if isinstance(column, Category):
        return SyntheticClause(position, f"{prefix}equal to", random.randrange(column.size))
    comparisons = [words for words in _COMPARISONS if words.startswith("not ") == negated]
    margin = column.size // 8
    return SyntheticClause(
        position, random.choice(comparisons), random.randrange(margin, column.size - margin)
    )


def vote(
    generator: np.random.Generator, rules: Sequence[SyntheticRule], rows: Codes, label_count: int
) -> Codes:
    """Each row's label, arrived at as in CLUES-Synthetic.

    A rule votes for its label where its condition holds, and against it elsewhere. Negation
    reverses the vote; so does chance, in all but the quantifier's share of rows. Ties go by lot.
    """
    votes = generator.uniform(0, 0.5, (len(rows), label_count))
    for rule in rules:
        in_favour = rule.condition.holds(rows) ^ rule.negated
        if rule.quantifier:
            in_favour ^= generator.random(len(rows)) >= CLUES_SCALE[rule.quantifier]
        votes[:, rule.label] += np.where(in_favour, 1, -1)
    return votes.argmax(axis=1)
