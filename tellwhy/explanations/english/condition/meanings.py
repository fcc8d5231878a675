"""What a fact says of a given column, or None if it says nothing sensible of it."""

import operator as operators
import re
from dataclasses import replace

from tellwhy.explanations.english.condition.facts import Fact
from tellwhy.explanations.english.condition.terms import between_terms, on_a_term, on_the_rows
from tellwhy.explanations.english.tokens.derived import Columns, Defined, Derived
from tellwhy.explanations.english.tokens.token import Calendar, Listed, Token, Varying
from tellwhy.explanations.language.amounts import Amount, is_a_code, read_interval, share_multiplier
from tellwhy.explanations.language.dates import Moving, Period, iso_date, period
from tellwhy.explanations.language.function_words import Comparison, Figure, Grade
from tellwhy.explanations.language.units import CURRENCY_SIGNS, convert
from tellwhy.explanations.rules.conditions import (
    MIRRORED,
    Compare,
    CompareColumns,
    CompareTerms,
    Condition,
    HasText,
    IsMissing,
    IsYes,
    OneOf,
    all_of,
    any_of,
    negation,
)
from tellwhy.explanations.rules.ranks import ORDER, beside, better_way, places_in
from tellwhy.explanations.rules.terms import Cell, Today
from tellwhy.explanations.rules.thresholds import (
    compare_span,
    direction,
    graded,
    is_count,
    is_money,
    is_rank,
    span_for,
)
from tellwhy.explanations.table.cells import YES, cell_key
from tellwhy.explanations.table.columns import ColumnProfile

_OF_SIZE = ("over", "above", "under", "below", "more than", "less than", "at least", "exceeding")
_WITHOUT_FIGURES = ("bare", "missing", "present", "text", "columns")
_NOTHING = frozenset({"none", "no", "nil", "never"})


def meaning(fact: Fact, column: ColumnProfile, others: Columns) -> Condition | None:
    """Before any negation is applied."""
    is_own_category = column.kind == "category" and not isinstance(column, Derived | Defined)
    if fact.shape in ("missing", "present") and fact.test[0].text == "unknown" and is_own_category:
        # Cells say so in many ways, as in `Unknown bird`, and a sample need not show them.
        return any_of([IsMissing(column.name), HasText(column.name, "contains word", "unknown")])
    if fact.shape not in _WITHOUT_FIGURES and _is_no_money(fact, column):
        return None
    if fact.shape == "bare":
        return possession(column)
    if isinstance(column, Derived | Defined) and fact.shape in ("missing", "present", "text"):
        return None
    if fact.shape in ("missing", "present"):
        if named := fact.test[0].values.get(column.name):
            blank = all(cell_key(value) in column.blanks for value in named)
            return IsMissing(column.name) if blank else OneOf(column.name, named)
        if fact.shape == "present" and column.is_flag:
            return IsYes(column.name)
        return (
            IsMissing(column.name) if fact.shape == "missing" else negation(IsMissing(column.name))
        )
    if fact.shape == "text":
        return _searched(str(fact.test[0].meaning), fact.test[1], column)
    if fact.shape == "columns":
        return _between_columns(fact, column, others)
    if fact.shape == "range":
        return _range(*fact.points, column=column)
    operator, measure = comparison_of(fact)
    if _is_a_share_of(fact, column) or _is_no_year(fact, column):
        return None
    for token in fact.test:
        if isinstance(token.meaning, Varying):
            return _by_group(token.meaning, Comparison(operator, measure), column)
    return compared(operator, measure, fact.points[-1], column)


def _is_a_share_of(fact: Fact, column: ColumnProfile) -> bool:
    """`half the estimate` and `10% of the kegs` are no figures for those columns."""
    point = fact.points[-1]
    if fact.column is None or fact.column_first or point.kind != "AMOUNT" or not column.filled:
        return False
    is_apart = fact.column.start - fact.test[-1].end > 2
    is_a_share = point.amount.form == "fraction" or (point.amount.unit == "%" and is_apart)
    is_a_tail = comparison_of(fact).measure in ("top", "bottom")
    return is_a_share and not (is_a_tail or column.unit == "%" or column.in_fractions)


def _is_no_money(fact: Fact, column: ColumnProfile) -> bool:
    """`2 miles` and `25%` are no figures for a `tip`. `5m` and `5 pounds` may be."""
    units = {point.amount.unit for point in fact.points if point.kind == "AMOUNT"}
    units -= {"m", "lb", "cents", *CURRENCY_SIGNS}
    is_a_tail = comparison_of(fact).measure in ("top", "bottom")
    is_a_place = any(p.kind == "AMOUNT" and p.amount.form == "ordinal" for p in fact.points)
    return is_money(column) and (any(units) or is_a_place) and not is_a_tail


