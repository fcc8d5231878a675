"""Cutting a sentence into what it concludes and the words of its condition."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tellwhy.explanations.choosing import VERBAL, Outcome, rank_outcomes
from tellwhy.explanations.labels import LabelFinder, Mention
from tellwhy.explanations.phrasing import QUANTITIES, join_phrases, kind_at, next_kind
from tellwhy.explanations.quantifiers import EVERYDAY_SCALE
from tellwhy.explanations.tokens import Lexicon, Token
from tellwhy.explanations.words import Word, phrases

GROUNDED = ("COLUMN", "VALUE", "QUOTED", "SUFFIX", "MISSING", "TEXT", "RPAR", *QUANTITIES)
OPENERS = ("IF", "UNLESS", "WITH", "WITHOUT")
_LITTLE = ("FILLER", "PREP")
_NEGATING = frozenset(
    phrases(
        """prevent, prevents, avoid, avoids, preclude, precludes, against, hinder, hinders, hurts,
        reduce, reduces, lowers, decrease, decreases, disqualify, disqualifies, disqualified,
        ineligible, unfit, nobody, nothing, none"""
    )
)


@dataclass(frozen=True)
class Statement:
    labels: tuple[int, ...]
    negated: bool
    quantifier: str | float | None  # a word of the scale, or a probability given as a figure
    before: list[Token]  # the condition's words on either side of the outcome
    after: list[Token]
    otherwise: bool = False  # it applies where the statement before it does not
    assumed: bool = False  # no label is named, and yes was taken for granted


class StatementReader:
    def __init__(self, lexicon: Lexicon, finder: LabelFinder, *, assume_yes: bool) -> None:
        self._lexicon = lexicon
        self._finder = finder
        self._assume_yes = assume_yes and finder.yes is not None

    def read(self, words: Sequence[Word], *, split: bool = True) -> list[Statement]:
        """One statement, or more from `A if X, and B if Y` and from `A if X, otherwise B`."""
        tokens = join_phrases(self._lexicon.tokens(words))
        outcomes = rank_outcomes(self._finder.find(words, tokens), tokens)
        if split and (cut := _cut_between(outcomes, tokens)) is not None:
            head = [word for word in words if word.end <= tokens[cut].start]
            resume = tokens[cut].start if tokens[cut].kind == "OTHERWISE" else tokens[cut].end
            rest = [word for word in words if word.start >= resume]
            first, others = self.read(head, split=False), self.read(rest)
            if all(s.labels and (s.otherwise or s.before or s.after) for s in (*first, *others)):
                setting = _setting(first[0].before)
                return first + [replace(s, before=setting + s.before) for s in others]
        if not outcomes:
            return [self._unlabelled(tokens)]
        mention = max(outcomes, key=lambda outcome: outcome.score).mention
        left = [word for word in words if word.end <= mention.start]
        right = [word for word in words if word.start >= mention.end]
        return [_around(mention, *(join_phrases(self._lexicon.tokens(w)) for w in (left, right)))]

    def _unlabelled(self, tokens: list[Token]) -> Statement:
        """With no label named, the outcome is the last verb phrase that is not about a column."""
        stop = next(
            (at for at, t in enumerate(tokens) if at and t.kind in ("IF", "UNLESS")), len(tokens)
        )
        for at in range(stop - 1, 0, -1):
            if tokens[at].kind in (*GROUNDED, "COMMA", "THEN"):
                break
            if tokens[at].kind in ("WORD", "TARGET") and _verb_group(tokens[:at]) < at:
                assumed = self._assume_yes and self._finder.yes is not None
                labels = (self._finder.yes or 0,) if assumed else ()
                mention = Mention(labels, tokens[at].start, tokens[at].end, 0)
                return replace(_around(mention, tokens[:at], tokens[at + 1 :]), assumed=assumed)
        quantifiers, before = _take_opening_quantifier(_trimmed(tokens))
        return Statement((), False, _strongest(quantifiers), before, [])


def _cut_between(outcomes: Sequence[Outcome], tokens: Sequence[Token]) -> int | None:
    """The token that parts a sentence's first rule from its second."""
    free = [o.mention for o in outcomes if not o.bound and o.score > 1.5]
    for second in free[1:]:
        gap = [
            at for at, t in enumerate(tokens) if free[0].end <= t.start and t.end <= second.start
        ]
        label_first = not any(t.kind in GROUNDED for t in tokens if t.end <= free[0].start)
        for kinds in (("OTHERWISE",), ("STOP",), ("WHILE",), ("AND",), ("COMMA",)):
            if found := [at for at in gap if tokens[at].kind in kinds]:
                return found[-1] if label_first else found[0]
    return None


def _setting(before: list[Token]) -> list[Token]:
    """An opening such as `Among students,` holds for every rule in its sentence."""
    comma = next((at for at, token in enumerate(before) if token.kind == "COMMA"), None)
    if comma is None or before[0].text not in ("for", "among", "amongst", "in", "of"):
        return []
    return before[: comma + 1]


