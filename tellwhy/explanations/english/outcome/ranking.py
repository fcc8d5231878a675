"""Which mention of a label is the outcome, and which is a cell's value or a stray word."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tellwhy.explanations.english.outcome.mentions import Mention
from tellwhy.explanations.english.tokens.token import Token
from tellwhy.explanations.language.content_words import names_rows

VERBAL = ("BE", "QUANTIFIER", "NOT", "CUE")
_OPENING = ("STOP", "COMMA", "AND", "COLON", "RPAR", "THEN", "WHILE", "OTHERWISE", "NOT", "AMOUNT")
_LITTLE = ("FILLER", "PREP")
_LINKING = (*_LITTLE, "BE", "NOT", "CMP", "QUANTIFIER", "EITHER", "NEITHER", "COLON", "LPAR")


@dataclass(frozen=True, slots=True)
class Outcome:
    mention: Mention
    score: float
    bound: bool  # it stands where a column's value would


def rank_outcomes(mentions: Sequence[Mention], tokens: Sequence[Token]) -> list[Outcome]:
    """The mentions that could be an outcome, in the sentence's order. A list of labels is one."""
    outcomes: list[Outcome] = []
    for mention in _joined(mentions, tokens):
        covered = [
            at for at, t in enumerate(tokens) if t.start < mention.end and mention.start < t.end
        ]
        if not covered:  # a rule has taken its words for a part of a test
            continue
        own = tokens[covered[0] : covered[-1] + 1]
        spills = own[0].start < mention.start or mention.end < own[-1].end
        searched = any(
            token.kind == "TEXT" for token in tokens[max(0, covered[0] - 3) : covered[0]]
        )
        if own[0].kind == "QUOTED" and not searched:  # a label in quotation marks
            spills = own[0].start + 1 < mention.start or mention.end + 1 < own[-1].end
            mention = mention if spills else replace(mention, start=own[0].start, end=own[-1].end)
        if spills and any(
            t.kind
            in ("COLUMN", "VALUE", "AMOUNT", "DATE", "CMP", "QUOTED", "QUANTIFIER", "COUNT", "LIST")
            for t in own
        ):
            continue
        before, after = tokens[: covered[0]][::-1], tokens[covered[-1] + 1 :]
        cue = _cue(own, before, after)
        binding = _binding(own, before, after)
        if mention.needs_cue and (cue <= 0 or binding >= cue):
            continue
        # With the target `repeat customer`, a sentence's subject is not its outcome.
        denied = bool(before) and before[0].kind == "NOT"
        is_subject = own[0].kind != "AMOUNT" and names_rows(own[0].text)
        if mention.needs_cue and is_subject and not (denied or _has_verb(before)):
            continue
        grounded = any(t.values or (t.kind == "COLUMN" and not t.partial) for t in own)
        if grounded and mention.quality < 0.8 and binding >= cue:
            continue
        score = 3 * mention.quality + cue - binding - 0.5 * grounded - 2 * spills
        score += 0.01 * covered[0] / len(tokens)  # outcomes tend to come last
        # In `reject sales over 500` the label is an order, though a column follows it.
        is_an_order = mention.quality > 1 and (not before or before[0].kind in _OPENING)
        outcomes.append(Outcome(mention, score, binding > is_an_order or (grounded and cue <= 0)))
    return outcomes


def _joined(mentions: Sequence[Mention], tokens: Sequence[Token]) -> list[Mention]:
    joined: list[Mention] = []
    for mention in mentions:
        if (
            joined
            and joined[-1].end <= mention.start
            and not set(mention.labels) & set(joined[-1].labels)
        ):
            previous = joined[-1]
            between = [t for t in tokens if previous.end <= t.start and t.end <= mention.start]
            links = [t for t in between if t.kind in ("OR", "AND", "NOR", "COMMA") or t.text == "/"]
            listed = links and all(t in links or t.kind in _LITTLE for t in between)
            # In `if income is low, high risk` the comma ends the condition.
            closed = links and (
                links[-1].kind != "COMMA" or _list_goes_on(mention, mentions, tokens)
            )
            if listed and closed and previous.negated == mention.negated:
                joined[-1] = replace(
                    previous, labels=previous.labels + mention.labels, end=mention.end
                )
                continue
        joined.append(mention)
    return joined


