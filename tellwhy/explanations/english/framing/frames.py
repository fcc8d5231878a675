"""Cutting an explanation into its rule, its exceptions and what it requires."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tellwhy.explanations.english.framing.asides import ASIDES
from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.english.tokens.patterns import Match, Rules, Text
from tellwhy.explanations.english.tokens.token import Token, words_of
from tellwhy.explanations.language.function_words import DEMANDS
from tellwhy.explanations.language.words import Word

Words = tuple[Word, ...]


@dataclass
class Frame:
    rule: Words = ()
    exceptions: list[Words] = field(default_factory=list)  # where the rule does not apply
    restrictions: list[Words] = field(default_factory=list)  # where alone it applies
    requirement: Words = ()  # the rule applies where this is not met


class Part(NamedTuple):
    role: Literal["exception", "restriction", "requirement"]
    tokens: list[Token]
    rest: list[Token]


PARTS = Rules[Part]()

_BREAK = "COMMA|COLON? STOP|LPAR|'-'|but|however|though|although ( COMMA|but|however|though )*"
_ANY_BREAK = "COMMA|COLON|STOP|LPAR|but|however|though|although+"
_CASES = "cases=!STOP&!LABEL&!LPAR+?"
_END = "COMMA? though|however? RPAR? ( STOP | $ )"
_THIS = "( this|that|it|which|the ( rule|limit|check|cap|policy|one )? )"
_EXEMPT = (
    "exempt|exempted|excluded|excepted|exception|exceptions|spared|unaffected|immune|fine|ok|okay"
    "|waived|ignored|skipped"
)


def _part(match: Match, role: Literal["exception", "restriction"]) -> Part | None:
    rest = match.before + match["it"][-1:] * bool(match.after) + match.after
    has_a_rule = any(token.kind == "LABEL" for token in match.before)
    return (
        Part(
            role, match["cases"], [t for t in rest if t is not match["it"][-1] or t.kind == "STOP"]
        )
        if has_a_rule
        else None
    )


@PARTS.add(
    f"""{_BREAK} {_CASES} ( BE+ FILLER|always|all* {_EXEMPT} | BE* NOT|never BE? ~affect|~cover|~include|~count|subject
    | BE? a pass | ~stay|BE out of_scope|of scope? ) ( from|to|by|here|of {_THIS}? )? {_END}""",
    {
        "Reject sales over 500. Corporate accounts are exempt.": "sales > 500 and segment is not Corporate"
    },
)
def _some_are_exempt(match: Match) -> Part | None:
    return _part(match, "exception")


@PARTS.add(
    f"""{_ANY_BREAK} ( {_THIS}? BE* NOT|never BE? ~apply|applicable|~hold|~count|~cover|~include|~affect|~extend|meant
    | {_THIS} BE+ NOT? waived|lifted|suspended|ignored|skipped | {_THIS} BE NOT
    | ~ignore|~skip|~waive|~disregard {_THIS} | BE NOT BE|~apply {_THIS} )
    to|for|in|at|on|IF? {_CASES} {_END}""",
    {
        "Reject sales over 500. This does not apply to Corporate.": "sales > 500 and segment is not Corporate"
    },
)
def _this_does_not_apply(match: Match) -> Part | None:
    lifted = {"waived", "lifted", "suspended", "ignored", "skipped"}
    texts = {token.text for token in match["it"]}
    return None if texts & lifted and "not" in texts else _part(match, "exception")


@PARTS.add(
    f"""{_ANY_BREAK} ( ( the|one|only|sole|with|make|an )* exception|exceptions|exemption|exemptions|exclusion|exclusions COLON|BE|for|made|IF+
    | exempt|exclude|excluded|excludes|ignore|ignoring|skip|spare|leave|leaving out? COLON? | NOT counting|including|for|IF
    | {_THIS} excludes|exempts ) {_CASES} alone|out? {_END}""",
    {"Reject sales over 500. Exception: Corporate.": "sales > 500 and segment is not Corporate"},
)
def _an_exception(match: Match) -> Part | None:
    texts = [token.text for token in match["it"]]
    leaves_out = not {"leave", "leaving"} & set(texts) or {"out", "alone"} & set(texts)
    is_paused = match["it"][0].kind != "COMMA" or "not" not in texts[1:2]
    return _part(match, "exception") if leaves_out and (is_paused or "counting" in texts) else None


@PARTS.add(
    f"STOP|LPAR|'-' but? UNLESS COLON? {_CASES} {_END}",
    {
        "Reject sales over 500 or insured orders. Unless it is Corporate.": "(sales > 500 or insured) and segment is not Corporate"
    },
)
def _unless_after_a_break(match: Match) -> Part | None:
    return _part(match, "exception")


@PARTS.add(
    f"""{_BREAK} ( {_THIS}? ( only ~apply|~hold | ~apply|~hold only | BE only | BE? limited|restricted )
    | only ) to|for|in|at|on|IF {_CASES} {_END}""",
    {
        "Reject sales over 500. This only applies to Corporate.": "sales > 500 and segment is Corporate"
    },
)
def _this_only_applies(match: Match) -> Part | None:
    return _part(match, "restriction")


@PARTS.add(
    f"{_BREAK} ( {_THIS}? ~apply to | for )? {_CASES} only {_END}",
    {"Reject sales over 500 (Corporate only).": "sales > 500 and segment is Corporate"},
)
def _these_only(match: Match) -> Part | None:
    return _part(match, "restriction")


_DOES_NOT = "( FILLER|one? BE* NOT|~fail|~fall ( BE|one|so|met|short|~comply|~meet|the|case|this|that|it|true )* )"
_BREACH = (
    f"( IF|where {_DOES_NOT} | FILLER* #rows? that|who|which {_DOES_NOT}"
    " | any? ~violation|~breach|~failure|~offender|~violator | non compliant #rows? )"
)


@PARTS.add(
    f"""^ demand=!LABEL+? COMMA|STOP|COLON|AND* ( link=OTHERWISE|OR | breach={_BREACH} ) COMMA|COLON|THEN*
    outcome=( FILLER|BE|CUE|PREP|NOT|WORD|TARGET|QUANTIFIER|#rows* LABEL .* )""",
    {
        "Sales must be 500 or less, otherwise reject.": "sales > 500",
        "Quantity must be under 5 or we reject the order.": "quantity >= 5",
        "Corporate orders need insurance. If not, reject.": "segment is Corporate and not insured",
    },
)
def _must_or_else(match: Match) -> Part | None:
    demand, link = match["demand"], match["link"]
    is_demanded = any(token.text in DEMANDS for token in demand)
    is_plain = link and link[0].text in (
        "otherwise",
        "else",
        "or else",
        "failing which",
        "failing that",
    )
    is_a_list = (
        link and link[0].kind == "OR" and match["outcome"][0].kind in ("WORD", "VALUE", "NOT")
    )
    if not (is_demanded or is_plain) or (
        is_a_list and match["outcome"][0].text not in ("get", "face", "send", "go")
    ):
        return None
    return Part("requirement", demand, match["outcome"])


@PARTS.add(
    f"""^ demand=!LABEL+? COMMA|STOP|COLON|AND|THEN+ outcome=( FILLER|BE|WORD|PREP* LABEL FILLER|#rows* )
    ( OTHERWISE | {_BREACH} ) STOP? $""",
    {"Sales must be 500 or less; reject any that are not.": "sales > 500"},
)
def _must_and_the_outcome_if_not(match: Match) -> Part | None:
    is_demanded = any(token.text in DEMANDS for token in match["demand"])
    return Part("requirement", match["demand"], match["outcome"]) if is_demanded else None


def frame_of(tokens: Sequence[Token], lexicon: Lexicon) -> Frame:
    """`tokens` are those of the whole explanation, with each label as a LABEL."""
    frame = Frame()
    text = Text(ASIDES.apply(tokens, lexicon), lexicon)
    for rule in PARTS.rules:
        while not frame.requirement and (found := text.find(rule)):
            role, own, rest = found[1]
            if role == "requirement":
                frame.requirement = words_of(own)
            else:
                (frame.exceptions if role == "exception" else frame.restrictions).append(
                    words_of(own)
                )
            text = Text(rest, lexicon)
    frame.rule = words_of(text.tokens)
    return frame
