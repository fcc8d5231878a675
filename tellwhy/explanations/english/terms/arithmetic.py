"""Rules for sums, differences, products and ratios of columns."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from tellwhy.explanations.english.tokens.derived import RATIO, term_of
from tellwhy.explanations.english.tokens.patterns import Match, Rewrites
from tellwhy.explanations.english.tokens.token import Token, kind_at
from tellwhy.explanations.language.amounts import Amount
from tellwhy.explanations.language.function_words import Comparison
from tellwhy.explanations.language.thesaurus import MEASURES
from tellwhy.explanations.language.units import UNITS, convert
from tellwhy.explanations.language.words import abbreviates
from tellwhy.explanations.rules.terms import Absolute, Arithmetic, Term

ARITHMETIC = Rewrites()

_OPERATORS = {
    "+": "+", "plus": "+", "-": "-", "minus": "-", "less": "-", "*": "*", "x": "*", "\u00d7": "*",
    "times": "*", "multiplied": "*", "/": "/", "\u00f7": "/", "divided": "/", "per": "/",
}  # fmt: skip
_SIGN = "|".join(f"'{sign}'" for sign in _OPERATORS)
_NUMBER = "COLUMN&#number"
_THE = "FILLER&!'/'&!'*'*"
_TEST = "( BETWEEN? AMOUNT TO | CMP )? AMOUNT SUFFIX?"
_SEVERAL = f"{_THE} {_NUMBER} ( COMMA {_THE} {_NUMBER} )* COMMA? AND {_THE} {_NUMBER}"


class Measured(NamedTuple):
    term: Term
    unit: str | None


def _measured(match: Match, token: Token) -> Measured | None:
    if token.kind == "AMOUNT":
        return Measured(token.amount.value, token.amount.unit)
    column = match.lexicon.columns.named_by(token, "number")
    return Measured(term_of(column), column.unit) if column else None


def _combined(left: Measured | None, sign: str, right: Measured | None) -> Measured | None:
    """None for units that cannot meet, as in kilos plus dollars."""
    if left is None or right is None:
        return None
    if sign == "*":
        left, right = (
            Measured(Arithmetic(side.term, "/", 100), None) if side.unit == "%" else side
            for side in (left, right)
        )
        units = [side.unit for side in (left, right) if side.unit not in (None, RATIO)]
        return Measured(
            Arithmetic(left.term, sign, right.term), units[0] if len(units) == 1 else None
        )
    are_known = left.unit and right.unit and RATIO not in (left.unit, right.unit)
    factor = convert(1, right.unit or "", left.unit or "") if are_known else 1
    if factor is None and sign != "/":
        return None
    if factor not in (1, None):
        right = Measured(Arithmetic(right.term, "*", factor or 1), left.unit)
    term = Arithmetic(left.term, sign, right.term)
    if sign != "/":
        return Measured(term, left.unit or right.unit)
    is_plain = (
        isinstance(right.term, int | float) or factor is None or (left.unit and not right.unit)
    )
    return Measured(term, left.unit if is_plain else RATIO)


def _column(
    match: Match, found: Measured | None, place: Sequence[Token] = ()
) -> list[Token] | None:
    return found and [match.lexicon.columns.derive(*found, place or match["it"])]


def _columns(match: Match, group: str) -> list[Measured | None]:
    return [_measured(match, token) for token in match[group] if token.kind == "COLUMN"]


def _pair(match: Match, sign: str) -> Measured | None:
    return _combined(_columns(match, "one")[0], sign, _columns(match, "other")[0])


def _sum(match: Match) -> Measured | None:
    return reduce(lambda total, part: _combined(total, "+", part), _columns(match, "parts"))


def _formula(match: Match, tokens: list[Token]) -> Measured | None:
    """Operands and signs in turn, with products worked out before sums."""
    operands = [_measured(match, token) for token in tokens[::2]]
    signs = [_OPERATORS[token.text] for token in tokens[1::2]]
    for level in ("*/", "+-"):
        while (at := next((k for k, sign in enumerate(signs) if sign in level), None)) is not None:
            operands[at : at + 2] = [_combined(operands[at], signs.pop(at), operands[at + 1])]
    return operands[0]


@ARITHMETIC.add(
    f"one={_NUMBER} ( per | for|in every|each ) number=AMOUNT&#plain other={_NUMBER}",
    {"Reject if there are over 2 returns per 100 quantity.": "returns / (quantity / 100) > 2"},
)
def _so_many_per_hundred(match: Match) -> list[Token] | None:
    lots = _combined(_columns(match, "other")[0], "/", _measured(match, match["number"][0]))
    return _column(match, _combined(_columns(match, "one")[0], "/", lots))


@ARITHMETIC.add(
    f"one={_NUMBER} per unit=WORD|unit of other={_NUMBER}",
    {"Reject if the price per kilo of weight is over 2.": "price / weight_kg > 2"},
)
def _per_unit_of(match: Match) -> list[Token] | None:
    other, unit = _columns(match, "other")[0], match.text("unit")
    if other is None or not (unit == "unit" or (other.unit and is_unit(unit, other.unit))):
        return None
    return _column(match, _pair(match, "/"))


def is_unit(written: str, unit: str) -> bool:
    return written in UNITS and UNITS[written].name == unit


_OPERAND = f"{_THE} #number|AMOUNT"
_CHAIN = f"#number|AMOUNT ( {_SIGN}&!SUFFIX by? {_OPERAND} ){{1,9}}"


def _chain(match: Match) -> list[Token] | None:
    tokens = [
        token
        for token in match["chain"]
        if token.text in _OPERATORS or token.kind in ("COLUMN", "AMOUNT")
    ]
    if not any(token.kind == "COLUMN" for token in tokens):
        return None
    texts = [token.text for token in tokens]
    # In `sales over 5 - profit below 0` the dash is a pause, and in `$300 per night` no division.
    is_led_by_a_number = tokens[0].kind == "AMOUNT" and _OPERATORS[texts[1]] != "*"
    is_pause = (
        texts[1] in ("-", "less")
        and tokens[2].kind == "AMOUNT"
        and kind_at(match.after, 0) not in ("CMP", "BE", "RPAR")
    )
    if is_pause or (is_led_by_a_number and match["it"][-1].kind != "RPAR"):
        return None
    return _column(match, _formula(match, tokens))


@ARITHMETIC.add(
    f"the|its|their|IF it=( WORD|COLUMN|net&!{_SIGN}{{1,3}} LPAR '='? chain=( {_CHAIN} ) RPAR )",
    {"Reject if the profit margin (profit / sales) is under 5%.": "profit / sales < 0.05"},
)
def _a_name_and_its_formula(match: Match) -> list[Token] | None:
    return _chain(match)


@ARITHMETIC.add(
    f"LPAR chain=( {_CHAIN} ) RPAR",
    {"Reject if (sales - profit) / quantity > 40.": "(sales - profit) / quantity > 40"},
)
def _a_formula_in_brackets(match: Match) -> list[Token] | None:
    return _chain(match)


@ARITHMETIC.add(
    f"chain=( {_CHAIN} )",
    {
        "Reject if Profit / Sales is above 30%.": "profit / sales > 0.3",
        "Reject if sales plus profit times 2 is over 900.": "sales + profit * 2 > 900",
    },
)
def _a_formula(match: Match) -> list[Token] | None:
    return _chain(match)


@ARITHMETIC.add(
    f"""( sum|total of | combined|total|summed ) parts=( {_SEVERAL} ) combined|together?""",
    {"Reject if the sum of sales and profit is over 900.": "sales + profit > 900"},
)
def _the_sum_of(match: Match) -> list[Token] | None:
    is_sum = match["it"][0].text != "total" or match["it"][1].text == "of"
    return _column(match, _sum(match)) if is_sum else None


@ARITHMETIC.add(
    f"""parts=( {_SEVERAL} ) link=( BE|NOT )* ( ( added|taken|put )? together|combined|in_total (
    ~total|~make | ~come|~add|~sum up_to|to )?
    | ~add|~sum ( up_to | to ) | ~total | ~come to )""",
    {"Reject if sales and profit add up to more than 900.": "sales + profit > 900"},
)
def _adding_up_to(match: Match) -> list[Token] | None:
    found = _column(match, _sum(match), match["parts"])
    return found and found + match["link"]


@ARITHMETIC.add(
    f"kind=product|average|mean of parts=( {_SEVERAL} )",
    {"Reject if the average of sales and profit is over 400.": "(sales + profit) / 2 > 400"},
)
def _the_product_or_mean_of(match: Match) -> list[Token] | None:
    parts = _columns(match, "parts")
    if match.text("kind") == "product":
        return _column(match, reduce(lambda one, other: _combined(one, "*", other), parts))
    return _column(match, _combined(_sum(match), "/", Measured(len(parts), None)))


@ARITHMETIC.add(
    f"""ratio|proportion of|between {_THE} one={_NUMBER} to|AND|over {_THE} other={_NUMBER}""",
    {"Reject if the ratio of profit to sales is under 0.1.": "profit / sales < 0.1"},
)
def _the_ratio_of(match: Match) -> list[Token] | None:
    return _column(match, _pair(match, "/"))


@ARITHMETIC.add(
    f"""one={_NUMBER} ( to | as a percentage|percent|share|fraction|proportion|'%' of | relative_to
    )
    {_THE} other={_NUMBER} ratio=ratio?""",
    {
        "Reject if the profit-to-sales ratio is under 10%.": "profit / sales < 0.1",
        "Reject if profit as a share of sales is under 10%.": "profit / sales < 0.1",
    },
)
def _one_as_a_share_of_another(match: Match) -> list[Token] | None:
    if match["it"][1].text == "to" and not match["ratio"]:
        return None
    words = [word for token in match["it"] if token not in match["ratio"] for word in token.words]
    if any(abbreviates(" ".join(w.text for w in words), name) for name in match.lexicon.columns):
        ratio = [Token("FILLER", token.words) for token in match["ratio"]]
        return [Token("HEDGE", tuple(words)), *ratio]  # it may as well be the column `dti`
    found = _pair(match, "/")
    if any(token.text in ("percentage", "percent", "%") for token in match["it"]):
        found = found and Measured(Arithmetic(found.term, "*", 100), "%")
    return _column(match, found)


@ARITHMETIC.add(
    f"""( difference|gap|spread between {_THE} )? one={_NUMBER} verb=( AND | BE*
    differs_from|differ_from|different_from )
    {_THE} other={_NUMBER} how=( BE* ~differ? by )?""",
    {
        "Reject if sales and profit differ by more than 500.": "abs(sales - profit) > 500",
        "Reject if the gap between sales and profit is over 500.": "abs(sales - profit) > 500",
    },
)
def _the_difference_between(match: Match) -> list[Token] | None:
    is_named = match["it"][0].text in ("difference", "gap", "spread")
    differs = match["how"] and "differ" in match.text("how") + match.text("verb")
    found = _pair(match, "-") if is_named or differs else None
    amount = next((token.amount for token in match.after[:3] if token.kind == "AMOUNT"), None)
    if found and amount and amount.unit == "%" != found.unit:
        found = _combined(found, "/", _columns(match, "other")[0])
    return _column(match, found and Measured(Absolute(found.term), found.unit))


def _excess(match: Match, sign: Token, *, either_way: bool = False) -> list[Token] | None:
    """By how much one column passes another: in its own unit, or as a share of the other."""
    one, other = _columns(match, "one")[0], _columns(match, "other")[0]
    is_above = either_way or sign.comparison.operator == ">"
    found = _combined(*((one, "-", other) if is_above else (other, "-", one)))
    amount = [token.amount for token in match["test"] if token.kind == "AMOUNT"][-1]
    if found and amount.unit == "%" != found.unit:
        found = _combined(found, "/", other)
    if found and either_way:
        found = Measured(Absolute(found.term), found.unit)
    test = match["test"]
    if len(test) == 1:  # to exceed it by 10 is to exceed it by that or more
        test = [Token("CMP", test[0].words[:1], Comparison(">=")), *test]
    column = _column(match, found, match["one"]) if amount.form != "times" else None
    return column and column + match["link"] + test


_LINK = "link=BE|NOT|FILLER|#verb&!COLUMN*"


@ARITHMETIC.add(
    f"one={_NUMBER} {_LINK} sign=CMP&#up|#down {_THE} other={_NUMBER} by test=( {_TEST} )",
    {"Reject if sales exceed profit by more than 500.": "sales - profit > 500"},
)
def _exceeding_by(match: Match) -> list[Token] | None:
    sign = match["sign"][0]
    return _excess(match, sign) if sign.comparison.operator in ("<", ">") else None


@ARITHMETIC.add(
    f"""one={_NUMBER} {_LINK} test=( {_TEST} ) points|units? sign=CMP&#up|#down {_THE}
    other={_NUMBER}""",
    {"Reject if sales are at least 20% higher than the price.": "(sales - price) / price >= 0.2"},
)
def _so_much_more_than(match: Match) -> list[Token] | None:
    operator, test = match["sign"][0].comparison.operator, match["test"]
    if not any(token.kind == "AMOUNT" and token.amount.form == "times" for token in test):
        return _excess(match, match["sign"][0]) if operator in ("<", ">") else None
    is_a_multiple = operator == ">" and test[0].kind == "CMP"  # `over 3 times higher than`
    return [*match["one"], *match["link"], *test, *match["other"]] if is_a_multiple else None


@ARITHMETIC.add(
    f"one={_NUMBER} {_LINK} test=( within AMOUNT ) of {_THE} other={_NUMBER}",
    {"Reject if sales are within 10% of the price.": "abs((sales - price) / price) <= 0.1"},
)
def _within_so_much_of(match: Match) -> list[Token] | None:
    return _excess(match, match["test"][0], either_way=True)


@ARITHMETIC.add(
    f"sign=CMP share=AMOUNT&#share|#fraction of? {_THE} other={_NUMBER} BE+ one={_NUMBER}",
    {"Reject if over 20% of the quantity was returned.": "returns > 0.2 * quantity"},
)
def _a_share_of_one_is_another(match: Match) -> list[Token]:
    one = replace(match["one"][0], words=match.token.words)
    return [one, *match["sign"], *match["share"], *match["other"]]


@ARITHMETIC.add(
    f"""sign=CMP? factor=AMOUNT&#times|#fraction as many|much one={_NUMBER} as {_THE}
    other={_NUMBER}""",
    {"Reject orders with over twice as much quantity as returns.": "quantity > 2 * returns"},
)
def _twice_as_many(match: Match) -> list[Token]:
    sign = match["sign"] or [Token("CMP", match["factor"][0].words, Comparison(">="))]
    return [
        replace(match["one"][0], words=match["it"][0].words),
        *sign,
        *match["factor"],
        *match["other"],
    ]


@ARITHMETIC.add(
    """loss=( loss making | unprofitable | sold? at a loss | ~make|~show|~run a loss | ~lose money
    | in
    the red )
    | profitable | ~make|~turn a profit""",
    {"Reject loss-making orders.": "profit < 0"},
)
def _making_a_loss(match: Match) -> list[Token] | None:
    lexicon = match.lexicon
    names = [
        name
        for name, column in lexicon.columns.items()
        if column.kind == "number" and set(lexicon.words_in(name)) & set(MEASURES["profit"])
    ]
    has_own = any(
        token.values or (token.columns and token.columns[0] not in names and token.text != "sold")
        for token in match["it"]
    )
    if (
        len(names) != 1
        or has_own
        or kind_at(match.after, 0) in ("CMP", "AMOUNT")
        or any(t.text == "of" for t in match.after[:1])
    ):
        return None
    words = match["it"][0].words
    sign = Token("CMP", words, Comparison("<" if match["loss"] else ">"))
    return [
        Token("COLUMN", words, columns=(names[0],)),
        sign,
        Token("AMOUNT", match["it"][-1].words, Amount(0)),
    ]


@ARITHMETIC.add(
    f"#number BE* it=( factor=#times|#fraction|#share of? {_THE} other=#number more=SUFFIX )",
    {"Reject if sales are three times the price or more.": "sales >= 3 * price"},
)
def _a_multiple_or_more(match: Match) -> list[Token]:
    sign = Token("CMP", match.token.words, match["more"][0].meaning)
    return [sign, *match["factor"], *match["other"]]
