"""Rules that take out what a sentence says besides its rule."""

import re
from collections.abc import Sequence

from tellwhy.explanations.english.tokens.patterns import Match, Rewrites
from tellwhy.explanations.english.tokens.token import QUANTITIES, Token, has_kind, kind_at
from tellwhy.explanations.language.content_words import LIMITING
from tellwhy.explanations.language.words import plain, stem

ASIDES = Rewrites()

_MARK = "COLON|STOP|RPAR"
_BRACKETS = "( LPAR !RPAR* RPAR )?"
_NUMBER = "#plain ( STOP AMOUNT )* WORD?"
_PLAIN = "!STOP|COMMA|COLON|LABEL|VALUE|DATE|CMP"
_TESTS = ("VALUE", "CMP", "MISSING", "TEXT", "SUFFIX", "GRADE", "QUOTED", "COUNT", *QUANTITIES)


_ALL_OTHERS = r"(every\w*|any\w*|all|(the )?other\w*|the rest)\b(?!.*\b(above|below|but|except)\b)"
_WINS = re.compile(
    r"(?<!not )(?<!n't )(?<!never )\b(overrid(es?|ing)|trumps?|beats?|outranks?|supersedes?|wins?"
    rf"|prevails?|comes? first|(takes?|has) (precedence|priority))( over)? {_ALL_OTHERS}"
    r"|\b(this|that|it|which)( rule| one)?( always)? (overrides|wins|prevails|comes first"
    r"|(takes|has) (precedence|priority))\W*$"
    r"|\b(regardless of|irrespective of|whatever) ((any|every)?(thing )?else|(all |any |the )*other"
    r" rules?)|\bno matter what( else|\W*$)"
)


def claims_to_win(sentence: str) -> bool:
    """Whether it says that it overrides every other rule."""
    return bool(_WINS.search(re.sub(r'"[^"]*"', "", plain(sentence).lower())))


def _holds_a_rule(match: Match, tokens: Sequence[Token]) -> bool:
    return has_kind(tokens, "LABEL") and (_tests(match, tokens) or has_kind(tokens, "OTHERWISE"))


def _tests(match: Match, tokens: Sequence[Token]) -> bool:
    """A number column that is only named has its test still to come."""
    columns = (match.lexicon.columns[t.columns[0]] for t in tokens if t.columns and not t.partial)
    return has_kind(tokens, *_TESTS) or any(c.is_flag or not c.is_ordered for c in columns)


def _names_a_column(tokens: Sequence[Token]) -> bool:
    return any(token.kind == "COLUMN" and not token.partial for token in tokens)


def _limits(tokens: Sequence[Token]) -> bool:
    """Whether a remark could narrow, widen or lift the rule beside it."""
    is_linked = has_kind(tokens, "IF", "UNLESS", "OTHERWISE", "LABEL")
    return is_linked or any(stem(word.text) in LIMITING for t in tokens for word in t.words)


def _dropped(match: Match, is_aside: bool = True) -> list[Token] | None:
    """Nothing is an aside unless a rule is left without it."""
    rest = match.before + match.after
    is_joined = has_kind(match.before[-1:], "NOT", "AND", "OR", "IF", "UNLESS", "LPAR", "CMP")
    is_aside = is_aside and not (match.token.kind == "LPAR" and is_joined)  # `not (...)`
    is_aside = is_aside and not has_kind(match["it"][:3], "LABEL")
    return [] if is_aside and has_kind(rest, "LABEL") and len(rest) > 1 else None


@ASIDES.add(
    f"""^ ( '-'|'*'|'•'+ | LPAR|'#'|'§'? {_NUMBER} {_MARK}
    | LPAR? a|b|c|d|e|f|g|h|i|ii|iii|iv|v|vi|vii|viii|ix|x STOP|RPAR | LPAR !COLUMN|VALUE|LABEL
    RPAR )""",
    {
        "3. Reject sales over 500.": "sales > 500",
        "(c) Reject sales over 500.": "sales > 500",
        "- Reject sales over 500.": "sales > 500",
        "(Holidays) Reject sales over 500.": "unread",
    },
)
def _numbering(match: Match) -> list[Token] | None:
    is_short = all(len(t.text) < 4 or not t.text.isalpha() for t in match["it"])
    return _dropped(
        match, is_short and not any(t.values for t in match["it"] if t.kind == "AMOUNT")
    )


