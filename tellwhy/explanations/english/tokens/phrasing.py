"""Rules that join neighbouring tokens which mean one thing: `greater than or equal to`."""

from dataclasses import replace

from tellwhy.explanations.english.tokens.patterns import Match, Rewrites
from tellwhy.explanations.english.tokens.token import (
    DEFINED,
    QUANTITIES,
    Token,
    Values,
    kind_at,
    next_kind,
    words_of,
)
from tellwhy.explanations.language.amounts import FRACTIONS, Amount
from tellwhy.explanations.language.content_words import PERIODS
from tellwhy.explanations.language.function_words import INTENSIFIERS, Comparison, Grade
from tellwhy.explanations.language.thesaurus import ranks
from tellwhy.explanations.language.units import UNITS
from tellwhy.explanations.language.words import Word

PHRASES = Rewrites()

_QUANTITY = "AMOUNT|DATE|CALENDAR"
_OPERANDS = (*QUANTITIES, "COLUMN", "VALUE", "STAT", "QUOTED", "OR", "CMP")
_ONWARDS = {"up": 1, "upwards": 1, "upward": 1, "onwards": 1, "onward": 1, "down": -1}


@PHRASES.add(
    """( QUANTIFIER|AMOUNT|VALUE|SUFFIX|DATE | AMOUNT WORD | !the|its COLUMN ) it=( mean that? ) (
    !COLUMN | $ )""",
    {"Sales over 500 mean a rejection.": "sales > 500"},
)
def _mean_as_a_verb(match: Match) -> list[Token]:
    return match.joined("CUE")


PHRASES.joins(
    "matches",
    "COLUMN it=match|matches FILLER* COLUMN",
    "CMP",
    {"Reject if the origin matches the destination.": "origin = `destination`"},
    Comparison("="),
)
PHRASES.joins(
    "a column's word as the last verb",
    "QUANTIFIER it=COLUMN a|an $",
    "WORD",
    {"Sales over 500 usually weigh a rejection.": "unread"},
)


@PHRASES.add(
    f"{'|'.join(INTENSIFIERS)} grade=GRADE", {"Reject very high sales.": "sales is very high"}
)
def _intensified(match: Match) -> list[Token]:
    grade = match["grade"][0].grade
    degree = grade.degree if grade.degree == "comparative" else INTENSIFIERS[match.token.text]
    return match.joined("GRADE", replace(grade, degree=degree))


@PHRASES.add(
    "more|less grade=GRADE",
    {"Reject orders more expensive than $20.": "price > 20"},
)
def _more_of_an_adjective(match: Match) -> list[Token] | None:
    grade, sign = match["grade"][0].grade, 1 if match.token.text == "more" else -1
    if not grade.measure:
        return None
    return match.joined("GRADE", Grade(grade.sign * sign, "comparative", grade.measure))


@PHRASES.add(
    "the it=( most|least grade=GRADE )",
    {"Reject the most expensive tenth of orders.": "price >= top(price, 10%)"},
)
def _most_of_an_adjective(match: Match) -> list[Token]:
    grade, sign = match["grade"][0].grade, 1 if match.token.text == "most" else -1
    return match.joined("GRADE", Grade(grade.sign * sign, "very", grade.measure))


@PHRASES.add(
    "very|quite|fairly|extremely|slightly|significantly|somewhat word=QUANTIFIER",
    {"Sales over 500 are quite often rejected.": "sales > 500"},
)
def _stressed_quantifier(match: Match) -> list[Token]:
    return match.joined("QUANTIFIER", match["word"][0].meaning)


@PHRASES.add(
    "WORD&~drop|~dip|~sink|falling side=below|under | WORD&~rise|rose|risen|~climb up=above|past",
    {"Reject if profit drops below 5.": "profit < 5", "Reject if profit drops over 5.": "unread"},
)
def _crossing_a_level(match: Match) -> list[Token]:
    return match.joined("CMP", Comparison("<" if match["side"] else ">"))


