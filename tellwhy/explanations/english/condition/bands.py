"""The last band of a scale, which takes its edge from the band before it: `anything longer`."""

from collections.abc import Sequence

from tellwhy.explanations.english.condition.implied import measuring
from tellwhy.explanations.english.condition.parsing import Parsed
from tellwhy.explanations.english.outcome.statements import Statement
from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.english.tokens.rows import is_row_noun
from tellwhy.explanations.english.tokens.token import Token, quote
from tellwhy.explanations.rules.conditions import (
    AllOf,
    Compare,
    CompareTerms,
    Condition,
    columns_of,
    negation,
)
from tellwhy.explanations.rules.thresholds import direction

_ANYTHING = ("anything", "everything", "anyone", "everyone", "anybody")


def with_open_bands(
    sentence: str, statements: Sequence[Statement], parts: list[Parsed], lexicon: Lexicon
) -> None:
    """Reads each such band again. With no edge to go by, it is unread."""
    for at, statement in enumerate(statements):
        earlier = parts[at - 1].condition if at else None
        own = set(columns_of(earlier)) if _bounds(earlier) and earlier else set()
        # `higher fares` names the column that the bands are of.
        tokens = [*statement.before, *statement.after]
        named = [
            t for t in tokens if any(own == set(lexicon.columns.sources(n)) for n in t.columns)
        ]
        if (word := _lone_comparative([t for t in tokens if t not in named], lexicon)) is None:
            continue
        if beyond := earlier and _beyond(earlier, word, lexicon):
            parts[at] = Parsed(beyond)
        elif own or any(token.text in _ANYTHING for token in tokens):
            words = quote(sentence, tokens)
            parts[at] = Parsed(lexicon.vague(words), stopping=[words])


def _lone_comparative(tokens: Sequence[Token], lexicon: Lexicon) -> Token | None:
    """`longer` in `any trip that is longer than that`."""
    words = [
        token
        for token in tokens
        if token.kind not in ("FILLER", "BE", "WITH", "THAN", "IF")
        and not (token.kind == "WORD" and is_row_noun(token, lexicon))
    ]
    if len(words) != 1:
        return None
    is_graded = words[0].kind == "GRADE" and words[0].grade.degree == "comparative"
    is_a_sign = words[0].kind == "CMP" and words[0].comparison.operator in ("<", ">")
    return words[0] if is_graded or is_a_sign else None


def _bounds(condition: Condition | None) -> list[Compare | CompareTerms]:
    parts = condition.parts if isinstance(condition, AllOf) else (condition,)
    return [part for part in parts if isinstance(part, Compare | CompareTerms)]


def _beyond(band: Condition, word: Token, lexicon: Lexicon) -> Condition | None:
    bounds = _bounds(band)
    names = {columns_of(bound) for bound in bounds}
    if len(names) != 1:
        return None
    is_graded = word.kind == "GRADE"
    measure = word.grade.measure if is_graded else word.comparison.measure
    sign = word.grade.sign if is_graded else 1 if word.comparison.operator == ">" else -1
    [own] = names
    # `heavier` after bands of price is about another column.
    measured = measuring(measure or "", lexicon) if len(own) == 1 else []
    way = direction(measure, lexicon.columns[own[0]])
    if way is None or (measured and own[0] not in measured):
        return None
    edges = [bound for bound in bounds if bound.operator[0] == ("<" if sign * way > 0 else ">")]
    setting = [p for p in (band.parts if isinstance(band, AllOf) else ()) if p not in bounds]
    return negation(edges[0]) if len(edges) == 1 and not setting else None