def _around(mention: Mention, left: list[Token], right: list[Token]) -> Statement:
    left, right = _shares_as_quantifiers(left), _shares_as_quantifiers(_without_comparison(right))
    start = _outcome_start(left)
    before = _trimmed(_without_comparison(left[:start]))
    label_first = not any(token.kind in (*GROUNDED, "GRADE") for token in before)
    end = _outcome_end(right, label_first=label_first and not before)
    outcome, after = left[start:] + right[:end], _trimmed(right[end:])
    quantifiers = [token.meaning for token in outcome if token.kind == "QUANTIFIER"]
    opening, before = _take_opening_quantifier(before)
    if label_first:  # `Approved loans usually have...`, `Delays are rare for...`
        verb = next(
            (at for at, t in enumerate(after) if t.kind in (*GROUNDED, *OPENERS)), len(after)
        )
        found = [t for t in after[:verb] if t.kind == "QUANTIFIER"]
        opening += [token.meaning for token in found]
        after = [token for token in after if token not in found]
    if after and after[-1].kind == "QUANTIFIER" and not after[-1].values:
        opening, after = [*opening, after[-1].meaning], _trimmed(after[:-1])
    negations = sum(
        token.kind in ("NOT", "NEITHER", "WITHOUT") or token.text in _NEGATING for token in outcome
    )
    otherwise = any(token.kind == "OTHERWISE" for token in (*before, *outcome, *after))
    before, after = (
        _trimmed([t for t in part if t.kind != "OTHERWISE"]) for part in (before, after)
    )
    negated = mention.negated != (negations % 2 == 1)
    return Statement(
        mention.labels, negated, _strongest(quantifiers + opening), before, after, otherwise
    )


def _outcome_start(left: Sequence[Token]) -> int:
    """Where the words that lead up to the label begin."""
    has_if = any(token.kind in ("IF", "UNLESS") for token in left)
    for at in range(len(left) - 1, -1, -1):
        kind = left[at].kind
        if kind in ("THEN", "OTHERWISE") or (kind in ("COMMA", "COLON") and has_if):
            return at + (kind == "OTHERWISE")
        if kind in (*GROUNDED, *OPENERS, "COMMA", "STOP") or (
            kind == "GRADE" and at < len(left) - 1
        ):
            break
    return _verb_group(left)


def _verb_group(left: Sequence[Token]) -> int:
    """The start of `are not likely to get a` in `... are not likely to get a refund`."""
    start = at = len(left)
    passed = 0
    while at > 0:
        token = left[at - 1]
        claimed = token.values and _follows_its_column(left, at - 1)
        if claimed or (token.kind == "NOT" and token.meaning == "prefix"):
            break
        if token.kind in (*VERBAL, "NEITHER", "EITHER") or token.text in _NEGATING:
            start, passed = at - 1, 0
        elif token.kind in ("WORD", "TARGET") or (token.kind == "GRADE" and at == len(left)):
            # Between two verbs only a word that takes the second as its object: `refuse to be`.
            chained = at < len(left) and left[at].text in ("to", "of")
            adverb = token.text.endswith("ly") or token.kind == "TARGET"
            passed += 1
            if passed > 4 or (start < len(left) and not chained and not adverb):
                break
        elif token.kind == "WITHOUT" and at == len(left):
            start = at - 1
        elif token.kind not in _LITTLE:
            break
        at -= 1
    # In `people who do not complain churn` the verbs belong to the condition.
    own_words = any(token.kind in ("WORD", "GRADE") for token in left[start:])
    opener = next((t for t in left[:start][::-1] if t.kind != "FILLER"), None)
    if own_words and opener and opener.kind in (*OPENERS, "AND", "OR"):
        start = max(at for at, token in enumerate(left) if token.kind in ("WORD", "GRADE")) + 1
    while start > 0 and left[start - 1].kind in ("FILLER", "TARGET") and not left[start - 1].values:
        start -= 1
    return start


def _follows_its_column(tokens: Sequence[Token], at: int) -> bool:
    column = next(
        (t for t in tokens[:at][::-1] if t.kind not in ("BE", "CMP", "NOT", "PREP")), None
    )
    return column is not None and bool(set(column.columns) & set(tokens[at].values))


def _outcome_end(right: Sequence[Token], *, label_first: bool) -> int:
    """How many of the words after the label still belong to the outcome."""
    loose = ("WORD", "TARGET", "GRADE", "THEN", *_LITTLE, *VERBAL)
    stop = next((at for at, t in enumerate(right) if t.kind not in loose), len(right))
    if not label_first and kind_at(right, stop) in ("END", "STOP"):
        return stop
    if stop and kind_at(right, stop) in ("IF", "UNLESS"):
        # `Approval is not given if...`, but not `Approve loyal members if...`
        return stop if any(t.kind in VERBAL for t in right[:stop]) or not label_first else 0
    # `Approval is unlikely for...`
    link = next(
        (
            at
            for at, t in enumerate(right[:stop])
            if t.text in ("for", "among", "in", "to", "on", "at")
        ),
        None,
    )
    link = stop if link is None and kind_at(right, stop) == "WITH" else link
    if (
        link
        and any(t.kind == "BE" for t in right[:link])
        and right[link - 1].kind in ("QUANTIFIER", "WORD")
    ):
        return link if right[link - 1].kind == "QUANTIFIER" or right[link].text != "to" else 0
    return 0


