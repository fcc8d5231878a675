"""A condition's items as one condition, where some are counted or some are demanded of others."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tellwhy.explanations.english.condition.connectives import join_items
from tellwhy.explanations.english.condition.items import Item
from tellwhy.explanations.english.tokens.token import SEAM, Count, Token, Varying
from tellwhy.explanations.language.function_words import DEMANDS
from tellwhy.explanations.rules.conditions import AtLeast, Condition, all_of, any_of, negation

_PASSIVE = ("required", "mandatory", "compulsory")


class Demand(NamedTuple):
    word: str  # must, needs, ...
    breach: Condition  # the rows that it is made of, and that do not meet it


def joined(
    items: Sequence[Item], brackets_after: int, everything: Sequence[Item]
) -> tuple[Condition | None, Demand | None]:
    """`everything` has the items that were dropped as well, as `must` may stand in one."""
    word = _demanding_word(everything)
    at = next((at for at, item in enumerate(items) if word and _is_demanded(item, word)), None)
    if word is None or at is None:
        return _counted(items, brackets_after), None
    closed = items[at].links.count("RPAR")
    scope = [_counted(items[:at], closed)] if at else []
    required = _counted(_opening(items[at:]), brackets_after)
    known = [part for part in scope if part]
    if required is None or len(known) < len(scope):
        return None, None
    # Limits for two groups demand nothing of a third.
    for token in (token for item in items[at:] if item.fact for token in item.fact.test):
        if isinstance(token.meaning, Varying) and all(case.group for case in token.meaning.cases):
            known.append(any_of(case.group for case in token.meaning.cases if case.group))
    return all_of([*known, required]), Demand(word.text, all_of([*known, negation(required)]))


def _demanding_word(items: Sequence[Item]) -> Token | None:
    """In `orders that need a van`, nothing is demanded."""
    for item in items:
        is_relative = any(
            t.kind in ("WITH", "IF") and t.text != "with" and t.meaning != SEAM
            for t in item.link_words[-1:]
        )
        for at, token in enumerate(item.tokens):
            if (
                token.text in DEMANDS
                and not token.columns
                and not (
                    is_relative
                    and at < 3
                    and not any(t.kind in ("VALUE", "AMOUNT") for t in item.tokens[:at])
                )
            ):
                return token
    return None


def _is_demanded(item: Item, word: Token) -> bool:
    tokens = item.fact.tokens if item.fact else item.tokens
    is_its_subject = word.text in _PASSIVE and item.is_bare and word in item.tokens
    return is_its_subject or any(token.start > word.start for token in tokens)


def _opening(items: Sequence[Item]) -> list[Item]:
    """The items as a condition of their own, without what joined the first to others."""
    links = [
        kind
        for kind in items[0].links
        if kind in ("LPAR", "NOT", "EITHER", "NEITHER", "BOTH", "COUNT")
    ]
    return [replace(items[0], links=links), *items[1:]]


def _counted(items: Sequence[Item], brackets_after: int) -> Condition | None:
    at = next((at for at, item in enumerate(items) if "COUNT" in item.links), None)
    if at is None:
        return join_items(items, brackets_after)
    first = items[at]
    count = next(token.meaning for token in first.link_words if isinstance(token.meaning, Count))
    listed = [replace(first, links=first.links[first.links.index("COUNT") + 1 :]), *items[at + 1 :]]
    parts = [_unbracketed(entry) for entry in _entries(listed)]
    known = [part for part in parts if part]
    if len(known) < max(len(parts), 2, count.number) or any(
        "COUNT" in item.links for item in listed
    ):
        return None
    tally = _so_many(count, tuple(known))
    if not at:
        return (
            negation(tally)
            if {"UNLESS", "NOT"} & set(first.links[: first.links.index("COUNT")])
            else tally
        )
    whole = Item(first.tokens, links=first.links[: first.links.index("COUNT")], condition=tally)
    return join_items([*items[:at], replace(whole, links=whole.links or ["WITH"])], 0)


def _entries(items: Sequence[Item]) -> list[list[Item]]:
    """A list is cut at its semicolons, or else its commas, and before its last entry."""
    marks = next(
        ({kind} for kind in ("STOP", "COMMA") if any(kind in i.links for i in items[1:])), set()
    )
    last = max((at for at, item in enumerate(items) if marks & set(item.links)), default=0)
    is_closed = bool(last) and bool({"AND", "OR"} & set(items[last].links))
    entries = [[items[0]]]
    for at, item in enumerate(items[1:], 1):
        goes_on = item.borrowed and item.column == items[at - 1].column
        is_final = at > last and not is_closed and bool({"AND", "OR"} & set(item.links))
        if (marks & set(item.links) or is_final) and not (goes_on and not marks & set(item.links)):
            entries.append([])
        entries[-1].append(item)
    return entries


def _unbracketed(entry: list[Item]) -> Condition | None:
    first = replace(
        entry[0], links=[kind for kind in entry[0].links if kind in ("NOT", "EITHER", "NEITHER")]
    )
    if any("UNLESS" in item.links for item in entry):
        return None  # it could be an exception to this entry, or to the count
    return join_items([first, *entry[1:]], 0)


def _so_many(count: Count, parts: tuple[Condition, ...]) -> Condition:
    def at_least(number: int) -> Condition:
        return any_of(parts) if number == 1 else AtLeast(number, parts)

    operator, number = count
    if operator == "all":
        return all_of(parts)
    if operator == "=":
        return all_of([at_least(number), negation(at_least(number + 1))])
    enough = at_least(number + (operator in (">", "<=")))
    return enough if operator in (">", ">=") else negation(enough)
