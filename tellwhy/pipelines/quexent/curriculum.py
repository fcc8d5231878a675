"""From a run's stages to checked tasks and rows, before any worker starts."""

import glob
import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellwhy.answers.runs import store_if_any
from tellwhy.config.quexent import QuexentRun, Stage
from tellwhy.data.datasets.synthetic import generate_tasks
from tellwhy.data.io.locating import TABLE_ENDINGS
from tellwhy.data.io.reading import Source, open_sources
from tellwhy.data.task.definition import Task, load_task
from tellwhy.data.task.label_space import Choices, label_space
from tellwhy.data.task.splits import digest, rows_at, sample, spread, validation_mask
from tellwhy.data.task.targets import true_labels, warn_of_unanswered, with_target, without_target
from tellwhy.errors import TellwhyError
from tellwhy.explanations.rulebook import Rulebook
from tellwhy.explanations.settling import WEIGHING_ROWS, warn_of_unreadable_cells, weigh
from tellwhy.explanations.table.profile import TableProfile, profile_table
from tellwhy.models.quexent.table_task import TableTask, gain_key
from tellwhy.pipelines.quexent.answered import answered_rows, with_answers

logger = logging.getLogger(__name__)

_ROW_TYPES = pa.schema(
    {
        "task": pa.int32(),
        "pairs": pa.list_(pa.list_(pa.string())),
        "exact": pa.list_(pa.int8()),
    }
)
_LABEL, _LABELS = pa.field("label", pa.int32()), pa.field("labels", pa.list_(pa.int8()))


class _TaskFiles(NamedTuple):
    name: str
    task: Task
    train: str | None
    validation: str | None
    pool: str | None = None


@dataclass(frozen=True)
class _TaskRows:
    name: str
    task: Task
    train: Source | None
    validation: Source | None
    pool: Source | None = None  # rows without labels, on which the task is read


@dataclass
class Curriculum:
    """Every task of a run once, and which of them each stage trains on."""

    tasks: list[TableTask] = field(default_factory=list)
    complexities: list[str] = field(default_factory=list)  # of each task
    stage_tasks: list[list[int]] = field(default_factory=list)
    gains: dict[str, float] = field(default_factory=dict)  # from how right each explanation is
    # The last stage's task, if it names just one.
    own: tuple[Task, TableProfile, Rulebook] | None = None
    # If it has answers: how its exact rules hold on those and on other rows, with the labels.
    answered: tuple[NDArray[Any], Choices] | None = None


class Prepared(NamedTuple):
    curriculum: Curriculum
    stage_rows: list[pa.Table]  # to train on
    validation: pa.Table  # of all tasks
    digests: dict[str, str | None]  # only `answered` depends on the answers


def prepare(run: QuexentRun) -> Prepared:
    curriculum = Curriculum()
    known: dict[str, tuple[int, pa.Table, TableProfile]] = {}
    stage_rows: list[pa.Table] = []
    validation_rows = []
    stored = [list(_stored_tasks(stage)) for stage in run.curriculum]
    if run.pool:
        name = f"{run.task} on {run.pool}"
        stored[-1] = [own._replace(name=name, pool=run.pool) for own in stored[-1]]
    paths = (path for each in chain(*stored) for path in (each.train, each.validation, each.pool))
    opened = open_sources(paths, run.read)
    for stage, own_tasks in zip(run.curriculum, stored, strict=True):
        members, rows = [], []
        for found in _find(stage, own_tasks, opened):
            if found.name not in known:
                train, validation = _labelled_splits(found, run.seed)
                features = found.pool.batches if found.pool else [_features(train, found.task)]
                profile = profile_table(features, found.task)
                position = _add(curriculum, found, profile, train, run)
                known[found.name] = position, train, profile
                held = sample(validation, run.validation_rows, run.seed)
                validation_rows.append(_encode(curriculum, position, held))
            position, train, profile = known[found.name]
            members.append(position)
            chosen = sample(train, stage.rows_per_task, run.seed + len(stage_rows))
            rows.append(_encode(curriculum, position, chosen))
        if not members:
            raise TellwhyError(f"{stage.name} has no tasks to train on. Check 'tasks' and 'where'.")
        curriculum.stage_tasks.append(members)
        last = found.task, profile, curriculum.tasks[position].rulebook
        curriculum.own = last if stage.task and len(members) == 1 else None
        stage_rows.append(pa.concat_tables(rows, promote_options="default"))
    validation = pa.concat_tables(validation_rows, promote_options="default")
    digests = {
        "rows": digest([*stage_rows, validation]),
        "pool": digest(found.pool.batches()) if found.pool else None,
        "answered": None,
    }
    columns = _features(train, found.task).schema
    source = found.pool or found.train
    store = store_if_any(run, found.task, source) if curriculum.own and source else None
    if store and (answered := answered_rows(store, columns)):
        digests["answered"] = digest([answered])
        joined = with_answers(chosen, answered, store)
        _weigh(curriculum, position, joined, run)
        stage_rows[-1] = _encode(curriculum, position, joined)
        curriculum.answered = _for_checking(curriculum.tasks[position], joined, store.pool.source)
    if not len(stage_rows[-1]):
        raise TellwhyError(
            "There are no rows to train on. Answer some of the pool with `tellwhy review`, "
            "or give labelled rows as 'train'."
        )
    return Prepared(curriculum, stage_rows, validation, digests)