@ASIDES.add("^ it=#plain LABEL|FILLER|WORD|IF|VALUE", {"4.2 Reject sales over 500.": "sales > 500"})
def _a_section_number(match: Match) -> list[Token] | None:
    return _dropped(match, "." in match.token.text and match.after[0].words[0].raw.istitle())


@ASIDES.add("^ WORD&!#value COLON", {"R12: Reject sales over 500.": "sales > 500"})
def _a_code(match: Match) -> list[Token] | None:
    return _dropped(match, any(map(str.isdigit, match.token.text)))


@ASIDES.add(
    f"""^ LPAR? (
    rule|step|priority|policy|section|clause|item|para|paragraph|article|point|guideline
    | check|criterion|condition|case|control|test|no|number|line|tier|level|stage|sop )
    STOP? '#'? ( {_NUMBER} | WORD | a ) {_BRACKETS} {_MARK}|COMMA""",
    {
        "Rule 4: reject sales over 500.": "sales > 500",
        "Priority 1 - reject sales over 500.": "sales > 500",
        "Grade A: reject.": "grade is A",
    },
)
def _a_numbered_heading(match: Match) -> list[Token] | None:
    is_a_test = _names_a_column(match["it"][:2]) or has_kind(match["it"][:3], "VALUE")
    return _dropped(match, not is_a_test and _tests(match, match.after))


@ASIDES.add(
    f"""^ ( please? note|nb|reminder|important|update|fyi|remember|tip|warning|caution|guidance
    | summary|rule|policy|instruction|memo|first|second|third|finally|lastly|also|next | heads up )
    {_BRACKETS} COLON|COMMA""",
    {"Reminder: reject sales over 500.": "sales > 500"},
)
def _a_notice(match: Match) -> list[Token] | None:
    is_a_test = match.token.values or (match.token.columns and kind_at(match.after, 0) == "QUOTED")
    return _dropped(match, not is_a_test)


@ASIDES.add(
    f"""^ ( note|reminder|memo|guidance|tip|update for|to|from {_PLAIN}|COLUMN{{1,4}}
    | general|house|standing|new|hard|golden|simple|basic|high|top|highest|low|company|team|our
    rule|policy|note|guidance|priority&!COLUMN ) {_BRACKETS} COLON""",
    {
        "Note for all staff: reject sales over 500.": "sales > 500",
        "House rule: reject sales over 500.": "sales > 500",
        "Night shift: reject sales over 500.": "unread",
    },
)
def _a_longer_notice(match: Match) -> list[Token] | None:
    return _dropped(match)


@ASIDES.add(
    f"""^ ( ( per|according to? | as per|agreed|discussed|requested ) {_PLAIN}{{0,5}}
    | under FILLER* WORD? policy|rules|guidelines | going forward | from now on | for the record
    | in my|our experience|view|opinion | to be clear|safe | as a precaution|policy | by policy
    | as of now|today | rule of thumb | in practice|short | effective immediately ) COMMA|COLON""",
    {"Per the finance team, reject sales over 500.": "sales > 500"},
)
def _an_opening_remark(match: Match) -> list[Token] | None:
    return _dropped(match)


@ASIDES.add(
    """STOP|COMMA|COLON|AND|LPAR+ ( this|that|which|it rule|one? )? always? BE?
    ( ~override|overriding|~trump|~beat|~outrank|~supersede|~win|~prevail | ~come first
    | ~take|has precedence|priority )
    over|above|OTHERWISE|all|every|FILLER|other|others|~rule|below|BE* RPAR? STOP? $""",
    {"Reject sales over 500; this overrides everything else.": "sales > 500"},
)
def _a_claim_to_come_first(match: Match) -> list[Token] | None:
    """`overrides the rule above` does not say which, and is left to stop the sentence."""
    return _dropped(match, claims_to_win(match.text("it")))


