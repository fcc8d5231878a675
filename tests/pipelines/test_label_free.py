"""Training on a pool from a task's own evidence."""

import json
import logging

import numpy as np
import pyarrow.parquet as pq
import pytest
import yaml

import tellwhy
from tellwhy.data.io import reading
from tellwhy.data.task.definition import load_task
from tellwhy.pipelines.elv import pool, taught
from tellwhy.pipelines.elv.assessing import to_keep
from tests import tickets

RULE = 'Texts that contain "parcel" are almost always delivery.'
UNSEEN = tickets.rows(90, seed=1, first_word=3)


@pytest.fixture(scope="module")
def run_for(word_encoder, tmp_path_factory):
    def run(task=None, rows=None, **keys):
        folder = tmp_path_factory.mktemp("run")
        task = {**tickets.TASK, "explanations": [RULE], **(task or {})}
        (folder / "task.yaml").write_text(yaml.safe_dump(task, sort_keys=False))
        for key in {"train", "validation"} & set(keys):
            keys[key] = tickets.write(folder / f"{key}.jsonl", keys[key])
        return {
            "method": "elv-est",
            "task": folder / "task.yaml",
            "pool": tickets.write(folder / "pool.jsonl", rows or tickets.rows(150)),
            "retrieval": {"model": word_encoder},
            "predictor": {"entailment": False},
            "linear": {"training": {"steps": 25}},
            "deepspeed": {"bf16": False},
            **keys,
        }

    return run


@pytest.fixture(scope="module")
def trained(run_for, tmp_path_factory):
    tellwhy.train(run_for(), folder := tmp_path_factory.mktemp("models") / "tickets")
    return folder


def metrics_of(folder):
    return json.loads((folder / "run/metrics.json").read_text())


def test_the_pool_teaches_words_that_the_task_lacks(trained):
    assert tickets.accuracy(tellwhy.load(trained), UNSEEN) > 0.95
    assert metrics_of(trained)["score"] is None and not (trained / "generator").exists()


def test_rows_enter_the_bank_with_the_explanation_that_labelled_them(trained):
    metrics, entries = metrics_of(trained), pq.read_table(trained / "bank/entries.parquet")
    by_rule = [entry for entry in entries.to_pylist() if entry["explanation"] == RULE]
    assert all(entry["cues"] == ["parcel"] and "parcel" in entry["text"] for entry in by_rule)
    kept = metrics["rounds"][metrics["kept_round"]]
    assert (len(by_rule), len(entries)) == (kept["explanations"][0]["labelled"], kept["accepted"])
    assert by_rule and set(entries["explanation"].to_pylist()) <= {
        RULE,
        *tickets.TASK["labels"].values(),
    }


def test_it_explains_by_the_rule_that_decided_or_else_by_a_like_row(trained):
    ruled, other = tellwhy.load(trained).explain(["my parcel", "browser token reset"])
    assert ruled["explanation"] == f'{RULE} (met by "parcel")'
    assert other["explanation"].startswith('Like "') and other["explanation"].endswith("locked")


def test_it_stops_when_the_labels_have_settled(trained):
    assert "changed hardly any label" in metrics_of(trained)["stopped"]


@pytest.mark.parametrize(
    ("wrong", "objection"),
    [
        ('Texts that contain "parcel" are often billing.', "the model disagrees"),
        ('Texts that contain "password" are billing.', "the model has learnt it"),
    ],
)
def test_a_wrong_explanation_is_named(run_for, tmp_path, caplog, wrong, objection):
    tellwhy.train(run_for({"explanations": [RULE, wrong]}), tmp_path)
    assert f'Check the explanation "{wrong}": {objection}' in caplog.text
    last = metrics_of(tmp_path)["rounds"][-1]
    assert [told["disputed"] for told in last["explanations"]] == [False, True]


def test_a_cut_run_resumes_to_the_same_model(run_for, trained, tmp_path, monkeypatch):
    def interrupt(candidates, settings, number, select=pool.select):
        if number == 2:
            raise KeyboardInterrupt
        return select(candidates, settings, number)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(pool, "select", interrupt)
        tellwhy.train(run_for(), tmp_path)
    tellwhy.train(run_for(), tmp_path)
    for name in ("predictor/linear.safetensors", "run/metrics.json"):
        assert (tmp_path / name).read_bytes() == (trained / name).read_bytes()


def test_two_workers_make_the_model_that_one_does(cluster, run_for, trained, tmp_path):
    together = tellwhy.train(run_for(), tmp_path, workers=2).predict_proba(UNSEEN)
    np.testing.assert_allclose(together, tellwhy.load(trained).predict_proba(UNSEEN), atol=1e-3)


