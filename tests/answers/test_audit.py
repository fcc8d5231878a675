"""An interval that is shown holds the truth, whatever has happened to the labels or the pool."""

import random
from itertools import filterfalse, islice

import numpy as np
import pytest

from tellwhy.answers.audit import audit_of
from tellwhy.answers.tables import truth_of
from tellwhy.data.task.estimate import estimate
from tests.answers.stores import give, store_with

TASK = {"labels": ["a", "b", "c"]}
# The task afterwards, and what each kind of row is then called. At first, kind 3 passes for 'a'.
CHANGES = {
    "rename": ({"labels": ["x", "b", "c"], "renamed": {"a": "x"}}, "xbcx"),
    "merge": ({"labels": ["a", "c"], "renamed": {"b": "a"}}, "aaca"),
    "add": ({"labels": ["a", "b", "c", "d"]}, "abcd"),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.answers.jsonl"


def rows_from(first, count):
    return [{"id": at, "size": at} for at in range(first, first + count)]


def answer(store, keys, label_of=lambda _: "a"):
    rows = zip(keys, store.pool.cells(keys), strict=True)
    store.add([store.answer(key, row, label_of(row), "", "first", True) for key, row in rows])


def draw(store, count):
    return list(islice(filterfalse(store.is_answered, store.pool.positions), count))


def audited(path, change, seed):
    """The interval that is shown after 50 answers, a change and 50 more, and the true accuracy."""
    chance, (task, names) = random.Random(seed), CHANGES[change]
    kinds = [chance.randrange(4) for _ in range(600)]
    # The model takes the new kind for 'a', as the old answers do, so those would flatter it.
    guesses = [kind % 3 if chance.random() < 0.8 else chance.randrange(4) for kind in kinds]
    rows = [{"id": f"{seed}-{at}", "at": at} for at in range(len(kinds))]
    store = store_with(path, rows, TASK)
    answer(store, draw(store, 50), lambda row: "abca"[kinds[int(row["at"])]])
    store = store_with(path, rows, task)
    # A second look is given to none, to the likeliest, or to all.
    waiting = sorted(store.outdated, key=lambda key: guesses[store.pool.positions[key]] != 3)
    keys = draw(store, 50) + waiting[: chance.choice([0, 15, 50])]
    answer(store, keys, lambda row: names[kinds[int(row["at"])]])
    blind = list(audit_of(store).blind.values())
    predicted = [store.task.index_of(names[guesses[int(each.row["at"])]]) for each in blind]
    found = estimate(
        store.task, truth_of(blind, store.task), np.eye(len(store.task.classes))[predicted]
    )
    return found["accuracy"], np.mean(
        [names[k] == names[g] for k, g in zip(kinds, guesses, strict=True)]
    )


@pytest.mark.long
@pytest.mark.parametrize("change", CHANGES)
def test_intervals_hold_the_truth_when_the_labels_change_half_way(tmp_path, change):
    audits = [audited(tmp_path / f"{seed}.jsonl", change, seed) for seed in range(200)]
    held = np.mean([shown["low"] <= true <= shown["high"] for shown, true in audits])
    print(f"{change}: {held:.1%} of the intervals hold the truth")
    assert held >= 0.92


def test_after_a_label_is_added_the_estimate_waits_for_every_second_look(path):
    store = store_with(path, rows := rows_from(0, 100), TASK)
    answer(store, keys := draw(store, 20))
    store = store_with(path, rows, CHANGES["add"][0])
    answer(store, keys[:19], lambda _: "d")
    assert "1 of its answers were given before 'd'" in audit_of(store).why_none
    answer(store, keys[19:], lambda _: "b")
    assert [each.label for each in audit_of(store).blind.values()] == [*"d" * 19, "a"]


@pytest.mark.parametrize(
    ("rows", "counted"),
    [
        (rows_from(0, 202), 40),
        (rows_from(0, 400), 0),
        (rows_from(100, 200), 0),
        (rows_from(900, 200), 0),
    ],
)
def test_the_estimate_is_of_one_pool_and_new_answers_restore_it(path, rows, counted):
    store = store_with(path, rows_from(0, 200), TASK)
    answer(store, draw(store, 40))
    store = store_with(path, rows, TASK)
    audit = audit_of(store)
    assert len(audit.blind) == counted and (counted or "pool.csv" in audit.why_none)
    answer(store, draw(store, 15))
    sample = sorted(audit_of(store).blind)
    assert len(sample) >= 15 and sample == list(store.pool.positions)[: len(sample)]


@pytest.mark.parametrize(("is_blind", "counted"), [(True, "b"), (False, "a")])
def test_an_answer_that_is_undone_after_its_guess_was_seen_still_counts(path, is_blind, counted):
    store = store_with(path, rows_from(0, 5), TASK)
    [key] = draw(store, 1)
    give(store, key, "a")
    store.undo(key, "first", is_blind)
    give(store, key, "b", blind=is_blind)
    assert (audit_of(store).blind[key].label, store.persons[key].label) == (counted, "b")


def test_answers_that_a_rule_was_proposed_from_are_no_test(path):
    store = store_with(path, rows_from(0, 100), TASK)
    answer(store, draw(store, 30))
    store.spend()
    assert "a rule was proposed" in audit_of(store).why_none and len(store.persons) == 30
    answer(store, fresh := draw(store, 10))
    assert set(audit_of(store).blind) == set(fresh) == store.drawn
