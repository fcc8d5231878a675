"""The difference between a task's rules and better ones, sentence by sentence."""

from collections.abc import Collection
from dataclasses import dataclass

from tellwhy.apps.improve.cutoffs import cut_of
from tellwhy.apps.improve.policy import NEW, LabelledRows, Policy, Rules
from tellwhy.data.task.label_space import Mask
from tellwhy.explanations.readings import Reading
from tellwhy.explanations.rules.conditions import AllOf, Condition, HasText, leaves

# What a change costs, in rows that it must put right. The more freely it is fitted, the more.
_DROP, _QUANTIFIER, _FITTED, _RULE, _TEST = 0.5, 1.0, 1.5, 1.0, 1.0
# Of a rule that is right half the time, fewer rows than this are all wrong more than once in 20.
_LEAST_WITNESSES = 5


@dataclass(frozen=True, eq=False)
class Sentence:
    """A sentence's rules before and after. An added one had none, and a dropped one has none."""

    old: Rules
    new: Rules

    @property
    def is_changed(self) -> bool:
        return self.old != self.new

    @property
    def is_new_keyword(self) -> bool:
        tests = () if self.old else leaves(condition_of(self.new[0]))
        return any(isinstance(test, HasText) and test.place == "contains word" for test in tests)

    @property
    def _pairs(self) -> list[tuple[Reading, Reading]]:
        """Each changed rule before and after, unless one was added or dropped."""
        pairs = zip(self.old, self.new, strict=True) if len(self.old) == len(self.new) else ()
        return [(old, new) for old, new in pairs if old != new]

    @property
    def moved_cuts(self) -> list[tuple[float, float]]:
        """Each cut-off that has moved, before and after."""
        cuts = (
            zip(*(map(cut_of, leaves(condition_of(rule))) for rule in pair), strict=False)
            for pair in self._pairs
        )
        moved = ((a[2], b[2]) for each in cuts for a, b in each if a and b and a[2] != b[2])
        return list(dict.fromkeys(moved))

    @property
    def added_tests(self) -> list[Condition]:
        """The tests by which the rule was narrowed."""
        return [test for old, new in self._pairs for test in _parts(new)[len(_parts(old)) :]]

    @property
    def requantified(self) -> list[tuple[Reading, Reading]]:
        return [(old, new) for old, new in self._pairs if old.strength != new.strength]

    @property
    def action(self) -> str:
        if not self.old:
            return "Add a rule"
        if len(self.new) < len(self.old):
            return "Drop a part of the rule" if self.new else "Drop the rule"
        done = {
            "move the cut-off": self.moved_cuts,
            "narrow the rule": self.added_tests,
            "change the quantifier": self.requantified,
        }
        return " and ".join(action for action in done if done[action]).capitalize()

    @property
    def cost(self) -> float:
        if not self.old:
            return cost_of_adding(condition_of(self.new[0]))
        if 0 < len(self.new) < len(self.old):  # what is left of it is written anew
            return _DROP + sum(cost_of_adding(condition_of(rule)) for rule in self.new)
        fitted = _FITTED * (len(self.moved_cuts) + len(self.added_tests))
        return _DROP * (not self.new) + _QUANTIFIER * len(self.requantified) + fitted


def cost_of_adding(condition: Condition) -> float:
    return _RULE + _TEST * len(list(leaves(condition)))


def condition_of(rule: Reading) -> Condition:
    assert rule.condition is not None  # as it is active
    return rule.condition


def _parts(rule: Reading) -> tuple[Condition, ...]:
    condition = condition_of(rule)
    return condition.parts if isinstance(condition, AllOf) else (condition,)


def sentences_of(given: Rules, better: Rules) -> list[Sentence]:
    """Every sentence of either, in the order of the task."""
    sentences = []
    waiting = list(dict.fromkeys(rule.index for rule in given))

    def catch_up(last: float) -> None:
        while waiting and waiting[0] <= last:
            index = waiting.pop(0)
            old, new = (tuple(r for r in rules if r.index == index) for rules in (given, better))
            sentences.append(Sentence(old, new))

    for rule in better:
        if rule.index == NEW:
            sentences.append(Sentence((), (rule,)))
        catch_up(rule.index)
    catch_up(float("inf"))
    return sentences


def policy_with(
    rows: LabelledRows, sentences: list[Sentence], made: Collection[Sentence]
) -> Policy:
    """The rules once some of the changes are made."""
    return rows.policy(tuple(rule for s in sentences for rule in (s.new if s in made else s.old)))


def pruned(rows: LabelledRows, sentences: list[Sentence], seen: Mask, price: float) -> Policy:
    """Drops the changes that fix none of the `seen` rows, or that gain less than their cost."""
    made = [sentence for sentence in sentences if sentence.is_changed]

    def worth(sentence: Sentence) -> float:
        now = policy_with(rows, sentences, made)
        without = policy_with(rows, sentences, [other for other in made if other is not sentence])
        turned = (~rows.space.same(now.choices, without.choices))[seen].sum()
        if turned < _LEAST_WITNESSES and _silences_a_rule(sentence, now, without):
            return -1.0
        fixed = rows.metric(now.choices, seen) - rows.metric(without.choices, seen)
        fixed -= sentence.is_new_keyword  # among thousands of words, one fits any single row
        return float(min(fixed, now.worth(seen) - without.worth(seen) - price * sentence.cost))

    while made and worth(least := min(made, key=worth)) <= 0:
        made.remove(least)
    return policy_with(rows, sentences, made)


def _silences_a_rule(sentence: Sentence, now: Policy, without: Policy) -> bool:
    """Whether it drops a rule or turns one round, or leaves a label with no row."""
    is_turned = any((a.strength > 0.5) != (b.strength > 0.5) for a, b in sentence.requantified)
    given_now, given_before = (now.rows.space.totals(each.choices) > 0 for each in (now, without))
    is_dropped = len(sentence.new) < len(sentence.old)
    return is_dropped or is_turned or bool((given_before & ~given_now).any())


def in_order(rows: LabelledRows, sentences: list[Sentence]) -> list[Sentence]:
    """The changes, each being the one that puts most rows right after those before it."""
    left, made = [sentence for sentence in sentences if sentence.is_changed], list[Sentence]()
    while left:
        made.append(max(left, key=lambda s: policy_with(rows, sentences, [*made, s]).right.sum()))
        left.remove(made[-1])
    return made
