"""How far the outcome reaches on either side of its label: `are not likely to be` approved."""

import re
from collections.abc import Sequence

from tellwhy.explanations.english.outcome.ranking import VERBAL
from tellwhy.explanations.english.tokens.token import PREFIX, QUANTITIES, Token, kind_at
from tellwhy.explanations.language.content_words import GENERIC, is_light
from tellwhy.explanations.language.words import phrases, stem

GROUNDED = (
    "COLUMN", "VALUE", "QUOTED", "SUFFIX", "MISSING", "TEXT", "RPAR", "LIST", "VARYING", "COUNT",
    *QUANTITIES,
)  # fmt: skip
OPENERS = ("IF", "UNLESS", "WITH", "WITHOUT")
LITTLE = ("FILLER", "PREP")
_HINDERING = frozenset(
    phrases(
        """prevent, prevents, avoid, avoids, preclude, precludes, against, hinder, hinders, hurts,
        reduce, reduces, lowers, decrease, decreases, disqualify, disqualifies, disqualified,
        ineligible, unfit, unsuitable, rule out, rules out, ruled out, excludes, nobody, nothing,
        exempt, skip, skips, bypass, bypasses, escape, escapes, spared"""
    )
)
HELPING = frozenset(
    phrases("increases, increase, raises, boosts, promotes, drives, improves, helps")
)
_WITHHELD = frozenset(map(stem, phrases("denied, refused, withheld, rejected, ruled, blocked")))
_PLACING = ("for", "among", "amongst", "in", "to", "on", "at")
_MOST_PASSED_OVER = 4


def _hinders(token: Token) -> bool:
    return token.text in _HINDERING and token.kind not in ("AMOUNT", "COLUMN")


def is_negation(token: Token) -> bool:
    denies = token.kind in ("NOT", "NEITHER", "WITHOUT") or _hinders(token)
    return denies or (token.kind == "WORD" and stem(token.text) in _WITHHELD)


def outcome_start(left: Sequence[Token]) -> int:
    """Where, among the tokens before the label, the outcome begins."""
    has_if = any(token.kind in ("IF", "UNLESS") for token in left)
    for at in range(len(left) - 1, -1, -1):
        kind = left[at].kind
        if kind in ("THEN", "OTHERWISE") or (kind in ("COMMA", "COLON") and has_if):
            return at + (kind == "OTHERWISE")
        if kind in (*GROUNDED, *OPENERS, "COMMA", "STOP"):
            break
    return min(verb_group(left), _lead_in(left))


def prose_end(left: Sequence[Token]) -> int:
    """Where free prose before the label ends: `ask what it is for` | `are usually` spam.

    Prose may end in any word, so the outcome begins no sooner than its own verb.
    """
    start = outcome_start(left)
    if start == 0 or any(t.kind in ("THEN", "COMMA", "COLON") for t in left[start - 1 : start + 1]):
        return start
    verbs = [at for at in range(start, len(left)) if left[at].text in ("is", "are")]
    if not verbs:
        return start + (kind_at(left, start) == "FILLER" and left[0].kind != "IF")
    has_a_lead = left[verbs[-1] - 1].text in ("it", "they", "there")
    has_a_lead = has_a_lead and left[0].kind == "IF"
    return verbs[-1] - (has_a_lead or left[verbs[-1] - 1].kind == "QUANTIFIER")


def _lead_in(left: Sequence[Token]) -> int:
    """Where an outcome with a subject of its own begins: `the less likely a guest is to` return."""
    for at in range(len(left) - 1, 0, -1):
        token, previous = left[at], left[at - 1]
        is_likelihood = token.kind == "QUANTIFIER" and re.search("likel|chance|odds", token.text)
        there_is = [t.text for t in left[:at][-3:-1]] == ["there", "is"]
        if is_likelihood and (previous.text == "the" or there_is):
            return at - (3 if there_is else 1)
        if token.text in HELPING and not any(t.text in ("is", "are") for t in left[at:]):
            return at
        is_opener = token.kind in OPENERS and previous.kind != "QUANTIFIER"
        if is_opener or (token.kind in (*GROUNDED, "GRADE", "COMMA") and not token.partial):
            break
    return len(left)


