"""The types that a glossary states, held against the cells of their columns."""

from collections.abc import Collection, Sequence

from tellwhy.data.task.glossary import Glossary
from tellwhy.errors import suggest
from tellwhy.explanations.language.words import name_words, squash, stem
from tellwhy.explanations.table.cells import PLACEHOLDERS, cell_key
from tellwhy.explanations.table.days import days_of
from tellwhy.explanations.table.numbers import read_number_cell


def column_named(glossary: Glossary, section: str, key: str, columns: Collection[str]) -> str:
    """The column that a key names: whole, by a word of the glossary, or by a part of its name."""
    if (meant := key if key in columns else glossary.words.get(key, key).strip("`")) in columns:
        return meant
    own = set(map(stem, name_words(meant)))
    names = [name for name in columns if squash(name_words(name)) == squash(name_words(meant))]
    names = names or [name for name in columns if own and own <= set(map(stem, name_words(name)))]
    if len(names) == 1:
        return names[0]
    if names:
        raise glossary.error(section, key, f"it could be any of {', '.join(names)}. Name one.")
    raise glossary.error(section, key, f"the table has no column '{key}'. {suggest(key, columns)}")


def contradiction(stated: str, cells: Sequence[str]) -> str | None:
    """The first of these distinct cells that is of the other type, or of none where all are.

    A note among numbers or dates contradicts nothing, and nor does one note alone in a batch.
    """
    filled = [cell for cell in cells if cell_key(cell) not in PLACEHOLDERS and stated != "text"]
    numbers = {c for c in filled if read_number_cell(c, ".") or read_number_cell(c, ",")}
    dates = {cell for cell in filled if days_of(cell, False)}
    own, other = (numbers, dates) if stated == "number" else (dates, numbers)
    odd = (
        filled
        if not own and len(filled) > 1
        else [c for c in filled if c in other and c not in own]
    )
    return next(iter(odd), None)
