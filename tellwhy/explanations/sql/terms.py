"""Comparisons of numbers, dates and calculations in SQL, as `rules/calculation.py` makes them."""

from datetime import date

from sqlglot import exp

from tellwhy.explanations.language.dates import MONTHS_IN, iso_date
from tellwhy.explanations.rules.terms import (
    Absolute,
    Arithmetic,
    Cell,
    Gap,
    Statistic,
    Term,
    Today,
    is_date,
    within,
)
from tellwhy.explanations.sql.columns import SqlColumns
from tellwhy.explanations.sql.logic import (
    NotInSql,
    Sql,
    among,
    call,
    case,
    cast,
    joined,
    literal,
)
from tellwhy.explanations.table.days import FIRST_DAY, LAST_DAY, SECONDS_A_DAY

_OPERATORS: dict[str, type[exp.Binary]] = {
    "<": exp.LT, "<=": exp.LTE, ">": exp.GT, ">=": exp.GTE, "=": exp.EQ, "!=": exp.NEQ,
    "+": exp.Add, "-": exp.Sub, "*": exp.Mul,
}  # fmt: skip
_SQLITE_FORMATS = {
    "year": "%Y", "month": "%m", "day": "%d", "hour": "%H", "minute": "%M", "second": "%S",
}  # fmt: skip
_ROUNDING_ERROR = 1e-13  # of a calculation's usual size: 0.1 + 0.2 must be 0.3, as in `predict`


