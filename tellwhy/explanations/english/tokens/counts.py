"""Rules for how many conditions of a list must hold: `at least two of these`."""

from tellwhy.explanations.english.tokens.patterns import Match, Rewrites
from tellwhy.explanations.english.tokens.token import Count, Token, has_kind

COUNTS = Rewrites()

_THINGS = (
    "~condition|~criteria|criterion|~test|~check|~sign|~flag|~box|~thing|~factor|~point|~symptom"
    "|~indicator|~rule|~marker|~signal|~problem|~issue|~requirement"
)
_LISTING = ("COMMA", "STOP", "AND", "OR")
_HOLD = "~hold|~apply|true|met|present|~occur|~happen|satisfied|there|up"


@COUNTS.add(
    f"""( ~meet|~tick|~satisfy|~show|~hit|~match|~trip | on )? any? sign=CMP? number=AMOUNT&#plain
    more=SUFFIX?
    ( WORD? {_THINGS} )? ( out? of|among )? FILLER|following|below|#plain* ( WORD? {_THINGS} )?
    ( BE|~show? {_HOLD} )? FILLER? ( of|for FILLER #rows )? COLON?""",
    {
        "Reject if at least two of these hold: insured, quantity over 5, sales under 90.": (
            "at least 2 of (insured, quantity > 5, sales < 90)"
        ),
    },
)
def _so_many_of(match: Match) -> list[Token] | None:
    [number], signs = match["number"], match["sign"] + match["more"]
    texts = {token.text for token in match["it"]}
    if number.amount.value not in range(1, 10) or not has_kind(match.after[:-1], *_LISTING):
        return None
    is_bounded = bool(signs) or "any" in texts
    has_a_colon = match["it"][-1].kind == "COLON"
    if not texts & {"of", "among"}:  # `two or more hold:`, unlike `a quantity of 2 or more:`
        is_a_count = is_bounded and has_a_colon and match["it"][-2].kind == "WORD"
    else:  # `2 of the following`, unlike `a score of 2 of 5` and `over 3 of the items`
        has_tests = sum(token.kind in ("CMP", "COLUMN") for token in match.after) > 1
        is_announced = has_a_colon or bool(texts & {"these", "following"})
        is_a_count = is_announced or (is_bounded and (has_tests or number.text.isalpha()))
    operator = signs[-1].comparison.operator if signs else ">="
    return match.joined("COUNT", Count(operator, int(number.amount.value))) if is_a_count else None


@COUNTS.add(
    f"""exact=exactly|only?
    how=any_of|one_of|at_least_one_of|any_one_of|all_of|none_of|either|both|all|any #plain? of?
    ( these | the following )? {_THINGS}? ( BE? {_HOLD} )? COLON""",
    {"Reject if any of these apply: insured, quantity over 5.": "insured or quantity > 5"},
)
def _any_or_all_of(match: Match) -> list[Token]:
    how = match.text("how")
    operator = "all" if how in ("all", "all of", "both") else "<" if how == "none of" else ">="
    return match.joined("COUNT", Count("=" if match["exact"] else operator, 1))
