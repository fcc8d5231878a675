"""The explanations that a run learns from: the task's and the rows', with the papers' ablations."""

import random
from collections.abc import Callable

import pyarrow as pa

from tellwhy.config.elv import ElvRun
from tellwhy.data.task.definition import Explanation, Task
from tellwhy.data.task.label_space import label_space
from tellwhy.explanations import settling
from tellwhy.explanations.positions import read_position
from tellwhy.explanations.text_rules import TextRules, with_position_columns
from tellwhy.models.text.passages import TextReader
from tellwhy.pipelines.elv.inputs import choices_of
from tellwhy.pipelines.elv.training_rows import by_teacher

_ROW_RULE_CHANCE = 0.8  # an explanation of one row is "usually" true of others
_MOST_ROW_RULES = 2000
_ROWS_TO_WEIGH_RULES = 100


def ablated_rows(labelled: pa.Table, reader: TextReader, run: ElvRun) -> pa.Table:
    """Drops or corrupts explanations as the run asks. Their rows keep their labels."""
    settings, chance = run.explanations, random.Random(run.seed)
    explanations: list[str | None] = labelled["_explanation"].to_pylist()
    explained = [index for index, text in enumerate(explanations) if text]
    chance.shuffle(explained)
    kept = (settings.limit or len(explained)) if settings.use else 0
    for index in explained[kept:]:
        explanations[index] = None
    originals = _with_explanations(labelled, explanations)
    if not (settings.corrupt and explained):
        return originals
    corrupt = _corrupter(reader.joined(labelled).to_pylist(), settings.corrupt, chance)
    corrupted = _with_explanations(labelled, [text and corrupt(text) for text in explanations])
    if not settings.keep_originals:
        return corrupted
    return pa.concat_tables([originals, corrupted.filter(corrupted["_explanation"].is_valid())])


def rules_for(reader: TextReader, sample: pa.Table, labelled: pa.Table, run: ElvRun) -> TextRules:
    """The task's explanations as read on `sample`, and the rows' that say where words stand."""
    task = reader.task
    explanations = list(task.explanations) if run.explanations.use else []
    if explanations and run.explanations.corrupt:
        originals = explanations if run.explanations.keep_originals else []
        explanations = originals + _corrupted(reader, sample, run)
    explanations += [] if reader.cleans else _of_rows(task, labelled)
    rules = TextRules.fit(task.model_copy(update={"explanations": explanations}), lambda: [sample])
    labelled = labelled.filter(~by_teacher(labelled))  # the rules are a check on the teacher
    if len(labelled) < _ROWS_TO_WEIGH_RULES:
        return rules
    rows = with_position_columns(with_columns(labelled, rules.columns), task, rules.positions)
    return TextRules(settling.weigh(rules.rulebook, rows, choices_of(labelled)))


def with_columns(rows: pa.Table, names: list[str]) -> pa.Table:
    """Adds missing columns as empty ones: labelled rows need not have all of the pool's."""
    for name in (name for name in names if name not in rows.column_names):
        rows = rows.append_column(name, pa.nulls(len(rows), pa.string()))
    return rows


def _of_rows(task: Task, labelled: pa.Table) -> list[Explanation]:
    if not len(labelled):
        return []
    labels = label_space(task).decode(choices_of(labelled))
    found: dict[str, Explanation] = {}
    for text, label in zip(labelled["_explanation"].to_pylist(), labels, strict=True):
        if text and label != [] and read_position(text):
            told = Explanation(text=text, label=label, negated=False, quantifier=_ROW_RULE_CHANCE)
            found.setdefault(repr((text, label)), told)
    return list(found.values())[:_MOST_ROW_RULES]


def _corrupted(reader: TextReader, sample: pa.Table, run: ElvRun) -> list[Explanation]:
    """Corrupts the task's explanations. Each keeps its label and strength."""
    task, chance = reader.task, random.Random(run.seed)
    corrupt = _corrupter(reader.joined(sample).to_pylist(), run.explanations.corrupt, chance)
    return [
        Explanation(
            text=corrupt(rule.text),
            label=[task.classes[label] for label in rule.labels],
            negated=rule.negated,
            quantifier=float(rule.strength),
        )
        for rule in TextRules.fit(task, lambda: [sample]).rulebook.active
    ]


def _corrupter(texts: list[str], share: float, chance: random.Random) -> Callable[[str], str]:
    vocabulary = [word for text in texts for word in text.split()]

    def corrupt(word: str) -> str:
        return chance.choice(vocabulary) if chance.random() < share else word

    return lambda sentence: " ".join(map(corrupt, sentence.split()))


def _with_explanations(rows: pa.Table, explanations: list[str | None]) -> pa.Table:
    column = pa.array(explanations, pa.string())
    return rows.drop_columns("_explanation").append_column("_explanation", column)
