"""A long list of values as one token, so that 500 of them are read like one."""

from collections.abc import Sequence
from itertools import takewhile

from tellwhy.explanations.english.tokens.token import Listed, Token, words_of

_LEAST_ITEMS = 8
_LONGEST_ITEM = 6  # in tokens
_ALONE = ("VALUE", "QUOTED", "AMOUNT", "DATE")


def with_lists(tokens: Sequence[Token]) -> list[Token]:
    commas = [at for at, token in enumerate(tokens) if token.kind == "COMMA"]
    first = 0
    for last in range(1, len(commas) + 1):
        if last < len(commas) and _is_item(tokens[commas[last - 1] + 1 : commas[last]]):
            continue
        if last - first >= _LEAST_ITEMS - 2 and (found := _listed(tokens, commas[first:last])):
            start, end, items = found
            shared = {name: (*cells,) for item in items for name, cells in item.values.items()}
            listed = Token("LIST", words_of(tokens[start:end]), Listed(items), values=shared)
            return [*tokens[:start], listed, *with_lists(tokens[end:])]
        first = last
    return list(tokens)


def _is_item(tokens: Sequence[Token]) -> bool:
    if len(tokens) == 1:
        return tokens[0].kind in (*_ALONE, "WORD") or _is_named(tokens[0]) or bool(tokens[0].values)
    return 0 < len(tokens) <= _LONGEST_ITEM and all(
        token.kind == "WORD" or _is_named(token) or token.words[0].is_glued for token in tokens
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
    runs += [tokens[one + 1 : other] for one, other in zip(commas, commas[1:], strict=False)]
    end = commas[-1]
    for links in (("COMMA",), ("OR", "AND", "NOR", "COMMA")):
        first = end + len(list(takewhile(lambda t: t.kind in links, tokens[end:])))  # noqa: B023
        if first == end or first == len(tokens) or tokens[first].kind in ("OR", "AND", "NOR"):
            continue
        last = first + 1
        while last < len(tokens) and _go_together(tokens[last - 1], tokens[last]):
            last += 1
        is_closing = links != ("COMMA",) and tokens[first - 1].kind == "COMMA"
        if (
            is_closing
            or not _is_item(tokens[first:last])
            or (tokens[first].kind == "COLUMN" and not tokens[first].values)
        ):
            break
        runs, end = [*runs, tokens[first:last]], last
    if start < 0 or not _is_item(runs[0]):
        return None
    return (
        start,
        end,
        tuple(run[0] if len(run) == 1 else Token("WORD", words_of(run)) for run in runs),
    )


def _go_together(one: Token, other: Token) -> bool:
    is_pause = other.kind in ("COMMA", "STOP", "RPAR", "COLON") or one.kind in (
        "LPAR",
        "COLON",
        "CMP",
    )
    are_names = all(token.kind == "WORD" and _is_named(token) for token in (one, other))
    return not is_pause and (other.words[0].is_glued or are_names)