PHRASES.joins(
    "a bracket with nothing of weight",
    "LPAR FILLER RPAR",
    "FILLER",
    {"Reject if quantity is between 2 and 5 (inclusive).": "quantity between 2 and 5"},
)
PHRASES.joins(
    "than for then",
    "AMOUNT it=than it|they|the",
    "THEN",
    {"If sales are over 500 than it is rejected.": "sales > 500"},
)
PHRASES.joins(
    "he or she",
    "he|his OR|'/' FILLER",
    "FILLER",
    {"Reject a customer if he or she is insured.": "insured"},
)
PHRASES.joins(
    "a strong sign of",
    "a|an it=( WORD|GRADE&!#value|#down sign_of|indicator_of|indication_of|predictor_of )",
    "CUE",
    {"Sales over 500 are a strong sign of rejection.": "sales > 500"},
)
PHRASES.joins(
    "an arrow",
    f"it='=>' ( !{_QUANTITY}|THAN | $ )",
    "THEN",
    {"sales > 500 => reject": "sales > 500"},
)
PHRASES.joins(
    "a question and its answer",
    "it='?' !CMP|BE|VALUE|COLON&!#value&!no|yes|true|false",
    "THEN",
    {"No email? Reject.": "email is missing"},
)
PHRASES.joins(
    "an exclamation mark for not",
    "( ^ | AND|OR|IF|LPAR ) it='!' COLUMN|LPAR",
    "NOT",
    {"Reject if !insured": "not insured"},
)
PHRASES.joins(
    "whatever as a subject",
    "it=whatever #verb|BE|WORD|#partial",
    "FILLER",
    {"Reject whatever comes from the East.": "region is East"},
)


@PHRASES.add(
    "^ it=more|fewer|less ( of the )? ( #flag | VALUE | #rows&!#number )",
    {"More insured orders are rejected.": "insured"},
)
def _more_of_the_rows(match: Match) -> list[Token]:
    return match.joined(
        "QUANTIFIER", "more likely" if match.token.text == "more" else "less likely"
    )


@PHRASES.add(
    f"AMOUNT SUFFIX? a|an|per|each|every it={'|'.join(PERIODS)}&#value",
    {"phones: Customers paying over $80 a month are high.": "MonthlyCharges > 80"},
)
def _the_period_of_a_rate_is_no_value(match: Match) -> list[Token]:
    return [Token("WORD", match.token.words)]


@PHRASES.add(
    """it=( flag=#flag only|alone ) #rows|WORD|BE|CUE|QUANTIFIER
    | ( with|has|have|having only|just | only|just has|have|use|uses ) FILLER? had=#flag""",
    {"Reject insured-only orders.": "unread", "Reject orders with only insurance.": "unread"},
)
def _only_one_of_several(match: Match) -> list[Token] | None:
    """It says that other columns are no, and not which."""
    [flag] = match["flag"] + match["had"]
    if flag.meaning == DEFINED or kind_at(match.after, 0) == "CMP":
        return None
    link = match["it"][:1] * (match.token.kind == "WITH")
    return [*link, Token("HEDGE", words_of(match["it"][len(link) :]), columns=flag.columns)]


@PHRASES.add(
    "it=!VALUE|COMMA|AND|OR ( COMMA !VALUE|COMMA )* COMMA|AND|OR|'/'+ other=VALUE|AMOUNT&#value",
    {"Reject first or second class orders.": 'mode in ["First Class", "Second Class"]'},
)
def _a_value_that_shares_its_last_word(match: Match) -> list[Token] | None:
    other = match["other"][0]
    if other.kind == "AMOUNT" and not other.words[1:]:
        return None
    return _completed(match, other, (*match.token.words, *other.words[1:]))


@PHRASES.add(
    "other=VALUE ( COMMA VALUE )* COMMA|AND|OR|'/'+ it=!VALUE|COMMA|AND|OR",
    {"Reject orders paid by card online or instore.": 'payment in ["card online", "card instore"]'},
)
def _a_value_that_shares_its_first_word(match: Match) -> list[Token] | None:
    other = match["other"][0]
    return _completed(match, other, (*other.words[:-1], *match.token.words))


@PHRASES.add(
    "it=COLUMN ( COMMA FILLER? COLUMN )* COMMA? AND|OR|NOR FILLER? other=COLUMN",
    {
        "Reject if either the order or the ship date is in 2025.": (
            "year(order date) = 2025 or year(ship date) = 2025"
        )
    },
)
def _a_column_that_shares_its_last_word(match: Match) -> list[Token] | None:
    token, other = match.token, match["other"][0]
    found = match.lexicon.tokens((*token.words, other.words[-1])) if other.words[1:] else []
    if len(found) != 1 or not found[0].columns or found[0].partial or token.meaning == DEFINED:
        return None
    return [replace(found[0], words=token.words)]


def _completed(match: Match, other: Token, words: tuple[Word, ...]) -> list[Token] | None:
    """The token as a value of the same column as its neighbour, alone or with the shared words."""
    token = match.token
    found = match.lexicon.tokens(words) if len(other.words) > 1 else []
    values = found[0].values if len(found) == 1 else token.values if token.kind == "WORD" else {}
    shared: Values = {
        name: cells for name, cells in values.items() if name in other.values and len(cells) == 1
    }
    return [Token("VALUE", token.words, values=shared)] if shared else None