@ASIDES.add(
    f"COMMA|COLON as? per|according to? the|our {_PLAIN}|AMOUNT{{1,6}} ( STOP | $ )",
    {"Reject sales over 500, per the auditor's request.": "sales > 500"},
)
def _a_source(match: Match) -> list[Token] | None:
    return _dropped(match, not _names_a_column(match["it"]))


@ASIDES.add(
    """LPAR ( see|cf|ref|source|agreed|added|updated|revised|introduced|signed|according|rule|policy
    | section|changed|confirmed|requested | as? per the|our|policy|WORD&!~unit | as agreed|discussed
    | because|since|as|so|reason !AMOUNT|DATE|CALENDAR|COLUMN ) rest=!LPAR|RPAR* RPAR""",
    {
        "Reject sales over 500 (see the handbook, page 4).": "sales > 500",
        "Reject sales over 500 (per unit).": "unread",
    },
)
def _a_source_in_brackets(match: Match) -> list[Token] | None:
    first, second, *_ = match["it"][1:]
    is_a_rate = first.text == "per" and not match["rest"] and second.words[0].raw.islower()
    is_narrowed = has_kind(match["rest"], "UNLESS", "IF") or "only" in match.text("rest").split()
    return _dropped(match, not is_narrowed and not (is_a_rate and second.text != "policy"))


@ASIDES.add(
    """word|words|has_the_word|with_the_word .+ it=( LPAR not !LPAR|RPAR|VALUE+ RPAR
    | COMMA|COLON not just|only? as? a? part of FILLER|WORD|GRADE+
    | LPAR whole word|words only? RPAR )""",
    {"Reject if the note has the word win (not window).": 'note contains word "win"'},
)
def _what_a_whole_word_rules_out(match: Match) -> list[Token] | None:
    return _dropped(match)


@ASIDES.add(
    "LPAR inner=( FILLER|too !LPAR|RPAR|AMOUNT|DATE|QUOTED+ ) RPAR",
    {
        "Reject sales over 500 (our profit on these is thin).": "sales > 500",
        "Reject sales over 500 (the East is different).": "unread",
        "Reject if not (the order is insured).": "not insured",
    },
)
def _a_clause_in_brackets(match: Match) -> list[Token] | None:
    inner = match["inner"]
    has_a_verb = any(t.kind == "BE" or t.text.endswith("ed") for t in inner[1:])
    has_a_verb |= inner[0].text in ("we", "they", "it", "this", "these", "too")
    is_a_test = _names_a_column(inner) and any(
        t.values or t.kind in ("MISSING", "GRADE", "CMP") for t in inner[-2:]
    )
    is_a_test |= _names_a_column(inner[-1:])
    is_a_test &= inner[0].text not in ("our", "we")
    denies_a_value = has_kind(inner, "VALUE") and has_kind(inner, "NOT")
    return _dropped(match, has_a_verb and not (is_a_test or denies_a_value or _limits(inner)))


@ASIDES.add(
    "LPAR inner=( WORD|GRADE !LPAR|RPAR|COLUMN* ) RPAR",
    {
        "Reject sales over 500 (temporary measure).": "sales > 500",
        "Reject sales over 500 (holidays).": "unread",
    },
)
def _a_remark_in_brackets(match: Match) -> list[Token] | None:
    inner = match["inner"]
    may_be_a_value = len(inner) < 3 and (inner[-1].is_plural or inner[0].words[0].raw.istitle())
    is_loose = not has_kind(inner[1:], *_TESTS) and not any(token.values for token in inner)
    is_a_rate = inner[0].text == "per" or (len(inner) == 1 and inner[0].kind == "GRADE")
    return _dropped(match, is_loose and not (may_be_a_value or is_a_rate or _limits(inner)))


