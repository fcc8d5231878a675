"""What one explanation says: its labels, polarity, strength and condition."""

import logging
from dataclasses import dataclass, replace
from typing import Literal

from tellwhy.data.task.definition import Explanation, Task
from tellwhy.errors import TellwhyError, suggest
from tellwhy.explanations.english.condition.parsing import ConditionParser, Parsed, own_words
from tellwhy.explanations.english.condition.prose import has_a_firm_test, prose_columns
from tellwhy.explanations.english.outcome.mentions import LabelFinder
from tellwhy.explanations.english.outcome.statements import MAX_RULES, Statement, StatementReader
from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.language.quantifiers import SPELLINGS, scale_for
from tellwhy.explanations.language.words import split_words
from tellwhy.explanations.rules.conditions import (
    Absent,
    AllOf,
    AnyOf,
    Condition,
    Not,
    Vague,
    all_of,
    any_of,
    columns_of,
    is_exact,
    leaves,
    negation,
)
from tellwhy.explanations.rules.printing import in_words
from tellwhy.explanations.table.columns import ColumnProfile
from tellwhy.explanations.table.profile import TableProfile
from tellwhy.explanations.when import WhenError, parse_when

logger = logging.getLogger(__name__)

MAX_WORDS = 400  # a longer text is no rule that the grammar could follow


@dataclass(frozen=True)
class Reading:
    index: int  # of the explanation in the task
    text: str
    labels: tuple[int, ...]
    negated: bool
    quantifier: str | None
    strength: float
    condition: Condition | None  # None if it has none, or none that this table can settle
    absent: tuple[str, ...] = ()  # its words about columns that the table lacks
    ignored: tuple[str, ...] = ()  # words that were taken to have no bearing on the condition
    assumed: bool = False  # it names no label, and was taken to speak for yes
    remainder: bool = False  # it is about the rows that no other explanation covers
    unread: tuple[str, ...] = ()  # the words that stopped it from being read
    partial: Condition | None = None  # of an unread one, the parts that were read
    notes: tuple[str, ...] = ()  # what was taken for granted, such as a misspelling
    further: tuple["Reading", ...] = ()  # the other rules in the same sentence

    @property
    def is_active(self) -> bool:
        return bool(self.labels) and self.condition is not None

    @property
    def rules(self) -> tuple["Reading", ...]:
        return (self, *self.further)


# What the NLI model is given: clauses about prose, or any clause that is not read exactly.
# `released` is `any` for a model of format 1 or 2, whose sentences are read as they were then.
Nli = Literal["prose", "any", "released"]


def read_explanations(
    task: Task, profile: TableProfile, *, exact: bool, nli: Nli = "prose"
) -> list[Reading]:
    """One reading for each explanation, in order, with a warning for each that falls short."""
    reader = _Reader(task, profile, exact=exact)
    readings = [reader.read(*item) for item in enumerate(task.explanations)]
    covering = [
        r.condition
        for reading in readings
        for r in reading.rules
        if r.is_active and r.condition and not r.negated and r.strength > 0.5
    ]
    for at, reading in enumerate(readings):
        if reading.remainder and exact:
            rest = negation(any_of(covering)) if covering else AllOf(())
            readings[at] = reading = replace(reading, condition=rest)
        for problem in (problem for rule in reading.rules for problem in problems(rule)):
            logger.warning('Explanation %d ("%s") %s', at + 1, _shortened(reading.text), problem)
    used = (columns_of(r.condition) for reading in readings for r in reading.rules if r.condition)
    for name in dict.fromkeys(name for names in used for name in names) if exact else ():
        _warn_of_cells(profile.columns[name])
    return readings


def _warn_of_cells(column: ColumnProfile) -> None:
    if column.unreadable:
        logger.warning(
            "The column '%s' holds %ss, but %s of its cells do not (such as '%s'). "
            "They count as unknown.",
            column.name,
            column.kind,
            f"{column.unreadable:,}",
            column.values[0],
        )
    if column.kind == "date" and column.dayfirst is None:
        logger.warning(
            "The dates in '%s' could have the day or the month first. They are read month first; "
            "give --dayfirst if that is wrong.",
            column.name,
        )