PHRASES.joins(
    "what no other rule covers",
    """( IF | FILLER #rows? WITH? ) ( ( no | none_of FILLER* ) other|earlier|previous|above? ~rule
    above?
    ~cover|~match|~apply|~catch|~fire|~fit|~hold to?
    | BE? not yet|otherwise|already? covered|matched|caught|handled|decided
    ( above|elsewhere | by FILLER|OTHERWISE|another* other|earlier|previous|above? ~rule above? )?
    )""",
    "OTHERWISE",
    {"Reject anything that no other rule covers.": "always"},
)
PHRASES.joins(
    "coming under a number",
    "it=comes_under|come_under AMOUNT",
    "CMP",
    {"Reject if the quantity comes under 5.": "quantity < 5"},
    Comparison("<"),
)
PHRASES.joins(
    "from a number upwards",
    "from AMOUNT|DATE COLUMN? it=up|upwards|upward|onwards",
    "SUFFIX",
    {"Reject a quantity from 5 upwards.": "quantity >= 5"},
    Comparison(">="),
)
PHRASES.joins(
    "nothing as a number",
    "#number&!#flag BE? it=nothing|nil&!#value",
    "AMOUNT",
    {"Reject if returns are nil.": "returns = 0"},
    Amount(0),
)
PHRASES.joins(
    "the others",
    "( ^ | COMMA|STOP|AND|WHILE ) it=( the? others ) ( BE|CUE|WORD|QUANTIFIER | $ )",
    "OTHERWISE",
    {"The others are rejected.": "always"},
)
PHRASES.joins(
    "good to go",
    "BE it=good&!#value to",
    "CUE",
    {"Sales over 500 are good to reject.": "sales > 500"},
)
PHRASES.joins(
    "once",
    "( ^ | WORD ) it=once FILLER|COLUMN",
    "IF",
    {"Reject once sales exceed 500.": "sales > 500"},
)


PHRASES.joins(
    "the first few places",
    "the it=first AMOUNT&#plain TARGET|places|positions|spots",
    "CMP",
    {"league: Teams with over 70 points finish in the first four positions.": "`Pts.` > 70"},
    Comparison("<=", "top"),
)


@PHRASES.add("it=top|bottom TARGET", {"league: Over 70 points mean a top position.": "`Pts.` > 70"})
def _a_top_place(match: Match) -> list[Token]:
    return match.joined("GRADE", Grade(1 if match.token.text == "top" else -1, "plain", "quality"))


@PHRASES.add(
    f"top|bottom|#very it={'|'.join(FRACTIONS)}",
    {"Reject sales in the top tenth.": "sales >= top(sales, 10%)"},
)
def _a_part_of_the_rows(match: Match) -> list[Token]:
    return match.joined("AMOUNT", Amount(1 / FRACTIONS[match.token.text], form="fraction"))


@PHRASES.add("it=top|bottom AMOUNT", {"Reject sales in the top 40%.": "sales >= top(sales, 40%)"})
def _top_or_bottom(match: Match) -> list[Token]:
    return match.joined("CMP", Comparison("<=", match.token.text))


@PHRASES.add(
    f"it=( CMP|GRADE than ) | one=CMP|GRADE slip=then|that {_QUANTITY}|OR",
    {
        "Reject if quantity is greater than 5.": "quantity > 5",
        "Reject quantity less then 5.": "quantity < 5",
    },
)
def _than(match: Match) -> list[Token] | None:
    first, *others = match["it"]
    after = [*others[1:], *match.after]
    joined = replace(first, kind="CMP", words=first.words + others[0].words, values={})
    # `higher than others` grades a column; `higher than 5` compares it.
    has_operand = next_kind(after, 0) in _OPERANDS or any(
        token.values or token.text in ("today", "now", "double", "triple") for token in after[:1]
    )
    if first.kind == "GRADE":
        if not first.grade.sign or not has_operand:
            return None
        operator = ">" if first.grade.sign > 0 else "<"
        joined = replace(joined, meaning=Comparison(operator, first.grade.measure))
    return [joined, *others[1:]]


def _inclusive(token: Token) -> Comparison | None:
    """The inclusive comparison that `more`, `above` or `older` stands for."""
    if token.kind == "GRADE" and token.grade.degree == "comparative":
        return Comparison(">=" if token.grade.sign > 0 else "<=", token.grade.measure)
    if token.kind == "CMP" and token.comparison.operator in ("<", ">"):
        return Comparison(f"{token.comparison.operator}=", token.comparison.measure)
    if token.text in _ONWARDS:
        return Comparison(">=" if _ONWARDS[token.text] > 0 else "<=")
    return None


