"""`reading: neural`, the paper's way: the NLI model gets each condition whole, as it is written."""

from tellwhy.data.task.definition import Explanation
from tellwhy.explanations.english.condition.parsing import Parsed, own_words
from tellwhy.explanations.english.sentences import Draft
from tellwhy.explanations.format2 import Format2Reader
from tellwhy.explanations.rules.conditions import Absent, Condition, Vague, columns_of
from tellwhy.explanations.rules.printing import in_words


class NeuralReader(Format2Reader):
    """It finds labels as format 2 did, since stored models were trained on the words that left."""

    def the_rest(self, covering: list[Condition]) -> None:
        return None

    def _may_be_split(self, explanation: Explanation) -> bool:
        return False

    def _condition(self, index: int, explanation: Explanation, draft: Draft) -> Parsed:
        parsed = super()._condition(index, explanation, draft)
        if explanation.when is None:
            whole = own_words(explanation.text, draft.statement, self._lexicon)
            return parsed if isinstance(parsed.condition, Absent) else Parsed(whole)
        if parsed.condition is None or isinstance(parsed.condition, Vague):
            return parsed
        words = in_words(parsed.condition, self._profile)
        return Parsed(Vague(words, columns_of(parsed.condition)))
