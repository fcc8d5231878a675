"""Cutting a condition's tokens at its connectives, and settling what each ambiguous token is."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tellwhy.explanations.english.tokens.lexer import Lexicon, Token
from tellwhy.explanations.english.tokens.phrasing import QUANTITIES, kind_at, next_kind
from tellwhy.explanations.language.content_words import GENERIC, PEOPLE, is_light, names_rows
from tellwhy.explanations.language.function_words import Grade
from tellwhy.explanations.language.thesaurus import related_outcomes
from tellwhy.explanations.language.words import stem
from tellwhy.explanations.rules.conditions import MIRRORED

LINKS = (
    "AND", "OR", "NOR", "COMMA", "WITH", "IF", "UNLESS", "EITHER", "NEITHER", "BOTH", "LPAR",
    "RPAR", "WHILE", "STOP", "THEN",
)  # fmt: skip
_COPULAS = ("BE", "CMP", "NOT", "FILLER", "PREP", "COLON", "EITHER", "NEITHER", "CUE")
_ANSWERS = {"yes": True, "true": True, "present": True}
_ANSWERS |= dict.fromkeys(["no", "false", "absent"], False)
_COUNTING = {"many": 1, "a lot of": 1, "frequent": 1, "few": -1, "very few": -1, "a few": -1}
_IDENTIFYING = {"id", "name", "ref", "reference"}
_NO_WEIGHT = ("can", "could", "may", "all", "every", "some", "always")


@dataclass
class Segment:
    links: list[Token] = field(default_factory=list)  # the connectives before it
    tokens: list[Token] = field(default_factory=list)

    @property
    def link_kinds(self) -> set[str]:
        return {token.kind for token in self.links}


def cut_segments(tokens: Sequence[Token], lexicon: Lexicon) -> list[Segment]:
    """The last segment has no tokens if the condition ends in a bracket."""
    tokens = _unchained(list(tokens))
    settled: list[Token] = []
    for at, token in enumerate(tokens):
        settled.append(_settle(token, settled, tokens[at + 1 :], lexicon))
    segments = [Segment()]
    for at, token in enumerate(settled):
        # `is either red or blue` and `not (A or B)` leave nothing to cut off.
        inner = token.kind in ("EITHER", "NEITHER", "BOTH") and _awaits_a_test(segments[-1].tokens)
        listed = token.kind == "LPAR" and kind_at(settled, at - 1) in ("PREP", "BE", "CMP")
        if inner and not listed:
            segments[-1].tokens.append(
                replace(token, kind="NOT" if token.kind == "NEITHER" else "FILLER")
            )
        elif token.kind in LINKS or token.kind == "WITHOUT":
            if _is_bare_negation(segments[-1].tokens) and token.kind in (
                "LPAR",
                "BOTH",
                "EITHER",
                "WITH",
            ):
                segments[-1].links += [t for t in segments[-1].tokens if t.kind == "NOT"]
                segments[-1].tokens = []
            elif segments[-1].tokens:
                segments.append(Segment())
            without = token.kind == "WITHOUT"
            segments[-1].links.append(replace(token, kind="WITH") if without else token)
            segments[-1].tokens += [replace(token, kind="NOT")] * without
        else:
            segments[-1].tokens.append(token)
    return segments


def _unchained(tokens: list[Token]) -> list[Token]:
    """`10 < x < 20` as `x > 10 and < 20`."""
    for at in range(len(tokens) - 2):
        amount, sign, column = tokens[at : at + 3]
        chained = (amount.kind, sign.kind, column.kind) == ("AMOUNT", "CMP", "COLUMN")
        if chained and sign.words[0].is_symbol and kind_at(tokens, at - 1) != "CMP":
            mirrored = replace(sign, meaning=(MIRRORED[sign.meaning[0]], None))
            link = [Token("AND", column.words)] * (kind_at(tokens, at + 3) == "CMP")
            return [*tokens[:at], mirrored, amount, column, *link, *_unchained(tokens[at + 3 :])]
    return tokens


def _awaits_a_test(tokens: Sequence[Token]) -> bool:
    kinds = [token.kind for token in tokens if token.kind not in ("FILLER", "PREP", "BE", "NOT")]
    return kinds[-1:] in (["COLUMN"], ["TEXT"], ["CMP"]) and tokens[-1].kind != "COLUMN"


def _is_bare_negation(tokens: Sequence[Token]) -> bool:
    kinds = {token.kind for token in tokens}
    return "NOT" in kinds and kinds <= {"NOT", "BE", "FILLER"}


def _settle(token: Token, before: list[Token], after: Sequence[Token], lexicon: Lexicon) -> Token:
    following = next_kind(after, 0, ("FILLER",))
    if token.kind != "COLUMN" and (value := _as_value(token, before, after, lexicon)):
        return value
    if token.kind == "COLUMN":
        return _as_column(token, before, after, lexicon)
    if token.kind == "QUANTIFIER" or token.text == "frequent":
        if token.text in _COUNTING and not (before and before[-1].text == "as"):
            return replace(token, kind="GRADE", meaning=Grade(_COUNTING[token.text]))
        if token.meaning == "never":
            return replace(token, kind="NOT")
        return replace(token, kind="FILLER" if token.text in _NO_WEIGHT else "HEDGE")
    between_alike = kind_at(before, len(before) - 1) == kind_at(after, 0) != "WORD"
    if token.text in ("/", "*", "-") and token.kind != "TO" and between_alike:
        return replace(token, kind="OR" if token.text == "/" and following == "VALUE" else "HEDGE")
    if (
        token.kind == "FILLER"
        and token.words[0].raw == "IT"
        and before[-1:]
        and not before[-1].words[0].raw.isupper()
    ):
        return replace(token, kind="WORD")
    if token.kind == "GRADE" and token.text.endswith(("ed", "ing")) and following != "COLUMN":
        changed = token.text != "elevated" and not token.values  # `has increased` is not `is high`
        return replace(token, kind="HEDGE") if changed else token
    if token.kind == "AMOUNT" and after and _is_no_threshold(token, after):
        return replace(token, kind="HEDGE")
    if (
        token.text in ("figure", "figures", "digit", "digits")
        and kind_at(before, len(before) - 1) == "AMOUNT"
    ):
        return replace(token, kind="HEDGE")
    if token.text == "but" and any(t.text in ("any", "all", "every") for t in before[-2:]):
        return replace(token, kind="UNLESS")
    if token.text == "double" and following == "COLUMN" and not token.values:
        return replace(
            lexicon.tokens([replace(token.words[0], text="twice")])[0], words=token.words
        )
    if token.kind == "WORD" and _denies_a_column(token, before, after, lexicon):
        return replace(token, kind="NOT", meaning="prefix")
    if token.text == "of" and following == "AMOUNT" and before and before[-1].text.endswith("%"):
        return replace(token, kind="HEDGE")  # `within 10% of 200`
    if token.kind == "CMP":
        operand = following in (*QUANTITIES, "STAT", "ABOUT", "GRADE", "VALUE", "QUOTED", "COLUMN")
        prepositional = token.text in ("under", "within", "since") and not _is_measured(
            after, lexicon
        )
        stacked = following == "CMP" and (token.meaning[0] == "=" or token.text.startswith("reach"))
        if prepositional or stacked or (token.text.startswith("reach") and not operand):
            return replace(token, kind="PREP")
    if token.kind == "BETWEEN" and "TO" not in [t.kind for t in after[:7]]:
        return replace(token, kind="HEDGE" if "between" in token.text else "FILLER")
    if token.kind == "BETWEEN" and following in ("BETWEEN", "BE"):
        return replace(token, kind="FILLER")
    if token.kind == "ABOUT":
        rounded = kind_at(before, len(before) - 1) in ("CMP", "BETWEEN", "TO")
        plain = token.text == "about" and following not in QUANTITIES
        return replace(token, kind="PREP" if rounded or plain else "HEDGE")
    return token


def _is_no_threshold(amount: Token, after: Sequence[Token]) -> bool:
    """`first-time`, `5xx` and `twice the usual`."""
    code = after[0].kind == "WORD" and after[0].start == amount.end and len(after[0].text) < 3
    multiple = amount.meaning.form == "times" and after[0].text in ("the", "their", "its")
    first_time = (amount.text, after[0].text) == ("first", "time")
    return code or first_time or (multiple and next_kind(after, 0) != "COLUMN")


def _denies_a_column(
    word: Token, before: Sequence[Token], after: Sequence[Token], lexicon: Lexicon
) -> bool:
    """`defect-free`, and `failed the inspection` where the column is `passed inspection`."""
    if word.text == "free":
        return bool(before) and before[-1].kind == "COLUMN" and kind_at(after, 0) != "PREP"
    opposites = set(map(stem, related_outcomes(word.text)[1]))
    neighbours = [
        next((token for token in side if token.kind not in ("FILLER", "BE")), word)
        for side in (before[::-1], after)
    ]
    return any(
        lexicon.columns[name].is_flag and opposites & set(map(stem, lexicon.names[name].words))
        for token in neighbours
        for name in token.columns
    )


def _is_measured(after: Sequence[Token], lexicon: Lexicon) -> bool:
    operand = next((token for token in after if token.kind != "FILLER"), None)
    if operand is None:
        return False
    if operand.kind == "COLUMN":
        return not lexicon.columns[operand.columns[0]].is_flag
    return operand.kind in (*QUANTITIES, "STAT", "ABOUT", "GRADE")


def _as_value(
    token: Token, before: list[Token], after: Sequence[Token], lexicon: Lexicon
) -> Token | None:
    """`no`, `A` or `often` is a value when it follows its column, or a value of its column."""
    if token.kind in ("GRADE", "MISSING", "STAT", "QUOTED", *QUANTITIES):
        return None
    if not token.values and token.text not in _ANSWERS:
        return None
    owner = next(
        (t for t in before[::-1] if t.kind not in (*_COPULAS, "OR", "COMMA", "NOR", "LPAR", "TO")),
        None,
    )
    owners = (owner.columns or tuple(owner.values)) if owner else ()
    listed = kind_at(before, len(before) - 1) in ("OR", "COMMA", "NOR")
    ends = kind_at(after, 0) in ("END", "SUFFIX", "TO", *LINKS)
    if listed and owner and owner.kind == "COLUMN":
        owners = ()
    if token.text in _ANSWERS:
        flags = [name for name in owners if lexicon.columns[name].is_flag]
        ahead = [n for n in (after[0].columns if after else ()) if lexicon.columns[n].is_flag]
        if (flags and (ends or token.kind != "NOT")) or (ahead and token.kind != "NOT"):
            return replace(token, kind="VALUE", meaning=_ANSWERS[token.text])
    capital = token.words[0].raw.isupper() and token.kind not in LINKS and len(token.text) < 3
    follows = bool(set(owners) & set(token.values)) and (ends or capital or token.kind == "WORD")
    leads = bool(after) and bool(set(after[0].columns) & set(token.values))
    if follows or (leads and (capital or token.kind in ("WORD", "QUANTIFIER", "TARGET"))):
        return replace(token, kind="VALUE", meaning=None)
    return None


def _as_column(
    token: Token, before: list[Token], after: Sequence[Token], lexicon: Lexicon
) -> Token:
    """A word that is also a value, or only a part of a name, may not be that column after all."""
    neighbours = [*before[-1:], *after[:1]]
    owner = next((t for t in before[::-1] if t.kind not in _COPULAS), None)
    claimed = owner is not None and set(owner.columns) & set(token.values)
    if (
        claimed
        or (token.values and token.partial)
        or (after and set(after[0].columns) & set(token.values))
    ):
        return replace(token, kind="VALUE", columns=())
    per = [t.kind for t in before[-2:-1]] in (["AMOUNT"], ["SUFFIX"]) and before[-1].text in (
        "a",
        "an",
    )
    if per and kind_at(after, 0) in ("END", *LINKS):  # `300 a night` does not count nights
        return Token("WORD", token.words)
    if not token.partial:
        return token
    if any(set(t.values) & set(token.columns) for t in neighbours):
        return token
    is_generic = all(stem(word.text) in GENERIC for word in token.words)
    crowded = any(t.kind in ("COLUMN", "VALUE") for t in neighbours)
    # `credit score` is not the column `credit lines`, nor `customers` the column `customer id`.
    foreign = [t for t in before[-1:] if is_generic and t.kind == "WORD" and not is_light(t.text)]
    foreign += [
        t
        for t in after[:1]
        if t.kind == "WORD" and not t.text.endswith(("ed", "ing")) and not _is_carrier(t.text)
        if not (names_rows(t.text) and kind_at(before, len(before) - 1) == "GRADE")
    ]
    identifies = all(_IDENTIFYING & set(lexicon.names[name].words) for name in token.columns)
    numbered = "AMOUNT" in (
        kind_at(after, 0),
        None if identifies else kind_at(before, len(before) - 1),
    )
    if (
        (is_generic and crowded)
        or foreign
        or ((identifies or stem(token.text) in PEOPLE) and not numbered)
    ):
        return Token("WORD", token.words, "part of a name")
    return token


def _is_carrier(word: str) -> bool:
    return is_light(word) and stem(word) not in {
        *PEOPLE,
        *map(stem, ("score", "rate", "rating", "type", "status", "time", "history")),
    }