def _for_checking(
    read: TableTask, labelled: pa.Table, pool: Source
) -> tuple[NDArray[Any], Choices] | None:
    book, task = read.rulebook, read.task
    if not read.form.is_exact or book.clauses:
        return None
    others = without_target(rows_at(pool, spread(pool.num_rows, WEIGHING_ROWS)), task)
    truth = np.concatenate([book.truth_of(rows) for rows in (_features(labelled, task), others)])
    unlabelled = label_space(task).encode([None] * len(others), pool.name)
    return truth, np.concatenate([_truth(labelled), unlabelled])


def _find(stage: Stage, stored: list[_TaskFiles], opened: dict[str, Source]) -> Iterator[_TaskRows]:
    if stage.synthetic:
        drawn = stage.synthetic.model_dump_json(include={"seed", "rows", "coverage"})
        for made in generate_tasks(stage.synthetic):
            if _is_wanted(made.task, stage):
                train, held = (Source.from_table(made.splits[s]) for s in ("train", "validation"))
                yield _TaskRows(f"{made.name} {drawn}", made.task, train, held)
    for name, task, *paths in stored:
        yield _TaskRows(name, task, *(opened[path] if path else None for path in paths))


def _stored_tasks(stage: Stage) -> Iterator[_TaskFiles]:
    for pattern in stage.tasks:
        folders = [pattern] if Path(pattern).is_dir() else sorted(glob.glob(pattern))  # noqa: PTH207
        files = [
            file
            for folder in map(Path, folders)
            if folder.is_dir()
            for file in sorted(folder.rglob("task.yaml"))
        ]
        if not files:
            raise TellwhyError(f"{stage.name}: no folder with a task.yaml matches {pattern}.")
        for file in files:
            if not _is_wanted(task := load_task(file), stage):
                continue
            if rows := _split_in(file.parent, "train"):
                yield _TaskFiles(str(file.parent), task, rows, _split_in(file.parent, "validation"))
            else:
                logger.warning("%s has no training rows, and is left out.", file.parent)
    if stage.task:
        name = f"{stage.task} on {stage.train}"
        yield _TaskFiles(name, load_task(stage.task), stage.train, stage.validation)


def _is_wanted(task: Task, stage: Stage) -> bool:
    return all(
        task.tags.get(tag) in ([values] if isinstance(values, str) else values)
        for tag, values in stage.where.items()
    )


def _split_in(folder: Path, split: str) -> str | None:
    files = (folder / f"{split}{ending}" for ending in sorted(TABLE_ENDINGS))
    return next((str(file) for file in files if file.exists()), None)


def _labelled_splits(found: _TaskRows, seed: int) -> tuple[pa.Table, pa.Table]:
    """Training and validation rows, each with its encoded answer as the last column."""

    def labelled(source: Source) -> pa.Table:
        source = with_target(source, found.task)
        labels = true_labels(source, found.task)
        warn_of_unanswered(labels, found.task, source.name, "are left out")
        rows = without_target(source.table(), found.task)
        rows = rows.append_column(found.task.target, pa.array(labels.tolist()))
        return rows.filter(label_space(found.task).answered(labels))

    if found.train is None:  # the answers are few, so none of them is held out
        assert found.pool is not None
        empty = without_target(found.pool.schema.empty_table(), found.task)
        empty = empty.append_column(found.task.target, pa.nulls(0))
        return empty, labelled(found.validation) if found.validation else empty
    train = labelled(found.train)
    if found.validation:
        return train, labelled(found.validation)
    held = validation_mask(_truth(train), seed)
    logger.info("%s has no validation rows: holding out %d.", found.train.name, held.sum())
    return train.filter(~held), train.filter(held)


def _truth(rows: pa.Table) -> Choices:
    return np.array(rows.columns[-1].to_pylist())


def _features(rows: pa.Table, task: Task) -> pa.Table:
    return rows.drop_columns(task.target)


def _add(
    curriculum: Curriculum,
    found: _TaskRows,
    profile: TableProfile,
    train: pa.Table,
    run: QuexentRun,
) -> int:
    read = TableTask.read(found.task, profile, run.form)
    warn_of_unreadable_cells(read.rulebook)
    if run.form.entails and not read.rulebook.active:
        raise TellwhyError(
            f"{found.name}: no explanation names both a label and something in the table. "
            "Run `tellwhy check` to see how each was read."
        )
    curriculum.tasks.append(read)
    _weigh(curriculum, len(curriculum.tasks) - 1, train, run)
    tags = ", ".join(f"{tag}={value}" for tag, value in found.task.tags.items())
    source = found.train or found.pool
    curriculum.complexities.append(tags or Path(source.name if source else found.name).stem)
    return len(curriculum.tasks) - 1


def _weigh(curriculum: Curriculum, position: int, train: pa.Table, run: QuexentRun) -> None:
    """Starts each exact rule of a task with a gain for how right it is on these rows."""
    if run.form.is_exact and run.form.aggregation == "attention":
        rulebook, rows = curriculum.tasks[position].rulebook, sample(train, WEIGHING_ROWS, run.seed)
        weighed = weigh(rulebook, _features(rows, rulebook.task), _truth(rows))
        gains = np.maximum(weighed.weights / rulebook.weights, 0.01).tolist()
        curriculum.gains.update(zip(map(gain_key, rulebook.active), gains, strict=True))


def _encode(curriculum: Curriculum, position: int, rows: pa.Table) -> pa.Table:
    read = curriculum.tasks[position]
    features = _features(rows, read.task)
    answer = _LABELS if read.task.multi_label else _LABEL
    columns = {
        "task": [position] * rows.num_rows,
        answer.name: rows.columns[-1].to_pylist(),
        "pairs": [[list(pair) for pair in pairs] for pairs in read.pairs(features)],
        "exact": read.rulebook.exact_truth(features).tolist(),
    }
    return pa.table(columns, schema=_ROW_TYPES.insert(1, answer))
