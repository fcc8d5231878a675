"""Accounting for the words around a label, any of which could turn it round."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from tellwhy.explanations.english.outcome.extent import HELPING, is_negation
from tellwhy.explanations.english.outcome.statements import Statement
from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.english.tokens.patterns import Allowances
from tellwhy.explanations.english.tokens.rows import could_name_the_rows, is_row_noun
from tellwhy.explanations.english.tokens.token import QUANTITIES, Token, is_an_object
from tellwhy.explanations.language.content_words import (
    GENERIC,
    HINDERING,
    LIMITING,
    PERIODS,
    REVERSING,
    is_describing,
    is_plural,
    is_shifting,
)
from tellwhy.explanations.language.dictionary import is_noun
from tellwhy.explanations.language.harmless_words import LABELLING, ORDERS
from tellwhy.explanations.language.words import likeness, stem, stems

_WEIGHTLESS = (
    "BE", "CUE", "QUANTIFIER", "FILLER", "PREP", "TARGET", "THEN", "COLON", "COMMA", "STOP",
    "EITHER", "OTHERWISE",
)  # fmt: skip
_SEEKING = stems("apply, ask, wait, hope, want, wish, try, seek, look, plan, bid, aim")
_OTHERS = ("other", "others", "rest", "usual", "normal", "not", "non", "all", "most")


@dataclass(frozen=True)
class Beside:
    """A token of an outcome, other than its label."""

    at: int
    statement: Statement
    lexicon: Lexicon

    @property
    def token(self) -> Token:
        return self.statement.outcome[self.at]

    @property
    def follows_the_label(self) -> bool:
        return self.token.start > self.statement.place

    @property
    def earlier(self) -> list[Token]:
        return self.statement.outcome[: self.at]


AROUND_A_LABEL = Allowances[Beside]()


@AROUND_A_LABEL.add({"Sales over 500 are exempt from rejection.": "not: sales > 500"})
def _a_denial(word: Beside) -> bool:
    return is_negation(word.token)


@AROUND_A_LABEL.add(
    {
        "Sales over 500 are sent straight to rejection.": "sales > 500",
        "Sales over 500 are too good to reject.": "unread",
    }
)
def _a_word_of_giving_a_label(word: Beside) -> bool:
    text = word.token.text
    is_particle = text in ("up", "out", "off", "down", "away", "back", "through", "too", "over")
    if word.earlier and not word.follows_the_label and is_an_object(word.token, word.earlier[-1]):
        return False
    if is_particle:
        return word.follows_the_label and word.at == len(word.statement.outcome) - 1
    return (
        stem(text) in LABELLING | ORDERS
        or text in HELPING
        or text in ("=", "fine", "ok", "okay", "safe")
    )


@AROUND_A_LABEL.add({"Sales over 500 get a strong rejection.": "sales > 500"})
def _a_degree_that_was_counted(word: Beside) -> bool:
    token = word.token
    if token.kind != "GRADE" or token.grade.measure not in (None, "quality"):
        return False
    return token.grade.sign > 0 or word.statement.graded


@AROUND_A_LABEL.add({"If sales are over 500, reject the shipment.": "sales > 500"})
def _a_noun_for_the_rows(word: Beside) -> bool:
    token, lexicon = word.token, word.lexicon
    links = [
        t.text for t in word.earlier[-2:] if t.kind == "PREP" and t.start > word.statement.place
    ]
    is_placed = bool(set(links) - {"of", "as"})
    if is_placed and token.is_plural and token.stem not in lexicon.row_nouns:
        return False  # `are approved for students`
    if is_row_noun(token, lexicon):
        return True
    is_definite = any(t.text in ("the", "this", "that") for t in word.earlier[-1:])
    is_the_row = is_definite and not (is_placed or token.is_plural or token.words[0].raw.istitle())
    if is_the_row and not is_shifting(token.text) and (token.columns or is_noun(token.text)):
        return True  # `retest the load`
    return could_name_the_rows(word.statement.outcome, word.at, lexicon)


@AROUND_A_LABEL.add({"Sales over 500 are of reject type.": "sales > 500"})
def _a_word_of_the_target_or_a_class(word: Beside) -> bool:
    text = word.token.text
    return stem(text) in GENERIC or any(likeness(text, own) for own in word.statement.label_words)


@AROUND_A_LABEL.add(
    {
        "Sales over 500 are rejected for credit.": "sales > 500",
        "Sales over 500 are rejected on holidays.": "unread",
    }
)
def _what_the_label_is_for(word: Beside) -> bool:
    """`eligible for credit`, `a malignant lesion`."""
    token, text = word.token, word.token.text
    between = [t for t in word.earlier if t.start > word.statement.place and t.kind != "FILLER"]
    is_predicate = any(t.kind in ("BE", "CUE") or t.text in ("a", "an") for t in word.earlier)
    links = [t.text for t in between if t.kind not in ("WORD", "COLUMN", "TARGET")]
    fits = (links in (["for"], ["from"]) and not is_plural(text)) or (not links and is_predicate)
    is_plain = not (
        is_shifting(text) or is_describing(text) or text in PERIODS or stem(text) in LIMITING
    )
    is_plain &= not token.values and not token.words[0].raw.istitle()
    return word.follows_the_label and fits and len(between) < 3 and is_plain and is_noun(text)


def unaccounted_outcome(statement: Statement, lexicon: Lexicon) -> list[Token]:
    stopping = [
        token
        for at, token in enumerate(statement.outcome)
        if token.kind not in _WEIGHTLESS
        and not AROUND_A_LABEL.allow(Beside(at, statement, lexicon))
    ]
    return stopping + [
        token for aside in statement.asides for token in _telling(aside, statement, lexicon)
    ]


def _telling(aside: Sequence[Token], statement: Statement, lexicon: Lexicon) -> list[Token]:
    """`even if it rains` and `than the others` change nothing. `than last year` does."""
    if aside[0].kind == "DESPITE":
        concedes = aside[0].text in ("though", "although")
        return [
            t
            for t in aside[1:]
            if t.kind == "UNLESS" or (concedes and (stem(t.text) in LIMITING or t.kind == "NOT"))
        ]
    return [
        token
        for token in aside[1:]
        if token.kind in ("WORD", *QUANTITIES) and not _names_the_others(token, statement, lexicon)
    ]


def _names_the_others(token: Token, statement: Statement, lexicon: Lexicon) -> bool:
    is_a_label = any(likeness(token.text, own) for own in statement.label_words)
    return token.text in _OTHERS or bool(token.values) or is_a_label or is_row_noun(token, lexicon)


def reversing_words(statement: Statement, *, guess: bool) -> list[Token]:
    """Words before the label that may deny it, and were not counted: `we stopped` approving."""
    near = [t for t in (*statement.before, *statement.outcome) if t.start < statement.place][-3:]
    counted = [token for token in statement.outcome if is_negation(token)]
    was_once = [t.text for t in near[-2:]] == ["used", "to"] and near[0].kind != "BE"
    # `too young to be approved`, `apply for approval`
    leading = [t for t in (*statement.before, *statement.outcome) if t.start < statement.place]
    turning = [
        one
        for one, two in pairwise(leading)
        if (one.text.startswith("too ") and two.text in ("to", "for"))
        or (
            not guess
            and one in near
            and two.text in ("to", "for")
            and one.stem in _SEEKING
            and one.kind == "WORD"
        )
    ]
    return (
        near[-2:] * was_once
        + turning
        + [
            token
            for token in near
            if token.kind == "WORD"
            and token not in counted
            and stem(token.text) in REVERSING | HINDERING
        ]
    )