_BECAUSE = """( because|because_of|due_to|owing_to|given_that | so that|we|they | in order to
    | to ~avoid|~prevent|~protect|~keep|~save|~stop|~ensure|~reduce|~limit|~comply|~control
    | the? reason|why|rationale COLON|BE | this|that BE because )"""


def _without_the_reason(match: Match) -> list[Token] | None:
    """An exception after the reason still counts."""
    if not _holds_a_rule(match, match.before):
        return None
    reason = match["reason"]
    ends = (
        at for at, t in enumerate(reason) if t.kind in ("UNLESS", "OTHERWISE") or t.text == "but"
    )
    return reason[next(ends, len(reason)) :]


@ASIDES.add(
    f"COMMA|COLON|STOP? {_BECAUSE} reason=!STOP+",
    {
        "Reject sales over 500 because Corporate orders make the profit.": "sales > 500",
        "Reject it because sales are over 500.": "sales > 500",
    },
)
def _a_reason(match: Match) -> list[Token] | None:
    return _without_the_reason(match)


@ASIDES.add(
    """pause=COMMA|COLON|STOP? link=since|as
    reason=( FILLER&!a|an? !FILLER|LABEL|AMOUNT|DATE|CALENDAR|#date !STOP+ )""",
    {
        "Reject sales over 500, as we lose on them.": "sales > 500",
        "Reject East orders if the days since the ship date are over 5.": (
            "region is East and days(ship date, today) > 5"
        ),
    },
)
def _a_reason_after_as_or_since(match: Match) -> list[Token] | None:
    reason = match["reason"]
    is_a_clause = has_kind(reason[:8], "BE") or reason[0].text in ("we", "they", "it")
    is_a_clause |= len(reason) > 2 and bool(match["pause"] or match.text("link") == "since")
    may_be_a_test = not match["pause"] and has_kind(reason, "AMOUNT", "LABEL")
    return _without_the_reason(match) if is_a_clause and not may_be_a_test else None


@ASIDES.add(
    f"^ ( {_BECAUSE} | since|as FILLER ) !COMMA|STOP|LABEL|#date+ COMMA",
    {"Because refunds cost us, reject sales over 500.": "sales > 500"},
)
def _an_opening_reason(match: Match) -> list[Token] | None:
    return _dropped(match, _holds_a_rule(match, match.after))


@ASIDES.add(
    """AMOUNT|SUFFIX|COLUMN|VALUE|DATE|MISSING
    it=( is|are|means|looks|suggests|indicates|signals WORD|GRADE|FILLER|PREP|#partial{1,5} )
    COMMA|COLON|STOP? so|therefore|hence|thus""",
    {"Sales over 500 are a data error, so reject them.": "sales > 500"},
)
def _a_verdict_before_so(match: Match) -> list[Token] | None:
    is_tested = has_kind(match.before, "CMP", "SUFFIX", "VALUE", "MISSING", "GRADE", "NOT")
    is_a_test = match.before[-1].kind == "COLUMN" and kind_at(match["it"], 1) == "GRADE"
    is_a_test |= any(token.values for token in match["it"] if token.kind != "FILLER")
    return _dropped(match, is_tested and not is_a_test and not has_kind(match.before, "IF"))


_COMMENT = """( this|that|it|they|these|those|we|such|there|our|the|too|i|no|nobody
    !STOP|LABEL|VALUE|CMP|MISSING|AMOUNT|DATE|CALENDAR{2,} | thanks )"""


@ASIDES.add(
    f"STOP|'-' last={_COMMENT} STOP? $ | ^ first={_COMMENT} STOP",
    {
        "Reject sales over 500. We cannot afford them.": "sales > 500",
        "Reject sales over 500. This stops in the holidays.": "unread",
    },
)
def _a_comment(match: Match) -> list[Token] | None:
    comment = match["last"] + match["first"]
    is_whole = _holds_a_rule(match, match.before + match.after)
    return _dropped(match, is_whole and not _limits(comment))
