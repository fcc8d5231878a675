"""Rules for the time between two dates, and for dates that count from today."""

from dataclasses import replace

from tellwhy.explanations.english.tokens.patterns import Match, Rewrites
from tellwhy.explanations.english.tokens.token import IMPLIED, Calendar, Token, kind_at
from tellwhy.explanations.language.amounts import Amount
from tellwhy.explanations.language.dates import (
    Moving,
    Period,
    iso_date,
    months_of,
)
from tellwhy.explanations.language.function_words import Comparison
from tellwhy.explanations.language.harmless_words import RECORDING
from tellwhy.explanations.language.units import UNITS
from tellwhy.explanations.language.words import stem, stems
from tellwhy.explanations.rules.terms import Absolute, Gap, Term, Today

TIMES = Rewrites()

_LINK = "BE|FILLER|PREP|NOT|that|which|who|#verb&!COLUMN|VALUE"
_SUBJECT = f"( date=COLUMN&#date link={_LINK}*? )?"
_TIME = "( BETWEEN? AMOUNT TO | CMP )? AMOUNT&#time SUFFIX?"
_OTHER = "( FILLER|BE|PREP|#rows&!#date )* other=COLUMN&#date"
_PERIODS = "day|week|fortnight|month|quarter|year|hour"
_DEADLINES = stems(
    "due, deadline, expiry, expiration, expire, end, renewal, until, target, promised"
)


def _date(match: Match, group: str = "date") -> Term | None:
    """The date that a group names. With none named, it is the only one that the table has."""
    columns = match.lexicon.columns
    if match[group]:
        column = columns.named_by(match[group][0], "date")
        return columns.term(column.name) if column else None
    dates = [name for name, column in columns.items() if column.kind == "date"]
    named = next((t for t in match.before[::-1] if t.kind not in ("BE", "FILLER", "NOT")), None)
    subjects = {stem(token.text) for token in match.before[-3:] if token.is_plural}
    dates = [
        name for name in dates if subjects & set(map(stem, match.lexicon.words_in(name)))
    ] or dates
    is_free = named is None or named.kind != "COLUMN" or named.partial or named.is_plural
    return columns.term(dates[0]) if len(dates) == 1 and is_free else None


def _gap(
    match: Match, start: Term | None, end: Term | None, *, either_way: bool = False
) -> Token | None:
    if start is None or end is None or start == end:
        return None
    gap = Gap("days", start, end)
    place = match["date"] or match["it"][:1]
    token = match.lexicon.columns.derive(Absolute(gap) if either_way else gap, "day", place)
    return token if match["date"] else replace(token, meaning=IMPLIED)


def _tested(match: Match, gap: Token | None, test: list[Token]) -> list[Token] | None:
    """The gap as a column, with its test. The words between them stay, to be accounted for."""
    link = [token for token in match["link"] if token.kind != "WITH"]
    return None if gap is None else [gap, *link, *test]


def _from_zero(length: Token) -> list[Token]:
    zero = Token("AMOUNT", length.words[:1], Amount(0, length.amount.unit))
    return [zero, Token("TO", length.words[:1]), length]


def _beside_zero(match: Match, operator: str) -> list[Token]:
    words = match["it"][-1].words
    return [Token("CMP", words, Comparison(operator)), Token("AMOUNT", words, Amount(0, "day"))]


@TIMES.add(
    "CMP|on|is|was it=( FILLER? today|now ( ''s' date )? | the current date|day )",
    {"Reject if the ship date is after today.": "ship date > today"},
)
def _today(match: Match) -> list[Token] | None:
    if not any(column.kind == "date" for column in match.lexicon.columns.values()):
        return None
    today = match.lexicon.columns.derive(Today(), None, match["it"])
    if match.before[-1].kind == "CMP":
        return [today]
    is_dated = any(
        t.kind == "COLUMN" and match.lexicon.columns.named_by(t, "date") for t in match.before[-2:]
    )
    return [Token("CMP", today.words, Comparison("=")), today] if is_dated else None


@TIMES.add(
    f"the last|past|previous|next|coming it={_PERIODS}",
    {"Reject if the order date is in the past month.": "months(order date, today) between 0 and 1"},
)
def _one_period(match: Match) -> list[Token]:
    name = match.token.text
    return match.joined(
        "AMOUNT", Amount(3, "month") if name == "quarter" else Amount(1, UNITS[name].name)
    )