class Terms:
    def __init__(self, columns: SqlColumns, today: date | None) -> None:
        """Without `today`, it is the day on which the query runs."""
        self._columns = columns
        self._today = today

    def compared(self, left: Term, operator: str, right: Term) -> Sql:
        if self._is_date(left) and (first := self._date(left)) and (second := self._date(right)):
            return joined(_OPERATORS[operator], first, second)
        first, second = self.value(left), self.value(right)
        if not any(isinstance(part, Arithmetic) for side in (left, right) for part in within(side)):
            return joined(_OPERATORS[operator], first, second)
        error = float(f"{_ROUNDING_ERROR * max(self._size(left), self._size(right)):.0e}")
        difference = joined(exp.Sub, first, second)
        if operator in ("=", "!="):
            return joined(exp.LTE if operator == "=" else exp.GT, call("ABS", difference), error)
        return joined(
            _OPERATORS[operator], difference, error if operator in (">", "<=") else -error
        )

    def value(self, term: Term) -> Sql:
        """A date is its number of days since 1970."""
        match term:
            case Cell(column, None):
                return self._days(column) if self._is_date(term) else self._columns.number(column)
            case Cell(column, "length" | "words" | "items" as part):
                return self._length(column, part)
            case Cell(column, str(part)):
                return self._date_part(column, part)
            case Today():
                return (
                    literal(term.day(self._today))
                    if self._today
                    else self._since_1970(self._start(term))
                )
            case Arithmetic(left, "/", right):
                return _divided(self.value(left), call("NULLIF", self.value(right), 0))
            case Arithmetic(left, operator, right):  # whole numbers could overflow
                return joined(_OPERATORS[operator], _double(self.value(left)), self.value(right))
            case Absolute(inner):
                return call("ABS", self.value(inner))
            case Gap():
                return self._gap(term)
            case Statistic(by=str(by), figures=figures):
                key = self._columns.key(by, (name for name, _ in figures))
                return case([(among(key, [name]), literal(n)) for name, n in figures], exp.Null())
            case Statistic():
                return literal(dict(term.figures)[""])
        assert isinstance(term, int | float)
        return literal(term)

    def _size(self, term: Term) -> float:
        """Roughly how large the numbers in a calculation are."""
        match term:
            case Cell(column, None):
                return self._columns.profiles[column].typical or 1
            case Arithmetic(left, operator, right):
                first, second = self._size(left), self._size(right)
                return {"*": first * second, "/": first / second}.get(operator, max(first, second))
            case Absolute(inner) | Statistic(_, inner):
                return self._size(inner)
        return (abs(term) if isinstance(term, int | float) else 0) or 1

    def _is_date(self, term: Term) -> bool:
        return isinstance(term, Cell) and is_date(term, self._columns.profiles)

    def _date(self, term: Term) -> Sql | None:
        """The term as a date, if it is a column of them or could be a fixed day."""
        if isinstance(term, Cell):
            return self._columns.date(term.column) if self._is_date(term) else None
        if isinstance(term, Today) and not self._today:
            return self._start(term)
        day = term.day(self._today) if isinstance(term, Today) and self._today else term
        if not isinstance(day, int | float) or not FIRST_DAY <= day <= LAST_DAY or day % 1:
            return None
        text = literal(iso_date(day))
        return text if self._columns.dialect == "sqlite" else cast(text, "DATE")

    def _start(self, term: Today) -> Sql:
        """The first day of a period, counted from the database's own date."""
        period, unit = term.period, "month" if term.period in MONTHS_IN else "day"
        count = round(term.steps * {"day": 1, "week": 7, **MONTHS_IN}[period])
        if self._columns.dialect == "sqlite":
            now = "'now', 'localtime'"
            start = {
                "day": "'+0 days'",
                "week": "'-6 days', 'weekday 1'",
                "quarter": f"'start of month', -((STRFTIME('%m', {now}) - 1) % 3) || ' months'",
            }.get(period, f"'start of {period}'")
            steps = f", {start}, '{count:+} {unit}s'" * (term != Today())
            return exp.Anonymous(this="DATE", expressions=[exp.var(now + steps)])
        day: Sql = exp.CurrentDate()
        if period == "week":  # databases differ in the day that starts one
            since_monday = joined(exp.Mod, joined(exp.Add, self._since_1970(day), 3), 7)
            day = exp.DateAdd(
                this=day, expression=exp.Neg(this=exp.Paren(this=since_monday)), unit=exp.var("DAY")
            )
        elif period != "day":
            day = exp.DateTrunc(this=day, unit=literal(period.upper()))
        if count:
            day = exp.DateAdd(this=day, expression=literal(count), unit=exp.var(unit.upper()))
        return day if term == Today() else cast(day, "DATE")

    def _days(self, column: str) -> Sql:
        return self._since_1970(self._columns.date(column))

    def _since_1970(self, day: Sql) -> Sql:
        return exp.DateDiff(this=day, expression=self._date(0), unit=exp.var("DAY"))

    def _extracted(self, part: str, moment: Sql) -> Sql:
        if self._columns.dialect == "sqlite":
            return cast(call("STRFTIME", _SQLITE_FORMATS[part], moment), "INT")
        found = exp.Extract(this=exp.var(part.upper()), expression=cast(moment, "TIMESTAMPNTZ"))
        return call("FLOOR", found) if part == "second" else found

    def _seconds_of_the_day(self, column: str) -> Sql:
        moment, sizes = self._columns.moment(column), {"hour": 3600, "minute": 60, "second": 1}
        parts = (joined(exp.Mul, self._extracted(part, moment), n) for part, n in sizes.items())
        return joined(exp.Add, *parts)

    def _date_part(self, column: str, part: str) -> Sql:
        if part == "hour":
            return _divided(self._seconds_of_the_day(column), literal(3600))
        if part == "weekday":  # counted from the Monday 0001-01-01, so that it is never negative
            days = joined(exp.Add, self._days(column), -FIRST_DAY)
            return joined(exp.Add, joined(exp.Mod, days, 7), 1)
        if part in _SQLITE_FORMATS:
            return self._extracted(part, self._columns.moment(column))
        month, months = self._date_part(column, "month"), {"quarter": 3, "half": 6}[part]
        ends = enumerate(range(months, 13, months), 1)
        return case([(joined(exp.LTE, month, last), literal(n)) for n, last in ends], exp.Null())

    def _gap(self, gap: Gap) -> Sql:
        if gap.unit in ("months", "years"):
            (first, first_day), (last, last_day) = map(self._month_and_day, (gap.start, gap.end))
            days = _divided(joined(exp.Sub, last_day, first_day), literal(31))
            months = joined(exp.Add, joined(exp.Sub, last, first), days)
            return _divided(months, literal(12)) if gap.unit == "years" else months
        if gap.unit in ("days", "weeks"):
            days = joined(exp.Sub, self.value(gap.end), self.value(gap.start))
            return _divided(days, literal(7)) if gap.unit == "weeks" else days
        seconds = joined(exp.Sub, self._seconds(gap.end), self._seconds(gap.start))
        return _divided(seconds, literal(60 if gap.unit == "minutes" else 3600))

    def _seconds(self, term: Term) -> Sql:
        whole = joined(exp.Mul, _double(self.value(term)), SECONDS_A_DAY)
        if not isinstance(term, Cell):
            return whole
        return joined(exp.Add, whole, self._seconds_of_the_day(term.column))

    def _month_and_day(self, term: Term) -> tuple[Sql, Sql]:
        if (day := self._date(term)) is None:
            raise NotInSql("counts months or years from a date that is itself calculated.")
        months = joined(exp.Mul, self._extracted("year", day), 12)
        return joined(exp.Add, months, self._extracted("month", day)), self._extracted("day", day)

    def _length(self, column: str, part: str) -> Sql:
        columns = self._columns
        if part == "items" or (part == "words" and columns.dialect == "sqlite"):
            raise NotInSql(f"counts the {part} in '{column}'.")
        text = columns.written(column)
        if part == "words":
            for pattern, mark in ((r"\S+", "w"), (r"\s", "")):
                text = exp.RegexpReplace(
                    this=text, expression=literal(pattern), replacement=literal(mark)
                )
        blanks = sorted(columns.profiles[column].blanks)
        is_filled = among(columns.key(column), blanks, negated=True)
        return case([(is_filled, call("LENGTH", text))], exp.Null())


def _double(value: Sql) -> Sql:
    return cast(value, "DOUBLE")


def _divided(value: Sql, divisor: Sql) -> Sql:
    return exp.Div(this=_double(value), expression=divisor, typed=True)
