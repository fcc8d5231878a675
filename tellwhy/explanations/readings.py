"""What one explanation says: its labels, polarity, strength and condition."""

import logging
from dataclasses import dataclass, replace

from tellwhy.data.task.definition import Explanation, Task
from tellwhy.errors import TellwhyError, suggest
from tellwhy.explanations.english.condition.ambiguity import Entry
from tellwhy.explanations.english.condition.parsing import Parsed
from tellwhy.explanations.english.condition.prose import prose_columns
from tellwhy.explanations.english.framing.asides import claims_to_win
from tellwhy.explanations.english.outcome.sharing import has_no_condition
from tellwhy.explanations.english.sentences import Draft, SentenceReader
from tellwhy.explanations.glossary import define
from tellwhy.explanations.language.quantifiers import NO_SHARE, SPELLINGS, scale_for
from tellwhy.explanations.rules.conditions import (
    Absent,
    AllOf,
    AnyOf,
    AtLeast,
    Condition,
    Leaf,
    Not,
    Vague,
    all_of,
    any_of,
    columns_of,
    is_exact,
    leaves,
    negation,
    with_leaves,
)
from tellwhy.explanations.table.profile import TableProfile
from tellwhy.explanations.when import WhenError, parse_when

logger = logging.getLogger(__name__)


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
    ignored: tuple[str, ...] = ()  # words that were passed over, which only `guess` allows
    assumed: bool = False  # it names no label, and was taken to speak for yes
    remainder: bool = False  # it is about the rows that no other explanation covers
    overrides: bool = False  # it wins over every rule that disagrees with it
    unread: tuple[str, ...] = ()  # the words that stopped it from being read
    partial: Condition | None = None  # of an unread one, the parts that were read
    entries: tuple[Entry, ...] = ()  # of an unread one: glossary entries that might settle it
    notes: tuple[str, ...] = ()  # what was taken for granted, such as a misspelling
    share: float | None = None  # of all rows, if it only says how common its labels are
    further: tuple["Reading", ...] = ()  # the other rules in the same sentence

    @property
    def is_active(self) -> bool:
        return bool(self.labels) and self.condition is not None

    @property
    def rules(self) -> tuple["Reading", ...]:
        return (self, *self.further)


def read_explanations(reader: "Reader") -> list[Reading]:
    """One reading for each explanation, in order, with a warning for each that falls short."""
    readings = [reader.read(*item) for item in enumerate(reader.task.explanations)]
    covering = [
        r.condition
        for reading in readings
        for r in reading.rules
        if r.is_active and r.condition and not r.negated and r.strength > 0.5
        if reading.index not in reader.about_others
    ]
    for at, reading in enumerate(readings):
        if any(rule.remainder for rule in reading.rules):
            rest = reader.the_rest
            first, *more = (replace(r, condition=rest) if r.remainder else r for r in reading.rules)
            readings[at] = reading = replace(first, further=tuple(more))
        elif reading.condition and covering and at in reader.about_others:
            narrowed = all_of([reading.condition, negation(any_of(covering))])
            readings[at] = reading = replace(reading, condition=narrowed)
        for problem in dict.fromkeys(each for rule in reading.rules for each in problems(rule)):
            logger.warning('Explanation %d ("%s") %s', at + 1, _shortened(reading.text), problem)
    return readings


def read_one(task: Task, profile: TableProfile, index: int) -> Reading:
    """One of the task's explanations, apart from the others and without warnings."""
    return Reader(task, profile, only_prose=True).read(index, task.explanations[index])


def problems(reading: Reading) -> list[str]:
    found = []
    if not reading.labels:
        found.append("names no label, so it gives no evidence. Name one, or add 'label:'.")
    elif reading.assumed and reading.condition:
        found.append("names no label, and is taken to speak for yes. Add 'label:' if it does not.")
    if reading.absent:
        effect = "that part gives" if reading.condition else "it is unread, and gives"
        found.append(
            f"is about a column that the table lacks ('{_shortened(reading.absent[0])}'), "
            f"so {effect} no evidence. Use a column's name, or add 'when:'."
        )
    elif reading.unread and reading.labels:
        found.append(
            f"is unread, so it gives no evidence. It stopped at {_listed(reading.unread)}. "
            "Reword it, define its words under 'glossary:', or add 'when:' and 'label:'."
            + " `tellwhy check` lists how it could be read."
            * bool(reading.entries)
        )
    elif reading.condition is None and reading.labels and reading.share is None:
        found.append("has no condition, so it gives no evidence. Use 'default:' for such a label.")
    if reading.ignored and reading.is_active:
        found.append(f"is read without {_listed(reading.ignored)}. If that matters, add 'when:'.")
    return found + list(reading.notes)


