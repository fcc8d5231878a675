"""The loop under real Ray Train workers and DeepSpeed. One worker group runs many fits."""

import dataclasses
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pytest
import torch
from safetensors.torch import load_file, save_file

from tellwhy.config.common import DeepSpeed, Training
from tellwhy.config.loading import load_run
from tellwhy.data.storage.places import Place
from tellwhy.engine import checkpoints, scaling
from tellwhy.engine.launch import launch
from tellwhy.engine.loop import fit
from tellwhy.engine.planning import Layout
from tellwhy.engine.run_folder import RunFolder
from tellwhy.engine.sharding import Shards, deal
from tellwhy.models.nli.network import PairEncoder
from tellwhy.models.quexent.network import Quexent
from tellwhy.models.quexent.table_task import Learned
from tellwhy.pipelines.quexent.curriculum import prepare
from tests import tiny

# 43 rows in 7 shards: the two workers' shares differ, and at an epoch's end one of them has none.
TRAINING = Training(learning_rate=1e-3, batch_size=7, steps=9, warmup=0.2, checkpoint_every=4)
LAYOUTS = {
    "zero0": (DeepSpeed(), 1),
    "zero1 accumulating": (DeepSpeed(zero_stage=1), 3),
    "zero2 accumulating": (DeepSpeed(zero_stage=2), 2),
    "zero2 offloaded": (DeepSpeed(zero_stage=2, offload=True), 1),
    "zero3 recomputing": (DeepSpeed(zero_stage=3, gradient_checkpointing=True), 2),
    "zero3 offloaded": (DeepSpeed(zero_stage=3, offload=True), 1),
    "bf16": (DeepSpeed(zero_stage=2, bf16=True), 1),
}


class Interrupted(Exception):
    pass


def new_model(name, run, tasks):
    torch.manual_seed(0)
    return Quexent(PairEncoder(name, 128), tasks, run.quantifiers, Learned())


def fit_every_way(run, tasks, with_dropout, worker):
    rows = worker.rows("train")

    def train(name, settings, training, model_name=run.model, validate=None):
        model = new_model(model_name, run, tasks).to(worker.device)
        settings = settings.model_copy(update={"bf16": bool(settings.bf16)})
        # Every fit is called the same, for the same batches, so each gets a folder of its own.
        folder = RunFolder(worker.folder.model / name, {})
        own = dataclasses.replace(
            worker, run=run.model_copy(update={"deepspeed": settings}), folder=folder
        )
        state = fit(own, "fit", model, lambda: rows, training, validate)
        notes = {"step": str(state.step), "seed": str(own.seed_for("fit"))}
        worker.on_first(lambda: save_file(model.state_dict(), f"{folder.model}/weights", notes))

    def interrupt(step):
        raise Interrupted

    for name, (settings, accumulation) in LAYOUTS.items():
        train(name, settings, TRAINING.model_copy(update={"accumulation": accumulation}))
    checked = TRAINING.model_copy(update={"validate_every": 6, "frozen_layers": 1})
    for stage in (0, 2, 3):
        settings = DeepSpeed(zero_stage=stage, offload=stage == 2)
        train(f"straight {stage}", settings, checked, with_dropout)
        with pytest.raises(Interrupted):
            train(f"resumed {stage}", settings, checked, with_dropout, interrupt)
        train(f"resumed {stage}", settings, checked, with_dropout)

    with patch.object(checkpoints, "_SECONDS_APART", 0), pytest.raises(Interrupted):
        timed = checked.model_copy(update={"checkpoint_every": None, "validate_every": 2})
        train("timed", DeepSpeed(), timed, validate=interrupt)

    # Three epochs of 7 batches would be 21 steps.
    open_ended = Training.by_default(learning_rate=1e-3, batch_size=7, epochs=3, checkpoint_every=4)
    open_ended = open_ended.model_copy(update={"validate_every": 12})
    with patch.object(scaling, "_LEAST_STEPS", 10):
        train("wide", DeepSpeed(), open_ended)
        with pytest.raises(Interrupted):
            train("wide, resumed", DeepSpeed(), open_ended, validate=interrupt)
    train("wide, resumed", DeepSpeed(), open_ended)  # begun now, it would not be widened

    steady = TRAINING.model_copy(update={"warmup": 1.0, "validate_every": 2, "patience": 2})
    scores = iter([0.1, 0.5, 0.4, 0.3, 0.9])
    train("stopped", DeepSpeed(), steady, validate=lambda step: next(scores))


@pytest.fixture(scope="module")
def job(loans, tiny_nli):
    data = {"task": loans / "task.yaml", "train": loans / "rows.jsonl"}
    run = load_run({"method": "quexent", "model": tiny_nli, "reading": "neural", **data})
    curriculum, [rows], *_ = prepare(run)
    return run, curriculum.tasks, rows


