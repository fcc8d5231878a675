"""How a fit follows the number of workers, and the speed of its storage."""

from types import SimpleNamespace

import pytest

from tellwhy.config import recipes
from tellwhy.config.loading import load_run
from tellwhy.engine import checkpoints
from tellwhy.engine.scaling import batches_per_step, scaled, steps_of


def predictor(recipe, **training):
    run = {"method": "elv-est", "task": "t", "pool": "p", "predictor": {"training": training}}
    return recipes.with_defaults(load_run(run), recipe).predictor.training


def test_eight_workers_see_the_same_rows_in_an_eighth_of_the_steps():
    one = predictor(recipes.BASE_ENCODER)
    eight = scaled(one, batches_per_step(one, 30_000, workers=8))
    assert (eight.batch_size, steps_of(eight, 3750)) == (256, 3750)
    assert eight.learning_rate == pytest.approx(one.learning_rate * 8**0.5)


@pytest.mark.parametrize(
    ("recipe", "stated", "batches", "expected"),
    [
        (recipes.BASE_ENCODER, {}, 50, 1),
        (recipes.BASE_ENCODER, {}, 1000, 3),
        (recipes.BASE_ENCODER, {"batch_size": 32}, 30_000, 1),
        (recipes.BASE_ENCODER, {"steps": 30_000}, 30_000, 1),
        (recipes.PAPER, {}, 30_000, 1),
    ],
)
def test_a_short_fit_a_stated_batch_and_the_paper_keep_their_steps(
    recipe, stated, batches, expected
):
    assert batches_per_step(predictor(recipe, **stated), batches, workers=8) == expected


@pytest.mark.parametrize(
    ("stated", "steps"), [({}, 120), ({"epochs": 3}, 30), ({"epochs": 3, "steps": 7}, 7)]
)
def test_stated_epochs_take_the_place_of_default_steps(stated, steps):
    run = load_run({"method": "elv-est", "task": "t", "pool": "p", "linear": {"training": stated}})
    assert steps_of(run.linear.training, steps_per_epoch=10) == steps


@pytest.mark.parametrize("seconds_to_save", [0.1, 11, 22, 90])
def test_saving_takes_under_a_twentieth_of_the_time(seconds_to_save, monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(checkpoints, "time", clock)
    alone = SimpleNamespace(is_first=True, total=lambda value, in_step: value)
    schedule, saved = checkpoints.Schedule(None), [0.0]
    for step in range(1, 36_000):
        clock.now += 1
        if schedule.is_due(alone, step):
            with schedule.saving():
                clock.now += seconds_to_save
            saved.append(clock.now)
    assert (len(saved) - 1) * seconds_to_save / clock.now < 0.05
    assert seconds_to_save > 22 or max(map(float.__sub__, saved[1:], saved)) < 600
