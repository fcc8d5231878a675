"""What one explanation says: its labels, polarity, strength and condition."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from tellwhy.data.task import Explanation, Task
from tellwhy.errors import TellwhyError, suggest
from tellwhy.explanations.conditions import Condition, Vague
from tellwhy.explanations.labels import LabelFinder
from tellwhy.explanations.profile import TableProfile
from tellwhy.explanations.quantifiers import SPELLINGS, scale_for
from tellwhy.explanations.statements import GROUNDED, Statement, StatementReader
from tellwhy.explanations.tokens import Lexicon, Token
from tellwhy.explanations.words import split_words

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reading:
    index: int  # of the explanation in the task
    text: str
    labels: tuple[int, ...]
    negated: bool
    quantifier: str | None
    strength: float
    condition: Condition | None

    @property
    def is_active(self) -> bool:
        return bool(self.labels) and self.condition is not None


class Reader:
    def __init__(self, task: Task, profile: TableProfile, *, exact: bool) -> None:
        self._task = task
        self._scale = scale_for(task)
        finder = LabelFinder(task)
        assume_yes = task.guess or not finder.target_words
        self._statements = StatementReader(Lexicon(task, profile), finder, assume_yes=assume_yes)

    def read(self, index: int, explanation: Explanation) -> Reading:
        [statement] = self._statements.read(split_words(explanation.text), split=False)
        stated = [self._task.index_of(label) for label in explanation.stated_labels]
        labels = tuple(label for label in stated if label is not None) or statement.labels
        negated = statement.negated if explanation.negated is None else explanation.negated
        quantifier = (
            statement.quantifier if explanation.quantifier is None else explanation.quantifier
        )
        word, strength = self._strength(quantifier, index)
        if not labels:
            logger.warning(f"Explanation {index + 1} names no label: {explanation.text}")
        return Reading(
            index,
            explanation.text,
            labels,
            negated,
            word,
            strength,
            _own_words(explanation.text, statement),
        )

    def _strength(self, quantifier: str | float | None, index: int) -> tuple[str | None, float]:
        if not isinstance(quantifier, str):
            return None, 1.0 if quantifier is None else quantifier
        word = " ".join(quantifier.lower().split())
        word = word if word in self._scale else SPELLINGS.get(word, word)
        if word not in self._scale:
            raise TellwhyError(
                f"Explanation {index + 1}: unknown quantifier '{quantifier}'. {suggest(word, self._scale)}"
            )
        return word, self._scale[word]


def _own_words(text: str, statement: Statement) -> Vague | None:
    def quote(tokens: Sequence[Token]) -> str:
        tokens = tokens[1:] if tokens and tokens[0].kind == "IF" else tokens
        return text[tokens[0].start : tokens[-1].end] if tokens else ""

    tokens = statement.before + statement.after
    columns = [
        name for t in tokens for name in (t.columns or (t.values if t.kind == "VALUE" else ()))
    ]
    after = statement.after
    words = quote(statement.before) + " " + quote(after)
    if statement.before and after and after[0].kind == "IF":  # `people` are happy if `they...`
        named = any(token.kind in GROUNDED for token in statement.before)
        words = f"{quote(statement.before)} and {quote(after)}" if named else quote(after)
    words = words.strip()
    return Vague(words, tuple(dict.fromkeys(columns))) if words else None