def _list_goes_on(mention: Mention, mentions: Sequence[Mention], tokens: Sequence[Token]) -> bool:
    rest = [token for token in tokens if token.start >= mention.end][:3]
    starts = {other.start for other in mentions}
    return (
        bool(rest)
        and rest[0].kind in ("OR", "AND", "COMMA")
        and any(t.start in starts for t in rest)
    )


def _nearest(tokens: Sequence[Token], skipping: Sequence[str]) -> Token | None:
    return next((token for token in tokens if token.kind not in skipping), None)


def _has_verb(before: Sequence[Token]) -> bool:
    verb = _nearest(before, (*_LITTLE, "WORD", "EITHER"))
    return bool(verb and verb.kind in VERBAL and verb.kind != "NOT" and before.index(verb) < 5)


def _cue(own: Sequence[Token], before: Sequence[Token], after: Sequence[Token]) -> float:
    """How much the words around a mention look like those around an outcome."""
    left, right = _nearest(before, _LINKING), _nearest(after, ("FILLER",))
    cue = 0.0
    if left and left.kind in ("THEN", "OTHERWISE"):
        cue += 3
    elif any(token.kind == "THEN" for token in before) or (left and left.kind == "CUE"):
        cue += 2
    names_target = any(t.kind == "TARGET" and len(own) + len(t.words) > 2 for t in own)
    if names_target or "TARGET" in (left and left.kind, right and right.kind):
        cue += 2.5
    elif any(token and token.text in ("class", "category", "group") for token in (left, right)):
        cue += 1.5
    cue += _has_verb(before)
    ends = right is None or right.kind in ("STOP", "IF", "UNLESS", "COLON")
    begins = (
        left is None
        and all(t.kind != "PREP" for t in before[:2])
        and (own[0].kind != "NOT" or ends)
        and (own[0].text != "a" or ends)
    )
    if ends or begins:
        cue += 0.5
    # `happier than the unhappy`: the other side of a comparison.
    return cue - 5 * any(token.kind == "THAN" for token in before[:4])


def _is_main_verb(own: Sequence[Token], before: Sequence[Token], column: Token) -> bool:
    """In `homes with a garage are cheap` it is the homes that are cheap."""
    at = before.index(column)
    plural = any(token.text in ("are", "were") for token in before[:at])
    attached = any(t.kind in ("PREP", "WITHOUT") or t.text == "with" for t in before[at:])
    clause = any(t.kind in ("IF", "UNLESS", "BE") or t.text == "whose" for t in before[at:])
    is_value = any(set(token.values) & set(column.columns) for token in own)
    return plural and attached and not clause and not is_value


def _binding(own: Sequence[Token], before: Sequence[Token], after: Sequence[Token]) -> float:
    """How firmly a column beside the mention claims it as a value."""
    left = _nearest(before, _LINKING)
    right = (
        _nearest(after, ("FILLER",))
        if after and after[0].text != "of"
        else _nearest(after, _LITTLE)
    )
    gradable = any(token.kind in ("AMOUNT", "GRADE", "NOT", "STAT") for token in own)
    # In `cars with low safety are good`, the column already has its test.
    earlier = before[before.index(left) + 1 :][:1] if left in before else []
    if any(
        t.kind in ("GRADE", "AMOUNT") or (left and set(t.values) & set(left.columns))
        for t in earlier
    ):
        left = None
    if left and left.kind == "COLUMN" and _is_main_verb(own, before, left):
        left = None
    binding = 0.0
    for neighbour in (left, right):
        if neighbour is left and left is not None and left.kind == "TEXT":
            binding = 4
        if neighbour is None or neighbour.kind != "COLUMN":
            continue
        if any(set(token.values) & set(neighbour.columns) for token in own):
            binding = max(binding, 4 if neighbour is left else 3.5)
        elif gradable:
            binding = max(binding, 3)
        elif neighbour is right:
            binding = max(binding, 0.75)
    if left is not None and left.kind in ("OR", "TO") and (gradable or own[0].values):
        binding = max(binding, 2)
    return binding