def _listed(words: tuple[str, ...]) -> str:
    return ", ".join(f"'{_shortened(word)}'" for word in words[:8])


def _shortened(text: str) -> str:
    return text if len(text) <= 200 else f"{text[:197]}..."


class Reader:
    """With `only_prose`, a clause that is not about a prose column is unread.

    Without it the NLI model gets every clause that is not read exactly, as a trained one may.
    """

    # The condition of `Everything else is held`. It gives way to any rule that holds.
    the_rest: Condition | None = AllOf(())

    def __init__(self, task: Task, profile: TableProfile, *, only_prose: bool) -> None:
        self.task = task
        self._only_prose = only_prose
        self._scale = scale_for(task)
        self._sentences = SentenceReader(task, define(task, profile))
        self._lexicon = self._sentences.lexicon
        self._profile = self._lexicon.profile
        self.about_others: set[int] = set()  # the explanations like `All other vans are held`

    def read(self, index: int, explanation: Explanation) -> Reading:
        text = explanation.text
        # What the user states is about one rule, so such a sentence is never split.
        is_plain = explanation == Explanation(text=text)
        drafts = self._sentences.read(text, as_one_rule=not is_plain)
        if explanation.when is None:
            if shares := self._shares(index, explanation, drafts):
                return replace(shares[0], further=tuple(shares[1:]))
            guideline = self._sentences.guideline(text, drafts)
            drafts = [guideline] if guideline else drafts
        if drafts[0].statement.otherwise and is_plain:
            self.about_others.add(index)
        rules: list[Reading] = []
        for draft in drafts:
            rules.append(rule := self._rule(index, explanation, draft))
            is_sure = rule.condition and not rule.absent and rule.strength == 1
            if draft.statement.only and is_plain and is_sure and rule.condition:
                # `Only owners are approved` is sure about the others, and less so about owners.
                rules[-1] = replace(rule, quantifier="likely", strength=self._scale["likely"])
                rules.append(
                    replace(rule, negated=not rule.negated, condition=negation(rule.condition))
                )
        if any(rule.unread for rule in rules) and not self.task.guess:
            rules = _all_unread(rules)
        return replace(rules[0], further=tuple(rules[1:]))

    def _shares(self, index: int, explanation: Explanation, drafts: list[Draft]) -> list[Reading]:
        """The readings of a sentence that only says how common labels are. A rule has none."""
        if len(drafts) == 1 and (clauses := explanation.text.split(", and "))[1:]:
            drafts = [d for each in clauses for d in self._sentences.read(each, as_one_rule=True)]
        if any(d.reversing or not has_no_condition(d.statement, self._lexicon) for d in drafts):
            return []
        rules = [self._rule(index, explanation, Draft(d.statement, Parsed())) for d in drafts]
        for at, (rule, draft) in enumerate(zip(rules, drafts, strict=True)):
            if not self._lexicon.is_text and (draft.parsed.condition or draft.doubtful):
                return []
            # As a hedge, `occasionally` still speaks for its label. As a share it is a small one.
            share = self._scale["rarely"] if rule.quantifier == "occasionally" else rule.strength
            if 0 < share < 1 and rule.quantifier not in NO_SHARE:
                rules[at] = replace(rule, share=round(1 - share if rule.negated else share, 6))
        return rules

    def _rule(self, index: int, explanation: Explanation, draft: Draft) -> Reading:
        statement, parsed = draft.statement, self._condition(index, explanation, draft)
        stated = tuple(
            k for label in explanation.stated_labels if (k := self.task.index_of(label)) is not None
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
        reading = Reading(
            index,
            explanation.text,
            stated or statement.labels,
            negated,
            *self._strength(quantifier, index),
            parsed.condition,
            assumed=statement.assumed and not stated,
            remainder=statement.otherwise and parsed.condition is None,
            overrides=claims_to_win(explanation.text),
            notes=tuple(dict.fromkeys(parsed.notes + ([] if stated else list(statement.notes)))),
        )
        if explanation.when is None:
            reading = self._drop_if_unsettled(reading, parsed)
        if stated or explanation.negated is not None:
            return reading
        is_lenient = self.task.guess or explanation.when is not None
        if stopping := draft.reversing or (() if is_lenient else draft.doubtful):
            return _unread(reading, stopping, reading.condition or reading.partial)
        return replace(reading, ignored=reading.ignored + draft.doubtful * self.task.guess)

    def _condition(self, index: int, explanation: Explanation, draft: Draft) -> Parsed:
        if explanation.when is None:
            return draft.parsed
        notes: list[str] = []
        try:
            condition = parse_when(explanation.when, self._profile, self._lexicon.vague, notes)
        except WhenError as error:
            line = " ".join(explanation.when[max(0, error.position - 40) :][:80].splitlines())
            marker = " " * min(error.position, 40) + "^"
            raise TellwhyError(
                f"Explanation {index + 1}, 'when', {error}\n  {line}\n  {marker}"
            ) from None
        return Parsed(condition, notes=notes)

    def _drop_if_unsettled(self, reading: Reading, parsed: Parsed) -> Reading:
        """One part that cannot be settled leaves the sentence unread, unless a guess is wanted."""
        if (condition := reading.condition) is None:
            return reading
        absent = tuple(leaf.text for leaf in leaves(condition) if isinstance(leaf, Absent))
        if self._only_prose:
            condition = with_leaves(condition, self._for_the_model)
        elif self.task.guess and not self._lexicon.prose:
            condition = _without_blind_clauses(condition)
        lost = [leaf.text for leaf in leaves(condition) if isinstance(leaf, Absent)]
        reading = replace(reading, absent=absent if self._only_prose else tuple(lost))
        left = _answerable(condition, lenient=self.task.guess)
        if lost and (left is None or (self._only_prose and not self.task.guess)):
            partial = parsed.attempt or _answerable(condition, lenient=True)
            reading = replace(reading, entries=tuple(dict.fromkeys(parsed.entries)))
            return _unread(reading, tuple(parsed.stopping or lost), partial)
        passed_over = parsed.ignored + [text for text in lost if text not in reading.absent]
        return replace(reading, condition=left, ignored=tuple(passed_over))

    def _for_the_model(self, leaf: Leaf) -> Condition:
        """An untrained NLI model is mostly wrong about numbers and categories."""
        if not isinstance(leaf, Vague):
            return leaf
        columns = prose_columns(leaf.text, self._lexicon)
        return Vague(leaf.text, columns) if columns else Absent(leaf.text)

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


def _unread(reading: Reading, words: tuple[str, ...], partial: Condition | None) -> Reading:
    unread = tuple(dict.fromkeys(words + reading.unread))
    return replace(reading, condition=None, remainder=False, unread=unread, partial=partial)


def _all_unread(rules: list[Reading]) -> list[Reading]:
    """One rule of a sentence may be an exception to another, so they stand or fall together."""
    words = tuple(word for rule in rules for word in rule.unread)
    entries = tuple(dict.fromkeys(entry for rule in rules for entry in rule.entries))
    return [
        replace(_unread(rule, words, rule.condition or rule.partial), entries=entries)
        for rule in rules
    ]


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
    """What is left of a condition without the parts that cannot be settled.

    One alternative can hold without another. A requirement that cannot be checked leaves nothing,
    unless the task would rather have a guess.
    """
    if isinstance(condition, Not):
        part = _answerable(condition.part, lenient=lenient, negated=not negated)
        return part and negation(part)
    if isinstance(condition, AtLeast):
        return None if any(isinstance(leaf, Absent) for leaf in leaves(condition)) else condition
    if not isinstance(condition, AllOf | AnyOf) or not condition.parts:
        return None if isinstance(condition, Absent) else condition
    parts = [_answerable(part, lenient=lenient, negated=negated) for part in condition.parts]
    left = [part for part in parts if part is not None]
    required = isinstance(condition, AllOf) != negated
    if not left or (len(left) < len(parts) and required and not lenient):
        return None
    return all_of(left) if isinstance(condition, AllOf) else any_of(left)
