"""Words such as `high` and `average`, which mean nothing exact without other rows."""

import re

from tellwhy.explanations.language.function_words import VOCABULARY, Grade
from tellwhy.explanations.language.words import split_words

_FIGURE = re.compile(r"\b(average|avg|the mean|median|percentile|quartile|decile|top|bottom)\b")
# Phrases in which such a word is a plain comparison, or no degree at all.
_FIXED = re.compile(
    r"\bat (least|most)\b|\b(as|so) \w+ as\b|\b(or|and) (more|less|\w+er)\b(?! \w+ing)"
    r"|\b(more |less )?\w+( or equal)? than\b|\b(years?|months?|weeks?|days?) old\b"
    r"|\b(more|less|most|least) (likely|often)\b|\bno longer\b|\b(minimum|maximum) of\b"
)


def word_of_degree(sentence: str) -> str | None:
    """With no table at hand, `priority is high` cannot be told from `income is high`."""
    text = re.sub(r'"[^"]*"', " ", sentence.lower())
    if figure := _FIGURE.search(text):
        return figure[0]
    for word in split_words(_FIXED.sub(" ", text)):
        grade = VOCABULARY.get((word.text,), ("", None))[1]
        if isinstance(grade, Grade) and grade.degree != "signed":
            return word.text
    return None
