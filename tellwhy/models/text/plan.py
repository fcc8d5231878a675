"""Deciding once how rows are labelled: which columns are read, by which sources, and why.

`predict`, `train` and `check` all ask here, and show the answer.
"""

import logging
from dataclasses import dataclass

import pyarrow as pa

from tellwhy.config.common import (
    MULTILINGUAL_SENTENCE_BERT,
    SENTENCE_BERT,
)
from tellwhy.data.io.columns import find_column
from tellwhy.data.task.definition import Task
from tellwhy.data.task.targets import without_target
from tellwhy.data.task.texts import ASPECT, ENTITIES, input_columns, is_about_mentions
from tellwhy.errors import TellwhyError
from tellwhy.explanations.settling import reading_quietly
from tellwhy.explanations.table.columns import ColumnProfile
from tellwhy.explanations.table.profile import profile_table
from tellwhy.explanations.table.sampling import Batches, even_sample
from tellwhy.explanations.text_rules import TextRules, positions_in
from tellwhy.models.text.language import ENGLISH, Languages, languages_of
from tellwhy.models.text.passages import TextReader, has_markers, holder_of
from tellwhy.models.text.statements import name_of

logger = logging.getLogger(__name__)

NEEDS_FITTING = "How well a text fits a description is measured against other rows."

_PROFILED_ROWS = 400
_MOST_FOREIGN = 1 / 3
_WORDS_OF_PROSE, _LEAST_ROWS_OF_PROSE = 3, 4


@dataclass(frozen=True)
class Plan:
    """How texts are read. A task that is labelled as rules over a table has no plan."""

    reader: TextReader
    why: str  # these columns were taken for the text
    unread: list[str]  # other columns of prose
    languages: Languages

    @property
    def language(self) -> str:
        return self.languages.main

    @property
    def is_plain(self) -> bool:
        """Whether rows are whole texts, and not about an aspect or entities."""
        return self.reader.cleans

    @property
    def embeddings(self) -> str:
        """The model that embeds the texts, unless a run names another."""
        default = SENTENCE_BERT if self.language == ENGLISH else MULTILINGUAL_SENTENCE_BERT
        return self.reader.task.embeddings or default

    @property
    def suits_the_reader(self) -> bool:
        """The default reader is English. Multilingual NLI models judge worse than embeddings."""
        return self.languages.share < _MOST_FOREIGN

    def describe(self, sources: list[str], embeddings: str | None) -> list[str]:
        """Sentences for the user, given the sources and the embedder that were then taken."""
        fields = self.reader.field_columns
        about = f", about {_listed(fields)}" if fields else ""
        sentences = [
            f"The text is in {_listed(self.reader.text_columns)}{about}, {self.why}.",
            f"It is scored by {'; '.join(sources)}.",
        ]
        if self.language != ENGLISH:
            model = f", and {embeddings} embeds it" if embeddings else ""
            sentences.append(
                f"Some or all of the text is not English (most likely '{self.language}'){model}."
            )
        return sentences

    def show(self, sources: list[str], embeddings: str | None, nli_passes: int) -> None:
        sentences = self.describe(sources, embeddings)
        if embeddings:
            more = f", and {nli_passes} of the larger model that reads it" * bool(nli_passes)
            sentences.append(f"A row costs one pass of the embedder{more}.")
        logger.info("%s", " ".join(sentences))
        if self.languages.minority and embeddings == SENTENCE_BERT:
            logger.warning(
                "About %.0f%% of the texts are not English (most likely '%s'), and their labels "
                "cannot be trusted. To read them too, at some cost to the English ones, write "
                "'embeddings: %s' in the task.",
                100 * self.languages.share,
                self.languages.minority,
                MULTILINGUAL_SENTENCE_BERT,
            )
        if self.unread:
            both = ", ".join([*self.unread, *self.reader.text_columns])
            logger.warning(
                "The descriptions are not compared with the prose in %s. If they should be, "
                "write 'text: [%s]' in the task.",
                _listed(self.unread),
                both,
            )


def plan_for_labelling(task: Task, batches: Batches) -> Plan | None:
    """Plans how to label these rows as texts. None means that the rules alone label them."""
    is_told = is_described(task) or bool(positions_in(task))
    if not (is_told or has_telling_names(task) or task.text != "text"):
        return None
    if (first := next(iter(batches()), None)) is None:
        return None
    rows = _profiled(task, first)
    if not _has_text_columns(task, rows.schema):
        return _of_prose_columns(task, rows) if is_described(task) else None
    if is_told or (has_telling_names(task) and _leaves_rows_to_names(task, rows)):
        return _plan(task, rows, task.text_columns)
    return None


def plan_for_training(task: Task, first: pa.Table, origin: str) -> Plan:
    rows = _profiled(task, first)
    if _has_text_columns(task, rows.schema, origin) or not (prose := _prose_columns(task, rows)):
        TextReader(task, task.text_columns, []).columns_in(rows.schema, origin)
        return _plan(task, rows, task.text_columns)
    return _plan(task, rows, prose)