def problems(reading: Reading) -> list[str]:
    found = []
    if not reading.labels:
        found.append("names no label, so it gives no evidence. Name one, or add 'label:'.")
    elif reading.assumed:
        found.append("names no label, and is taken to speak for yes. Add 'label:' if it does not.")
    if reading.absent:
        effect = "that part gives" if reading.condition else "it gives"
        found.append(
            f"is about a column that the table lacks ('{_shortened(reading.absent[0])}'), "
            f"so {effect} no evidence. Use a column's name, or add 'when:'."
        )
    if reading.condition is None and reading.labels and not reading.absent:
        found.append("has no condition, so it gives no evidence. Use 'default:' for such a label.")
    return found


def _shortened(text: str) -> str:
    return text if len(text) <= 100 else f"{text[:97]}..."


class _Reader:
    def __init__(self, task: Task, profile: TableProfile, *, exact: bool) -> None:
        self._task = task
        self._profile = profile
        self._exact = exact
        self._scale = scale_for(task)
        self._has_prose = any(column.kind == "text" for column in profile.columns.values())
        self._lexicon = Lexicon(task, profile)
        finder = LabelFinder(task)
        assume_yes = task.guess or not finder.target_words
        self._statements = StatementReader(self._lexicon, finder, assume_yes=assume_yes)
        self._parser = ConditionParser(self._lexicon)

    def read(self, index: int, explanation: Explanation) -> Reading:
        words = split_words(explanation.text)
        # What the user states is about one rule, so such a sentence is never split.
        most = MAX_RULES if self._exact and explanation == Explanation(text=explanation.text) else 1
        statements = self._statements.read(words[:MAX_WORDS], most)
        if guideline := self._guideline(index, explanation, statements):
            return guideline
        rules: list[Reading] = []
        for statement in statements:
            if len(words) > MAX_WORDS and explanation.when is None:
                parsed = Parsed(self._lexicon.vague(explanation.text))
            else:
                parsed = self._condition(index, explanation, statement)
            if statement.otherwise and rules:
                earlier = [rule.condition for rule in rules if rule.condition]
                known = len(earlier) == len(rules)
                rest = negation(any_of(earlier)) if known else Absent(rules[0].text)
                parsed.condition = all_of([rest, parsed.condition or rest])
            rules.append(rule := self._rule(index, explanation, statement, parsed))
            if (
                statement.only
                and most > 1
                and rule.condition
                and not rule.absent
                and rule.strength == 1
            ):
                # `Only owners are approved` is sure about the others, and less so about owners.
                rules[-1] = replace(rule, quantifier="likely", strength=self._scale["likely"])
                rules.append(
                    replace(rule, negated=not rule.negated, condition=negation(rule.condition))
                )
        return replace(rules[0], further=tuple(rules[1:]))

    def _guideline(
        self, index: int, explanation: Explanation, statements: list[Statement]
    ) -> Reading | None:
        """A sentence about what a text means is one clause, whatever commas and labels it holds."""
        text = explanation.text
        if not self._lexicon.prose or explanation.when is not None or not self._exact:
            return None
        parsed = [self._parser.parse(text, statement) for statement in statements]
        conditions = [each.condition for each in parsed if each.condition]
        if any(has_a_firm_test(condition, text, self._lexicon) for condition in conditions):
            return None
        is_read = conditions and all(map(is_exact, conditions))
        if is_read and not any(each.ignored[1:] for each in parsed):
            return None
        statement = self._statements.guideline(split_words(text)[:MAX_WORDS])
        statement = statement or self._statements.read(split_words(text)[:MAX_WORDS], 1)[0]
        clause = own_words(text, statement, self._lexicon)
        if clause is None or not (columns := prose_columns(clause.text, self._lexicon)):
            return None
        return self._rule(index, explanation, statement, Parsed(Vague(clause.text, columns)))

    def _condition(self, index: int, explanation: Explanation, statement: Statement) -> Parsed:
        if explanation.when is None:
            parsed = self._parser.parse(explanation.text, statement)
            if self._exact or isinstance(parsed.condition, Absent):
                return parsed
            return Parsed(own_words(explanation.text, statement, self._lexicon))
        try:
            condition = parse_when(explanation.when, self._profile, self._lexicon.vague)
        except WhenError as error:
            line = " ".join(explanation.when[max(0, error.position - 40) :][:80].splitlines())
            marker = " " * min(error.position, 40) + "^"
            raise TellwhyError(
                f"Explanation {index + 1}, 'when', {error}\n  {line}\n  {marker}"
            ) from None
        if self._exact or isinstance(condition, Vague):
            return Parsed(condition)
        return Parsed(Vague(in_words(condition, self._profile), columns_of(condition)))

    def _rule(
        self, index: int, explanation: Explanation, statement: Statement, parsed: Parsed
    ) -> Reading:
        stated = tuple(
            k
            for label in explanation.stated_labels
            if (k := self._task.index_of(label)) is not None
        )
        # A label that the user states replaces the one that was read, together with its `not`.
        replaced = (
            bool(stated and statement.labels)
            and set(stated) != set(statement.labels)
            and not statement.assumed
        )
        negated = (
            statement.negated and not replaced
            if explanation.negated is None
            else explanation.negated
        )
        quantifier = (
            statement.quantifier if explanation.quantifier is None else explanation.quantifier
        )
        condition = parsed.condition
        if condition and self._task.guess and explanation.when is None and not self._has_prose:
            condition = _without_blind_clauses(condition)
        absent = (
            [leaf.text for leaf in leaves(condition) if isinstance(leaf, Absent)]
            if condition
            else []
        )
        return Reading(
            index,
            explanation.text,
            stated or statement.labels,
            negated,
            *self._strength(quantifier, index),
            condition and _answerable(condition, lenient=self._task.guess),
            tuple(absent),
            tuple(parsed.ignored),
            assumed=statement.assumed and not stated,
            remainder=statement.otherwise and condition is None,
        )

    def _strength(self, quantifier: str | float | None, index: int) -> tuple[str | None, float]:
        if not isinstance(quantifier, str):
            return None, 1.0 if quantifier is None else quantifier
        word = " ".join(quantifier.lower().split())
        word = word if word in self._scale else SPELLINGS.get(word, word)
        if word not in self._scale:
            raise TellwhyError(
                f"Explanation {index + 1}: unknown quantifier '{quantifier}'. "
                + suggest(word, self._scale)
            )
        return word, self._scale[word]