def _is_no_year(fact: Fact, column: ColumnProfile) -> bool:
    """`orders over 2000` are not orders after that year."""
    is_a_size = (
        any(token.text in _OF_SIZE for token in fact.test) and fact.points[-1].kind == "AMOUNT"
    )
    is_named = fact.column is not None and not fact.column.partial
    return column.kind == "date" and is_a_size and not is_named


def _searched(place: str, wanted: Token, column: ColumnProfile) -> Condition | None:
    items = wanted.meaning.items if isinstance(wanted.meaning, Listed) else (wanted,)
    texts = [item.meaning for item in items if isinstance(item.meaning, str)]
    if column.is_flag or len(texts) < len(items):
        return None
    return any_of(HasText(column.name, place, text) for text in texts)


def _by_group(threshold: Varying, usual: Comparison, column: ColumnProfile) -> Condition | None:
    groups = [case.group for case in threshold.cases if case.group]
    parts = []
    for case in threshold.cases:
        test = compared(*(case.comparison or usual), case.amount, column)
        if test is None or not groups:
            return None
        parts.append(all_of([case.group or negation(any_of(groups)), test]))
    return any_of(parts)


def _among(items: tuple[Token, ...], column: ColumnProfile) -> Condition | None:
    if column.is_ordered:
        tests = [compared("=", None, item, column) for item in items]
        return any_of(test for test in tests if test) if all(tests) else None
    written = (
        item.values.get(column.name)
        or (item.meaning if isinstance(item.meaning, str) else item.text,)
        for item in items
    )
    values = tuple(dict.fromkeys(value for each in written for value in each))
    return None if column.is_flag else OneOf(column.name, values)


def comparison_of(fact: Fact) -> Comparison:
    """A fact's operator, and the measure that its wording implies: `older than` is (>, age)."""
    for token in reversed(fact.test):
        if token.kind in ("SUFFIX", "CMP"):
            return token.comparison
    grade = fact.test[0].meaning
    if not isinstance(grade, Grade):
        return Comparison("=")
    is_comparison = any(token.kind == "THAN" for token in fact.test)
    return Comparison((">" if grade.sign > 0 else "<") if is_comparison else "=", grade.measure)


def compared(
    operator: str, measure: str | None, point: Token, column: ColumnProfile
) -> Condition | None:
    if operator == "!=":
        equal = compared("=", measure, point, column)
        return equal and negation(equal)
    if isinstance(point.meaning, Listed):
        return _among(point.meaning.items, column) if operator == "=" else None
    if (ranked := on_the_rows(operator, measure, point, column)) is not None:
        return ranked
    if isinstance(column, Derived):
        return on_a_term(operator, measure, point, column)
    if point.kind == "AMOUNT" and (part := _size(point.amount, operator, column)):
        return Compare(column.name, operator, point.amount.value, part)
    if point.kind == "AMOUNT" and point.amount.form in ("length", "words"):
        return None
    named = point.values.get(column.name)
    if operator == "=" and (answer := _answer(point, column)) is not None:
        return IsYes(column.name) if answer else negation(IsYes(column.name))
    is_quoted = point.words[0].is_symbol and point.words[0].text == point.words[-1].text
    written = point.text.strip("\"'` ")
    is_text = is_quoted or (column.kind == "category" and any(map(is_a_code, column.values[:50])))
    if operator == "=" and is_text and is_a_code(written):
        return OneOf(column.name, (written,))
    if operator == "=" and named and not (column.is_ordered and point.kind == "AMOUNT"):
        return _with_the_words(point, named, column) or OneOf(column.name, named)
    if column.is_ordered:
        return _on_a_scale(operator, measure, point, column)
    if column.kind == "flag":
        return None
    if operator == "=" and isinstance(point.meaning, str) and point.kind in ("VALUE", "QUOTED"):
        if column.kind == "text":
            return HasText(column.name, "contains", point.meaning)
        return OneOf(column.name, (point.meaning,))
    if operator == "=" and point.kind == "AMOUNT" and column.kind == "category":
        numbered = any(character.isdigit() for value in column.values[:50] for character in value)
        return _numbered(operator, point, column) if numbered else None
    return _among_ranks(operator, measure, point, column) or _numbered(operator, point, column)


