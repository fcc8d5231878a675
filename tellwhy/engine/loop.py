"""The one training loop. Curricula, EM and self-training are ordinary loops above it."""

import itertools
import logging
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch

from tellwhy.config.common import Training
from tellwhy.data.rows import Row
from tellwhy.engine import checkpoints, scaling
from tellwhy.engine.checkpoints import State
from tellwhy.engine.sharding import Shards, Stream, StreamedShards
from tellwhy.engine.worker import Worker
from tellwhy.engine.zero import Engine
from tellwhy.models.trainable import Batch, Trainable


def fit(
    worker: Worker,
    name: str,
    model: Trainable,
    rows: Callable[[], Sequence[Row] | Stream],
    training: Training,
    validate: Callable[[int], float] | None = None,
) -> State:
    """Train `model` in place, and leave it with the weights that `validate` scored highest.

    `name` is unique in the run: a resumed run picks each fit up where it stopped, and only loads
    the weights of a finished one, without asking for its `rows`.
    """
    place = worker.place_for(name)
    found = checkpoints.latest(worker, place)
    state, best = (found.state, found.best) if found else (State(), {})
    if found:
        model.load_state_dict(found.weights, strict=False)
    if state.finished:
        return state

    given, seed = rows(), worker.seed_for(name)
    shards = (
        StreamedShards(given, training.batch_size, worker.rank, worker.count, seed)
        if isinstance(given, Stream)
        else Shards(given, seed)
    )
    longest = max(1, *worker.gather([shards.longest]))
    if not found:
        state.batches_per_step = scaling.batches_per_step(training, longest, worker.count)
    if (width := state.batches_per_step) > 1:
        training = scaling.scaled(training, width)
        worker.say(
            f"{name}: a step takes {training.batch_size} rows, at a learning rate of "
            f"{training.learning_rate:.3g}, to suit {width} workers."
        )
    steps_per_epoch = -(-longest // width)
    steps = scaling.steps_of(training, steps_per_epoch)
    validate_every = training.validate_every or steps_per_epoch
    engine = Engine(model, training, worker.run.deepspeed, worker.device, worker.count)
    if found:
        worker.say(f"Resuming {name} from step {state.step}.")
        if state.layout == engine.layout:
            engine.restore(found.moments(worker, engine))
        else:
            worker.say("The workers changed, so the optimiser starts afresh.", logging.WARNING)
    state.layout = engine.layout

    def batches_for(step: int) -> list[Batch]:
        if step >= steps:
            return []
        batch = shards.batch(*divmod(step, steps_per_epoch), width)
        return micro_batches(model, batch, training.accumulation)

    batches, schedule = batches_for(state.step), checkpoints.Schedule(training.checkpoint_every)
    while not state.finished:
        worker.progress(name, state.step, steps)
        _seed(worker.device, worker.seed_for(name, state.step, worker.rank))
        engine.set_rate(_share_of_peak(state.step, steps, training.warmup))
        if worker.device.type == "cpu":  # the model has the cores, and a thread would take turns
            loss, batches = _step(worker, engine, batches), batches_for(state.step + 1)
        else:
            with ThreadPoolExecutor(1) as helper:  # done before validation needs its tokenizer
                coming = helper.submit(batches_for, state.step + 1)
                loss = _step(worker, engine, batches)
            batches = coming.result()
        state.step += 1
        state.finished = state.step == steps
        worker.progress(name, state.step, steps, loss=loss)

        # A single check, at the very end, would have nothing to choose between.
        if (
            validate
            and steps > validate_every
            and (state.finished or not state.step % validate_every)
        ):
            weights = engine.weights()
            model.load_state_dict(weights, strict=False)
            score = validate(state.step)
            state.checks_since_best += 1
            if state.best_score is None or score > state.best_score:
                best, state.best_score, state.best_step = weights, score, state.step
                state.checks_since_best = 0
            if state.checks_since_best == training.patience and not state.finished:
                worker.say(f"{name}: stopping early, and keeping step {state.best_step}.")
                state.finished = True
        if not state.finished and schedule.is_due(worker, state.step):
            with schedule.saving():
                checkpoints.save(worker, place, state, engine.weights(), best, engine)

    weights = best or engine.weights()
    engine.close()
    model.load_state_dict(weights, strict=False)
    checkpoints.save(worker, place, state, weights, {}, None)
    return state


def micro_batches(model: Trainable, rows: Sequence[Row], count: int) -> list[Batch]:
    rows = sorted(rows, key=model.length)  # like lengths together, for less padding
    cuts = [len(rows) * part // count for part in range(count + 1)]
    return [model.collate(rows[start:end]) for start, end in itertools.pairwise(cuts)]


def _seed(device: torch.device, seed: int) -> None:
    """`torch.manual_seed` visits every kind of device, which takes longer than a small step."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed(seed)


def _step(worker: Worker, engine: Engine, batches: list[Batch]) -> float:
    """One update on the mean loss over every worker's rows. Returns that mean."""
    count = max(worker.total(sum(batch.count for batch in batches), in_step=True), 1e-9)
    # DeepSpeed averages over workers and micro-batches; undo that, as their counts differ.
    scale = worker.count * len(batches) / count
    loss = worker.total(sum(engine.learn(batch, scale) for batch in batches), in_step=True) / count
    if not math.isfinite(loss):
        raise FloatingPointError("The loss is not finite. Lower the learning rate.")
    return loss


def _share_of_peak(step: int, steps: int, warmup: float) -> float:
    """Linear warm-up, then linear decay."""
    rising = math.ceil(warmup * steps)
    return (step + 1) / rising if step < rising else (steps - step) / (steps - rising)