@pytest.fixture(scope="module")
def results(cluster, job, tmp_path_factory):
    run, tasks, rows = job
    folder = RunFolder(Place.at(tmp_path_factory.mktemp("fits")), {})
    work = partial(fit_every_way, run, tasks, tiny.nli(tmp_path_factory.mktemp("nli"), 0.1))
    with folder.claim():
        launch(work, {"train": (rows, 7)}, run, Layout(2, 1, use_gpu=False), folder)
    return Path(folder.model.path)


def by_plain_torch(job, results, rates, width=1):
    """The same batches, by one process and no DeepSpeed."""
    from safetensors import safe_open

    run, tasks, rows = job
    with safe_open(results / "zero0/weights", "pt") as file:
        shards = Shards(deal(rows, 7, run.seed).to_pylist(), int(file.metadata()["seed"]))
    model = new_model(run.model, run, tasks)
    optimizer = torch.optim.AdamW(model.parameter_groups(TRAINING))
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, [*rates, 0].__getitem__)
    for step in range(len(rates)):
        epoch, at = divmod(step, -(-shards.longest // width))
        batches = (shards.batch(epoch, at * width + each) for each in range(width))
        batch = model.collate([row for rows in batches for row in rows])
        optimizer.zero_grad()
        (model.loss(batch) / batch.count).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
    return model.state_dict()


def distance(first, second):
    # A key bias cannot change attention, so its gradient is rounding noise, which Adam magnifies.
    names = [name for name in first if "key.bias" not in name]
    return torch.cat([(first[name] - second[name]).flatten() for name in names]).norm().item()


@pytest.mark.parametrize("name", LAYOUTS)
def test_two_workers_reach_the_weights_of_a_plain_torch_loop(job, results, name):
    expected = by_plain_torch(job, results, [0.5, 1, *(left / 7 for left in range(7, 0, -1))])
    travelled = distance(expected, by_plain_torch(job, results, []))
    error = distance(load_file(results / name / "weights"), expected) / travelled
    assert 1e-3 < error < 0.5 if name == "bf16" else error < 1e-3


@pytest.mark.parametrize("stage", [0, 2, 3])
def test_a_resumed_fit_equals_a_straight_one(results, stage):
    straight, resumed = (
        load_file(results / f"{k} {stage}/weights") for k in ("straight", "resumed")
    )
    assert (results / "run/events.jsonl").read_text().count("Resuming fit from step 4") == 4
    torch.testing.assert_close(resumed, straight, atol=0, rtol=0)


def test_a_checkpoint_comes_by_the_clock_and_holds_each_weight_once(results):
    [checkpoint] = results.glob("timed/run/work/*/*")
    weights, *others = (
        sum(map(torch.numel, load_file(checkpoint / f"{name}.safetensors").values()))
        for name in ("weights", "moments-0", "best")
    )
    assert int(checkpoint.name.removeprefix("step-")) == 1 and len([*checkpoint.iterdir()]) == 4
    assert others == [pytest.approx(2 * weights, rel=0.02), 0]


def test_two_workers_take_twice_the_batch_and_keep_to_it_on_resuming(job, results):
    wide, resumed = (load_file(results / name / "weights") for name in ("wide", "wide, resumed"))
    torch.testing.assert_close(resumed, wide, atol=0, rtol=0)
    shares = [0.5, 1, *(left / 10 for left in range(10, 0, -1))]
    expected = by_plain_torch(job, results, [share * 2**0.5 for share in shares], width=2)
    # The quantifiers have a rate of their own.
    encoder = {name: value for name, value in wide.items() if "backbone." in name}
    assert distance(encoder, expected) < 0.02 * distance(encoder, by_plain_torch(job, results, []))
    assert "a step takes 14 rows" in (results / "run/events.jsonl").read_text()


def test_frozen_layers_stay_as_they_were(job, results):
    start, trained = by_plain_torch(job, results, []), load_file(results / "straight 3/weights")
    changed = [name for name in start if not torch.equal(start[name], trained[name])]
    assert any(".layer.1." in name for name in changed)
    assert not any(".layer.0." in name or ".embeddings." in name for name in changed)


def test_early_stopping_keeps_the_best_step_and_one_checkpoint(job, results):
    at_step_four = by_plain_torch(job, results, [step / 9 for step in range(1, 5)])
    assert distance(load_file(results / "stopped/weights"), at_step_four) < 1e-4
    [checkpoint] = results.glob("stopped/run/work/*/*")
    assert int(checkpoint.name.removeprefix("step-")) == 8
