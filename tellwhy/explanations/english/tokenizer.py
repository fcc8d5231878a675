"""Words as tokens, through each list of rules that joins or rewrites them."""

from collections.abc import Sequence
from functools import lru_cache

from tellwhy.explanations.english.terms.arithmetic import ARITHMETIC
from tellwhy.explanations.english.terms.groups import GROUPS
from tellwhy.explanations.english.terms.statistics import STATISTICS
from tellwhy.explanations.english.terms.texts import TEXTS
from tellwhy.explanations.english.terms.times import TIMES
from tellwhy.explanations.english.tokens.counts import COUNTS
from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.english.tokens.lists import with_lists
from tellwhy.explanations.english.tokens.patterns import Rewrites
from tellwhy.explanations.english.tokens.phrasing import PHRASES
from tellwhy.explanations.english.tokens.token import Token
from tellwhy.explanations.language.words import Word

_TERMS = (TEXTS, TIMES, ARITHMETIC, STATISTICS, GROUPS)


class Tokenizer:
    """`terms` turn words into calculations, and may drop or move some of them."""

    def __init__(self, lexicon: Lexicon, terms: Sequence[Rewrites] = _TERMS) -> None:
        self.lexicon = lexicon
        self._terms = terms
        # Each stage asks for the same few stretches of the sentence that is being read.
        self.listed = lru_cache(maxsize=16)(self._listed)
        self.phrased = lru_cache(maxsize=16)(self._phrased)
        self._termed = lru_cache(maxsize=16)(self._with_terms)

    def tokens(self, words: Sequence[Word]) -> list[Token]:
        return list(self._termed(tuple(words)))

    def _listed(self, words: tuple[Word, ...]) -> list[Token]:
        """A long list of values is one token."""
        return with_lists(with_lists(self.lexicon.tokens(words), "COMMA"), "OR")

    def _phrased(self, words: tuple[Word, ...]) -> list[Token]:
        """Neighbouring tokens are joined into phrases. No word is dropped yet."""
        return COUNTS.apply(PHRASES.apply(self.listed(words), self.lexicon), self.lexicon)

    def _with_terms(self, words: tuple[Word, ...]) -> list[Token]:
        tokens = self.phrased(words)
        for rules in self._terms:
            tokens = rules.apply(tokens, self.lexicon)
        return tokens