def verb_group(left: Sequence[Token]) -> int:
    """The start of `are not likely to get a` in `... are not likely to get a refund`."""
    start, passed = len(left), 0
    for at in range(len(left) - 1, -1, -1):
        token = left[at]
        if (token.values and _follows_its_column(left, at)) or token.meaning == PREFIX:
            break
        is_verb = (
            token.kind in (*VERBAL, "NEITHER", "EITHER") or _hinders(token) or token.text in HELPING
        )
        if is_verb or (token.kind == "WITHOUT" and at == len(left) - 1):
            start, passed = at, 0
        elif token.kind in ("WORD", "TARGET") or (token.kind == "GRADE" and at == len(left) - 1):
            # Between two verbs, only an adverb or a word that governs the second: `refuse to be`.
            governs = at + 1 < len(left) and left[at + 1].text in ("to", "of")
            fits_between = governs or token.text.endswith("ly") or token.kind == "TARGET"
            passed += 1
            if passed > _MOST_PASSED_OVER or (start < len(left) and not fits_between):
                break
        elif token.kind not in LITTLE:
            break
    own_words = [at for at in range(start, len(left)) if left[at].kind in ("WORD", "GRADE")]
    if own_words and _awaits_a_verb(left[:start]):  # `people who do not complain` churn
        start = own_words[-1] + 1
    while start > 0 and left[start - 1].kind in ("FILLER", "TARGET") and not left[start - 1].values:
        start -= 1
    return start


def _awaits_a_verb(tokens: Sequence[Token]) -> bool:
    """Whether the tokens end in a clause that has none yet: `who`, `whose salary`, `if the fee`."""
    [*_, opener, last] = [None, None, *(token for token in tokens if token.kind != "FILLER")]
    if last is not None and last.kind == "COLUMN":
        return opener is not None and (opener.kind in ("IF", "UNLESS") or opener.text == "whose")
    return last is not None and last.kind in (*OPENERS, "AND", "OR")


def _follows_its_column(tokens: Sequence[Token], at: int) -> bool:
    if tokens[at].text == "no" and tokens[at - 1].text in ("have", "has", "had", "get", "gets"):
        return False  # `smokers have no cover`
    earlier = (t for t in tokens[:at][::-1] if t.kind not in ("BE", "CMP", "NOT", "PREP"))
    column = next(earlier, None)
    return column is not None and bool(set(column.columns) & set(tokens[at].values))


def outcome_end(right: Sequence[Token], *, opens_sentence: bool) -> int:
    """How many of the tokens after the label still belong to the outcome."""
    loose = ("WORD", "TARGET", "GRADE", "THEN", *LITTLE, *VERBAL)
    if right and stem(right[0].text) in GENERIC and kind_at(right, 1) in ("END", "STOP", "IF"):
        return 1  # `the gold category`, though a column may be called so
    nouns = [t.kind == "WORD" or t.partial for t in right if t.kind != "STOP"]
    if not opens_sentence and len(nouns) > 1 and all(nouns):
        return len(right)  # `a faulty engine part`, though columns are called `engine ...`
    stop = next((at for at, token in enumerate(right) if token.kind not in loose), len(right))
    if not opens_sentence and kind_at(right, stop) in ("END", "STOP", "IF", "UNLESS"):
        return stop
    verbs = [at for at in range(stop) if right[at].kind in VERBAL]
    if kind_at(right, stop) in ("IF", "UNLESS"):
        return stop if verbs else 0  # `Approval is not given if...`; `Approve loyal members if...`
    # `Approval is unlikely for...`, `Attrition is high in...`, `Rice grows best in...`
    link = next((at for at in range(1, stop) if right[at].text in _PLACING), None)
    link = stop if link is None and kind_at(right, stop) == "WITH" else link
    if not link:
        return 0
    last, following = right[link - 1], right[link]
    if last.kind == "GRADE":
        about_the_label = all(token.kind in ("TARGET", *VERBAL) for token in right[: link - 1])
        return link if about_the_label or last.grade.measure == "quality" else 0
    if not verbs or any(token.kind == "GRADE" for token in right[:link]):
        return 0
    is_participle = last.kind == "WORD" and following.text != "to" and right[verbs[0]].kind == "BE"
    describes_rows = verbs[0] > 0 and is_light(last.text)  # `Approved applicants do not live in`
    return link if last.kind == "QUANTIFIER" or (is_participle and not describes_rows) else 0