@PHRASES.add(
    """it=( one=CMP|GRADE OR|AND|'/' #equal|at|on|in than|to?
    | #equal|at|on|in|~meet OR|AND|'/' other=CMP|GRADE than|to? ) .""",
    {"Reject if quantity is greater than or equal to 5.": "quantity >= 5"},
)
def _or_equal(match: Match) -> list[Token] | None:
    comparison = _inclusive((match["one"] or match["other"])[0])
    return match.joined("CMP", comparison) if comparison else None


PHRASES.joins(
    "a plus after a number",
    f"{_QUANTITY} it='+'|plus|onwards|onward|minimum|min ( !AMOUNT&!#number | $ )",
    "SUFFIX",
    {"Reject if quantity is 5+.": "quantity >= 5"},
    Comparison(">="),
)


@PHRASES.add("AMOUNT it='+' COLUMN", {"Reject orders with 2+ quantity.": "quantity >= 2"})
def _a_plus_before_a_noun(match: Match) -> list[Token] | None:
    is_attached = match.token.words[0].is_glued and not match.after[0].words[0].is_glued
    return match.joined("SUFFIX", Comparison(">=")) if is_attached else None


@PHRASES.add(
    f"""{_QUANTITY} it=at_least|at_most|above|below|max|maximum|tops ( $ |
    BE|CUE|THEN|COMMA|AND|STOP|#rows )""",
    {"Reject if quantity is 5 at most.": "quantity <= 5"},
)
def _comparison_after_its_number(match: Match) -> list[Token]:
    is_plain = match.token.kind == "CMP" and match.token.text != "tops"
    return match.joined("SUFFIX", match.token.meaning if is_plain else Comparison("<="))


@PHRASES.add(
    f"{_QUANTITY}|VALUE|#value .{{0,3}}? it=( link=OR|AND word=CMP|GRADE|{'|'.join(_ONWARDS)} )",
    {"Reject if quantity is 5 or more.": "quantity >= 5"},
)
def _or_more(match: Match) -> list[Token] | None:
    word, before, after = match["word"][0], match.before, match.after
    if not (comparison := _inclusive(word)):
        return None
    if word.kind == "CMP":  # `5 and above`, but not `above 5 and below 9`
        dangling = next_kind(after, 0) not in (*QUANTITIES, "STAT", "VALUE")
        return match.joined("SUFFIX", comparison) if dangling and "than" not in word.text else None
    # `2 or more children`, but not `age above 50 or higher income`
    compared = any(t.kind == "CMP" and t.comparison.operator != "=" for t in before[-2:])
    is_apart = compared or match["link"][0].kind == "AND" or before[-1].kind not in QUANTITIES
    return (
        None if kind_at(after, 0) == "COLUMN" and is_apart else match.joined("SUFFIX", comparison)
    )


@PHRASES.add(
    "number=AMOUNT&#plain more=SUFFIX unit=WORD",
    {"Reject a weight of 5000 or more grams.": "weight_kg >= 5"},
)
def _a_unit_after_or_more(match: Match) -> list[Token] | None:
    if (unit := UNITS.get(match.text("unit"))) is None:
        return None
    number, more = match["number"][0], match["more"][0]
    measured = replace(number, meaning=replace(number.amount, unit=unit.name))
    return [measured, replace(more, words=more.words + match["unit"][0].words)]


PHRASES.joins(
    "between one and another",
    f"""BETWEEN FILLER|PREP* COLUMN? FILLER|PREP* {_QUANTITY}|#value WORD|COLUMN?
    it=AND {_QUANTITY}|#value""",
    "TO",
    {"Reject if quantity is between 2 and 5.": "quantity between 2 and 5"},
)


PHRASES.joins(
    "within two ends",
    "it=within FILLER* AMOUNT to|'-' AMOUNT",
    "BETWEEN",
    {"Reject a quantity within 2 to 5.": "quantity between 2 and 5"},
)


@PHRASES.add(
    f"low={_QUANTITY}|#value it=to|'-'|through|until|till|up_to high={_QUANTITY}|#value",
    {"Reject if quantity is 2-5.": "quantity between 2 and 5"},
)
def _from_one_to_another(match: Match) -> list[Token] | None:
    low, high = match["low"][0], match["high"][0]
    ends = [next(iter(end.values.values()), [end.text])[0] for end in (low, high)]
    is_ordered = ranks(ends) or any(match.lexicon.columns[name].order for name in low.values)
    is_a_range = (low.kind in QUANTITIES and high.kind != "VALUE") or is_ordered
    return match.joined("TO") if is_a_range else None
