"""Finding the words that a task's glossary defines, in any of their inflections."""

from collections.abc import Iterator, Sequence

from tellwhy.explanations.english.tokens.derived import Columns
from tellwhy.explanations.english.tokens.token import DEFINED, Token
from tellwhy.explanations.language.words import Word, is_inflection, split_words
from tellwhy.explanations.rules.definitions import Definitions
from tellwhy.explanations.rules.terms import plain_column


class OwnWords:
    """Each word stands for a column: the table's, a derived one, or a yes/no for its condition."""

    def __init__(self, definitions: Definitions, columns: Columns) -> None:
        meant = {
            word: plain_column(term) or columns.calculate(term, definitions.units.get(word))
            for word, term in definitions.terms.items()
        }
        meant |= {word: columns.define(word, it) for word, it in definitions.conditions.items()}
        self._columns = {
            tuple(each.text for each in split_words(word)): name for word, name in meant.items()
        }

    def words_for(self, column: str) -> list[str]:
        return [word for words, name in self._columns.items() if name == column for word in words]

    def find(self, words: Sequence[Word]) -> Iterator[tuple[int, int, Token]]:
        """Each mention, with its first word's place and that after its last. Exact ones lead."""
        for first in range(len(words)):
            found = []
            for phrase, name in self._columns.items():
                span = tuple(words[first : first + len(phrase)])
                texts = tuple(word.text for word in span)
                if len(span) == len(phrase) and all(map(is_inflection, texts, phrase)):
                    found.append((texts != phrase, Token("COLUMN", span, DEFINED, (name,))))
            for _, token in sorted(found, key=lambda each: each[0]):
                yield first, first + len(token.words), token