def _without_blind_clauses(condition: Condition) -> Condition:
    """Beside an exact test, a requirement that names no column is taken to be about an absent one.

    The NLI model gives such a clause much the same score for every row, which mutes the test.
    """
    if not isinstance(condition, AllOf) or not any(map(is_exact, condition.parts)):
        return condition
    return all_of(
        part if columns_of(part) else Absent(" ".join(_words_of(part))) for part in condition.parts
    )


def _words_of(condition: Condition) -> list[str]:
    return [leaf.text for leaf in leaves(condition) if isinstance(leaf, Vague | Absent)]


def _answerable(condition: Condition, *, lenient: bool, negated: bool = False) -> Condition | None:
    """What is left of a condition without the columns that the table lacks.

    One alternative can hold without another. A requirement that cannot be checked leaves nothing,
    unless the task would rather have a guess.
    """
    if isinstance(condition, Not):
        part = _answerable(condition.part, lenient=lenient, negated=not negated)
        return part and negation(part)
    if not isinstance(condition, AllOf | AnyOf) or not condition.parts:
        return None if isinstance(condition, Absent) else condition
    parts = [_answerable(part, lenient=lenient, negated=negated) for part in condition.parts]
    left = [part for part in parts if part is not None]
    required = isinstance(condition, AllOf) != negated
    if not left or (len(left) < len(parts) and required and not lenient):
        return None
    return all_of(left) if isinstance(condition, AllOf) else any_of(left)