@TIMES.add(
    """it=( which=this|current|last|next calendar? name=week|month|quarter|year |
    day=yesterday|tomorrow )""",
    {"Reject if the order date is before this year.": "order date < 2026-01-01"},
)
def _a_period_around_today(match: Match) -> list[Token] | None:
    if not any(column.kind == "date" for column in match.lexicon.columns.values()):
        return None
    which = match.text("which") or match.text("day")
    steps = {"last": -1, "yesterday": -1, "next": 1, "tomorrow": 1}.get(which, 0)
    return match.joined("DATE", Moving(match.text("name") or "day", steps, steps + 1))


@TIMES.add(
    "months=CALENDAR of? year=DATE",
    {"Reject orders shipped in H1 of this year.": "ship date between 2026-01-01 and 2026-06-30"},
)
def _months_of_a_year(match: Match) -> list[Token] | None:
    months, year = match["months"][0].meaning, match["year"][0].meaning
    assert isinstance(months, Calendar)
    if months.part == "month" and isinstance(year, Moving) and year.period == "year":
        ends = (year.start + month / 12 for month in (months.first - 1, months.last))
        return match.joined("DATE", Moving("year", *ends))
    if months.part != "month" or not isinstance(year, Period) or year.last - year.first < 364:
        return None
    found = months_of(int(iso_date(year.first)[:4]), months.first, months.last - months.first + 1)
    return match.joined("DATE", found) if found else None


@TIMES.add(
    f"""{_SUBJECT} in|within|during|over|inside|for|from the?
    side=last|past|previous|preceding|next|coming
    length=AMOUNT&#time""",
    {
        "Reject orders shipped in the last 90 days.": "days(ship date, today) between 0 and 90",
        "Reject orders with refunds in the last 90 days.": "unread",
    },
)
def _in_the_last_days(match: Match) -> list[Token] | None:
    ends = (_date(match), Today())
    gap = _gap(match, *(ends[::-1] if match.text("side") in ("next", "coming") else ends))
    is_denied = any(token.kind == "NOT" for token in match["link"])
    # `not serviced in the last year` is about a date that is longer ago.
    longer = [Token("CMP", match["side"][0].words, Comparison("<=")), *match["length"]]
    return _tested(match, gap, longer if is_denied else _from_zero(match["length"][0]))


@TIMES.add(
    f"""{_SUBJECT} test=( {_TIME} ) side=( ago|old|back|earlier | in the past | before today|now
    | away|ahead|out|off|hence | from today|now | in the future ) more=SUFFIX?""",
    {
        "Reject if the order date is more than 2 years ago.": "years(order date, today) > 2",
        "Reject if the ship date is over a week away.": "weeks(today, ship date) > 1",
    },
)
def _ago_or_away(match: Match) -> list[Token] | None:
    side = match.text("side")
    if side == "old" and not match["date"] and _has_an_age(match):
        return None
    ends = (_date(match), Today())
    is_past = side in ("ago", "old", "back", "earlier") or "past" in side or "before" in side
    test = match["test"] + match["more"]
    if not is_past and test[0].kind == "CMP" and test[0].comparison.operator == "<=":
        test = _from_zero(test[1])
    return _tested(match, _gap(match, *(ends if is_past else ends[::-1])), test)


def _has_an_age(match: Match) -> bool:
    return any("age" in name.words for name in match.lexicon.names.values())


@TIMES.add(
    f"{_SUBJECT} sign=older_than|younger_than|newer_than|more_recent_than length=AMOUNT&#time",
    {"Reject if the order date is older than 30 days.": "days(order date, today) > 30"},
)
def _older_than(match: Match) -> list[Token] | None:
    if not match["date"] and _has_an_age(match):
        return None
    sign = Comparison(">" if match.text("sign") == "older than" else "<")
    test = [replace(match["sign"][0], meaning=sign), *match["length"]]
    return _tested(match, _gap(match, _date(match), Today()), test)


