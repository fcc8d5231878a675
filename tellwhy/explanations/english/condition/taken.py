"""What a reading took for granted, in words for the user."""

from collections.abc import Iterator, Sequence

from tellwhy.explanations.english.condition.items import Item
from tellwhy.explanations.english.condition.meanings import comparison_of
from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.english.tokens.token import Listed, Token, quote
from tellwhy.explanations.language.words import MISSPELT, likeness, name_words, stem
from tellwhy.explanations.rules.thresholds import has_spread, scale_note
from tellwhy.explanations.table.cells import cell_key
from tellwhy.explanations.table.columns import ColumnProfile


def notes_on(item: Item, sentence: str, lexicon: Lexicon) -> Iterator[str]:
    if item.fact is None or item.column is None or item.dropped:
        return
    column, mention = lexicon.columns[item.column], item.fact.column
    for name in lexicon.columns.sources(column.name) if mention else ():
        for word in mention.words if mention else ():
            if misspells(word.text, lexicon.words_in(name)):
                yield f"takes '{word.raw}' to mean '{name}'."
    for point in item.fact.points if item.fact.shape not in ("text", "columns") else ():
        is_a_figure = point.kind == "AMOUNT" and comparison_of(item.fact).measure not in (
            "top",
            "bottom",
        )
        if is_a_figure and column.filled and (note := scale_note(point.amount, column)):
            yield note
        items = point.meaning.items if isinstance(point.meaning, Listed) else (point,)
        lacking = [each for each in items if _is_lacking(each, column)]
        if lacking:
            more = f" and {len(lacking) - 1} more" * (len(lacking) > 1)
            yield f"names '{lacking[0].meaning}'{more}, which no row has in '{column.name}'."
        for each in items:
            values = each.values.get(column.name, ())
            if each.kind == "VALUE" and len(values) == 1 and _is_loose(each, values[0]):
                yield f"takes '{quote(sentence, [each])}' to mean '{values[0]}'."


def too_few_rows(tokens: Sequence[Token], lexicon: Lexicon) -> str | None:
    """Why a word such as `high` could not be read, if it was for want of rows."""
    grades = [token.text for token in tokens if token.kind == "GRADE"]
    columns = (lexicon.columns[token.columns[0]] for token in tokens if token.columns)
    column = next((each for each in columns if each.is_ordered and not has_spread(each)), None)
    if not grades or column is None:
        return None
    return (
        f"has too few rows to tell what is {grades[0]} in '{column.name}'. "
        "Give a number, or fit the task on more rows."
    )


def misspells(written: str, words: list[str]) -> bool:
    return max((likeness(written, word) for word in words), default=0) == MISSPELT


def _is_lacking(point: Token, column: ColumnProfile) -> bool:
    if not isinstance(point.meaning, str) or column.kind != "category" or not column.complete:
        return False
    return not point.values.get(column.name) and cell_key(point.meaning) not in map(
        cell_key, column.values
    )


def _is_loose(point: Token, value: str) -> bool:
    """Misspelt, or only a part of the value."""
    own, written = name_words(value), [word.text for word in point.words if not word.is_symbol]
    is_part = set(map(stem, written)) < set(map(stem, own))
    return is_part or any(misspells(word, own) for word in written)
