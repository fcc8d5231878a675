"""Joining neighbouring tokens that mean one thing: `greater than or equal to`, `5 or more`."""

from collections.abc import Sequence
from dataclasses import replace

from tellwhy.explanations.english.tokens.lexer import Token
from tellwhy.explanations.language.content_words import names_rows
from tellwhy.explanations.language.function_words import INTENSIFIERS, Grade
from tellwhy.explanations.language.thesaurus import ranks
from tellwhy.explanations.language.words import stem

QUANTITIES = ("AMOUNT", "DATE", "CALENDAR")
_END = Token("END", ())
_OPERANDS = (*QUANTITIES, "COLUMN", "VALUE", "STAT", "QUOTED")
_ONWARDS = {"up": 1, "upwards": 1, "onwards": 1, "onward": 1, "down": -1}

_EMPHATIC = ("very", "quite", "fairly", "extremely", "slightly", "significantly", "somewhat")
# `drops below 5` is about a level, while `drops over 5` is about a change.
_CROSSING = dict.fromkeys(map(stem, ["drop", "dip", "sink", "falling"]), ("below", "under"))
_CROSSING |= dict.fromkeys(map(stem, ["rise", "rose", "risen", "climb"]), ("above", "past"))


def kind_at(tokens: Sequence[Token], at: int) -> str:
    return tokens[at].kind if 0 <= at < len(tokens) else "END"


def next_kind(tokens: Sequence[Token], at: int, skipping: Sequence[str] = ("FILLER",)) -> str:
    return next((token.kind for token in tokens[at:] if token.kind not in skipping), "END")


def join_phrases(tokens: Sequence[Token]) -> list[Token]:
    """A CMP or a SUFFIX comes out meaning (operator, measure), and a range gets its TO."""
    tokens = [replace(t, meaning=(t.meaning, None)) if t.kind == "CMP" else t for t in tokens]
    for rule in (_verbal, _graded, _compared, _inclusive, _suffixed, _ranged):
        joined: list[Token] = []
        at = 0
        while at < len(tokens):
            length, kind, meaning = rule(tokens, at, joined) or (0, "", None)
            words = tuple(word for token in tokens[at : at + length] for word in token.words)
            joined.append(Token(kind, words, meaning) if length else tokens[at])
            at += length or 1
        tokens = joined
    return list(tokens)


Joined = tuple[int, str, object] | None


def _window(tokens: Sequence[Token], at: int) -> list[Token]:
    return [*tokens[at : at + 4], _END, _END, _END]


def _verbal(tokens: Sequence[Token], at: int, before: list[Token]) -> Joined:
    """Verbs that were taken for something else: `late fees mean a`, `rarely earn a`."""
    one, two, *_ = _window(tokens, at)
    last = kind_at(before, len(before) - 1)
    has_subject = last in ("QUANTIFIER", "AMOUNT", "VALUE", "SUFFIX") or (
        last == "COLUMN" and not any(token.text in ("the", "its") for token in before[-2:])
    )
    if one.kind == "STAT" and one.text == "mean" and has_subject and two.kind != "COLUMN":
        return 1 + (two.text == "that"), "CUE", None
    if one.text in ("match", "matches") and last == next_kind(tokens, at + 1) == "COLUMN":
        return 1, "CMP", ("=", None)
    ends_on_an_article = two.text in ("a", "an") and at + 2 == len(tokens)
    if one.kind == "COLUMN" and last == "QUANTIFIER" and ends_on_an_article:
        return 1, "WORD", None
    return None


def _graded(tokens: Sequence[Token], at: int, before: list[Token]) -> Joined:
    one, two, *_ = _window(tokens, at)
    if two.kind == "GRADE" and one.text in INTENSIFIERS:
        comparative = two.meaning.degree == "comparative"
        return (
            2,
            "GRADE",
            two.meaning if comparative else replace(two.meaning, degree=INTENSIFIERS[one.text]),
        )
    if two.kind == "GRADE" and one.text in ("more", "less") and two.meaning.measure:
        sign = two.meaning.sign * one.meaning.sign
        return 2, "GRADE", Grade(sign, "comparative", two.meaning.measure)
    if two.kind == "QUANTIFIER" and one.kind != "QUANTIFIER" and one.text in _EMPHATIC:
        return 2, "QUANTIFIER", two.meaning
    if two.kind == "CMP" and two.text in _CROSSING.get(stem(one.text), ()) and one.kind == "WORD":
        return 2, "CMP", two.meaning
    if (one.kind, two.kind, kind_at(tokens, at + 2)) == ("LPAR", "FILLER", "RPAR"):
        return 3, "FILLER", None  # `(inclusive)`
    if (
        one.text == "than"
        and before
        and before[-1].kind == "AMOUNT"
        and two.text in ("it", "they", "the")
    ):
        return 1, "THEN", None  # misspelt
    if one.text in ("he", "his") and two.kind == "OR" and kind_at(tokens, at + 2) == "FILLER":
        return 3, "FILLER", None
    has_article = bool(before) and before[-1].text in ("a", "an") and not one.values
    if (
        has_article
        and one.kind in ("WORD", "GRADE")
        and two.kind == "CUE"
        and two.text.endswith(" of")
    ):
        return 2, "CUE", None  # `a strong sign of`
    if one.text == "=>" and two.kind not in (*QUANTITIES, "THAN"):
        return 1, "THEN", None
    if one.text in ("top", "bottom") and two.kind == "AMOUNT":
        return 1, "CMP", ("<=", one.text)
    if one.text == "once" and at == 0:
        return 1, "IF", None
    return None


