"""The `quick` recipe for a table: fit the rules, and weigh each by how right it is. No workers."""

import json
import logging
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from tellwhy.answers.audit import Audit, audit_of
from tellwhy.answers.pool import name_of
from tellwhy.answers.runs import store_if_any
from tellwhy.answers.tables import cells_of, table_of, truth_of, with_unanswered
from tellwhy.config.common import DEFAULT_NLI_MODEL
from tellwhy.config.quexent import QuexentRun
from tellwhy.data.io.reading import Source, open_sources
from tellwhy.data.task.answer_log import Answer
from tellwhy.data.task.definition import Task
from tellwhy.data.task.estimate import describe, estimate
from tellwhy.data.task.label_space import Choices, label_space
from tellwhy.data.task.splits import digest, rows_at, spread
from tellwhy.data.task.targets import true_labels, with_target, without_target
from tellwhy.drift.baseline import Baseline
from tellwhy.engine.events import ShouldContinue
from tellwhy.engine.inference import log_row_warnings
from tellwhy.engine.planning import Layout
from tellwhy.engine.run_folder import RunFolder
from tellwhy.explanations.settling import WEIGHING_ROWS
from tellwhy.loader.opening import OpenModel, open_model
from tellwhy.models.model import Model
from tellwhy.pipelines.predict.evaluating import evaluate
from tellwhy.pipelines.teach.weighing import weigh_teacher

logger = logging.getLogger(__name__)

_MOST_ROWS = 250_000  # of a larger pool, this many evenly spaced rows are labelled
SAMPLE_ROWS = 2000
_FOLDS = 10


class WeighingJob:
    def __init__(self, run: QuexentRun) -> None:
        self.run, self.models = run, list[str]()
        given = None if run.model == DEFAULT_NLI_MODEL else run.model
        self._opened = open_model(given, run.task, "exact")
        self._sources = open_sources([run.pool, run.train, run.validation], run.read)
        self._pool = self._sources[str(run.pool or run.train)]
        self._store = store = store_if_any(run, self._opened.task, self._pool)
        self._answers = dict(sorted(store.for_training().items())) if store else {}
        self._audit = audit_of(store) if store else Audit(name_of(self._pool), {})

    def identity(self) -> dict[str, Any]:
        run, blind = self.run, self._audit.blind
        answers = [(key, each.label, blind.get(key)) for key, each in self._answers.items()]
        files = (self._sources[path] for path in (run.train, run.validation) if path)
        return {
            **run.model_dump(include={"method", "recipe", "model"}),
            "task": json.dumps(self._opened.task.to_json()),
            "rows": [digest(source.batches()) for source in files],
            "pool": digest(self._pool.batches()),
            "answered": digest([pa.table({"_": list(map(repr, answers))})]) if answers else None,
        }

    def train(
        self, layout: Layout, folder: RunFolder, should_continue: ShouldContinue | None = None
    ) -> None:
        run, pool = self.run, self._pool
        fitted, task = self._opened.fitted(pool.batches), self._opened.task
        standing = self._with_teacher_weighed(fitted)
        answers = list(standing.values())
        sample, from_file = rows_at(pool, spread(pool.num_rows, SAMPLE_ROWS)), self._from_file()
        rows, truth = with_unanswered(answers + from_file, sample, task)
        weighed = fitted.weighed(rows, truth) if answers or from_file else fitted
        model, score = weighed.model_for(pool.batches), None
        if run.validation:
            score = evaluate(weighed, self._sources[run.validation])[task.metric.replace("-", "_")]
        metrics = {"score": score, "estimate": None, **_on_the_pool(model, pool)}
        metrics["audit"] = self._audit.to_json()
        if blind := self._audit.blind:
            others = [answer for key, answer in standing.items() if key not in blind]
            tested = [blind[key] for key in sorted(blind)]
            rows, truth = with_unanswered(tested + others + from_file, sample, task)
            metrics["estimate"] = _cross_validated(fitted, len(tested), rows, truth)
        (folder.path / "metrics.json").write_json(metrics)
        Baseline.of(model, pool.batches).save(folder.model)
        model.save(folder.model)
        for line in describe(metrics):
            logger.info("%s", line)

    def _with_teacher_weighed(self, fitted: OpenModel) -> dict[str, Answer]:
        store, task, space = self._store, fitted.task, label_space(fitted.task)
        if not (store and store.teachers and fitted.model) or task.multi_label:
            return self._answers
        taught = dict(sorted((store.teachers | store.checked).items()))
        rows = table_of((each.row for each in taught.values()), self._pool.schema)
        logits = space.logits(fitted.model.label(without_target(rows, task), False).probabilities)
        standing = truth_of([self._answers[key] for key in taught], task)
        by_people = space.only(standing, np.array([key in store.persons for key in taught]))
        found = weigh_teacher(task, truth_of(list(taught.values()), task), logits, by_people)
        labels = dict(zip(taught, space.decode(found), strict=True))
        return {
            key: each if key in store.persons else replace(each, label=labels[key])
            for key, each in self._answers.items()
            if key in store.persons or labels[key] is not None
        }

    def _from_file(self) -> list[Answer]:
        """The labelled rows of `train` that have no answer."""
        if not self.run.train:
            return []
        labelled = _labelled(self._sources[self.run.train], self._opened.task)
        if not (store := self._store):
            return labelled
        keys = store.keys_for([each.row for each in labelled])
        taken = self._answers.keys() | store.disputed.keys()
        return [each for each, key in zip(labelled, keys, strict=True) if key not in taken]


def _labelled(source: Source, task: Task) -> list[Answer]:
    """An even sample of a file's labelled rows."""
    source, chosen = with_target(source, task), spread(source.num_rows, WEIGHING_ROWS)
    labels = label_space(task).decode(true_labels(source, task)[chosen])
    rows = zip(cells_of(rows_at(source, chosen), task), labels, strict=True)
    return [Answer(cells, label) for cells, label in rows if label is not None]


def _on_the_pool(model: Model, pool: Source) -> dict[str, Any]:
    task = model.task
    positions = spread(pool.num_rows, SAMPLE_ROWS if model.passes_per_row else _MOST_ROWS)
    labelled = model.label(without_target(rows_at(pool, positions), task), False)
    log_row_warnings(labelled.row_warnings)
    shares = label_space(task).totals(labelled.choices) / len(positions)
    return {"shares": dict(zip(map(str, task.classes), shares.tolist(), strict=True))}


def _cross_validated(fitted: OpenModel, count: int, rows: pa.Table, truth: Choices) -> Any:
    """The estimate from the first `count` rows, each predicted by rules weighed without it."""
    task, space = fitted.task, label_space(fitted.task)
    probabilities, choices = np.zeros((count, len(task.classes))), truth[:count].copy()
    for fold in range(min(_FOLDS, count)):
        held = np.arange(fold, count, _FOLDS)
        others = space.only(truth, ~np.isin(np.arange(len(truth)), held))
        model = fitted.weighed(rows, others).model_for(lambda: [rows])
        labelled = model.label(rows.take(held), False)
        probabilities[held], choices[held] = labelled.probabilities, labelled.choices
    return estimate(task, truth[:count], probabilities, choices)
