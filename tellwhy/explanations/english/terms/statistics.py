"""Rules for a column's place among the rows: the top tenth, a percentile, a group's average."""

from dataclasses import replace

from tellwhy.explanations.english.condition.implied import measuring
from tellwhy.explanations.english.tokens.patterns import Match, Rewrites
from tellwhy.explanations.english.tokens.token import Token, words_of
from tellwhy.explanations.language.function_words import Comparison, Figure
from tellwhy.explanations.rules.thresholds import direction, is_rank

STATISTICS = Rewrites()

_SHARE = "AMOUNT&#share|#fraction"


@STATISTICS.add(
    f"the it=( GRADE&#very&#up|#down share={_SHARE} )",
    {
        "Reject the highest 10% of sales.": "sales >= top(sales, 10%)",
        "Reject the heaviest tenth of orders.": "weight_kg >= top(weight_kg, 10%)",
    },
)
def _the_highest_tenth(match: Match) -> list[Token]:
    grade, words, lexicon = match.token.grade, match.token.words, match.lexicon
    sign, subject = grade.sign, []
    if grade.measure:
        names = measuring(grade.measure, lexicon)
        if len(names) != 1 or is_rank(column := lexicon.columns[names[0]]):
            return match.joined("HEDGE")
        sign *= direction(grade.measure, column) or 1
        subject = [Token("COLUMN", words, columns=(column.name,), partial=grade.measure == "age")]
    end = Token("CMP", words, Comparison("<=", "top" if sign > 0 else "bottom"))
    return [*subject, end, *match["share"]]


@STATISTICS.add(
    f"""test=( CMP&top|bottom|highest|lowest|largest|smallest|biggest {_SHARE} ) ( of FILLER|all*
    kept=( VALUE* #rows|WORD ) )?
    ( ranked|sorted|measured )? by|on|in|for|of FILLER* column=COLUMN&#number""",
    {"Reject the top 1% of orders by sales.": "sales >= top(sales, 1%)"},
)
def _the_top_rows_by(match: Match) -> list[Token] | None:
    if len(match["kept"]) > 1:
        return None  # the top of one group is not the top of all rows
    subject = [Token("WORD", token.words) for token in match["kept"]]
    column = match["column"][0]
    return [*subject, *match["test"], column]


@STATISTICS.add(
    "place=AMOUNT&#ordinal|#plain percentile | code=p90|p95|p99|p75|p50|p25|p10",
    {"Reject sales above the 90th percentile.": "sales > percentile(sales, 90)"},
)
def _a_percentile(match: Match) -> list[Token] | None:
    if any(token.columns or token.values for token in match["code"]):
        return None
    place = match["place"][0].amount.value if match["place"] else int(match.text("code")[1:])
    return match.joined("STAT", Figure("percentile", place / 100)) if 0 < place < 100 else None


@STATISTICS.add(
    """CMP it=( factor=AMOUNT&#times|#fraction|#share of? FILLER*
    group=( COLUMN&#category ''s'? )? figure=STAT )""",
    {"Reject profit over twice the median.": "profit > 2 * median(profit)"},
)
def _a_multiple_of_the_average(match: Match) -> list[Token]:
    amount, figure = match["factor"][0].amount, match["figure"][0]
    assert isinstance(figure.meaning, Figure)
    times = amount.value / (100 if amount.unit else 1)
    return [*match["group"], replace(figure, meaning=figure.meaning._replace(times=times))]


@STATISTICS.add(
    """before=COLUMN&#category ''s'? one=STAT
    | other=STAT own=COLUMN&#number? for|of|in|within ( its|their|that|each | the same_as|same? )
    own? after=COLUMN&#category""",
    {"Reject sales above the average for their region.": "sales > mean(sales by region)"},
)
def _the_average_of_a_group(match: Match) -> list[Token] | None:
    figure = (match["one"] or match["other"])[0].meaning
    group = match.lexicon.columns.named_by((match["before"] or match["after"])[0], "category")
    is_operand = any(token.kind == "CMP" for token in match.before[-3:])
    if group is None or not isinstance(figure, Figure) or not is_operand:
        return None
    return [Token("STAT", words_of(match["it"]), figure._replace(by=group.name))]
