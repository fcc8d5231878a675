"""A task's glossary, checked against a table and parsed."""

from dataclasses import replace

from tellwhy.data.task.definition import Task
from tellwhy.data.task.glossary import Glossary
from tellwhy.errors import suggest
from tellwhy.explanations.language.function_words import STRUCTURAL
from tellwhy.explanations.language.units import UNITS, area_unit, convert
from tellwhy.explanations.language.words import name_words, split_words, squash
from tellwhy.explanations.rules.definitions import Definitions
from tellwhy.explanations.rules.terms import Cell, Term, plain_column
from tellwhy.explanations.table.cells import cell_key
from tellwhy.explanations.table.columns import ColumnProfile
from tellwhy.explanations.table.profile import TableProfile
from tellwhy.explanations.table.stated_types import column_named
from tellwhy.explanations.when import WhenError, parse_term, parse_when


def define(task: Task, profile: TableProfile) -> Definitions:
    """Raises an error for an entry that does not parse, names no column or hides one."""
    glossary = task.glossary
    columns = dict(profile.columns)
    found = Definitions(replace(profile, columns=columns))
    for noun in glossary.rows:
        _refuse_hiding(task, "rows", noun, None, profile)
    for word, meaning in glossary.words.items():
        try:
            if (term := parse_term(meaning, profile)) is not None:
                found.terms[word] = term
        except WhenError as error:
            raise glossary.error("words", word, str(error)) from None
        _refuse_hiding(task, "words", word, term, profile)
    for key in glossary.units:
        if key in found.terms and not plain_column(found.terms[key]):
            found.units[key] = _unit(glossary, key)
        else:
            column = _column(glossary, "units", key, found)
            columns[column.name] = _with_unit(glossary, key, column)
    for key in glossary.order:
        column = _column(glossary, "order", key, found)
        columns[column.name] = _with_order(glossary, key, column)
    # Conditions come last, as they may rely on a unit or an order.
    for word, meaning in glossary.words.items():
        try:
            if word not in found.terms:
                found.conditions[word] = parse_when(meaning, found.profile)
        except WhenError as error:
            raise glossary.error("words", word, str(error)) from None
    return found


def _spelling(name: str) -> str:
    return squash(name_words(name))


def _refuse_hiding(
    task: Task, section: str, word: str, meant: Term | None, profile: TableProfile
) -> None:
    """A word must leave every column, every label and the grammar's own words within reach."""
    spelling = _spelling(word)
    alike = [name for name in profile.columns if _spelling(name) == spelling]
    if not spelling or (name_words(word) == [spelling] and spelling in STRUCTURAL and not alike):
        problem = "sentences need this word for their grammar."
    elif alike and meant not in [Cell(name) for name in alike]:
        problem = f"it hides the column '{alike[0]}'."
    elif task.index_of(word) is not None and not alike:
        problem = "it hides the label of that name."
    else:
        return
    raise task.glossary.error(section, word, f"{problem} Use another word, or a longer phrase.")


def _column(glossary: Glossary, section: str, key: str, found: Definitions) -> ColumnProfile:
    columns = found.profile.columns
    return columns[column_named(glossary, section, key, columns)]


def _unit(glossary: Glossary, key: str) -> str:
    """A rate, as in `dollars a month`, is in its first unit."""
    written = glossary.units[key]
    words = [word.text for word in split_words(written)]
    if area := area_unit(words):
        return area
    units = [UNITS[word] for word in words if word in UNITS]
    if {unit.dimension for unit in units} == {"length", "time"}:
        if speed := {("mi", "h"): "mph", ("km", "h"): "kph"}.get((units[0].name, units[1].name)):
            return speed
    elif units:
        return units[0].name
    problem = f"'{written}' is no unit that can be converted. {suggest(written.lower(), UNITS)}"
    raise glossary.error("units", key, problem)


def _with_unit(glossary: Glossary, key: str, column: ColumnProfile) -> ColumnProfile:
    unit = _unit(glossary, key)
    if column.kind not in ("number", "empty"):
        raise glossary.error("units", key, f"'{column.name}' does not hold numbers.")
    if column.unit and convert(1, unit, column.unit) not in (1, None):
        problem = f"by its name or its cells, '{column.name}' is in {column.unit}."
        raise glossary.error("units", key, problem)
    return replace(column, unit=unit)


def _with_order(glossary: Glossary, key: str, column: ColumnProfile) -> ColumnProfile:
    """The listed values count as the column's, whether or not these rows happen to hold them."""
    if column.is_ordered:
        raise glossary.error("order", key, f"'{column.name}' holds {column.kind}s, not categories.")
    known = {cell_key(value): value for value in column.values}
    order = tuple(known.get(cell_key(value), value) for value in glossary.order[key])
    if len(set(map(cell_key, order))) < len(order):
        raise glossary.error("order", key, "it lists a value twice.")
    values = tuple(dict.fromkeys(column.values + order))
    return replace(column, kind="category", values=values, order=order)
