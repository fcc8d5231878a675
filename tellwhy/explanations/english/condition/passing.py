"""Which words that nothing accounts for can be passed over, where the task asks for a guess."""

from collections.abc import Sequence

from tellwhy.explanations.english.condition.facts import TERMINALS
from tellwhy.explanations.english.condition.items import Item
from tellwhy.explanations.english.tokens.token import Token, kind_at
from tellwhy.explanations.language.content_words import (
    ATTRIBUTES,
    PERIODS,
    ROW_NOUNS,
    is_describing,
    is_light,
    is_shifting,
)
from tellwhy.explanations.language.harmless_words import LINKING_VERBS
from tellwhy.explanations.language.units import UNITS
from tellwhy.explanations.language.words import stem


def unknown_words(tokens: Sequence[Token]) -> list[Token]:
    return [
        t
        for t in tokens
        if t.kind == "WORD"
        and not is_light(t.text)
        and t.text not in UNITS
        and t.text not in PERIODS
    ]


def may_be_values(tokens: Sequence[Token]) -> bool:
    """`online` in `online orders` cannot be passed over where a cell says `online shop`."""
    return any(token.values and not token.is_plural for token in unknown_words(tokens))


def describes(tokens: Sequence[Token]) -> bool:
    """Whether there is an adjective here. `attended 2` is a verb; `damaged parcels` is not."""
    return any(
        token.kind == "WORD"
        and is_describing(token.text)
        and (not token.text.endswith("ed") or kind_at(tokens, at + 1) == "WORD")
        for at, token in enumerate(tokens)
    )


def is_subject(tokens: Sequence[Token]) -> bool:
    """Whether the words only name what the rows are: `loan applications`, `those`."""
    nouns = all(token.kind in ("WORD", "TARGET", "FILLER", "PREP", "CUE") for token in tokens)
    unknown = unknown_words(tokens)
    placed = any(
        t.kind == "PREP" and t.text != "of" and unknown_words(tokens[at:])
        for at, t in enumerate(tokens)
        if at
    )
    plain = not describes(tokens) and not any(is_shifting(t.text) for t in unknown)
    return nouns and plain and not placed and len(unknown) <= 2 and not may_be_values(tokens)


def names_a_column(tokens: Sequence[Token], *, opens: bool) -> bool:
    """Whether a test without a column has a noun of its own: `credit score above 700`."""
    core = [
        at for at, token in enumerate(tokens) if token.kind in TERMINALS and token.kind != "NOT"
    ]
    for at, token in enumerate(tokens):
        if token.kind != "WORD":
            continue
        if stem(token.text) in ATTRIBUTES and not (
            opens and token.is_plural and core and at < core[0]
        ):
            return True
        is_for_rows = (
            opens
            and token.is_plural
            and token.stem in ROW_NOUNS
            and kind_at(tokens, at - 1) == "GRADE"
        )
        if unknown_words([token]) and core and token.stem not in LINKING_VERBS and not is_for_rows:
            is_subject_noun = opens and (
                any(t.is_plural for t in tokens[at : core[0]]) or stem(token.text) in ROW_NOUNS
            )
            if at > core[0] or not (is_subject_noun or token.text.endswith(("ed", "ing"))):
                return True
    return False


def is_worth_a_guess(group: Sequence[Item], stopping: Sequence[Token]) -> bool:
    """Whether a segment has a test that its other words are unlikely to turn round."""
    tokens = group[0].tokens
    tests = [item.fact for item in group if item.fact and item.condition and not item.dropped]
    lost = [item.fact for item in group if item.fact and not item.condition and not item.dropped]
    if not tests or any(fact.negated and fact.shape == "bare" for fact in lost):
        return False
    places = [at for at, token in enumerate(tokens) if any(token is fact.column for fact in tests)]
    return not any(
        token.kind in ("HEDGE", "NOT")
        or (is_shifting(token.text) and {at - 1, at + 1} & set(places))
        for at, token in enumerate(tokens)
        if token in stopping
    ) and not all(fact.shape == "bare" and fact.column and fact.column.partial for fact in tests)
