"""Training through the stages in order, in one worker group."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

import torch

from tellwhy.config.quexent import QuexentRun
from tellwhy.data.rows import Row
from tellwhy.data.storage.places import Place, on_disk
from tellwhy.data.task.splits import digest
from tellwhy.engine.events import Judge
from tellwhy.engine.launch import launch
from tellwhy.engine.loop import fit
from tellwhy.engine.planning import Layout
from tellwhy.engine.run_folder import RunFolder
from tellwhy.engine.worker import Worker
from tellwhy.errors import TellwhyError
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.nli.network import PairEncoder
from tellwhy.models.quexent.network import Quexent
from tellwhy.models.quexent.saved import ENCODER_FOLDER, TableModel
from tellwhy.models.quexent.table_task import Learned
from tellwhy.models.saved import is_saved_model, read_manifest, write_manifest
from tellwhy.pipelines.quexent.curriculum import Curriculum, prepare

_LOCATIONS = {"task", "train", "validation", "tasks"}


class QuexentJob:
    """A QuExEnt run. Its model and data are checked here, before any worker starts."""

    def __init__(self, run: QuexentRun) -> None:
        self.run = run
        self.curriculum, self.stage_rows, self.validation = prepare(run)
        _starting_point(run)

    def identity(self) -> dict[str, Any]:
        tasks = json.dumps([task.task.to_json() for task in self.curriculum.tasks])
        return {
            **self.run.model_dump(exclude=_LOCATIONS | {"stages", "training"}),
            "stages": [stage.model_dump(exclude=_LOCATIONS) for stage in self.run.curriculum],
            "tasks": hashlib.sha256(tasks.encode()).hexdigest(),
            "rows": digest([*self.stage_rows, self.validation]),
        }

    @property
    def models(self) -> list[str]:
        return [self.run.model]

    def train(self, layout: Layout, folder: RunFolder, judge: Judge | None = None) -> None:
        tables = {
            f"stage{number}": (rows, self.run.curriculum[number].training.batch_size)
            for number, rows in enumerate(self.stage_rows)
        }
        tables["validation"] = (self.validation, layout.workers)
        work = partial(_train_stages, self.run, self.curriculum)
        launch(work, tables, self.run, layout, folder, judge)


def _starting_point(run: QuexentRun) -> tuple[PairEncoder, Learned]:
    name, learned = run.model, Learned()
    if is_saved_model(name):
        manifest = read_manifest(Place.at(name))
        if manifest["method"] != "quexent":
            raise TellwhyError(f"{name} is not a QuExEnt model, so this run cannot start from it.")
        earlier = TableModel.from_manifest(Place.at(name), manifest)
        name, learned = earlier.encoder.name, earlier.learned
    return PairEncoder(on_disk(name), run.max_length, run.nli_labels, run.form.entails), learned


def _train_stages(run: QuexentRun, curriculum: Curriculum, worker: Worker) -> None:
    torch.manual_seed(run.seed)
    encoder, start = _starting_point(run)
    start = replace(start, gains={**start.gains, **curriculum.gains})
    model = Quexent(encoder, curriculum.tasks, run.quantifiers, start).to(worker.device)
    validation = worker.rows("validation")
    history = []
    for number, stage in enumerate(run.curriculum):
        name = f"{number + 1}/{len(run.curriculum)} {stage.name}"
        members = set(curriculum.stage_tasks[number])
        own_validation = [row for row in validation if row["task"] in members]
        model.freeze_quantifiers(stage.freeze_quantifiers)
        validate = None
        if worker.total(len(own_validation)):
            validate = partial(_validate, worker, name, model, own_validation)
        rows = partial(worker.rows, f"stage{number}")
        state = fit(worker, name, model, rows, stage.training, validate)
        accuracy = worker.once(
            f"{name} scores",
            partial(_accuracy_by_complexity, worker, model, curriculum, validation),
        )
        history.append({"stage": stage.name, "steps": state.step, "accuracy": accuracy})
        if accuracy:
            worker.say(
                f"{stage.name}: validation accuracy {fmean(accuracy.values()):.1%}"
                + (f", over {len(accuracy)} complexities." if len(accuracy) > 1 else ".")
            )
            if number + 1 < len(run.curriculum):
                worker.reach(name, fmean(accuracy.values()))
    worker.on_first(partial(_save, run, curriculum, model, history, worker.folder))


def _validate(worker: Worker, name: str, model: Quexent, rows: Sequence[Row], step: int) -> float:
    """The log-likelihood, which picks a checkpoint more steadily than accuracy on few rows."""
    _, rights, losses = zip(*worker.gather(model.assess(rows)), strict=True)
    worker.reach(f"{name}, step {step}", fmean(rights))
    return -fmean(losses)


def _accuracy_by_complexity(
    worker: Worker, model: Quexent, curriculum: Curriculum, rows: Sequence[Row]
) -> dict[str, float]:
    """Validation accuracy on every stage's tasks, so that forgetting shows."""
    outcomes = defaultdict(list)
    for task, right, _ in worker.gather(model.assess(rows)):
        outcomes[curriculum.complexities[task]].append(right)
    return {complexity: fmean(rights) for complexity, rights in sorted(outcomes.items())}


def _save(
    run: QuexentRun,
    curriculum: Curriculum,
    model: Quexent,
    history: list[dict[str, Any]],
    folder: RunFolder,
) -> None:
    with (folder.model / ENCODER_FOLDER).writing() as path:
        model.encoder.save(path)
    last = history[-1]["accuracy"]
    score = fmean(last.values()) if last else None
    encoder = LazyEncoder(ENCODER_FOLDER, run.max_length)
    saved = TableModel(run.form, encoder, model.learned(), *(curriculum.own or ()))
    write_manifest(
        folder.model, "quexent", saved.to_manifest(), {"score": score, "stages": history}
    )
