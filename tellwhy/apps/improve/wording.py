"""Putting changed rules into sentences, and reading each one back to be sure of it."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product

import numpy as np

from tellwhy.apps.improve.changes import Sentence, condition_of
from tellwhy.apps.improve.cutoffs import cut_of
from tellwhy.apps.improve.policy import Rules
from tellwhy.data.task.definition import Explanation
from tellwhy.explanations.language.quantifiers import SPELLINGS
from tellwhy.explanations.readings import Reading
from tellwhy.explanations.rulebook import Rulebook
from tellwhy.explanations.rules.conditions import (
    Condition,
    HasText,
    Leaf,
    OneOf,
    all_of,
    any_of,
    columns_of,
    leaves,
    negation,
    with_leaves,
)
from tellwhy.explanations.rules.evaluation import Evaluator
from tellwhy.explanations.rules.printing import as_when, in_words
from tellwhy.explanations.settling import read_rulebook, reading_quietly

_NUMBER = re.compile(r"\d+(,\d{3})*(\.\d+)?")
_ADVERB = re.compile(r"(almost )?(always|never)|often|sometimes|seldom|(?!\w*likely)\w+ly")
_MOST_REWORDINGS = 12


class Writer:
    def __init__(self, given: Rulebook) -> None:
        self._given, self._task, self._profile = given, given.task, given.profile
        self._evaluator = Evaluator(given.profile.sample, given.profile, given.today)

    def write(self, sentence: Sentence) -> tuple[Explanation, ...]:
        """The user's own sentence with the least change, or else a new one for each rule."""
        for text in islice(self._rewordings(sentence), _MOST_REWORDINGS):
            if self._reads_as(explanation := Explanation(text=text), sentence.new):
                return (explanation,)
        return tuple(map(self._from_scratch, sentence.new))

    def _rewordings(self, sentence: Sentence) -> Iterator[str]:
        if len(sentence.old) != len(sentence.new):
            return
        texts = [sentence.old[0].text]
        for before, after in sentence.moved_cuts:
            texts = [new for text in texts for new in _with_number(text, before, after)]
            del texts[_MOST_REWORDINGS:]
        for old, new in sentence.requantified:
            texts = [each for text in texts for each in _with_quantifier(text, old, new)]
        for text in texts:
            yield from (
                self._narrowed(text, sentence.added_tests) if sentence.added_tests else [text]
            )

    def _narrowed(self, text: str, tests: list[Condition]) -> Iterator[str]:
        """An exception reads best, unless it would say `unless ... is not`."""
        stem = text.rstrip(". ")
        start, comma, outcome = stem.rpartition(", ")
        exceptions = any_of(map(negation, tests))
        for needed, barred in zip(
            self._phrases(all_of(tests)), self._phrases(exceptions), strict=False
        ):
            as_exception = [f"{stem}, unless {barred}."] * ("unless" not in stem)
            as_need = f"{start} and {needed}, {outcome}." if comma else f"{stem} if {needed}."
            as_needs = [as_need] * (bool(comma) == stem.lower().startswith(("if ", "when ")))
            yield from as_needs + as_exception if " not " in barred else as_exception + as_needs
            yield f"{stem}. This does not apply if {barred}."

    def _from_scratch(self, rule: Reading) -> Explanation:
        labels = [self._task.classes[at] for at in rule.labels]
        quantifier = rule.quantifier or (None if rule.strength == 1 else rule.strength)
        words = [rule.quantifier, "not" * rule.negated, " or ".join(map(str, labels))]
        outcome = " ".join(filter(None, words))
        if rule.remainder:
            texts = [f"Everything else is {outcome}.", f"Otherwise the label is {outcome}."]
        else:
            subjects = dict.fromkeys([self._task.target, "label"])
            texts = [
                f"If {phrase}, {'the ' * subject.islower()}{subject} is {outcome}."
                for phrase, subject in product(self._phrases(condition_of(rule)), subjects)
            ]
        texts = [text + " This overrides everything else." * rule.overrides for text in texts]
        for text in texts:
            if self._reads_as(explanation := Explanation(text=text), (rule,)):
                return explanation
        return Explanation(
            text=texts[0],
            label=labels if len(labels) > 1 else labels[0],
            negated=rule.negated,
            quantifier=quantifier or 1.0,
            when=None if rule.remainder else as_when(condition_of(rule), self._profile),
        )

    def _phrases(self, condition: Condition) -> list[str]:
        """The condition in words, and then with its values in quotes."""

        def quoted(leaf: Leaf) -> Condition:
            if not isinstance(leaf, OneOf):
                return leaf
            return replace(
                leaf, values=tuple(json.dumps(v, ensure_ascii=False) for v in leaf.values)
            )

        phrases = (in_words(c, self._profile) for c in (condition, with_leaves(condition, quoted)))
        return list(
            dict.fromkeys(re.sub(r'(contains?) word "', r'\1 the word "', p) for p in phrases)
        )

    def _reads_as(self, explanation: Explanation, meant: Rules) -> bool:
        """Whether it is read as these rules, with no more left out or assumed than before."""
        task = self._task.model_copy(update={"explanations": [explanation]})
        with reading_quietly():
            book = read_rulebook(task, self._profile)
        if book.unread or len(book.active) != len(meant):
            return False
        wanted = Rulebook(self._task, self._profile, list(meant), self._given.pinned)
        return np.allclose(_votes(book), _votes(wanted)) and all(
            (read.remainder, read.overrides) == (rule.remainder, rule.overrides)
            and set(read.notes + read.ignored) <= set(rule.notes + rule.ignored)
            and self._is_same(condition_of(read), condition_of(rule))
            for read, rule in zip(book.active, meant, strict=True)
        )

    def _is_same(self, one: Condition, other: Condition) -> bool:
        """`Not small` may be read as `medium or large`, so the rows have a say."""
        return _mentions(one) == _mentions(other) and np.array_equal(
            self._evaluator.truth(one), self._evaluator.truth(other)
        )


def _votes(book: Rulebook) -> np.ndarray:
    """[rules, labels]. Between two labels, `not A` and `B` are the same vote."""
    return book.directions * (book.strengths[:, None] - 0.5)


def _mentions(condition: Condition) -> set[object]:
    """What rows cannot be trusted to tell apart: its columns, cut-offs and keywords."""
    found: set[object] = set(columns_of(condition))
    for leaf in leaves(condition):
        if cut := cut_of(leaf):
            found.add((cut[0], cut[1] in (">", "<="), round(cut[2], 9)))
        elif isinstance(leaf, HasText):
            found.add(leaf)
    return found


def _with_number(text: str, before: float, after: float) -> list[str]:
    """The text with each of its numbers moved in turn. It may be in other units than the cells."""
    numbers = {match: float(match[0].replace(",", "")) for match in _NUMBER.finditer(text)}
    texts = []
    for match in sorted(numbers, key=lambda match: numbers[match] != before):
        value = numbers[match] * after / before if before else after
        written = f"{value:,.10g}" if "," in match[0] else f"{value:.10g}"
        texts.append(text[: match.start()] + written + text[match.end() :])
    return texts


def _with_quantifier(text: str, old: Reading, new: Reading) -> list[str]:
    """Only an adverb can stand where another stood."""
    adverbs = [
        w for w, word in SPELLINGS.items() if word == old.quantifier and _ADVERB.fullmatch(w)
    ]
    return [re.sub(rf"\b{w}\b", str(new.quantifier), text, count=1) for w in adverbs if w in text]