@TIMES.add(
    f"""{_SUBJECT} test=( {_TIME} )
    side=after|before|later_than|earlier_than|prior_to|ahead_of|past|beyond|from|of|following
    {_OTHER}""",
    {
        "Reject if the ship date is more than 5 days after the order date.": (
            "days(order date, ship date) > 5"
        ),
        "Reject orders shipped within 2 days of the order date.": (
            "abs(days(order date, ship date)) <= 2"
        ),
    },
)
def _days_after_another_date(match: Match) -> list[Token] | None:
    side, other = match.text("side"), _date(match, "other")
    if not match["date"] or (side == "of" and match["test"][0].text != "within"):
        return None
    ends = (other, _date(match))
    is_earlier = side in ("before", "earlier than", "prior to", "ahead of")
    gap = _gap(match, *(ends[::-1] if is_earlier else ends), either_way=side in ("of", "from"))
    return _tested(match, gap, match["test"])


@TIMES.add(
    f"~take test=( {_TIME} ) to BE? date=COLUMN&#date",
    {"Reject orders that took over 5 days to ship.": "days(order date, ship date) > 5"},
)
def _taking_days_to(match: Match) -> list[Token] | None:
    """From the date on which the row came to be."""
    lexicon, end = match.lexicon, _date(match)
    starts = [
        lexicon.columns.term(name)
        for name, column in lexicon.columns.items()
        if column.kind == "date"
        and (RECORDING | lexicon.row_nouns) - stems("date") & set(map(stem, lexicon.words_in(name)))
    ]
    starts = [start for start in starts if start != end]
    gap = _gap(match, starts[0], end) if len(starts) == 1 else None
    return _tested(match, replace(gap, words=match.token.words) if gap else None, match["test"])


_LAPSE = "gap|time|difference|interval|delay|span|period|duration|wait|lag"
_PASSED = "( BE* ~pass|~elapse|gone|went by? )?"


@TIMES.add(
    f"""( ( number of )? unit=days|weeks|months|years|hours | {_LAPSE} )? {_PASSED} between|from
    FILLER* date=COLUMN&#date AND|to|until {_OTHER}""",
    {
        "Reject if over 9 days passed between the order date and the ship date.": (
            "abs(days(order date, ship date)) > 9"
        ),
    },
)
def _between_two_dates(match: Match) -> list[Token] | None:
    is_spanned = any(token.text == "from" for token in match["it"])
    has_length = match["it"][0].text not in ("between", "from") or any(
        token.kind == "AMOUNT" for token in match.before[-3:]
    )
    gap = _gap(match, _date(match), _date(match, "other"), either_way=not is_spanned)
    return [_in_unit(match, gap)] if gap and has_length else None


def _in_unit(match: Match, gap: Token) -> Token:
    """In `the weeks since ...`, a plain number is of weeks."""
    term = match.lexicon.columns.term(gap.columns[0])
    if not (unit := match.text("unit")):
        return gap
    return match.lexicon.columns.derive(with_unit(term, unit), UNITS[unit].name, [gap])


def with_unit(term: Term, unit: str) -> Term:
    if isinstance(term, Absolute):
        return Absolute(with_unit(term.term, unit))
    return replace(term, unit=unit) if isinstance(term, Gap) else term


@TIMES.add(
    f"""date=COLUMN&#date AND {_OTHER} link=BE|NOT* ( differ by test=( {_TIME} ) | again=( {_TIME}
    ) apart more=SUFFIX? )""",
    {
        "Reject if order date and ship date are 10 days apart or less.": (
            "abs(days(order date, ship date)) <= 10"
        ),
    },
)
def _days_apart(match: Match) -> list[Token] | None:
    gap = _gap(match, _date(match), _date(match, "other"), either_way=True)
    return _tested(match, gap, match["test"] + match["again"] + match["more"])


@TIMES.add(
    f"""( AMOUNT&#time SUFFIX? it=( {_PASSED} since FILLER|BE|#rows&!#date* date=COLUMN&#date )
    )""",
    {"Reject if over 30 days passed since the order date.": "days(order date, today) > 30"},
)
def _a_time_since(match: Match) -> list[Token] | None:
    gap = _gap(match, _date(match), Today())
    return [gap] if gap else None


@TIMES.add(
    "( unit=days|weeks|months|years|hours | time ) side=since|until|to FILLER* date=COLUMN&#date",
    {"Reject if the days since the order date exceed 30.": "days(order date, today) > 30"},
)
def _the_days_since(match: Match) -> list[Token] | None:
    ends = (_date(match), Today())
    gap = _gap(match, *(ends if match.text("side") == "since" else ends[::-1]))
    return [_in_unit(match, gap)] if gap else None


