"""Rules that take out what a sentence says besides its rule."""

from collections.abc import Sequence

from tellwhy.explanations.english.tokens.patterns import Match, Rewrites
from tellwhy.explanations.english.tokens.token import QUANTITIES, Token
from tellwhy.explanations.language.content_words import LIMITING, is_plural
from tellwhy.explanations.language.words import phrases, stem

ASIDES = Rewrites()

_HEADINGS = (
    "rule|step|priority|policy|section|clause|item|para|paragraph|article|point|guideline|check"
    "|criterion|condition|case|control|test|no|number|line|tier|level|stage|sop"
)
_NOTICES = (
    "note|nb|reminder|important|update|fyi|remember|tip|warning|caution|guidance|summary|rule|policy"
    "|instruction|memo|heads|general|house|standing|new|hard|golden|simple|basic|please|first|second"
    "|third|finally|lastly|also|next"
)
_MARKS = "COLON|STOP|RPAR"
_CLAUSE = "!STOP&!LABEL"
_TELLING = ("VALUE", "CMP", "MISSING", "TEXT", "SUFFIX", "GRADE", "QUOTED", "COUNT", *QUANTITIES)


def _tests_something(tokens: Sequence[Token]) -> bool:
    return any(t.kind in _TELLING or (t.kind == "COLUMN" and not t.partial) for t in tokens)


def _holds_a_rule(tokens: Sequence[Token]) -> bool:
    return any(token.kind == "LABEL" for token in tokens) and (
        _tests_something(tokens) or any(token.kind in ("OTHERWISE", "COLUMN") for token in tokens)
    )


def limits(tokens: Sequence[Token]) -> bool:
    """Whether a remark could narrow, widen or lift the rule beside it."""
    return any(
        (token.kind in ("IF", "UNLESS", "OTHERWISE", "LABEL") and "because" not in token.text)
        or any(stem(word.text) in LIMITING for word in token.words)
        for token in tokens
    )


def _dropped(match: Match, is_aside: bool) -> list[Token] | None:
    return [] if is_aside and _holds_a_rule(match.before + match.after) else None


@ASIDES.add(
    f"""^ ( '-'|'*'|'•'|'#'|'§' )* ( LPAR? mark=AMOUNT&#plain ( STOP AMOUNT )* WORD? {_MARKS}
    | LPAR? letter=. RPAR | code=WORD|QUOTED COLON | section=AMOUNT&#plain | '-'|'*'|'•' )""",
    {
        "3. Reject sales over 500.": "sales > 500",
        "(c) Reject sales over 500.": "sales > 500",
        "4.2 Reject sales over 500.": "sales > 500",
        "R12: Reject sales over 500.": "sales > 500",
    },
)
def _numbering(match: Match) -> list[Token] | None:
    if match["letter"]:
        return _dropped(match, len(match.text("letter")) < 4)
    if match["code"]:
        text = match.text("code")
        return _dropped(match, any(map(str.isdigit, text)) and not match["code"][0].values)
    if match["section"]:  # unlike `2.5 or more`
        following = match.after[0].words[0].raw if match.after else ""
        return _dropped(
            match,
            "." in match.text("section")
            and following.istitle()
            and match.after[0].kind != "COLUMN",
        )
    return _dropped(match, not any(token.values for token in match["it"]))


@ASIDES.add(
    f"""^ word={_HEADINGS}|rules|table STOP? '#'? ( AMOUNT ( STOP AMOUNT )* WORD? | WORD | a )
    ( LPAR !RPAR* RPAR )? {_MARKS}|COMMA""",
    {
        "Rule 4: reject sales over 500.": "sales > 500",
        "Priority 1 - reject sales over 500.": "sales > 500",
    },
)
def _a_numbered_heading(match: Match) -> list[Token] | None:
    word = match["word"][0]
    is_a_test = (word.kind == "COLUMN" and not word.partial) or any(t.values for t in match["it"])
    return _dropped(match, not is_a_test)


@ASIDES.add(
    f"^ first={_NOTICES} rest=( WORD|FILLER|PREP|GRADE|#rows ){{0,4}} ( LPAR !RPAR* RPAR )? end=COLON|COMMA",
    {
        "Note for new staff: reject sales over 500.": "sales > 500",
        "Night shift: reject sales over 500.": "unread",
    },
)
def _a_notice(match: Match) -> list[Token] | None:
    first, rest = match["first"][0], match["rest"]
    is_adjective = match.text("first") not in (
        "note",
        "reminder",
        "memo",
        "guidance",
        "tip",
        "update",
    )
    names_a_rule = {t.text for t in rest} & {"rule", "policy", "note", "up", "guidance"}
    is_notice = not rest or (match["end"][0].kind == "COLON" and (not is_adjective or names_a_rule))
    is_named = any(t.kind == "VALUE" for t in rest) or (first.values and not rest)
    return _dropped(
        match,
        bool(is_notice)
        and not is_named
        and not (
            first.columns and not rest and match.after[:1] and match.after[0].kind == "QUOTED"
        ),
    )


@ASIDES.add(
    """^ ( per|according to? | as per|agreed|discussed|requested|of | under FILLER* WORD? policy|rules|guidelines
    | going forward | from now on | in my|our experience|view|opinion | for the record | to be clear|safe
    | as a precaution|policy | by policy | rule of thumb | in practice|short | effective immediately )
    !COMMA&!COLON&!LABEL&!VALUE&!DATE&!CMP{0,5} COMMA|COLON""",
    {"Per the finance team, reject sales over 500.": "sales > 500"},
)
def _an_opening_remark(match: Match) -> list[Token] | None:
    return _dropped(
        match, match.text("it")[:5] != "as of" or match.text("it")[6:] in ("now ,", "today ,")
    )