def is_described(task: Task) -> bool:
    return any(task.labels.values()) or any(task.examples.values())


def has_telling_names(task: Task) -> bool:
    """Whether names are to label the rows that no rule covers, as nothing else would."""
    is_open = task.default is None and task.combine == "vote"
    named = sum(name_of(label) is not None for label in task.classes)
    return is_open and named >= min(2, len(task.classes))


def _profiled(task: Task, first: pa.Table) -> pa.Table:
    rows = without_target(first, task)
    return even_sample(lambda: [rows], _PROFILED_ROWS) if len(rows) and rows.num_columns else rows


def _has_text_columns(task: Task, schema: pa.Schema, origin: str = "The input") -> bool:
    """Whether the rows have the text columns. It is an error to lack one that the task names."""
    if task.text != "text":
        TextReader(task, task.text_columns, []).columns_in(schema, origin)
    return all(find_column(schema, holder_of(name, schema)) for name in task.text_columns)


def _plan(task: Task, rows: pa.Table, columns: list[str]) -> Plan:
    fields = [name for name in input_columns(task, rows.schema)[1:] if name not in columns]
    if find_column(columns, task.target):
        raise TellwhyError(f"The label column '{task.target}' cannot also be an input.")
    texts = TextReader(task, columns, []).joined(rows)
    has_mentions = bool(set(fields) & {ASPECT, *ENTITIES}) or has_markers(texts)
    is_plain = not (has_mentions or is_about_mentions(task) or positions_in(task))
    reader = TextReader(task, columns, fields, cleans=is_plain, names_emoji=is_plain)
    why, unread = "as the task says", []
    if columns != task.text_columns:
        why = "as there is no column 'text' and that is where the prose is"
    elif task.text == "text":
        why, read = "by default", [*columns, *fields, "explanation"]
        others = _prose_columns(task, rows) if rows.num_columns > 1 else []
        unread = [name for name in others if not find_column(read, name)]
    languages = languages_of(TextReader(task, columns, [], is_plain).joined(rows).to_pylist())
    return Plan(reader, why, unread, languages)


def _of_prose_columns(task: Task, rows: pa.Table) -> Plan | None:
    """Plans for rows with no column `text`, by the columns that hold prose."""
    if not (prose := _prose_columns(task, rows)):
        if task.explanations:
            logger.info("The rows have no column of prose, so only the explanations label them.")
        return None
    book = _quietly_read(task, rows).rulebook
    tests_numbers = any(book.profile.columns[name].is_ordered for name in book.columns)
    if not (task.explanations and (tests_numbers or task.default is not None)):
        return _plan(task, rows, prose)
    logger.warning(
        "The descriptions are not used, as the task %s and names no text column. "
        "To compare them with the prose, write 'text: [%s]' in it.",
        "has rules about numbers" if tests_numbers else "has a default",
        ", ".join(prose),
    )
    return None


def _prose_columns(task: Task, rows: pa.Table) -> list[str]:
    """The columns whose cells mostly differ and hold several words, unlike ids and names."""

    def is_prose(column: ColumnProfile) -> bool:
        if column.kind not in ("text", "category") or column.name.casefold() == "explanation":
            return False
        cells = list(filter(None, TextReader(task, [column.name], []).joined(rows).to_pylist()))
        wordy = {cell for cell in cells if len(cell.split()) >= _WORDS_OF_PROSE}
        unspaced = column.kind == "text" and not any(map(str.isascii, cells))  # such as Chinese
        is_long = column.kind == "text" and 2 * sum(c in wordy for c in cells) > len(cells)
        return unspaced or is_long or 2 * len(wordy) > max(len(cells), _LEAST_ROWS_OF_PROSE)

    return sorted(c.name for c in profile_table([rows], task).columns.values() if is_prose(c))


def _leaves_rows_to_names(task: Task, rows: pa.Table) -> bool:
    """Whether bare label names should label the rows that no rule covers."""
    if not task.explanations:
        return True
    if all(told.when for told in task.explanations):  # whoever writes those wants no guesses
        return False
    rules = _quietly_read(task, rows)
    holders = [holder_of(name, rows.schema) for name in task.text_columns]
    holders += input_columns(task, rows.schema)
    if not all(find_column(holders, name) for name in rules.columns):
        return False  # a policy over a table
    # Between two labels, keyword rules already give the other one where they fail.
    is_binary = len(task.classes) == 2 and not task.multi_label
    is_settled = is_binary or task.guess or rules.is_remainder.any()
    return bool(rules.is_guideline.any() or not is_settled)


def _quietly_read(task: Task, rows: pa.Table) -> TextRules:
    """Reads the rules without warnings, which come when they are read for labelling."""
    with reading_quietly():
        return TextRules.fit(task, lambda: [rows])


def _listed(names: list[str]) -> str:
    return " and ".join(f"'{name}'" for name in names)