def test_a_large_pool_is_known_by_its_files_and_streamed(run_for, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "LARGE_BYTES", 0)
    monkeypatch.setattr(taught, "MOST_HELD_ROWS", 100)
    settings = {"cap": None, "rounds": 1, "share": None, "relabel": False, "threshold": 0.5}
    run = run_for(rows=tickets.rows(1100), self_training=settings)
    model = tellwhy.train(run, tmp_path, {"linear.training.batch_size": 16})
    assert tickets.accuracy(model, UNSEEN) > 0.9
    assert json.loads((tmp_path / "run/run.json").read_text())["identity"]["pool"] is None
    assert pq.read_metadata(tmp_path / "bank/entries.parquet").num_rows < 500
    assert pq.read_metadata(tmp_path / "run/pseudo-labels/round-1.parquet").num_rows > 800


def test_a_label_that_no_seed_has_is_reached_through_its_description(run_for, tmp_path):
    seeds = tickets.rows(16, seed=2, labels=["billing", "delivery"])
    assert tickets.accuracy(tellwhy.train(run_for(train=seeds), tmp_path), UNSEEN) > 0.9


def test_a_few_labels_need_no_pool_or_explained_row(run_for, tmp_path):
    run = run_for({"labels": [0, 1, 2], "explanations": []}, method="elv")
    codes = {label: at for at, label in enumerate(tickets.WORDS)}
    seeds, unseen = (
        [row | {"label": codes[row["label"]]} for row in rows]
        for rows in (tickets.rows(24), UNSEEN)
    )
    model = tellwhy.train(run, tmp_path / "model", train=tickets.write(tmp_path / "s.jsonl", seeds))
    assert tickets.accuracy(model, unseen) > 0.9


def test_a_few_validation_rows_do_not_hold_a_run_at_its_first_round(run_for, tmp_path):
    easy = [{"text": text, "label": label} for label, text in tickets.TASK["labels"].items()]
    tellwhy.train(run_for(validation=easy * 4), tmp_path)
    metrics = metrics_of(tmp_path)
    assert {each["score"] for each in metrics["rounds"]} == {1.0} and metrics["kept_round"] > 0


def test_a_later_round_is_dropped_only_for_a_loss_that_the_rows_can_show():
    task = load_task(tickets.TASK)
    assert to_keep([0.92, 0.83], 12, task) == to_keep([None, None], 0, task) == 1
    assert to_keep([0.92, 0.4], 12, task) == to_keep([0.92, 0.91], 2000, task) == 0


def test_several_labels_a_row(run_for, tmp_path):
    def both(rows):
        pairs = zip(rows, rows[1:] + rows[:1], strict=True)
        mixed = [
            {"text": f"{a['text']} {b['text']}", "label": [a["label"], b["label"]]}
            for a, b in pairs
        ]
        return mixed + [{"text": row["text"], "label": [row["label"]]} for row in rows]

    run = run_for({"multi_label": True}, both(tickets.rows(60)), train=both(tickets.rows(18, 2)))
    assert tellwhy.train(run, tmp_path).evaluate(both(UNSEEN))["micro_f1"] > 0.9
    labels = pq.read_table(tmp_path / "run/pseudo-labels/round-1.parquet")["label"].to_pylist()
    assert {1, 2} <= set(map(len, labels))


def test_the_fine_tuned_form_and_a_generator_can_start_from_no_labels(
    run_for, word_encoder, tiny_seq2seq, tmp_path
):
    changes = {
        "predictor.model": word_encoder,
        "generator": {
            "train": True,
            "model": tiny_seq2seq,
            "initial_steps": 2,
            "max_new_tokens": 4,
        },
        "self_training.rounds": 2,
    }
    model = tellwhy.train(run_for(), tmp_path, changes)
    assert tickets.accuracy(model, UNSEEN) > 0.9
    assert (tmp_path / "generator").exists() and (tmp_path / "predictor/model.safetensors").exists()


@pytest.mark.parametrize(
    ("task", "rows", "message"),
    [
        ({}, tickets.rows(12), "too small to learn from: it has 12 texts"),
        ({"labels": ["delivery", "a", "b"]}, None, "Nothing speaks for the labels 'a', 'b'"),
        ({}, [{"text": f"parcel {n}"} for n in range(30)], "gave every row the label 'delivery'"),
    ],
)
def test_what_cannot_teach_a_model_gives_none(run_for, tmp_path, task, rows, message):
    with pytest.raises(tellwhy.TellwhyError, match=message):
        tellwhy.train(run_for(task, rows), tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_a_search_needs_validation_rows(run_for, tmp_path):
    with pytest.raises(tellwhy.TellwhyError, match="A search needs labelled rows"):
        tellwhy.tune(run_for(), tmp_path)


@pytest.mark.slow
def test_a_search_shares_its_first_round(cluster, run_for, tmp_path, caplog):
    caplog.set_level(logging.INFO, "tellwhy")
    model = tellwhy.tune(run_for(validation=tickets.rows(30, 3)), tmp_path, {"tune.trials": 2})
    assert tickets.accuracy(model, UNSEEN) > 0.9
    assert "linear.penalty" in (tmp_path / "leaderboard.csv").read_text()
