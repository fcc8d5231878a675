"""Which words that nothing accounts for can be passed over, where the task asks for a guess."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from tellwhy.explanations.english.condition.facts import TERMINALS, Fact
from tellwhy.explanations.english.condition.items import Item
from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.english.tokens.token import QUANTITIES, Token, kind_at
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
from tellwhy.explanations.language.words import likeness, stem

_MOST_PASSED_OVER = 3


@dataclass
class Leftovers:
    spoil: bool = False  # they may change what the facts mean
    clauses: list[list[Token]] = field(default_factory=list)  # they say something further
    ignored: list[Token] = field(default_factory=list)


def is_verb_like(token: Token) -> bool:
    return token.text.endswith(("ed", "ing", "ly")) or token.is_plural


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


def passed_over(
    tokens: Sequence[Token], facts: Sequence[Fact], columns: Sequence[str], lexicon: Lexicon
) -> Leftovers:
    own = [word for name in columns for word in lexicon.words_in(name)]
    profiles = [lexicon.columns[name] for name in columns]
    own += ["ratio"] * any(
        c.unit == "%" or max(c.quantiles, default=math.inf) <= 5 for c in profiles
    )
    rated = [after.text for before, after in pairwise(tokens) if before.text in ("per", "a", "an")]
    own += ["per"] * any(text in PERIODS for text in rated)
    unknown = [t for t in unknown_words(tokens) if not any(likeness(t.text, word) for word in own)]
    found = Leftovers()
    found.spoil = any(t.kind == "HEDGE" for t in tokens) or any(
        is_shifting(t.text) for t in unknown
    )
    texts = [token.text for token in tokens]
    found.spoil |= _is_for_another_period(texts, own) or ("part", "time") in pairwise(texts)
    core = [at for at, token in enumerate(tokens) if any(token in fact.tokens for fact in facts)]
    for left, right in zip([-1, *core], [*core, len(tokens)], strict=True):
        run = tokens[left + 1 : right]
        words = [token for token in run if token in unknown]
        before = tokens[left] if left >= 0 else None
        after = tokens[right] if right < len(tokens) else None
        fact = next((fact for fact in facts if before in fact.tokens), None)
        if not words:
            continue
        named = next((fact for fact in facts if after is fact.column), None)
        if named and after and named.shape == "bare" and run[-1] in words:
            # `the ground floor` is no floor above zero.
            found.spoil |= not any(
                lexicon.columns[name].is_flag for name in after.columns
            ) and not is_verb_like(run[-1])
        if before is None or fact is None or (after is not None and after in fact.tokens):
            _weigh_inner(run, words, before, after, found)
        else:
            _weigh_trailing(run, words, before, fact, found)
    found.spoil |= len(found.ignored) > _MOST_PASSED_OVER or may_be_values(found.ignored)
    return found


def _is_for_another_period(texts: list[str], own: list[str]) -> bool:
    """`3,000 a month` against a yearly income, and `last year` against any."""
    spoken, named = ({PERIODS[w] for w in words if w in PERIODS} for words in (texts, own))
    dated = any(one in ("last", "this") and two in PERIODS for one, two in pairwise(texts))
    return bool(named and not spoken <= named) or (dated and not named)


def _weigh_inner(
    run: Sequence[Token],
    words: list[Token],
    before: Token | None,
    after: Token | None,
    found: Leftovers,
) -> None:
    """Words before a fact, or between its parts."""
    modifies_column = after is not None and after.kind == "COLUMN" and run[-1] in words
    if (
        before is not None
        and before.kind == "COLUMN"
        and run[0] in words
        and not is_verb_like(run[0])
    ):
        found.spoil = True  # `income tax above 500`
    elif modifies_column and describes(run[-1:]):
        found.spoil = True  # `late fee above 5`
    elif before is None and describes(run):
        last = max(at for at, token in enumerate(run) if token.kind == "WORD")
        found.clauses.append(list(run[: last + 1]))  # `loyal customers over 60`
    elif describes(run) or (before is not None and before.kind == "NOT" and len(words) > 1):
        found.spoil = True
    else:
        found.ignored += words


def _weigh_trailing(
    run: Sequence[Token], words: list[Token], before: Token, fact: Fact, found: Leftovers
) -> None:
    if fact.shape == "bare" and (run[0] in words or any(token.kind == "BE" for token in run)):
        found.spoil = not (
            len(words) == 1 and run[0] in words and run[0].is_plural and _is_adjective(before)
        )
        found.ignored += words
        return
    # The noun that a value or a number qualifies: `red cars`, `20 pupils`.
    nouns = 0
    while nouns < 2 and kind_at(run, nouns) == "WORD" and not describes(run[nouns : nouns + 1]):
        nouns += 1
    if before.kind == "COLUMN" and run[0] in words and not any(map(is_verb_like, run[:nouns])):
        found.spoil = True  # `high income tax`
    found.ignored += [token for token in run[:nouns] if token in words]
    rest = [token for token in run[nouns:] if token in words]
    measure_of = before.kind in QUANTITIES and [t.text for t in run[nouns:][:1]] == ["of"]
    if rest and (
        measure_of
        or (len(rest) == 1 and run[-2:][0].text == "the" and kind_at(run, len(run) - 3) != "PREP")
    ):
        found.ignored += rest  # `5 kg of cargo`; the subject of the main clause
    elif rest:
        found.clauses.append(list(run[nouns:]))


def _is_adjective(token: Token) -> bool:
    """`insured drivers` are insured, while `insurance claims` are no insurance."""
    return token.text.endswith(("ed", "ic", "ive", "ous", "al", "ant", "ent", "le", "ing"))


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