@TIMES.add(
    f"date=COLUMN&#date link={_LINK}*? within|in sign=less_than|under? length=AMOUNT&#time",
    {"Reject orders due within 7 days.": "days(today, due date) between 0 and 7"},
)
def _due_within(match: Match) -> list[Token] | None:
    if not _is_deadline(match, match["date"][0]) or match["it"][-2].text == "in":
        return None
    test = _from_zero(match["length"][0])
    if match["sign"]:
        test = [
            test[0],
            Token("SUFFIX", test[0].words, Comparison(">=")),
            Token("AND", test[0].words),
            *match["sign"],
            test[2],
        ]
    return _tested(match, _gap(match, Today(), _date(match)), test)


def _is_deadline(match: Match, token: Token) -> bool:
    column = match.lexicon.columns.named_by(token, "date")
    return column is not None and bool(
        _DEADLINES & set(map(stem, match.lexicon.words_in(column.name)))
    )


@TIMES.add(
    f"{_SUBJECT} in the side=future|past",
    {"Reject if the ship date is in the future.": "ship date > today"},
)
def _in_the_future_or_past(match: Match) -> list[Token] | None:
    if match.after and match.after[0].kind in ("AMOUNT", "WORD") and not match["date"]:
        return None
    operator = ">" if match.text("side") == "future" else "<"
    return _tested(match, _gap(match, Today(), _date(match)), _beside_zero(match, operator))


@TIMES.add(
    "date=COLUMN&#date link=BE|NOT|FILLER+ passed|elapsed|lapsed|expired|past",
    {"Reject if the due date has passed.": "due date < today"},
)
def _has_passed(match: Match) -> list[Token] | None:
    if kind_at(match.after, 0) in ("AMOUNT", "FILLER", "COLUMN", "DATE"):
        return None  # `is past 1 June`
    return _tested(match, _gap(match, Today(), _date(match)), _beside_zero(match, "<"))


@TIMES.add(
    f"test=( {_TIME} )? ( overdue | past FILLER? due date? ) ( by more=( {_TIME} ) )?",
    {"Reject orders more than 30 days overdue.": "days(due date, today) > 30"},
)
def _overdue(match: Match) -> list[Token] | None:
    columns = match.lexicon.columns
    due = [
        name
        for name, column in columns.items()
        if column.kind == "date" and {"due", "deadline"} & set(match.lexicon.words_in(name))
    ]
    if len(due) != 1 or any(
        token.values or (token.text == "overdue" and token.columns) for token in match["it"]
    ):
        return None
    gap = columns.derive(Gap("days", columns.term(due[0]), Today()), "day", match["it"][:1])
    return [gap, *(match["test"] + match["more"] or _beside_zero(match, ">"))]


@TIMES.add(
    "date=COLUMN&#date minus|'-'|less FILLER* other=COLUMN&#date",
    {"Reject if ship date - order date > 5.": "days(order date, ship date) > 5"},
)
def _one_date_minus_another(match: Match) -> list[Token] | None:
    gap = _gap(match, _date(match, "other"), _date(match))
    return [gap] if gap else None


TIMES.joins(
    "in the first months",
    """( in|during|inside | ^ | !FILLER ) it=( within? FILLER first ) ( #time | #plain #number )
    ( $ | !of | of !AMOUNT|DATE )""",
    "CMP",
    {"Reject orders in the first 6 months of tenure.": "tenure_months <= 6"},
    Comparison("<="),
)


@TIMES.add(
    "in|within|during|inside FILLER first unit=year|month|week|day ( of column=COLUMN&#number )",
    {"Reject orders in their first year of tenure.": "tenure_months <= 12"},
)
def _in_the_first_year(match: Match) -> list[Token]:
    length = Token("AMOUNT", match["unit"][0].words, Amount(1, match.text("unit")))
    return [Token("CMP", match.token.words, Comparison("<=")), length, *match["column"]]


@TIMES.add(
    "it=by|from DATE ( $ | !TO&!SUFFIX )",
    {"Reject orders shipped by 2026-03-31.": "ship date <= 2026-03-31"},
)
def _by_or_from_a_day(match: Match) -> list[Token] | None:
    day = match.after[0].meaning
    is_a_day = isinstance(day, Period) and day.first == day.last
    is_a_day |= isinstance(day, Moving) and day.period == "day"
    if match.token.text == "from" and not is_a_day:
        return None  # `orders from May 2025` are of that month
    return match.joined("CMP", Comparison("<=" if match.token.text == "by" else ">="))