def _compared(tokens: Sequence[Token], at: int, before: list[Token]) -> Joined:
    one, two, three, *_ = _window(tokens, at)
    misspelt_than = two.text in ("then", "that") and three.kind in (*QUANTITIES, "OR")
    if two.text != "than" and not misspelt_than:
        return None
    if one.kind == "CMP":
        return 2, "CMP", one.meaning
    # `higher than others` grades a column; `higher than 5` compares it.
    operand = next_kind(tokens, at + 2) in (*_OPERANDS, "OR", "CMP") or three.values
    if one.kind == "GRADE" and one.meaning.sign and operand:
        return 2, "CMP", (">" if one.meaning.sign > 0 else "<", one.meaning.measure)
    return None


def _inclusive(tokens: Sequence[Token], at: int, before: list[Token]) -> Joined:
    one, two, three, four, *_ = _window(tokens, at)
    if two.kind not in ("OR", "AND") and two.text != "/":
        return None
    for strict, equal in ((one, three), (three, one)):
        is_equal = equal.text in ("at", "on", "in") or (
            equal.kind == "CMP" and equal.meaning[0] == "="
        )
        if is_equal and (direction := _direction(strict)) and four.kind != "END":
            return 3 + (four.text in ("than", "to")), "CMP", direction
    return None


def _direction(token: Token) -> tuple[str, str | None] | None:
    """The inclusive comparison that `more`, `above` or `older` stands for."""
    if token.kind == "GRADE" and token.meaning.degree == "comparative":
        return ">=" if token.meaning.sign > 0 else "<=", token.meaning.measure
    if token.kind == "CMP" and token.meaning[0] in ("<", ">"):
        return f"{token.meaning[0]}=", token.meaning[1]
    if token.text in _ONWARDS:
        return ">=" if _ONWARDS[token.text] > 0 else "<=", None
    return None


def _suffixed(tokens: Sequence[Token], at: int, before: list[Token]) -> Joined:
    one, two, three, *_ = _window(tokens, at)
    recent = before[-4:]
    if not any(token.kind in (*QUANTITIES, "VALUE") or token.values for token in recent):
        return None
    follows_amount = before[-1].kind in QUANTITIES
    if follows_amount and one.text in ("+", "plus", "onwards", "onward") and two.kind != "AMOUNT":
        return 1, "SUFFIX", (">=", None)
    if follows_amount and one.text in ("at least", "at most") and two.kind != "AMOUNT":
        return 1, "SUFFIX", one.meaning
    closes = two.kind in ("END", "BE", "CUE", "THEN", "COMMA", "AND") or names_rows(two.text)
    if follows_amount and one.text in ("above", "below") and closes:  # `age 40 above`
        return 1, "SUFFIX", one.meaning
    if one.kind not in ("OR", "AND") or not (direction := _direction(two)):
        return None
    if two.kind == "CMP":  # `5 and above`, but not `above 5 and below 9`
        dangling = next_kind(tokens, at + 2) not in (*QUANTITIES, "STAT", "VALUE")
        return (2, "SUFFIX", direction) if dangling and "than" not in two.text else None
    # `2 or more children`, but not `age above 50 or higher income`
    compared = any(token.kind == "CMP" and token.meaning[0] != "=" for token in before[-2:])
    if three.kind == "COLUMN" and (compared or one.kind == "AND" or not follows_amount):
        return None
    return 2, "SUFFIX", direction


def _ranged(tokens: Sequence[Token], at: int, before: list[Token]) -> Joined:
    one, two, *_ = _window(tokens, at)
    if two.kind not in QUANTITIES and not two.values:
        return None
    # Look back over the first end of the range, and a word after it: `between 2 visits and 5`.
    kinds = [t.kind for t in before[-6:] if t.kind not in ("FILLER", "PREP", "WORD")][::-1]
    if not kinds or not (kinds[0] in QUANTITIES or before[-1].values):
        return None
    if one.kind == "AND":
        return (
            (1, "TO", None)
            if kinds[1:2] == ["BETWEEN"] or kinds[1:3] == ["COLUMN", "BETWEEN"]
            else None
        )
    ends = [next(iter(end.values.values()), [end.text])[0] for end in (before[-1], two)]
    adjacent = before[-1].kind in QUANTITIES or ranks(ends)
    if adjacent and one.text in ("to", "-", "through", "until", "till", "up to"):
        return 1, "TO", None
    return None
