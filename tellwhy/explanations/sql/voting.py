"""From where each rule holds and fails to a row's label, in SQL.

It follows `rules/precedence.py` and `deciding.py` step by step, and a property test holds it to
them. A rule that settles the label whatever the others say gets a WHEN of its own, so that most
policies read as a list. Votes are added up only for the rows that are left.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby

import numpy as np
from sqlglot import exp

from tellwhy.data.task.label_space import Floats, label_space
from tellwhy.explanations.deciding import TIED, failures_decide
from tellwhy.explanations.rulebook import Rulebook
from tellwhy.explanations.rules.conditions import AllOf, Condition, exclusive
from tellwhy.explanations.sql.logic import (
    Sql,
    Test,
    call,
    case,
    every,
    joined,
    literal,
    none,
    some,
)


@dataclass(frozen=True)
class Score:
    """A label's votes, and the least and the most that they can come to."""

    votes: list[list[tuple[Test, float]]]  # for each rule, the branches of a CASE
    least: float
    most: float

    @cached_property
    def sql(self) -> Sql:
        if self.least == self.most:
            return literal(self.least)
        votes = [case([(test, literal(n)) for test, n in vote], exp.Null()) for vote in self.votes]
        return joined(exp.Add, *votes)


class Vote:
    """The vote among the rows of which `holds` and `fails`, a test for each rule, are true."""

    def __init__(
        self,
        book: Rulebook,
        gains: tuple[Floats, Floats],
        holds: Sequence[Test],
        fails: Sequence[Test],
        dialect: str,
    ) -> None:
        self._book, self._sides, self._task = book, book.sides, book.task
        self._gains = gains
        self._dialect = dialect
        self._labels = label_space(book.task).names.to_pylist()
        self._default = book.task.index_of(book.task.default)
        self._standing = self._after_overruling(holds)
        self._failing = self._counted_failures(fails)
        self._scores = [self._score(label) for label in range(len(self._labels))]

    def sure_label(self) -> Sql | None:
        """The label that all these rows get, if that can be told without them."""
        possible = set()
        for test, label in self.branches():
            if test is not False:
                possible.add(label)
            if test is True or len(possible) > 1:
                break
        return possible.pop() if len(possible) == 1 else None

    def _after_overruling(self, holds: Sequence[Test]) -> list[Test]:
        precedence, sides = self._book.precedence, self._sides
        holds = [
            False if at in precedence.remainders or not sides.speaks[at] else test
            for at, test in enumerate(holds)
        ]
        for at in precedence.overriding:
            for other in np.flatnonzero(sides.disagreeing(at)):
                holds[other] = every([holds[other], none([holds[at]])])
        standing = list(holds)
        if precedence.is_first:
            for at in np.flatnonzero(~sides.is_decisive).tolist():
                for later in at + 1 + np.flatnonzero(sides.disagreeing(at)[at + 1 :]):
                    holds[later] = every([holds[later], none([holds[at]])])
            for at, own in enumerate(holds):
                earlier = (holds[k] for k in np.flatnonzero(sides.is_decisive[:at])[::-1])
                standing[at] = own is not False and every([own, none(earlier)])
        for at, narrower in precedence.exceptions:
            if holds[at] is not False:
                standing[at] = every([holds[at], none(holds[k] for k in narrower)])
        for at in precedence.remainders:
            standing[at] = none(standing[k] for k in np.flatnonzero(precedence.displacing(at)))
        return standing

    def _counted_failures(self, fails: Sequence[Test]) -> list[Test]:
        """With several labels a row, a rule that fails never changes the answer."""
        precedence = self._book.precedence
        if self._task.multi_label or not precedence.lets_failures_count:
            return [False] * len(fails)
        winning = [*precedence.remainders, *precedence.overriding]
        deciding = range(len(fails)) if precedence.is_first else winning
        is_open = none(self._standing[at] for at in deciding)
        return [every([test, is_open]) for test in fails]

    def _score(self, label: int) -> Score:
        votes, least, most = [], 0.0, 0.0
        for at in self._sides.rules_by_label[label]:
            side = 2 * float(np.sign(self._sides.directions[at, label]))
            gain, loss = (float(f"{side * gains[at]:.9g}") for gains in self._gains)
            branches = [(self._standing[at], gain), (self._failing[at], -loss), (True, 0.0)]
            possible = []
            for test, value in branches:
                possible += [value] * (test is not False)
                if test is True:
                    break
            if any(possible):
                votes.append(branches)
                least, most = least + min(possible), most + max(possible)
        return Score(votes, least, most)

    def _leads(self, label: int, margin: float) -> Test:
        """Whether no other label's score comes within the margin of its own."""
        own = self._scores[label]
        others = (score for at, score in enumerate(self._scores) if at != label)
        rivals = [score for score in others if own.least - score.most <= margin]
        if any(own.most - score.least <= margin for score in rivals):
            return False
        if not rivals:
            return True
        scores = list({score.sql: None for score in rivals})
        greatest = "MAX" if self._dialect == "sqlite" else "GREATEST"
        best = call(greatest, *scores) if len(scores) > 1 else scores[0]
        if own.least == own.most == 0:
            return joined(exp.LT, best, -margin)
        lead = own.sql if best == literal(0) else joined(exp.Sub, own.sql, best)
        return joined(exp.GT, lead, margin)

    def branches(self) -> Iterator[tuple[Test, Sql]]:
        """Those of a CASE that gives one label, or NULL."""
        task, sides, default = self._task, self._sides, self._default
        labels = [literal(label) for label in self._labels]
        always_answers = task.guess and default is None
        if not (always_answers and self._standing):
            evidence = [self._standing, *[self._failing] * failures_decide(task)]
            covering = (tests[at] for tests in evidence for at in np.flatnonzero(sides.speaks))
            yield none(covering), exp.Null() if default is None else labels[default]
        is_only_ties = len(labels) == 2
        if is_only_ties:  # between two labels, the rows that are left need no scores
            yield from ((self._leads(at, TIED), label) for at, label in enumerate(labels))

        def is_leading(label: int) -> Test:
            return is_only_ties or self._leads(label, -TIED)

        if not always_answers:
            # Among tied labels, the earliest rule that holds decides, and then the default.
            backing = (at for at in np.flatnonzero(sides.is_decisive) if self._standing[at])
            for own, rules in groupby(backing, lambda at: int(sides.favoured[at].argmax())):
                is_backed = some(self._standing[at] for at in rules)
                yield every([is_backed, is_leading(own)]), labels[own]
            if default is not None:
                yield is_leading(default), labels[default]
        if task.guess:
            yield from ((is_leading(at), label) for at, label in enumerate(labels))
        elif not is_only_ties:
            yield from ((self._leads(at, TIED), label) for at, label in enumerate(labels))
        yield True, exp.Null()

    def list_of_labels(self) -> Sql:
        """As JSON text, which is how a CSV file has them."""
        names = [json.dumps(label, ensure_ascii=False) for label in self._labels]
        items = []
        for name, score in zip(names, self._scores, strict=True):
            is_given = score.most > 2 * TIED and joined(exp.GT, score.sql, 2 * TIED)
            items.append(case([(is_given, literal(f", {name}"))], literal("")))
        listed = call("SUBSTR", joined(exp.DPipe, *items), 3)
        if self._default is not None:
            listed = call("COALESCE", call("NULLIF", listed, ""), names[self._default])
        return joined(exp.DPipe, "[", listed, "]")