def _with_the_words(point: Token, named: tuple[str, ...], column: ColumnProfile) -> HasText | None:
    """`India` is any site that has the word, and not only those that these rows happen to hold."""
    written = " ".join(word.raw for word in point.words)
    sought = re.compile(rf"(?i)\b{re.escape(written)}\b")
    is_a_part = all(sought.search(v) and cell_key(v) != cell_key(written) for v in named)
    is_open = len(named) > 1 or ", " in named[0]
    # `Xbox 360` is another thing than `Xbox`.
    goes_on = any(re.search(rf"{sought.pattern} \w", v) for v in column.values if v not in named)
    if column.kind != "category" or goes_on or not (is_a_part and is_open):
        return None
    return HasText(column.name, "contains word", written)


def _size(amount: Amount, operator: str, column: ColumnProfile) -> str | None:
    """The size of a cell that an amount is of: `30 characters`, or a number of a list's items."""
    if amount.form in ("length", "words"):
        return amount.form if column.kind in ("text", "category", "empty") else None
    is_a_count = amount == Amount(amount.value) and (
        operator != "=" or not any(v.isdigit() for v in column.values)
    )
    return "items" if column.kind == "list" and is_a_count else None


def _answer(point: Token, column: ColumnProfile) -> bool | None:
    if not column.is_flag:
        return None
    if isinstance(point.meaning, bool):
        return point.meaning
    if column.kind == "flag" and point.kind == "AMOUNT" and point.amount.value in (0, 1):
        return bool(point.amount.value)
    if point.kind == "GRADE" and point.grade.degree == "signed":
        return point.grade.sign > 0
    keys = {cell_key(value) for value in point.values.get(column.name, ())}
    return True if keys & YES else False if keys & column.noes else None


def _on_a_scale(
    operator: str, measure: str | None, point: Token, column: ColumnProfile
) -> Condition | None:
    if point.kind == "GRADE":
        return graded(point.grade, column) if operator == "=" and column.kind != "flag" else None
    if measure == "bottom" or (measure == "top" and not is_rank(column)):
        return None
    sense = direction(measure, column)
    beyond_a_flag = (
        column.is_flag and point.kind == "AMOUNT" and point.amount.unit not in (None, "%")
    )
    if sense is None or beyond_a_flag:
        return None
    operator = operator if sense > 0 else MIRRORED[operator]
    if isinstance(point.meaning, Figure):
        return (
            graded(Grade(0), column)
            if operator == "=" and point.meaning.function != "percentile"
            else None
        )
    if isinstance(moving := point.meaning, Moving) and column.kind == "date":
        begun = CompareTerms(Cell(column.name), ">=", Today(moving.period, moving.start))
        ended = CompareTerms(Cell(column.name), ">=", Today(moving.period, moving.end))
        tests = {">=": begun, "<": negation(begun), ">": ended, "<=": negation(ended)}
        return tests.get(operator) or all_of([begun, negation(ended)])
    if isinstance(point.meaning, Calendar) and column.kind == "date":
        part, first, last = point.meaning
        return compare_span(column.name, operator, (first, last), part)
    if point.kind == "AMOUNT" and point.amount.form == "clock" and column.kind == "date":
        return Compare(column.name, operator, point.amount.value, "hour")
    span = span_for(point.meaning, column) if isinstance(point.meaning, Amount | Period) else None
    # `older than 5` says nothing exact about a column of years.
    if span is None or (
        sense < 0 and measure == "age" and column.kind == "number" and span[0] < 1000
    ):
        return None
    return compare_span(column.name, operator, span)


def _range(first: Token, second: Token, *, column: ColumnProfile) -> Condition | None:
    if isinstance(first.meaning, Amount) and isinstance(second.meaning, Amount):
        start = share_multiplier(first.meaning, second.meaning)
        end = replace(second.meaning, unit=second.amount.unit or start.unit)
        if end.unit != second.amount.unit and end.value < start.value:
            return None  # `500 ms to 2 s`: the second unit is another, and was not understood
        first, second = replace(first, meaning=start), replace(second, meaning=end)
    if isinstance(first.meaning, Calendar) and isinstance(second.meaning, Period):
        year = int(iso_date(second.meaning.last)[:4])  # `from March to May 2026`
        month = period(year, first.meaning.first) if first.meaning.part == "month" else None
        if month is None or month.first > second.meaning.last:
            return None
        first = replace(first, kind="DATE", meaning=month)
    low, high = compared(">=", None, first, column), compared("<=", None, second, column)
    if isinstance(low, OneOf) and isinstance(high, OneOf):
        shared = tuple(value for value in low.values if value in high.values)
        return OneOf(column.name, shared) if shared else None
    if low and high and CompareTerms in (type(low), type(high)):
        return all_of([low, high])
    if not isinstance(low, Compare) or not isinstance(high, Compare):
        return None
    if low.part != high.part:
        return None
    if low.value <= high.value:
        return all_of([low, high])
    if low.part or (
        first.kind == "AMOUNT" and first.amount.form == "clock"
    ):  # from November to February
        return any_of([low, high])
    return all_of([replace(low, value=high.value), replace(high, value=low.value)])


