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
from tellwhy.data.io.reading import LARGE_BYTES, Source, open_source
from tellwhy.data.rows import Row
from tellwhy.data.storage.places import Place, on_disk
from tellwhy.drift.baseline import Baseline
from tellwhy.engine.events import ShouldContinue
from tellwhy.engine.launch import launch
from tellwhy.engine.loop import fit
from tellwhy.engine.mapping import read_on_worker, score_on_worker
from tellwhy.engine.planning import Layout
from tellwhy.engine.run_folder import RunFolder
from tellwhy.engine.worker import Worker
from tellwhy.errors import TellwhyError
from tellwhy.loader.kinds import open_saved
from tellwhy.machine import without_gpu
from tellwhy.models.model import Model
from tellwhy.models.nli.lazy_encoder import ENCODER_FOLDER, LazyEncoder
from tellwhy.models.nli.network import PairEncoder
from tellwhy.models.quexent.model import QuexentWeights
from tellwhy.models.quexent.network import Quexent
from tellwhy.models.quexent.table_task import Learned, gain_key, quantifier_key
from tellwhy.models.rules.reweighing import is_borne_out
from tellwhy.models.saved import is_saved_model, write_manifest
from tellwhy.pipelines.quexent.curriculum import Curriculum, prepare

_LOCATIONS = {"task", "train", "validation", "tasks", "pool"}


class QuexentJob:
    """A QuExEnt run. Its model and data are checked here, before any worker starts."""

    def __init__(self, run: QuexentRun) -> None:
        self.run = run
        self.curriculum, self.stage_rows, self.validation, self._digests = prepare(run)
        _load(run, _starting_point(run)[0])

    def identity(self) -> dict[str, Any]:
        tasks = json.dumps([task.task.to_json() for task in self.curriculum.tasks])
        return {
            **self.run.model_dump(exclude=_LOCATIONS | {"stages", "training", "teacher"}),
            "stages": [stage.model_dump(exclude=_LOCATIONS) for stage in self.run.curriculum],
            "tasks": hashlib.sha256(tasks.encode()).hexdigest(),
            **self._digests,
        }

    @property
    def models(self) -> list[str]:
        return [self.run.model]

    def train(
        self, layout: Layout, folder: RunFolder, should_continue: ShouldContinue | None = None
    ) -> None:
        tables = {
            f"stage{number}": (rows, self.run.curriculum[number].training.batch_size)
            for number, rows in enumerate(self.stage_rows)
        }
        tables["validation"] = (self.validation, layout.workers)
        work = partial(_train_stages, self.run, self.curriculum)
        launch(work, tables, self.run, layout, folder, should_continue)
        rows = self.run.pool or self.run.train
        if rows and (model := open_saved(folder.model).model):
            _baseline(model, open_source(rows, self.run.read), layout).save(folder.model)


@without_gpu()
def _baseline(model: Model, source: Source, layout: Layout) -> Baseline:
    if source.size > LARGE_BYTES:
        return read_on_worker(partial(Baseline.of, model), source)
    # A small file may be on this node alone.
    of_rows = partial(Baseline.of, model, partial(iter, list(source.batches())))
    return score_on_worker(of_rows, layout) if model.passes_per_row else of_rows()


def _starting_point(run: QuexentRun) -> tuple[LazyEncoder, Learned]:
    if not is_saved_model(run.model):
        return LazyEncoder(run.model, run.max_length, run.nli_labels), Learned()
    earlier = open_saved(Place.at(run.model)).fitter
    if not isinstance(earlier, QuexentWeights):
        raise TellwhyError(f"{run.model} is not a QuExEnt model, so this run cannot start from it.")
    nli_labels = run.nli_labels or earlier.encoder.nli_labels
    return LazyEncoder(earlier.encoder.name, run.max_length, nli_labels), earlier.learned


def _load(run: QuexentRun, start: LazyEncoder) -> PairEncoder:
    return PairEncoder(on_disk(start.name), run.max_length, start.nli_labels, run.form.entails)


def _train_stages(run: QuexentRun, curriculum: Curriculum, worker: Worker) -> None:
    torch.manual_seed(run.seed)
    base, start = _starting_point(run)
    start = replace(start, gains={**start.gains, **curriculum.gains})
    model = Quexent(_load(run, base), curriculum.tasks, run.quantifiers, start).to(worker.device)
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
    worker.on_first(partial(_save, run, curriculum, base, model, history, worker.folder))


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


def _borne_out(learned: Learned, curriculum: Curriculum) -> Learned:
    """The task's rules stay as they were written, unless its answers show that others do better."""
    if curriculum.answered is None:
        return learned
    task = curriculum.tasks[curriculum.stage_tasks[-1][0]]
    book, values = task.rulebook, map(task.learned_values, (Learned(), learned))
    votes = ((strengths, book.weights * gains) for strengths, gains in values)
    if is_borne_out(book, *curriculum.answered, *votes):
        return learned
    own = {key(rule) for rule in book.active for key in (quantifier_key, gain_key)}
    kept = ({k: v for k, v in each.items() if k not in own} for each in vars(learned).values())
    return Learned(*kept)


def _save(
    run: QuexentRun,
    curriculum: Curriculum,
    base: LazyEncoder,
    model: Quexent,
    history: list[dict[str, Any]],
    folder: RunFolder,
) -> None:
    last = history[-1]["accuracy"]
    score = fmean(last.values()) if last else None
    manifest = QuexentWeights(run.form, base, _borne_out(model.learned(), curriculum)).to_manifest(
        *curriculum.own or ()
    )
    if model.encodes or not curriculum.own:  # exact rules neither use the encoder nor change it
        manifest["nli_model"] = None
        with (folder.model / ENCODER_FOLDER).writing() as path:
            model.encoder.save(path)
    write_manifest(folder.model, "quexent", manifest, {"score": score, "stages": history})
