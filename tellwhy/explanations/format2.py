"""Reading sentences as release 0.1 did, for models that were stored in format 1 or 2.

Those formats kept a task's sentences and not their readings, so the sentences are read at each
opening. Each class here is one stage of today's reader, less what was added to it later.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

from tellwhy.data.task.definition import Explanation, Task
from tellwhy.explanations.english.condition.facts import Fact
from tellwhy.explanations.english.condition.grounding import Grounder
from tellwhy.explanations.english.condition.items import Item
from tellwhy.explanations.english.condition.meanings import literal_meaning
from tellwhy.explanations.english.condition.parsing import ConditionParser, Parsed
from tellwhy.explanations.english.framing.frames import Words
from tellwhy.explanations.english.outcome.mentions import YES_AND_NO, LabelFinder
from tellwhy.explanations.english.outcome.statements import Statement, StatementReader
from tellwhy.explanations.english.sentences import Draft, SentenceReader, narrow_to_the_rest
from tellwhy.explanations.english.tokenizer import TERMS, Tokenizer
from tellwhy.explanations.english.tokens.cell_values import ValueIndex
from tellwhy.explanations.english.tokens.counts import COUNTS
from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.english.tokens.patterns import Match, Rule
from tellwhy.explanations.english.tokens.token import Token
from tellwhy.explanations.language.function_words import key
from tellwhy.explanations.language.words import Word, phrases
from tellwhy.explanations.readings import Reader, Reading
from tellwhy.explanations.rules.conditions import AllOf, Condition, any_of, negation
from tellwhy.explanations.rules.definitions import Definitions

_LATER_RULES = {rule for rules in (COUNTS, *TERMS) for rule in rules.rules}
LATER_RULE_NAMES = {
    "the period of a rate is no value",
    "only one of several",
    "either where a comma parts the cases",
    "either end",
}
RULE_THAT_TOOK_NO_AMOUNT = "a value that shares its last word"
_LATER_PHRASES = ("all other", "any other", "every other", "the remaining", "elsewhere")


class _Values(ValueIndex):
    def _words_of_part(self, span: Sequence[Word]) -> list[str]:
        return [word.text for word in span]

    def _as_in_cells(self, word: Word, values: Sequence[str]) -> str:
        return word.raw

    def _may_name_a_value(self, word: Word) -> bool:
        return False


class _Lexicon(Lexicon):
    few_rows = 0
    money_words = phrases(
        "amount, amt, price, cost, value, total, income, salary, balance, fee, spend, sales"
    )
    journey_ends = {  # noqa: RUF012
        "from": phrases("from, origin, source, src, departure"),
        "to": phrases("to, destination, dest, arrival"),
    }
    value_index = _Values
    longest_unquoted_phrase = 1

    def __init__(self, task: Task, definitions: Definitions) -> None:
        super().__init__(task, definitions, is_strict=False)
        for phrase in _LATER_PHRASES:
            del self._phrases[key(phrase)]

    def allows(self, rule: Rule[Any], match: Match) -> bool:
        if rule.name == RULE_THAT_TOOK_NO_AMOUNT:
            return match["other"][0].kind != "AMOUNT"
        return rule not in _LATER_RULES and rule.name not in LATER_RULE_NAMES

    def _holds_places(self, column: str) -> bool:
        return False

    def _denies_a_column(self, *_: Any) -> bool:
        return False


class _Labels(LabelFinder):
    yes_and_no = YES_AND_NO


class _Statements(StatementReader):
    def __init__(self, tokenizer: Tokenizer, task: Task) -> None:
        super().__init__(tokenizer, _Labels(task, guess=False), guess=task.guess)
        self._has_prose = self._is_text = False

    def _order_not_to(self, before: Sequence[Token]) -> int:
        return 0

    def _in_the_same_unit(self, later: Statement, earlier: Statement) -> Statement:
        return later

    def _first_test(self, tokens: Sequence[Token]) -> float:
        return math.inf


class _Grounder(Grounder):
    def _meaning(self, fact: Fact, name: str) -> Condition | None:
        column = self._columns[name]
        found = literal_meaning(fact, column, self._columns, has_measure=column.is_ordered)
        return found and self._columns.spelt_out(found)

    def _is_had(self, *_: Any, follows_having: bool) -> bool:
        return True


class _Parser(ConditionParser):
    def _as_one_clause(self, sentence: str, statement: Statement, parsed: Parsed) -> Parsed:
        whole = super()._as_one_clause(sentence, statement, parsed)
        is_the_rest = statement.otherwise and parsed.condition is None
        return replace(whole, condition=None) if is_the_rest else whole

    def _is_clear(self, group: list[Item], stopping: list[Token], earlier: list[Item]) -> bool:
        return False

    def _to_report(self, unaccounted: list[Token], unknown: list[Token]) -> list[Token]:
        return unknown


class _Sentences(SentenceReader):
    @classmethod
    def for_task(cls, task: Task, definitions: Definitions) -> Self:
        tokenizer = Tokenizer(lexicon := _Lexicon(task, definitions))
        parser = _Parser(lexicon, _Grounder(lexicon), guess=False)
        return cls(task, tokenizer, _Statements(tokenizer, task), parser)

    def _drafts(self, text: str, words: Words, most: int) -> list[Draft]:
        drafts: list[Draft] = []
        for statement in self._statements.read(words, most):
            parsed = replace(self._parser.parse(text, statement), demand=None)
            if statement.otherwise and drafts:
                narrow_to_the_rest(parsed, [draft.parsed for draft in drafts])
            drafts.append(Draft(statement, parsed))
        return drafts


class Format2Reader(Reader):
    sentence_reader = _Sentences

    def read(self, index: int, explanation: Explanation) -> Reading:
        as_one_rule = not self._may_be_split(explanation)
        drafts = self._sentences.read(explanation.text, as_one_rule=as_one_rule)
        return self._reading(index, explanation, drafts)

    def the_rest(self, covering: list[Condition]) -> Condition | None:
        return negation(any_of(covering)) if covering else AllOf(())
