"""Telling a sentence about how common a label is, such as `Spam is rare`, from a rule."""

from tellwhy.explanations.english.outcome.statements import Statement
from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.english.tokens.token import Token
from tellwhy.explanations.language.content_words import TEXTS, names_rows
from tellwhy.explanations.language.words import stems

_COUNTING = stems("make, up, account, form, all, only, just, here, overall, pool, data, dataset")


def has_no_condition(statement: Statement, lexicon: Lexicon) -> bool:
    """Whether the statement names a label, and says of the rows only what they are called."""
    rest = (*statement.before, *statement.after)
    is_plain = bool(statement.labels) and not (statement.otherwise or statement.assumed)
    return is_plain and all(_says_nothing(token, lexicon) for token in rest)


def _says_nothing(token: Token, lexicon: Lexicon) -> bool:
    if token.values:
        return False
    is_a_row = token.stem in lexicon.row_nouns or (lexicon.is_text and token.stem in TEXTS)
    is_little = token.kind in ("FILLER", "PREP", "BE") or token.stem in _COUNTING
    return is_little or is_a_row or names_rows(token.text)