def _shares_as_quantifiers(tokens: list[Token]) -> list[Token]:
    """`80% of`, `a 30% chance`, `9 out of 10`."""
    for at, token in enumerate(tokens):
        if token.kind != "AMOUNT":
            continue
        following = [t.text for t in tokens[at + 1 : at + 4]]
        share, length = None, 1
        if token.meaning.unit == "%" or token.meaning.form == "fraction":
            share = token.meaning.value / (100 if token.meaning.unit else 1)
        following = following[following[:1] == ["times"] :]
        if (size := 2 if following[:2] == ["out", "of"] else int(following[:1] == ["in"])) != 0:
            whole = next((t for t in tokens[at + 2 : at + 5] if t.kind == "AMOUNT"), None)
            if whole and whole.meaning.value > 0 and following[size:][:1] in ([whole.text], []):
                share, length = (
                    token.meaning.value / whole.meaning.value,
                    tokens.index(whole) - at + 1,
                )
        rest = " ".join(t.text for t in tokens[at + length : at + length + 3])
        opens = all(
            t.kind in ("ABOUT", "CMP", "FILLER", "PREP") or t.text in ("nearly", "almost")
            for t in tokens[:at]
        )
        hedges = rest.startswith(
            ("chance", "probability", "likel", "of the time", "of cases", "of the cases")
        )
        is_share = (
            hedges
            or (opens and (rest.startswith("of") or length > 1))
            or (length > 1 and "times" in [t.text for t in tokens[at : at + length]])
        )
        if share is not None and 0 <= share <= 1 and is_share:
            first = 0 if opens else at - (kind_at(tokens, at - 1) in ("ABOUT", "CMP"))
            last = (
                at
                + length
                + (
                    3
                    if rest.startswith("of the") and hedges
                    else 2
                    if rest.startswith("of cases")
                    else hedges
                )
            )
            words = tuple(word for t in tokens[first:last] for word in t.words)
            return [*tokens[:first], Token("QUANTIFIER", words, share), *tokens[last:]]
    return tokens


def _take_opening_quantifier(tokens: list[Token]) -> tuple[list[str | float], list[Token]]:
    """`Most of the`, `Usually,` and `No` before the things that the sentence is about."""
    found: list[str | float] = []
    while tokens:
        at = next((at for at, t in enumerate(tokens) if t.kind not in ("FILLER", "BE")), 0)
        token, following = tokens[at], next_kind(tokens, at + 1, _LITTLE)
        if token.kind == "QUANTIFIER" and not (token.text in COUNTING and following == "COLUMN"):
            found.append(token.meaning)
        elif token.text in ("nobody", "nothing", "none") or (
            token.text == "no"
            and (
                following in ("WORD", "VALUE")
                or tokens[at + 1 :][:1]
                and tokens[at + 1].text == "one"
            )
            and _has_opener(tokens)
        ):
            found.append("never")
            at += token.text == "no" and tokens[at + 1].text == "one"
        else:
            break
        tokens = _trimmed(
            tokens[at + 1 + (tokens[at + 1 :][:1] != [] and tokens[at + 1].text == "of") :]
        )
    return found, tokens


COUNTING = ("many", "few", "a few", "very few", "a lot of", "some")


def _has_opener(tokens: Sequence[Token]) -> bool:
    return any(token.kind in (*OPENERS, "PREP", "CMP") for token in tokens[2:])


def _strongest(quantifiers: Sequence[str | float]) -> str | float | None:
    """Of `generally less likely`, the word that turns the sentence round; else the main verb's."""
    against = [q for q in quantifiers if isinstance(q, float) or EVERYDAY_SCALE.get(q, 1) < 0.5]
    hedged = [q for q in quantifiers if q != "possibly"]
    return next(iter(against or hedged or quantifiers), None)


def _without_comparison(tokens: list[Token]) -> list[Token]:
    """Drops `than the others` and `even if it rains`, which add nothing to the condition."""
    for at, token in enumerate(tokens):
        compares = token.kind == "THAN" and next_kind(tokens, at + 1) not in (
            *QUANTITIES,
            "STAT",
            "COLUMN",
        )
        if compares or token.kind == "DESPITE":
            ends = ("COMMA", "STOP", "THEN", "IF") if compares or at == 0 else ("COMMA", "STOP")
            end = next(
                (k for k in range(at + 2, len(tokens)) if tokens[k].kind in ends), len(tokens)
            )
            return tokens[:at] + _without_comparison(tokens[end:])
    return tokens


def _trimmed(tokens: list[Token]) -> list[Token]:
    loose = ("COMMA", "STOP", "COLON", "THEN", "WHILE")
    while tokens and tokens[0].kind in (*loose, "AND"):
        tokens = tokens[1:]
    while tokens and (
        tokens[-1].kind in (*loose, "IF", "WITH") or tokens[-1].text in ("!", '"', "'")
    ):
        tokens = tokens[:-1]
    return tokens
