"""`reading: neural`, the paper's way: the NLI model gets each condition whole, as it is written."""

from tellwhy.data.task.definition import Explanation, Task
from tellwhy.explanations.english.condition.parsing import ConditionParser, Parsed, own_words
from tellwhy.explanations.english.outcome.mentions import LabelFinder
from tellwhy.explanations.english.outcome.statements import StatementReader
from tellwhy.explanations.english.sentences import MAX_TOKENS, Draft
from tellwhy.explanations.english.tokenizer import Tokenizer
from tellwhy.explanations.language.words import split_words
from tellwhy.explanations.readings import Reader, Reading
from tellwhy.explanations.rules.conditions import Absent, Vague, columns_of
from tellwhy.explanations.rules.printing import in_words
from tellwhy.explanations.table.profile import TableProfile


class NeuralReader(Reader):
    """A sentence is one rule, whose condition is all the words that its outcome leaves."""

    the_rest = None  # `everything else` is no clause for the model

    def __init__(self, task: Task, profile: TableProfile) -> None:
        # No word can stop a condition that is not read, so there is never anything to ask.
        super().__init__(task.model_copy(update={"guess": True}), profile, only_prose=False)
        self._tokenizer = Tokenizer(self._lexicon, terms=())
        # A word that is taken for a label is lost to the model, so none is taken on a guess.
        finder = LabelFinder(task, guess=False)
        self._statements = StatementReader(self._tokenizer, finder, guess=task.guess)
        self._parser = ConditionParser(self._lexicon)

    def read(self, index: int, explanation: Explanation) -> Reading:
        text = explanation.text
        words = tuple(split_words(text))
        is_too_long = len(self._tokenizer.listed(words)) > MAX_TOKENS
        [statement] = self._statements.read(words[:MAX_TOKENS] if is_too_long else words, 1)
        parsed = self._parser.parse(text, statement)
        # The model cannot judge a condition that is only about a column that the table lacks.
        if not isinstance(parsed.condition, Absent):
            parsed = Parsed(own_words(text, statement, self._lexicon))
        return self._rule(index, explanation, Draft(statement, parsed))

    def _condition(self, index: int, explanation: Explanation, draft: Draft) -> Parsed:
        """A `when:` goes to the model too, put into words."""
        parsed = super()._condition(index, explanation, draft)
        if (condition := parsed.condition) is None or isinstance(condition, Vague | Absent):
            return parsed
        return Parsed(Vague(in_words(condition, self._profile), columns_of(condition)))
