"""The `quick` recipe for a table: fit the rules, and weigh each by how right it is. No workers."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tellwhy.config.common import DEFAULT_NLI_MODEL
from tellwhy.config.quexent import QuexentRun
from tellwhy.data.io.reading import Source, open_sources
from tellwhy.data.task.answer_log import PERSON, Answer, AnswerLog, cells_of
from tellwhy.data.task.answered import usable, with_unanswered
from tellwhy.data.task.definition import Task
from tellwhy.data.task.estimate import estimate
from tellwhy.data.task.label_space import Choices, label_space
from tellwhy.data.task.splits import digest, rows_at, spread
from tellwhy.data.task.targets import true_labels, with_target, without_target
from tellwhy.engine.events import ShouldContinue
from tellwhy.engine.inference import log_row_warnings
from tellwhy.engine.planning import Layout
from tellwhy.engine.run_folder import RunFolder
from tellwhy.explanations.settling import WEIGHING_ROWS
from tellwhy.loader.opening import OpenModel, open_model
from tellwhy.models.model import Model
from tellwhy.models.results import result_columns
from tellwhy.pipelines.predict.evaluating import evaluate

MAX_ROWS = 250_000  # of a larger pool, this many evenly spaced rows are labelled
SAMPLE_ROWS = 2000
_NEURAL_ROWS = 500  # the most that are labelled, if a rule needs the NLI model
_FOLDS = 10


class WeighingJob:
    def __init__(self, run: QuexentRun) -> None:
        self.run, self.models = run, list[str]()
        given = None if run.model == DEFAULT_NLI_MODEL else run.model
        self._opened = open_model(given, run.task, "exact")
        self._sources = open_sources([run.pool, run.train, run.validation], run.read)
        self._pool = self._sources[str(run.pool or run.train)]
        standing = AnswerLog(Path(run.answers)).current() if run.answers else {}
        self._answers = usable(standing, self._opened.task)

    def identity(self) -> dict[str, Any]:
        answers = [(key, each.label, each.random, each.by) for key, each in self._answers.items()]
        return {
            **self.run.model_dump(include={"method", "recipe", "model"}),
            "task": json.dumps(self._opened.task.to_json()),
            "rows": [digest(source.batches()) for source in self._sources.values()],
            "answered": digest([pa.table({"answer": list(map(repr, answers))})]),
        }

    def train(
        self, layout: Layout, folder: RunFolder, should_continue: ShouldContinue | None = None
    ) -> None:
        run, pool, answers = self.run, self._pool, list(self._answers.values())
        fitted, task = self._opened.fitted(pool.batches), self._opened.task
        from_file = _labelled(self._sources[run.train], task) if run.train else []
        labelled = answers + [each for each in from_file if each.key not in self._answers]
        sample = rows_at(pool, spread(pool.num_rows, SAMPLE_ROWS))
        rows, truth = with_unanswered(labelled, sample, task)
        weighed = fitted.weighed(rows, truth) if labelled else fitted
        model, score = weighed.model_for(pool.batches), None
        if run.validation:
            score = evaluate(weighed, self._sources[run.validation])[task.metric.replace("-", "_")]
        metrics = {"score": score, **_cross_validated(fitted, answers, rows, truth)}
        (folder.path / "metrics.json").write_json(metrics | _on_the_pool(model, pool, folder))
        model.save(folder.model)


def _labelled(source: Source, task: Task) -> list[Answer]:
    """An even sample of a file's labelled rows."""
    source, chosen = with_target(source, task), spread(source.num_rows, WEIGHING_ROWS)
    labels = label_space(task).decode(true_labels(source, task)[chosen])
    rows = zip(cells_of(rows_at(source, chosen), task), labels, strict=True)
    return [Answer(cells, label) for cells, label in rows if label is not None]


def _on_the_pool(model: Model, pool: Source, folder: RunFolder) -> dict[str, Any]:
    """Writes the pool's predictions, and returns the metrics that they give."""
    task = model.task
    positions = spread(pool.num_rows, _NEURAL_ROWS if model.passes_per_row else MAX_ROWS)
    labelled = model.label(without_target(rows_at(pool, positions), task), False)
    log_row_warnings(labelled.row_warnings)
    results = pa.table(result_columns(task, labelled)).select(["prediction", "confidence"])
    with folder.path.writing() as path:
        numbered = results.append_column("_row", pa.array(positions))
        pq.write_table(numbered, path / "pool-predictions.parquet")
    shares = label_space(task).totals(labelled.choices) / len(positions)
    return {
        "shares": dict(zip(map(str, task.classes), shares.tolist(), strict=True)),
        "rule_columns": model.columns,
    }


def _cross_validated(
    fitted: OpenModel, answers: list[Answer], rows: pa.Table, truth: Choices
) -> dict[str, Any]:
    """Each answered row is predicted by rules that were weighed without it. They lead `rows`."""
    task, space, count = fitted.task, label_space(fitted.task), len(answers)
    probabilities, choices = np.zeros((count, len(task.classes))), truth[:count].copy()
    for fold in range(min(_FOLDS, count)):
        held = np.arange(fold, count, _FOLDS)
        others = space.only(truth, ~np.isin(np.arange(len(truth)), held))
        model = fitted.weighed(rows, others).model_for(lambda: [rows])
        labelled = model.label(rows.take(held), False)
        probabilities[held], choices[held] = labelled.probabilities, labelled.choices
    is_audit = np.array([each.random and each.by == PERSON for each in answers], bool)
    return {
        "estimate": estimate(task, space.only(truth[:count], is_audit), probabilities, choices),
        "held_out": dict(zip((each.key for each in answers), space.decode(choices), strict=True)),
    }
