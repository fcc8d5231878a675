"""The columns that a test points to without naming one: `older than 5`, `over 5 kg`, `in May`."""

from tellwhy.explanations.english.condition.facts import Fact
from tellwhy.explanations.english.condition.meanings import comparison_of
from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.language.thesaurus import ENDS, MEASURE_OF_DIMENSION, MEASURES, MONEY
from tellwhy.explanations.language.units import UNITS
from tellwhy.explanations.language.words import stem
from tellwhy.explanations.rules.thresholds import is_calendar, is_rank

_OF_TIME = ("before", "after", "since", "until", "prior to")


def implied_columns(fact: Fact, lexicon: Lexicon) -> list[str]:
    if not fact.points:
        return []
    point, measure = fact.points[-1], comparison_of(fact)[1]
    if measure and (measure != "quality" or point.kind == "AMOUNT"):
        found = measuring(measure, lexicon)
        if found and measure == "length" and point.kind == "AMOUNT" and point.amount.unit:
            found += _in_unit(point.amount.unit, lexicon)  # `longer than a week` may be any of them
        found = found or (measuring("date", lexicon) if measure == "age" else [])
        if found or point.kind != "AMOUNT":
            return found
    if point.kind in ("DATE", "CALENDAR"):
        return of_kind("date", lexicon)
    if point.kind != "AMOUNT":
        return []
    amount = point.amount
    if amount.form in ("length", "words"):
        return list(lexicon.written)
    if amount.unit:
        return _in_unit(amount.unit, lexicon)
    if amount.form == "clock":
        return of_kind("date", lexicon) + _named(["time", "hour"], lexicon)
    could_be_a_year = 1500 < amount.value < 2200 and point.text[:4].isdigit()
    if could_be_a_year and (fact.shape != "compare" or fact.test[0].text in _OF_TIME):
        return measuring("date", lexicon)
    return measuring({"ordinal": "top", "degrees": "temperature"}.get(amount.form, ""), lexicon)


def of_kind(kind: str, lexicon: Lexicon) -> list[str]:
    return [name for name, column in lexicon.columns.items() if column.kind == kind]


def measuring(measure: str, lexicon: Lexicon) -> list[str]:
    """The columns named for a measure. A guess goes by the first of its words that names any."""
    ordered = [column for column in lexicon.columns.values() if column.is_ordered]
    if measure in ("top", "quality"):
        return [column.name for column in ordered if is_rank(column)]
    if measure == "date":
        return [column.name for column in ordered if is_calendar(column)]
    named = [names for word in MEASURES.get(measure, []) if (names := _named([word], lexicon))]
    is_own = named and measure in lexicon.words_in(named[0][0])
    kept = named if lexicon.is_strict and not is_own else named[:1]
    return list(dict.fromkeys(name for names in kept for name in names))


def by_preposition(preposition: str, lexicon: Lexicon) -> list[str]:
    """`from Spain`, where Spain is both an origin and a destination."""
    wanted = set(ENDS.get(preposition, ()))
    return [name.name for name in lexicon.names.values() if wanted & set(name.words)]


def _named(words: list[str], lexicon: Lexicon) -> list[str]:
    stems = set(map(stem, words))
    return [
        name
        for name, column in lexicon.columns.items()
        if column.kind == "number" and not column.is_flag
        if stems & set(map(stem, lexicon.words_in(name)))
    ]


def _in_unit(unit: str, lexicon: Lexicon) -> list[str]:
    dimension = UNITS[unit].dimension
    columns = {**lexicon.columns, **lexicon.columns.calculated}
    units = {name: own for name, column in columns.items() if (own := column.unit or "") in UNITS}
    alike = [name for name, own in units.items() if UNITS[own].dimension == dimension]
    if dimension == "money":
        named = _named(MONEY, lexicon)
        return alike + [name for name in named if name not in units]
    alike = alike or measuring(MEASURE_OF_DIMENSION.get(dimension, ""), lexicon)
    return alike or [name for name, own in units.items() if (unit, own) == ("lb", "£")]
