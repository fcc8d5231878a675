"""A long list of values as one token, so that 500 of them are read like one."""

from collections.abc import Sequence
from itertools import pairwise

from tellwhy.explanations.english.tokens.token import Listed, Token, kind_at, words_of
from tellwhy.explanations.language.function_words import Kind

_LEAST_ITEMS = 8
_LONGEST_ITEM = 6  # in tokens
_ALONE = ("VALUE", "QUOTED", "AMOUNT", "DATE")


def with_lists(tokens: Sequence[Token], separator: Kind) -> list[Token]:
    commas = [at for at, token in enumerate(tokens) if token.kind == separator]
    first = 0
    for last in range(1, len(commas) + 1):
        if last < len(commas) and _is_item(tokens[commas[last - 1] + 1 : commas[last]]):
            continue
        if last - first >= _LEAST_ITEMS - 2 and (found := _listed(tokens, commas[first:last])):
            start, end, items = found
            shared = {name: (*cells,) for item in items for name, cells in item.values.items()}
            listed = Token("LIST", words_of(tokens[start:end]), Listed(items), values=shared)
            return [*tokens[:start], listed, *with_lists(tokens[end:], separator)]
        first = last
    return list(tokens)


def _is_item(tokens: Sequence[Token]) -> bool:
    if len(tokens) == 1:
        return tokens[0].kind in (*_ALONE, "WORD") or _is_named(tokens[0]) or bool(tokens[0].values)
    is_closed = any(token.kind == "RPAR" for token in tokens[-1:])
    return (
        0 < len(tokens) <= _LONGEST_ITEM
        and not is_closed
        and all(
            token.kind == "WORD" or _is_named(token) or token.words[0].is_glued for token in tokens
        )
    )


def _is_named(token: Token) -> bool:
    return token.words[0].raw[0].isupper()


def _listed(
    tokens: Sequence[Token], commas: list[int]
) -> tuple[int, int, tuple[Token, ...]] | None:
    """The start and end of the list that has these commas, and its items."""
    start = commas[0] - 1
    while start > 0 and _go_together(tokens[start - 1], tokens[start]):
        start -= 1
    runs = [tokens[start : commas[0]]]
    runs += [tokens[one + 1 : other] for one, other in pairwise(commas)]
    end = commas[-1]
    last = _item_at(tokens, end + 1)
    goes_on = kind_at(tokens, end + 1 + len(last)) in ("OR", "AND", "NOR")
    if last and (
        goes_on or tokens[end].kind == "OR" or _stands_out(last)
    ):  # `..., z, reject` ends at z
        runs, end = [*runs, last], end + 1 + len(last)
    link = end + (kind_at(tokens, end) == "COMMA")
    if kind_at(tokens, link) in ("OR", "AND", "NOR") and (last := _item_at(tokens, link + 1)):
        runs, end = [*runs, last], link + 1 + len(last)
    if start < 0 or not _is_item(runs[0]):
        return None
    items = tuple(run[0] if len(run) == 1 else Token("WORD", words_of(run)) for run in runs)
    return start, end, items


def _item_at(tokens: Sequence[Token], first: int) -> Sequence[Token]:
    """The tokens of an item that no comma closes, if one starts there."""
    last = first + 1
    while last < len(tokens) and _go_together(tokens[last - 1], tokens[last]):
        last += 1
    run = tokens[first:last]
    is_a_test = kind_at(run, 0) in ("OR", "AND", "NOR") or (
        kind_at(run, 0) == "COLUMN" and len(run) == 1
    )
    return run if run and _is_item(run) and (not is_a_test or run[0].values) else []


def _stands_out(item: Sequence[Token]) -> bool:
    first = item[0]
    return (
        first.kind != "WORD"
        or not first.words[0].raw.isalpha()
        or _is_named(first)
        or len(item) > 1
    )


def _go_together(one: Token, other: Token) -> bool:
    if other.kind in ("COMMA", "STOP", "RPAR", "COLON") or one.kind in (
        "LPAR",
        "COLON",
        "CMP",
        "COMMA",
    ):
        return False
    return other.words[0].is_glued or all(t.kind == "WORD" and _is_named(t) for t in (one, other))
