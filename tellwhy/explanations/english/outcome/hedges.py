"""Finding a sentence's quantifier, wherever it stands and whether it is a word or a figure."""

import re
from collections.abc import Sequence

from tellwhy.explanations.english.tokens.token import Token, kind_at, next_kind
from tellwhy.explanations.language.content_words import names_rows
from tellwhy.explanations.language.quantifiers import EVERYDAY_SCALE

Quantifier = str | float  # a word of the scale, or a probability given as a figure

_COUNTING = ("many", "few", "a few", "very few", "a lot of", "some")
_OF_CASES = re.compile(r"chance|probability|likel\w+|of (the )?(time|cases)")
_AROUND_A_HALF: dict[str | None, Quantifier] = {">": "more likely", "<": "less likely"}
_DENIALS = ("nobody", "nothing", "none", "not true that", "not the case that")
_ROUGHLY = ("ABOUT", "CMP", "FILLER", "PREP")

_NEARLY = ("nearly", "almost", "make", "makes", "up", "account", "accounts")  # `makes up 5% of`


def with_shares(tokens: list[Token], *, is_text: bool = False) -> list[Token]:
    """`80% of`, `a 30% chance` and `9 out of 10` as quantifiers. Of texts, also `5% are`."""
    for at, token in enumerate(tokens):
        if (
            token.kind != "AMOUNT"
            or _is_a_tail(tokens, at)
            or (found := _share(tokens, at)) is None
        ):
            continue
        share, end = found
        opens = all(t.kind in _ROUGHLY or t.text in _NEARLY for t in tokens[:at])
        following = " ".join(t.text for t in tokens[end : end + 3])
        if of_cases := _OF_CASES.match(following):
            end += 1 if following.startswith("likel") else len(of_cases[0].split())
        is_ratio = not token.amount.unit and token.amount.form != "fraction"
        of_rows = opens and (is_ratio or following.startswith(("of", "are") if is_text else "of"))
        if 0 <= share <= 1 and (
            of_cases or of_rows or token.amount.form == "times" or "times" in token.text
        ):
            first = 0 if opens else at - (kind_at(tokens, at - 1) in ("ABOUT", "CMP"))
            words = tuple(word for t in tokens[first:end] for word in t.words)
            bound = next((t.comparison.operator for t in tokens[first:at] if t.kind == "CMP"), None)
            meant = _AROUND_A_HALF.get(bound, share) if share == 0.5 else share
            return [*tokens[:first], Token("QUANTIFIER", words, meant), *tokens[end:]]
    return tokens


def _is_a_tail(tokens: Sequence[Token], at: int) -> bool:
    return kind_at(tokens, at - 1) == "CMP" and tokens[at - 1].comparison.measure in (
        "top",
        "bottom",
    )


def _share(tokens: Sequence[Token], at: int) -> tuple[float, int] | None:
    amount = tokens[at].amount
    if amount.unit == "%" or amount.form == "fraction":
        return amount.value / (100 if amount.unit else 1), at + 1
    for link in (["out", "of"], ["times", "out", "of"], ["in"]):
        whole = at + len(link) + 1
        if [t.text for t in tokens[at + 1 : whole]] == link and kind_at(tokens, whole) == "AMOUNT":
            return amount.value / (tokens[whole].amount.value or -1), whole + 1
    return None


def take_opening(tokens: list[Token]) -> tuple[list[Quantifier], list[Token]]:
    """`Most of the`, `Usually,` or `No` before what the sentence is about, and the other tokens."""
    found: list[Quantifier] = []
    while tokens:
        at = next((at for at, t in enumerate(tokens) if t.kind not in ("FILLER", "BE")), 0)
        token, rest = tokens[at], tokens[at + 1 :]
        counts = token.text in _COUNTING and next_kind(rest, 0) == "COLUMN" and not _are_rows(rest)
        if token.kind == "QUANTIFIER" and not counts:  # `few claims` is a condition
            found.append(token.quantifier)
        elif token.text in _DENIALS or (token.text == "no" and _is_denied(rest)):
            found.append("never")
            rest = rest[rest[:1] != [] and rest[0].text == "one" :]
        else:
            break
        tokens = rest[1:] if rest and rest[0].text in ("of", ",", "that") else rest
    return found, tokens


def _are_rows(tokens: Sequence[Token]) -> bool:
    return any(
        names_rows(token.text)
        and not token.text.endswith("ed")
        and (token.partial or not token.columns)
        for token in tokens[:2]
    )


def _is_denied(subject: Sequence[Token]) -> bool:
    """`No applicant under 18` denies the outcome, while `no income` is a condition."""
    qualified = any(t.kind in ("WITH", "WITHOUT", "PREP", "CMP") for t in subject[1:])
    return _are_rows(subject) or (qualified and kind_at(subject, 0) in ("WORD", "VALUE"))


def strongest(quantifiers: Sequence[Quantifier]) -> Quantifier | None:
    """Of `generally less likely`, the word that turns the sentence round; else the main verb's."""
    against = [q for q in quantifiers if isinstance(q, float) or EVERYDAY_SCALE.get(q, 1) < 0.5]
    definite = [q for q in quantifiers if q != "possibly"]
    return next(iter(against or definite or quantifiers), None)