def label_of_a_row(
    book: Rulebook,
    gains: tuple[Floats, Floats],
    holds: Sequence[Test],
    fails: Sequence[Test],
    dialect: str,
) -> Sql:
    """`gains` are those of `Rulebook.gains`. `holds` and `fails` have a test for each rule."""
    if book.task.multi_label:
        return Vote(book, gains, holds, fails, dialect).list_of_labels()
    holds, fails = list(holds), list(fails)

    def label_if(at: int, is_held: bool) -> Sql | None:
        own_holds, own_fails = list(holds), list(fails)
        if is_held:
            for other, condition in enumerate(book.conditions):
                if _exclude_each_other(book.conditions[at], condition):
                    own_holds[other] = False
        own_holds[at], own_fails[at] = is_held, not is_held
        return Vote(book, gains, own_holds, own_fails, dialect).sure_label()

    def next_to_settle() -> tuple[int, bool, Sql] | None:
        for is_held, tests in ((True, holds), (False, fails)):
            for at in (at for at in order if not isinstance(tests[at], bool)):
                if label := label_if(at, is_held):
                    return at, is_held, label
        return None

    overruled = {at: len(narrower) for at, narrower in book.precedence.exceptions}
    order = sorted(range(len(holds)), key=lambda at: overruled.get(at, 0))
    settled: list[tuple[Test, Sql]] = []
    while found := next_to_settle():
        at, is_held, label = found
        tests = holds if is_held else fails
        settled.append((tests[at], label))
        tests[at] = False
    return case(chain(settled, Vote(book, gains, holds, fails, dialect).branches()), exp.Null())


def _exclude_each_other(one: Condition, other: Condition) -> bool:
    first, second = (each.parts if isinstance(each, AllOf) else (each,) for each in (one, other))
    return any(exclusive(part, rival) for part in first for rival in second)
