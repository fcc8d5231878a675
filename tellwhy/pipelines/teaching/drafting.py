"""Having a teacher draft `when:` for unread sentences. A draft is shown, and never applied."""

import json
import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tellwhy.config.common import Teacher
from tellwhy.config.loading import load_run
from tellwhy.data.io.reading import Source
from tellwhy.data.task.definition import Explanation, Task
from tellwhy.data.task.splits import rows_at
from tellwhy.data.task.targets import without_target
from tellwhy.errors import TellwhyError
from tellwhy.explanations.rulebook import Rulebook, holding
from tellwhy.explanations.settling import read_rulebook
from tellwhy.explanations.table.columns import ColumnProfile
from tellwhy.explanations.table.profile import TableProfile, profile_table

logger = logging.getLogger(__name__)

LISTED_ROWS = 20
_SHOWN_ROWS = 5
_SENT_VALUES = 10

_INSTRUCTIONS = """\
Each message is a rule about the rows of a table. Write the condition under which the rule \
applies, and leave out its outcome. Use only the table's columns, and only these forms:

income >= 50000
region = "north"
age between 18 and 25
region in ["north", "east"]
debt > 0.5 * income
opened < 2024-03-01
days(ordered, shipped) > 5
sales > mean(sales)
subject contains "refund"
email is missing
`a name with spaces` < 120
(debt > 60 or age < 21) and not region = "south"

Reply with one JSON object: {"when": "<the condition>"}. If the columns cannot state it, reply \
{"when": ""}.

The table's columns:"""


@dataclass(frozen=True)
class Draft:
    number: int  # of the explanation, from 1
    text: str
    when: str | None
    problem: str | None = None  # why there is no draft, or why it cannot be used
    count: int = 0  # of the rows that it selects
    rows: list[int] = field(default_factory=list)  # the first of them, from 1
    examples: list[dict[str, Any]] = field(default_factory=list)  # the cells that it tests


def teacher_in(run_file: Path) -> Teacher:
    if (teacher := load_run(run_file).teacher) is None:
        raise TellwhyError(
            f"{run_file} names no teacher. Add 'teacher: {{model: NAME, url: URL}}' to it."
        )
    return teacher


def draft_conditions(teacher: Teacher, rulebook: Rulebook, source: Source) -> list[Draft]:
    """One draft for each sentence of the rulebook that is unread, in whole or in part."""
    from tellwhy.pipelines.teaching.chat import Chat, Unusable  # openai is slow to load

    task = rulebook.task
    if not (unread := sorted({rule.index for rule in rulebook.unread})):
        logger.info("Every sentence was read, so nothing is sent to the teacher.")
        return []
    profile = profile_table(source.batches, task)
    logger.info(
        "Sending the unread sentences (%d) to %s, for %s to draft conditions, with each column's "
        "name and kind, the range of its numbers, or up to %d of its categories. No row is sent.",
        len(unread),
        teacher.host,
        teacher.model,
        _SENT_VALUES,
    )
    instructions = "\n- ".join([_INSTRUCTIONS, *map(_described, profile.columns.values())])
    drafts = []
    with Chat(teacher) as chat:
        for index in unread:
            text = task.explanations[index].text
            messages = [
                {"role": "system", "content": instructions},
                {"role": "user", "content": text},
            ]
            try:
                when = chat.ask(messages, {"when": {"type": "string"}}).get("when")
            except Unusable as fault:
                drafts.append(Draft(index + 1, text, None, f"The reply was skipped: {fault}."))
            else:
                drafts.append(_tried(index + 1, text, when, task, profile, source))
    return drafts


def _described(column: ColumnProfile) -> str:
    described = f"{column.name}: {column.kind}"
    if column.kind == "number" and column.quantiles:
        return f"{described}, from {column.quantiles[0]:g} to {column.quantiles[-1]:g}"
    if column.kind in ("category", "flag") and column.values:
        values = json.dumps(column.values[:_SENT_VALUES], ensure_ascii=False)
        return f"{described}, such as {values}"
    return described


def _tried(
    number: int, text: str, when: object, task: Task, profile: TableProfile, source: Source
) -> Draft:
    """The draft is read and evaluated as it would be if the user had written it."""
    if not (isinstance(when, str) and (when := when.strip())):
        return Draft(number, text, None, "The teacher gave no condition.")
    alone = [Explanation(text="draft", label=task.classes[0], when=when)]
    try:
        book = read_rulebook(task.model_copy(update={"explanations": alone}), profile)
    except TellwhyError as error:
        return Draft(number, text, when, str(error))
    if book.unread or book.clauses:
        return Draft(number, text, when, "It cannot be evaluated exactly on these rows.")
    holds = [holding(book.truth_of(without_target(b, task)))[:, 0] for b in source.batches()]
    selected = np.flatnonzero(np.concatenate(holds))
    tested = list(dict.fromkeys(map(profile.outermost, book.columns)))
    examples = rows_at(source, selected[:_SHOWN_ROWS]).select(tested).to_pylist()
    listed = (selected[:LISTED_ROWS] + 1).tolist()
    return Draft(number, text, when, None, len(selected), listed, examples)
