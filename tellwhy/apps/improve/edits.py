"""The single changes to a list of rules that some of the labelled rows suggest."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tellwhy.apps.improve.changes import cost_of_adding
from tellwhy.apps.improve.cutoffs import best_gap, cut_of, roundest, with_cut
from tellwhy.apps.improve.features import Features
from tellwhy.apps.improve.policy import NEW, Policy, Rules
from tellwhy.data.task.label_space import Mask
from tellwhy.explanations.language.quantifiers import scale_for
from tellwhy.explanations.readings import Reading
from tellwhy.explanations.rules.conditions import (
    Absent,
    AllOf,
    AnyOf,
    Condition,
    Leaf,
    all_of,
    is_exact,
    leaves,
    with_leaves,
)

_MOST_TESTS = 3  # of a rule as it is added
_MOST_TRIED = 12  # rules to change and labels to add a rule for, in one step
_PLACES_TRIED, _CONDITIONS_TRIED = 5, 3
_FOR = ("always", "almost always", "usually", "often", "sometimes")
_AGAINST = ("rarely", "almost never", "never")

_ALWAYS, _NEVER = AllOf(()), AnyOf(())
_UNRELATED = Absent("")  # neither narrower nor broader than any other condition
_BEYOND_ALL = 1e15


class Editor:
    """Proposes edits to a policy, each fitted to the `seen` rows alone.

    A rule holds for a row or it does not. So scoring the rows both ways tells what each one gains
    by being covered, and trees and cut-offs are fitted to those gains.
    """

    def __init__(self, policy: Policy, features: Features, seen: Mask) -> None:
        self._policy, self._features, self._seen = policy, features, seen
        self._rows, self._rules = policy.rows, policy.rules
        self._conditions = policy.book.conditions
        self._is_first = self._rows.task.combine == "first"
        self._scale = scale_for(self._rows.task)
        self._wrong = seen & ~policy.right
        self._mistakes = policy.standing[self._wrong].sum(axis=0)  # of each rule
        exact = [at for at, condition in enumerate(self._conditions) if is_exact(condition)]
        self._editable = sorted(exact, key=lambda at: -self._mistakes[at])[:_MOST_TRIED]

    def repairs(self) -> Iterator[Rules]:
        """The rules with one of them dropped, or given another quantifier or cut-off."""
        for at in self._editable:
            yield self._with(at)
            yield self._quantified(self._rules, at)
            cuts = dict.fromkeys(leaves(self._conditions[at]))
            yield from filter(None, (self._moved(at, cut) for cut in cuts))

    def extensions(self) -> Iterator[Rules]:
        """The rules with new tests: one of them narrowed, or one more added."""
        if not self._wrong.any():
            return
        for at in self._editable:
            yield from self._narrowed(at)
        missed = self._rows.members[self._wrong].sum(axis=0)
        for label in np.argsort(-missed, kind="stable")[:_MOST_TRIED].tolist():
            yield from self._rules_for(label)

    def _narrowed(self, at: int) -> Iterator[Rules]:
        rule = self._rules[at]
        gains = (self._policy.score - self._policy.score_if({at: _NEVER})) * self._seen
        if rule.remainder or not (gains < 0).any():
            return
        for test in self._features.conditions(gains, depth=1):
            rules = self._with(at, replace(rule, condition=all_of([self._conditions[at], test])))
            yield self._quantified(rules, at) if rule.index == NEW else rules

    def _with(self, at: int, *new: Reading) -> Rules:
        return (*self._rules[:at], *new, *self._rules[at + 1 :])

    def _quantified(self, rules: Rules, at: int) -> Rules:
        """Gives the rule at `at` the quantifier that is nearest to how often it is right."""
        rule = rules[at]
        held = self._rows.holds(rule.condition or _NEVER)
        if self._is_first or rule.remainder:
            held = self._rows.policy(rules).standing[:, at]
        members = self._rows.members[held & self._seen]
        right = (members[:, list(rule.labels)].any(axis=1) != rule.negated).sum()
        share = (right + 0.5) / (len(members) + 1)
        # Among several labels, the commonest is the one to give even if it is not the most.
        rivals = np.delete(members.sum(axis=0), rule.labels).max(initial=0)
        leads = right > rivals and not (rule.negated or self._rows.task.multi_label)
        words = [w for w in _FOR if self._scale[w] > 0.5] if share > 0.5 or leads else _AGAINST
        word = min(words or _FOR, key=lambda word: abs(self._scale[word] - share))
        new = replace(rule, quantifier=word, strength=self._scale[word])
        return (*rules[:at], new, *rules[at + 1 :])

    def _moved(self, at: int, cut: Leaf) -> Rules | None:
        """Moves a cut-off to its best value, in each of the rules that its sentence holds."""
        if (found := cut_of(cut)) is None or found[1] in ("=", "!="):
            return None
        term, operator, old = found
        index = self._rules[at].index
        kin = [i for i, rule in enumerate(self._rules) if i == at or rule.index == index != NEW]

        def at_value(value: float) -> dict[int, Condition]:
            def moved(leaf: Leaf) -> Condition:
                own = cut_of(leaf)
                return with_cut(leaf, value) if own and own[::2] == (term, old) else leaf

            return {i: with_leaves(self._conditions[i], moved) for i in kin}

        above, below = (self._policy.score_if(at_value(v)) for v in (-_BEYOND_ALL, _BEYOND_ALL))
        gap = best_gap(self._rows.values(term), (above - below) * self._seen)
        if gap is None:
            return None
        changed = at_value(roundest(*gap, but=gap[operator in (">", "<=")]))
        return tuple(
            replace(rule, condition=changed[i]) if i in changed else rule
            for i, rule in enumerate(self._rules)
        )

    def _rules_for(self, label: int) -> Iterator[Rules]:
        rule = Reading(NEW, "", (label,), False, "always", self._scale["always"], _UNRELATED)
        if self._rows.by_meaning is None and not any(each.remainder for each in self._rules):
            rest = replace(rule, condition=_ALWAYS, remainder=True)
            yield from self._added(rest, len(self._rules))
        for at in self._places():
            trial = self._rows.policy((*self._rules[:at], rule, *self._rules[at:]))
            gains = (trial.score_if({at: _ALWAYS}) - trial.score_if({at: _NEVER})) * self._seen
            worth = {
                condition: gains[self._rows.holds(condition)].sum() - cost_of_adding(condition)
                for condition in self._features.conditions(gains, _MOST_TESTS)
            }
            for condition in sorted(worth, key=lambda each: -worth[each])[:_CONDITIONS_TRIED]:
                yield from self._added(replace(rule, condition=condition), at)

    def _added(self, rule: Reading, at: int) -> Iterator[Rules]:
        rules = self._quantified((*self._rules[:at], rule, *self._rules[at:]), at)
        if rules[at].strength > 0.5 and rule.condition not in self._conditions:
            yield rules

    def _places(self) -> list[int]:
        """Where a new rule may go: last, or where order counts, above a rule that errs."""
        rules = self._rules
        starts = [
            at if rule.index == NEW else [each.index for each in rules].index(rule.index)
            for at, rule in enumerate(rules)
        ]
        last = starts[-1] if rules and rules[-1].remainder else len(rules)
        worst = np.argsort(-self._mistakes, kind="stable")[: _PLACES_TRIED * self._is_first]
        return sorted({last, *(starts[at] for at in worst if self._mistakes[at])}, reverse=True)
