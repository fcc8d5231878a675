"""Having a teacher draft `when:` for unread sentences. A draft is shown, and never applied."""

import json
import logging
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tellwhy.config.common import Teacher
from tellwhy.config.loading import load_run
from tellwhy.data.io.reading import Source
from tellwhy.data.task.definition import Task
from tellwhy.data.task.splits import rows_at
from tellwhy.errors import TellwhyError
from tellwhy.explanations.readings import Reading
from tellwhy.explanations.rules.conditions import columns_of, is_exact
from tellwhy.explanations.rules.evaluation import Evaluator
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
class TaskDraft:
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


def draft_conditions(
    teacher: Teacher, task: Task, rules: list[Reading], source: Source
) -> list[TaskDraft]:
    """One draft for each sentence of the task that has one of these unread rules."""
    from tellwhy.pipelines.teach.chat import Chat, Unusable  # openai is slow to load

    if not (unread := sorted({rule.index for rule in rules})):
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
                drafts.append(TaskDraft(index + 1, text, None, f"The reply was skipped: {fault}."))
            else:
                drafts.append(_tried(index, when, task, profile, source))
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
    index: int, when: object, task: Task, profile: TableProfile, source: Source
) -> TaskDraft:
    """The draft is read as it would be if the user had written it into the task."""
    explanations = list(task.explanations)
    draft = partial(TaskDraft, index + 1, explanations[index].text)
    if not (isinstance(when, str) and (when := when.strip())):
        return draft(None, "The teacher gave no condition.")
    explanations[index] = explanations[index].model_copy(update={"when": when})
    try:
        book = read_rulebook(task.model_copy(update={"explanations": explanations}), profile)
    except TellwhyError as error:
        return draft(when, str(error).partition("\n")[0])
    if (condition := book.readings[index].condition) is None or not is_exact(condition):
        return draft(when, "It cannot be evaluated exactly on these rows.")
    truth = [Evaluator(batch, profile, book.today).truth(condition) for batch in source.batches()]
    selected = np.flatnonzero(np.concatenate(truth) > 0)
    tested = list(dict.fromkeys(map(profile.outermost, columns_of(condition))))
    examples = rows_at(source, selected[:_SHOWN_ROWS]).select(tested).to_pylist()
    return draft(when, None, len(selected), (selected[:LISTED_ROWS] + 1).tolist(), examples)
