"""Cutting an explanation into its rule, its exceptions and what it requires."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tellwhy.explanations.english.framing.asides import ASIDES
from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.english.tokens.patterns import Match, Rules, TokenText
from tellwhy.explanations.english.tokens.token import Token, has_kind, words_of
from tellwhy.explanations.language.function_words import DEMANDS
from tellwhy.explanations.language.words import Word

Words = tuple[Word, ...]
Role = Literal["exception", "restriction", "requirement"]


@dataclass
class Frame:
    rule: Words = ()
    exceptions: list[Words] = field(default_factory=list)  # where the rule does not apply
    restrictions: list[Words] = field(default_factory=list)  # where alone it applies
    requirement: Words = ()  # the rule applies where this is not met


class SentencePart(NamedTuple):
    role: Role
    tokens: list[Token]
    rest: list[Token]


PARTS = Rules[SentencePart]()

_BREAK = "COMMA|COLON? STOP|LPAR|'-'|but|however|though|although COMMA|WHILE|but|though*"
_ANY_BREAK = "COMMA|COLON|STOP|LPAR|WHILE|but|though|although+"
_CASES = "cases=!STOP|LABEL|LPAR+?"
_END = "COMMA? though|however? ( STOP RPAR | RPAR? ( STOP | $ ) )"
_THIS = "( this|that|it|which|the rule|limit|check|cap|policy|one? )"
_NOT_CORPORATE = "sales > 500 and segment is not Corporate"
_CORPORATE = "sales > 500 and segment is Corporate"


def _part(match: Match, role: Role = "exception") -> SentencePart | None:
    if not has_kind(match.before, "LABEL") or has_kind(match["it"], "LABEL"):
        return None
    stop = [token for token in match["it"][-1:] if token.kind == "STOP" and match.after]
    return SentencePart(role, match["cases"], match.before + stop + match.after)


@PARTS.add(
    f"""{_BREAK} {_CASES}
    ( BE+ FILLER|always|all* ( exempt|exempted|excluded|excepted|exception|exceptions|spared
        | unaffected|immune|fine|ok|okay|waived|ignored|skipped | let|left off|alone|out )
    | BE* NOT|never BE? ~affect|~cover|~include|~count|subject | BE a pass | BE out of scope )
    ( from|to|by|here|of {_THIS}? )? {_END}""",
    {"Reject sales over 500. Corporate accounts are exempt.": _NOT_CORPORATE},
)
def _some_are_exempt(match: Match) -> SentencePart | None:
    return _part(match)


@PARTS.add(
    f"""{_ANY_BREAK}
    ( {_THIS}? BE* NOT|never BE?
    ~apply|applicable|~hold|~count|~cover|~include|~affect|~extend|meant
    | {_THIS} BE+ waived|lifted|suspended|ignored|skipped | {_THIS} BE NOT for|IF
    | ~ignore|~skip|~waive|~disregard {_THIS} | BE NOT BE|~apply {_THIS} )
    to|for|in|at|on|IF? {_CASES} {_END}""",
    {
        "Reject sales over 500. This does not apply to Corporate.": _NOT_CORPORATE,
        "Reject if sales are over 500, it is not insured and quantity is under 5.": (
            "sales > 500 and not insured and quantity < 5"
        ),
    },
)
def _this_does_not_apply(match: Match) -> SentencePart | None:
    return _part(match)


@PARTS.add(
    f"""{_ANY_BREAK}
    ( the|one|only|sole|with|make|an* ~exception|~exemption|~exclusion COLON|BE|for|made|IF+
    | exempt|exclude|excluded|excludes|ignore|ignoring|skip|spare COLON? | leave|leaving out
    | NOT counting|including | {_THIS} excludes|exempts ) {_CASES} {_END}""",
    {"Reject sales over 500. Exception: Corporate.": _NOT_CORPORATE},
)
def _an_exception(match: Match) -> SentencePart | None:
    return _part(match)


@PARTS.add(
    f"{_ANY_BREAK} leave|leaving {_CASES} alone|out {_END}",
    {"Reject sales over 500, but leave Corporate alone.": _NOT_CORPORATE},
)
def _leaving_some_alone(match: Match) -> SentencePart | None:
    return _part(match)


@PARTS.add(
    f"COMMA|LPAR cases=!STOP|LABEL|LPAR|COMMA|BE+? excepted|excluded|aside|exempt {_END}",
    {"Reject sales over 500, Corporate excepted.": _NOT_CORPORATE},
)
def _some_excepted(match: Match) -> SentencePart | None:
    return _part(match)


@PARTS.add(
    f"STOP|LPAR|'-' but? ( UNLESS COLON? | NOT for|IF ) {_CASES} {_END}",
    {"Reject sales over 500. Unless it is Corporate.": _NOT_CORPORATE},
)
def _unless_after_a_break(match: Match) -> SentencePart | None:
    return _part(match)


@PARTS.add(
    f"""{_BREAK} {_THIS}? ( only ~apply|~hold? | ~apply|~hold|BE only | BE? limited|restricted )
    to|for|in|at|on|IF {_CASES} {_END}""",
    {"Reject sales over 500. This only applies to Corporate.": _CORPORATE},
)
def _this_only_applies(match: Match) -> SentencePart | None:
    return _part(match, "restriction")


@PARTS.add(
    f"{_BREAK} ( {_THIS}? ~apply to | for )? {_CASES} only {_END}",
    {"Reject sales over 500 (Corporate only).": _CORPORATE},
)
def _these_only(match: Match) -> SentencePart | None:
    return _part(match, "restriction")


_DEMAND = "^ demand=!LABEL+?"
_OUTCOME = "outcome=( FILLER|BE|CUE|PREP|NOT|WORD|TARGET|QUANTIFIER|#rows* LABEL .* )"
_SHORT_OUTCOME = "outcome=( FILLER|BE|WORD|PREP* LABEL FILLER|#rows* )"
_DOES_NOT = """( FILLER|one? BE* NOT|~fail|~fall
    BE|one|so|met|short|~comply|~meet|the|case|this|that|it|true* )"""
_BREACH = f"""( IF {_DOES_NOT} | FILLER* #rows? that|who|which {_DOES_NOT}
    | those|any? #rows? without one|it? | any? ~violation|~breach|~failure|~offender|~violator |
    non compliant #rows?
    | anything|everything|any #rows? ( #comparative ( than that|this )? | #up|#down that|this? )
    )"""
_IF_SO = "( IF FILLER BE | if so )"


def _requirement(match: Match, *, is_plain: bool = False) -> SentencePart | None:
    """`is_plain` if the link alone shows that the first clause is a demand."""
    is_demanded = is_plain or any(token.text in DEMANDS for token in match["demand"])
    return SentencePart("requirement", match["demand"], match["outcome"]) if is_demanded else None


@PARTS.add(
    f"{_DEMAND} COMMA|STOP|COLON|AND* ( link=OTHERWISE | {_BREACH} ) COMMA|COLON|THEN* {_OUTCOME}",
    {
        "Sales must be 500 or less, otherwise reject.": "sales > 500",
        "Corporate orders need insurance. If not, reject.": "segment is Corporate and not insured",
    },
)
def _must_or_else(match: Match) -> SentencePart | None:
    is_plain = match.text("link").startswith(("otherwise", "else", "or else", "failing"))
    return _requirement(match, is_plain=is_plain)


@PARTS.add(
    f"{_DEMAND} COMMA|STOP|COLON* OR {_OUTCOME}",
    {"Quantity must be under 5 or we reject the order.": "quantity >= 5"},
)
def _must_or(match: Match) -> SentencePart | None:
    first = match["outcome"][0]
    is_a_list = first.kind in ("WORD", "VALUE", "NOT") and first.text not in ("face", "send", "go")
    return None if is_a_list else _requirement(match)


@PARTS.add(
    f"{_DEMAND} COMMA|STOP|COLON|AND|THEN+ {_SHORT_OUTCOME} ( OTHERWISE | {_BREACH} ) STOP? $",
    {"Sales must be 500 or less; reject any that are not.": "sales > 500"},
)
def _must_and_the_outcome_if_not(match: Match) -> SentencePart | None:
    return _requirement(match)


@PARTS.add(
    f"{_DEMAND} COMMA|STOP|COLON+ {_IF_SO} COMMA|THEN* {_OUTCOME}",
    {"Sales may not exceed 500. If they do, reject.": "sales > 500"},
)
def _must_not_and_if_so(match: Match) -> SentencePart | None:
    is_denied = any(token.kind == "NOT" or token.text == "never" for token in match["demand"])
    return _requirement(match) if is_denied else None


@PARTS.add(
    f"{_DEMAND} COMMA|STOP|COLON+ {_SHORT_OUTCOME} {_IF_SO} STOP? $",
    {"Sales may not exceed 500. Reject them if they do.": "sales > 500"},
)
def _must_not_and_the_outcome_if_so(match: Match) -> SentencePart | None:
    return _must_not_and_if_so(match)


def frame_of(tokens: Sequence[Token], lexicon: Lexicon) -> Frame:
    """`tokens` are those of the whole explanation, with each label as a LABEL."""
    frame = Frame()
    text = TokenText(ASIDES.apply(tokens, lexicon), lexicon)
    for rule in PARTS.rules:
        while not frame.requirement and (found := text.find(rule)):
            role, own, rest = found[1]
            if role == "requirement":
                frame.requirement = words_of(own)
            elif role == "exception":
                frame.exceptions.append(words_of(own))
            else:
                frame.restrictions.append(words_of(own))
            text = TokenText(rest, lexicon)
    frame.rule = words_of(text.tokens)
    return frame