def _among_ranks(
    operator: str, measure: str | None, point: Token, column: ColumnProfile
) -> Condition | None:
    """`at least medium`, `higher education`: an order among words such as low, medium and high."""
    values = [value for value in column.values if cell_key(value) not in column.blanks]
    [named, *_] = point.values.get(column.name) or [point.text]
    scale = places_in(column, named)
    if operator != "=":
        way = better_way(column) if measure == "quality" else 1
        if not scale or not way:
            return None
        return beside(column, operator if way > 0 else MIRRORED[operator], named, scale)
    places = places_in(column) if values[1:] else scale
    if point.kind != "GRADE" or not point.grade.sign or not places:
        return None
    if scale:
        alike = tuple(value for value in values if scale.get(value) == scale[named])
        return OneOf(column.name, alike or (named,))
    is_a_merit = {"good", "positive"} & set(map(cell_key, values))
    is_upward = is_a_merit or direction(point.grade.measure, column) == 1
    if point.grade.measure not in (None, "quality") or not is_upward:
        return None
    ordered = sorted(places, key=lambda value: -point.grade.sign * places[value])
    return OneOf(column.name, tuple(ordered[: len(ordered) // 2]))


def _numbered(operator: str, point: Token, column: ColumnProfile) -> Condition | None:
    """Values such as `Tier 2`, `stage_3` or `two`, compared by their number."""
    if point.kind not in ("AMOUNT", "VALUE") or not column.complete or column.kind != "category":
        return None
    numbers = {
        value: _number_in(value) for value in column.values if cell_key(value) not in column.blanks
    }
    wanted = (
        point.amount.value
        if point.kind == "AMOUNT"
        else numbers.get(next(iter(point.values.get(column.name, ())), ""))
    )
    if wanted is None or not numbers or None in numbers.values():
        return None
    passes = ORDER.get(operator, operators.eq)
    chosen = tuple(value for value, number in numbers.items() if passes(number or 0, wanted))
    return OneOf(column.name, chosen) if chosen else None


def _number_in(value: str) -> float | None:
    found = [
        read[0][0] for word in value.replace("_", " ").split() if (read := read_interval(word))
    ]
    return found[0] if len(found) == 1 else None


def possession(column: ColumnProfile) -> Condition | None:
    """A column named alone: `smokers`, `has children`, `with insurance`, `has an email`."""
    if column.is_flag:
        return IsYes(column.name)
    if isinstance(column, Derived):
        return None
    if column.kind == "number" and (column.quantiles[0] == 0 or is_count(column)):
        return Compare(column.name, ">", 0.0)
    nothing = tuple(
        value
        for value in column.values
        if cell_key(value) in _NOTHING or cell_key(value).startswith("no ")
    )
    if nothing and column.kind == "category":
        return negation(OneOf(column.name, nothing))
    return negation(IsMissing(column.name)) if column.has_gaps or column.kind == "date" else None


def _between_columns(fact: Fact, column: ColumnProfile, others: Columns) -> Condition | None:
    other = others.named_by(fact.test[-1], column.kind)
    operator, measure = comparison_of(fact)
    if other is None or other is column or column.is_flag:
        return None
    factor: float | None = 1.0
    if amounts := [token for token in fact.test if token.kind == "AMOUNT"]:
        amount = amounts[0].amount
        if amount.unit != "%" and amount.form not in ("fraction", "times"):
            return None
        if amount.unit == column.unit == "%" != other.unit:  # `won 60% of games`, of `Win %`
            return compared(operator, measure, amounts[0], column)
        factor = amount.value / (100 if amount.unit else 1)
    if not column.is_ordered:
        return (
            CompareColumns(column.name, operator, other.name)
            if operator in ("=", "!=") and not amounts
            else None
        )
    if isinstance(column, Derived) or isinstance(other, Derived):
        return between_terms(column, operator, factor or 1, other)
    if column.unit and other.unit and factor and other.unit != column.unit:
        factor = convert(factor, other.unit, column.unit)
    sense = direction(measure, column)
    if factor is None or sense is None:
        return None
    return CompareColumns(
        column.name, operator if sense > 0 else MIRRORED[operator], other.name, factor
    )
