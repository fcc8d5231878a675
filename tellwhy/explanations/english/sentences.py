"""One explanation through all the stages, from its words to the rules that it states."""

from dataclasses import dataclass, replace

from tellwhy.data.task.definition import Task
from tellwhy.explanations.english.condition.bands import with_open_bands
from tellwhy.explanations.english.condition.parsing import ConditionParser, Parsed, own_words
from tellwhy.explanations.english.condition.prose import (
    has_a_firm_test,
    names_a_topic,
    prose_columns,
)
from tellwhy.explanations.english.framing.frames import Frame, Words, frame_of
from tellwhy.explanations.english.outcome.accounting import reversing_words, unaccounted_outcome
from tellwhy.explanations.english.outcome.mentions import LabelFinder
from tellwhy.explanations.english.outcome.statements import MAX_RULES, Statement, StatementReader
from tellwhy.explanations.english.tokenizer import Tokenizer
from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.english.tokens.token import quote
from tellwhy.explanations.language.words import split_words
from tellwhy.explanations.rules.conditions import (
    Absent,
    Condition,
    Vague,
    all_of,
    any_of,
    is_exact,
    negation,
)
from tellwhy.explanations.rules.definitions import Definitions

MAX_TOKENS = 400  # a longer text is no rule that the grammar could follow
TOO_LONG = "too many words"  # stands in place of the words that stopped it


@dataclass(frozen=True)
class Draft:
    """One rule of a sentence, before anything that the user states replaces a part of it."""

    statement: Statement
    parsed: Parsed
    doubtful: tuple[str, ...] = ()  # words around the label that nothing accounts for
    reversing: tuple[str, ...] = ()  # those of them that may deny it


class SentenceReader:
    def __init__(self, task: Task, definitions: Definitions) -> None:
        self.lexicon = Lexicon(task, definitions)
        self._guess = guess = task.guess
        self._is_binary = len(task.classes) == 2 or guess
        self._tokenizer = Tokenizer(self.lexicon)
        finder = LabelFinder(task, guess=guess)
        self._statements = StatementReader(self._tokenizer, finder, guess=guess)
        self._parser = ConditionParser(self.lexicon)

    def read(self, text: str, *, as_one_rule: bool) -> list[Draft]:
        words = tuple(split_words(text))
        if len(words) > MAX_TOKENS and len(self._tokenizer.listed(words)) > MAX_TOKENS:
            [statement] = self._statements.read(words[:MAX_TOKENS], 1)
            return [Draft(statement, Parsed(self.lexicon.vague(text), stopping=[TOO_LONG]))]
        frame = frame_of(self._statements.labelled_tokens(words), self.lexicon)
        statements = self._statements.read(frame.rule, 1 if as_one_rule else MAX_RULES)
        parts = [self._parser.parse(text, statement) for statement in statements]
        with_open_bands(text, statements, parts, self.lexicon)
        _order(statements, parts)
        self._frame(text, frame, parts)
        drafts = [self._draft(text, *pair) for pair in zip(statements, parts, strict=True)]
        return self._without_mere_exceptions(drafts)

    def _draft(self, text: str, statement: Statement, parsed: Parsed) -> Draft:
        doubtful = [quote(text, [token]) for token in unaccounted_outcome(statement, self.lexicon)]
        reversing = [
            quote(text, [token]) for token in reversing_words(statement, guess=self._guess)
        ]
        if parsed.demand and not self._is_binary and not statement.followed:
            # `must be insured to be approved` does not say which label the others get.
            doubtful.append(parsed.demand.word)
        return Draft(statement, parsed, tuple(doubtful), tuple(reversing))

    def _frame(self, text: str, frame: Frame, parts: list[Parsed]) -> None:
        """Narrows each rule by what stood around it."""
        if frame.requirement:
            required = self._condition(text, frame.requirement)
            parts[0].narrow(required, required.breach)
        for words in frame.exceptions:
            exception = self._condition(text, words)
            for part in parts:
                part.narrow(exception, exception.condition and negation(exception.condition))
        for words in frame.restrictions:
            restriction = self._condition(text, words)
            for part in parts:
                part.narrow(restriction, restriction.condition)

    def _condition(self, text: str, words: Words) -> Parsed:
        tokens = self._tokenizer.tokens(words)
        parsed = self._parser.parse(text, Statement(before=tokens))
        if parsed.condition is None:
            return Parsed(self.lexicon.vague(quote(text, tokens)), stopping=[quote(text, tokens)])
        return parsed

    def _without_mere_exceptions(self, drafts: list[Draft]) -> list[Draft]:
        """Among several labels, `Reject A, but do not reject B` only takes B out of A."""
        first = drafts[0].statement
        return [
            draft
            for draft in drafts
            if self._is_binary
            or not (_denies(draft.statement, first) and not draft.parsed.stopping)
        ]

    def guideline(self, text: str, drafts: list[Draft]) -> Draft | None:
        """A sentence about what a text means is one clause, whatever commas and labels it holds."""
        lexicon, parts = self.lexicon, [draft.parsed for draft in drafts]
        conditions = [part.condition for part in parts if part.condition]
        if not lexicon.prose or any(has_a_firm_test(each, text, lexicon) for each in conditions):
            return None
        is_loose = any(part.ignored[1:] for part in parts) or names_a_topic(text)
        if conditions and all(map(is_exact, conditions)) and not is_loose:
            return None
        words = split_words(text)[:MAX_TOKENS]
        statement = self._statements.guideline(words) or self._statements.read(words, 1)[0]
        clause = own_words(text, statement, lexicon)
        if clause is None or not (columns := prose_columns(clause.text, lexicon)):
            return None
        return Draft(statement, Parsed(Vague(clause.text, columns)))


def _denies(later: Statement, first: Statement) -> bool:
    is_against = later.negated or later.quantifier == "never"
    return later is not first and later.labels == first.labels and is_against and not first.negated


def _order(statements: list[Statement], parts: list[Parsed]) -> None:
    """Applies `otherwise`, `but` and `instead` between the rules of one sentence."""
    for at, (statement, part) in enumerate(zip(statements, parts, strict=True)):
        earlier = parts[:at]
        is_an_exception = statement.overrides or _denies(statement, statements[0])
        if statement.otherwise and earlier:
            stopping = [word for each in earlier for word in each.stopping]
            part.narrow(Parsed(stopping=stopping), _left_by(earlier))
        elif is_an_exception and (own := part.condition):
            last = earlier[-1] if statement.overrides else earlier[0]
            whole = replace(last, stopping=list(last.stopping))
            last.narrow(Parsed(stopping=part.stopping), negation(own))
            if statement.instead and whole.condition:
                part.narrow(Parsed(stopping=whole.stopping), whole.condition)


def _left_by(rules: list[Parsed]) -> Condition:
    """The rows that `otherwise` is about."""
    conditions = [rule.condition for rule in rules if rule.condition]
    if len(conditions) < len(rules):
        return Absent("otherwise")
    if any(rule.demand for rule in rules):
        return all_of(rule.breach for rule in rules if rule.breach)
    return negation(any_of(conditions))