@ASIDES.add(
    """STOP|COMMA|COLON|AND|LPAR+ ( this|that|which|it ( rule|one )? )? always? BE?
    ( ~override|overriding|~trump|~beat|~outrank|~supersede|~win|~prevail|~take|has precedence|priority? | ~come first )
    ( over|above|OTHERWISE|all|every|any|FILLER|other|others|~rule|below|BE )* RPAR? STOP? $""",
    {"Reject sales over 500; this overrides everything else.": "sales > 500"},
)
def _a_claim_to_come_first(match: Match) -> list[Token] | None:
    return _dropped(match, True)


@ASIDES.add(
    "LPAR inner=!LPAR&!RPAR+ RPAR",
    {
        "Reject sales over 500 (see the handbook, page 4).": "sales > 500",
        "Reject sales over 500 (our profit on these is thin).": "sales > 500",
        "Reject sales over 500 (on holidays).": "unread",
    },
)
def _a_remark_in_brackets(match: Match) -> list[Token] | None:
    inner = match["inner"]
    first = inner[0].words[0].text
    if first in _CITING or (first == "since" and not any(t.kind == "DATE" for t in inner[:2])):
        return _dropped(match, not any(t.kind == "UNLESS" or t.text == "only" for t in inner))
    if first == "not" and any("word" in token.text for token in match.before):
        return _dropped(
            match, not any(token.kind == "VALUE" for token in inner)
        )  # what a whole word rules out
    is_clause = (
        inner[0].kind == "FILLER"
        and any(t.kind == "BE" or t.text.endswith(("s", "ed")) for t in inner[1:])
    ) or first in ("we", "they", "too")
    has_figures = any(t.kind in (*QUANTITIES, "QUOTED") for t in inner)
    is_a_name = inner[0].words[0].raw.istitle() and len(inner) < 3
    is_placed = inner[0].kind in ("PREP", "WITH", "WITHOUT", "OR", "AND", "NOT", "CMP", "TEXT")
    is_loose = not (
        _tests_something(inner) or is_a_name or is_placed or any(t.columns for t in inner)
    )
    is_loose &= len(inner) > 1 or not is_plural(first)
    return _dropped(match, not limits(inner) and not has_figures and (is_clause or is_loose))


_CITING = phrases(
    """see, per, cf, ref, source, because, as, agreed, added, updated, revised, introduced, signed,
    according, rule, policy, section, ticket, reason, note, new, changed, confirmed, requested"""
)


@ASIDES.add(
    """COMMA|COLON|STOP? ( link=because|because_of|due_to|owing_to|given_that|since|as
    | so that|we|they | in order to | to ~avoid|~prevent|~protect|~keep|~save|~stop|~ensure|~reduce|~limit|~comply|~control
    | the? reason|why|rationale COLON|BE|being | this|that BE because ) reason=!STOP+""",
    {
        "Reject sales over 500 because Corporate orders make the profit.": "sales > 500",
        "Reject it because sales are over 500.": "sales > 500",
    },
)
def _a_reason(match: Match) -> list[Token] | None:
    link, reason = match.text("link"), match["reason"]
    kept: list[Token] = []
    if not _holds_a_rule(match.before) or not _tests_something(match.before):
        comma = next((at for at, token in enumerate(reason) if token.kind == "COMMA"), None)
        kept = [] if match.before or comma is None else reason[comma + 1 :]
        if not (_holds_a_rule(kept) and _tests_something(kept)):
            return None
    if link in ("as", "since"):  # `mark it as spam`, `since 2020`
        has_verb = any(t.kind == "BE" or t.text in ("we", "they", "it") for t in reason[:8])
        is_paused = match.token.kind in ("COMMA", "COLON", "STOP")
        if not (has_verb or (is_paused and len(reason) > 2)) or reason[0].kind in (
            "LABEL",
            *QUANTITIES,
        ):
            return None
    # An exception after the reason still counts.
    rest = next(
        (at for at, t in enumerate(reason) if t.kind in ("UNLESS", "OTHERWISE") or t.text == "but"),
        None,
    )
    return kept or (reason[rest:] if rest else [])


@ASIDES.add(
    """AMOUNT|SUFFIX|COLUMN|VALUE|DATE|MISSING it=( is|are|means|looks|suggests|indicates|signals like? a|an?
    WORD|GRADE|FILLER|PREP|#partial{1,4} ) COMMA|COLON|STOP? so|therefore|hence|thus""",
    {"Sales over 500 are a data error, so reject them.": "sales > 500"},
)
def _a_verdict_before_so(match: Match) -> list[Token] | None:
    is_tested = any(
        token.kind in ("CMP", "SUFFIX", "VALUE", "MISSING", "GRADE", "NOT")
        for token in match.before
    )
    is_asked = any(token.kind == "IF" for token in match.before)
    return _dropped(match, is_tested and not is_asked and not any(t.values for t in match["it"]))


_COMMENT = f"this|that|it|they|these|those|we|such|there|our|the|too|thanks|i|no|nobody {_CLAUSE}*"


@ASIDES.add(
    f"STOP|'-' comment=( {_COMMENT} ) STOP? $ | ^ opening=( {_COMMENT} ) STOP",
    {
        "Reject sales over 500. We cannot afford them.": "sales > 500",
        "Reject sales over 500. This stops in the holidays.": "unread",
    },
)
def _a_comment(match: Match) -> list[Token] | None:
    comment = match["comment"] or match["opening"]
    is_grounded = any(t.kind in ("VALUE", "CMP", "MISSING", *QUANTITIES) for t in comment)
    is_a_clause = len(comment) > 2 or comment[0].text == "thanks"
    return _dropped(match, is_a_clause and not is_grounded and not limits(comment))
