"""Tests of a derived column, and tests against a figure of all the rows."""

from tellwhy.explanations.english.terms.times import with_unit
from tellwhy.explanations.english.tokens.derived import RATIO, Derived, term_of
from tellwhy.explanations.english.tokens.token import Token
from tellwhy.explanations.language.amounts import Amount
from tellwhy.explanations.language.function_words import Figure
from tellwhy.explanations.language.units import UNITS, convert
from tellwhy.explanations.rules.conditions import MIRRORED, CompareTerms, Condition
from tellwhy.explanations.rules.terms import Arithmetic, Gap, Statistic, Term, within
from tellwhy.explanations.rules.thresholds import SHARES, is_rank
from tellwhy.explanations.table.columns import ColumnProfile

_GAP_UNITS = {
    "min": "minutes",
    "h": "hours",
    "day": "days",
    "week": "weeks",
    "month": "months",
    "year": "years",
}


def on_the_rows(
    operator: str, measure: str | None, point: Token, column: ColumnProfile
) -> Condition | None:
    """`above average`, `in the top 10%`. The figure is worked out when the task is fitted."""
    if not column.is_ordered:
        return None
    term = term_of(column)
    if isinstance(point.meaning, Figure) and operator != "=" and measure != "quality":
        function, share, by, times = point.meaning
        figure: Term = Statistic(function, term, share, by)
        return CompareTerms(
            term, operator, figure if times == 1 else Arithmetic(times, "*", figure)
        )
    amount = point.meaning
    if measure not in ("top", "bottom") or not isinstance(amount, Amount):
        return None
    share = amount.value / (100 if amount.unit else 1)
    if not (amount.unit == "%" or amount.form == "fraction") or not 0 < share < 1:
        return None
    return _tail(term, share, is_top=(measure == "top") != is_rank(column))


def _tail(term: Term, share: float, *, is_top: bool) -> Condition:
    return CompareTerms(
        term, ">=" if is_top else "<=", Statistic("top" if is_top else "bottom", term, share)
    )


def on_a_term(
    operator: str, measure: str | None, point: Token, column: Derived
) -> Condition | None:
    if (
        point.kind == "GRADE"
        and operator == "="
        and point.grade.sign
        and point.grade.measure in (None, "length")
    ):
        grade = point.grade
        if grade.degree == "signed":
            return CompareTerms(column.term, ">" if grade.sign > 0 else "<", 0)
        return _tail(column.term, SHARES[grade.degree], is_top=grade.sign > 0)
    if point.kind != "AMOUNT" or column.kind != "number" or measure in ("quality", "top", "bottom"):
        return None
    term, amount = column.term, point.amount
    operator = MIRRORED[operator] if measure == "speed" else operator
    if amount.unit in _GAP_UNITS and any(isinstance(part, Gap) for part in within(term)):
        return CompareTerms(with_unit(term, _GAP_UNITS[amount.unit]), operator, amount.value)
    value = _in_its_unit(amount, column.unit)
    return None if value is None else CompareTerms(term, operator, value)


def _in_its_unit(amount: Amount, unit: str | None) -> float | None:
    if amount.form in ("clock", "decade", "ordinal"):
        return None
    if amount.unit is None:
        return amount.value * (100 if amount.form == "fraction" and unit == "%" else 1)
    if unit not in (None, RATIO):
        return convert(amount.value, amount.unit, unit or "")
    if amount.unit == "%":
        return float(f"{amount.value / 100:.12g}") if unit == RATIO else None
    return amount.value if UNITS[amount.unit].dimension == "money" else None


def between_terms(
    column: ColumnProfile, operator: str, factor: float, other: ColumnProfile
) -> Condition | None:
    units = {each.unit for each in (column, other)} - {None, RATIO}
    if len(units) > 1:
        return None
    right = term_of(other) if factor == 1 else Arithmetic(factor, "*", term_of(other))
    return CompareTerms(term_of(column), operator, right)
