import json
import logging
import re
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

import tellwhy
from tellwhy.config.elv import SelfTraining
from tellwhy.config.loading import load_run
from tellwhy.pipelines.elv import em, pool
from tellwhy.pipelines.elv.explanations import ablated_rows
from tellwhy.pipelines.elv.inputs import read_inputs
from tellwhy.pipelines.elv.selection import within_cap
from tests.tiny import REVIEWS


def read_rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture(scope="module")
def run(tiny_nli, tiny_encoder, tiny_seq2seq):
    return {
        "method": "elv-est",
        "gpus": 0,
        "deepspeed": {"bf16": False},
        "task": REVIEWS / "task.yaml",
        "explained": REVIEWS / "explained.jsonl",
        "train": REVIEWS / "seeds.jsonl",
        "validation": REVIEWS / "validation.jsonl",
        "pool": REVIEWS / "pool.jsonl",
        "predictor": {"model": tiny_encoder, "nli_model": tiny_nli},
        "generator": {
            "model": tiny_seq2seq,
            "initial_steps": 20,
            "max_new_tokens": 12,
            "training": {"learning_rate": 0.02},
        },
        "retrieval": {"model": tiny_encoder, "neighbours": 3},
        "self_training": {"threshold": 0.0, "cap": 30, "rounds": 1},
    }


@pytest.fixture(scope="module")
def trained(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "elv-est"
    tellwhy.train(run, folder)
    return folder


def test_pseudo_labels_are_kept_and_the_kept_round_is_the_model(trained):
    kept = pq.read_table(trained / "run/pseudo-labels/round-1.parquet").to_pylist()
    ids = {row["id"] for row in read_rows(REVIEWS / "pool.jsonl")}
    assert len({row["id"] for row in kept} & ids) == len(kept) == 30
    assert all(row["round"] == 1 and 0 < row["confidence"] <= 1 for row in kept)
    assert all(row["explanation"] is not None for row in kept)

    metrics = json.loads((trained / "run/metrics.json").read_text())
    found = tellwhy.evaluate(REVIEWS / "validation.jsonl", model=trained)["macro_f1"]
    assert found == pytest.approx(metrics["score"])
    assert (
        pq.read_table(trained / "bank/entries.parquet").num_rows == 24 + 30 * metrics["kept_round"]
    )


def test_what_a_generated_explanation_says_of_places_is_true(trained, monkeypatch):
    model, row = tellwhy.load(trained), {"text": "The bed was lumpy.", "aspect": "bed"}
    said = ['The word "lumpy" directly precedes T']
    monkeypatch.setattr(model._opened.model.trained.elv.generator, "write", lambda *_, **__: said)
    [result] = model.explain([row])
    assert result["explanation"] == 'The word "lumpy" occurs after "bed"'
    assert not any(re.search(r"\bT\b", text) for text in result["retrieved"])


def test_a_rows_positional_explanation_is_a_rule_over_other_rows(trained):
    row = {"text": "Such a helpful porter.", "aspect": "porter"}
    [result] = tellwhy.load(trained).explain([row])
    assert result["prediction"] == "positive"
    assert result["explanation"].startswith('The word "helpful" directly precedes "porter"')


def test_a_changed_task_is_refused(trained):
    task = yaml.safe_load((REVIEWS / "task.yaml").read_text())
    rows = REVIEWS / "test.jsonl"
    assert tellwhy.predict(rows, task | {"metric": "accuracy"}, trained)
    with pytest.raises(tellwhy.TellwhyError, match="differs in its explanations"):
        tellwhy.predict(rows, task | {"explanations": ['"bed" means negative']}, trained)


def test_the_e_step_moves_the_generator_towards_explanations_that_predict_the_label(
    run, tmp_path, monkeypatch
):
    """Two wordings explain rows of opposite labels, and the generator has been taught neither."""
    wording = {"positive": "good", "negative": "rude"}
    rows = [row | {"explanation": wording[row["label"]]} for row in read_rows(run["explained"])]
    changes = {
        "method": "elv",
        "explained": write_rows(tmp_path / "explained.jsonl", rows),
        "validation": None,
        "generator.initial_steps": 1,
        "generator.training.epochs": 12,
        "retrieval.neighbours": 24,
        "em": {"iterations": 1, "prior_temperature": 10},
    }
    taught = []

    def only_drawn(self, rows):
        return []

    def recording(self, name, table, drawing=em.Em.from_posterior):
        self.elv.combiner = replace(self.elv.combiner, weights={"neighbours": 20.0})
        drawn = drawing(self, name, table)
        taught.extend(drawn)
        return drawn

    monkeypatch.setattr(em.Em, "_as_explained", only_drawn)
    monkeypatch.setattr(em.Em, "from_posterior", recording)
    generator = tellwhy.train(run, tmp_path / "model", changes)._opened.model.trained.elv.generator

    def loss(swap):
        is_good = [("good" in row["description"]) != swap for row in taught]
        examples = [
            r | {"explanation": "good" if g else "rude"}
            for r, g in zip(taught, is_good, strict=True)
        ]
        return generator.loss(generator.collate(examples)).item()

    fitting = [
        row["explanation"] == ("good" if "good" in row["description"] else "rude") for row in taught
    ]
    assert len(taught) == 24 and np.mean(fitting) > 0.8
    assert loss(swap=False) < loss(swap=True)


def test_a_moved_model_explains_every_row(trained, tmp_path, tellwhy_command):
    expected = tellwhy.predict(REVIEWS / "test.jsonl", model=trained)
    moved = shutil.copytree(trained, tmp_path / "moved", ignore=shutil.ignore_patterns("run"))
    arguments = ["--model", moved, "--explain", "-o"]
    for name in ("out.jsonl", "out.csv"):
        assert (
            tellwhy_command("predict", REVIEWS / "test.jsonl", *arguments, tmp_path / name)[0] == 0
        )
    rows = read_rows(tmp_path / "out.jsonl")
    assert [row["prediction"] for row in rows] == expected
    assert all(isinstance(row["explanation"], str) and len(row["retrieved"]) == 3 for row in rows)
    assert tellwhy.predict([{"text": " ", "aspect": "bed"}], model=moved) == [None]
    with pytest.raises(tellwhy.TellwhyError, match="no column 'aspect'"):
        tellwhy.predict(["The bed was soft."], model=moved)


def test_the_test_file_pool_labels_and_resuming_change_no_weight(
    trained, run, tmp_path, monkeypatch
):
    data = shutil.copytree(REVIEWS, tmp_path / "data")
    write_rows(data / "test.jsonl", [{"text": "Other.", "aspect": "bed", "label": "negative"}])
    leaked = {"label": "positive", "explanation": 'It says "the"'}
    write_rows(data / "pool.jsonl", [row | leaked for row in read_rows(data / "pool.jsonl")])
    files = {
        key: data / run[key].name for key in ("task", "explained", "train", "validation", "pool")
    }

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(pool, "select", interrupt)
        tellwhy.train(run | files, tmp_path / "model")
    tellwhy.train(run | files, tmp_path / "model")

    events = read_rows(tmp_path / "model/run/events.jsonl")
    assert sum(event.get("name") == "iteration 1, M-step" for event in events) == sum(
        event.get("name") == "iteration 1, M-step"
        for event in read_rows(trained / "run/events.jsonl")
    )
    for name in ("predictor/model.safetensors", "generator/model.safetensors", "run/metrics.json"):
        assert (tmp_path / "model" / name).read_bytes() == (trained / name).read_bytes()
    assert pq.read_table(tmp_path / "model/run/pseudo-labels") == pq.read_table(
        trained / "run/pseudo-labels"
    )


def test_a_round_in_which_nothing_passes_ends_cleanly(cluster, run, tmp_path, caplog):
    """In the paper's form, on two workers under ZeRO-3."""
    caplog.set_level(logging.INFO, "tellwhy")
    changes = {
        "self_training.threshold": 1.0,
        "predictor.form": "paper",
        "deepspeed.zero_stage": 3,
        "em.iterations": 1,
        "generator.initial_steps": 2,
    }
    model = tellwhy.train(run, tmp_path, changes, workers=2)
    assert "no row left in the pool passes" in caplog.text
    assert not (tmp_path / "run/pseudo-labels").exists() and not (tmp_path / "nli").exists()
    np.testing.assert_allclose(model.predict_proba(REVIEWS / "test.jsonl").sum(-1), 1)


@pytest.mark.parametrize("hold_out", [None, True])
def test_plain_text_without_explanations_or_a_validation_file(run, tmp_path, hold_out):
    rows = [{"text": r["text"], "label": r["label"]} for r in read_rows(REVIEWS / "seeds.jsonl")]
    (tmp_path / "task.yaml").write_text("labels: [negative, positive]")
    plain = {
        "method": "elv",
        "task": tmp_path / "task.yaml",
        "train": write_rows(tmp_path / "rows.jsonl", rows),
        "predictor": run["predictor"],
        "explanations": {"use": False},
        "hold_out": hold_out,
    }
    [result] = tellwhy.train(plain, tmp_path / "model", gpus=0).explain(["The bed was soft."])
    metrics = json.loads((tmp_path / "model/run/metrics.json").read_text())
    assert (metrics["score"] is not None) == bool(hold_out)
    assert result["prediction"] in ("negative", "positive") and result["retrieved"] == []


def test_a_95_to_5_pool_keeps_its_minority_class():
    labels = (np.arange(1000) % 20 == 0).astype(int)
    confidence = np.where(labels, 0.7, 0.9) + np.random.default_rng(0).random(1000) / 20
    rows = pa.table({"_number": range(1000), "_group": labels, "_certainty": confidence})
    parts = [rows.slice(start, 70) for start in range(0, 1000, 70)]
    balanced = within_cap(parts, SelfTraining(cap=120))
    assert Counter(balanced["_group"].to_pylist()) == {0: 70, 1: 50}
    assert balanced == within_cap([rows], SelfTraining(cap=120))
    assert set(within_cap(parts, SelfTraining(cap=120, balance=False))["_group"].to_pylist()) == {0}


def test_explanations_can_be_fewer_or_corrupted(run):
    def explanations(**settings):
        inputs = read_inputs(checked := load_run(run, {"explanations": settings}))
        labelled = ablated_rows(inputs.labelled, inputs.plan.reader, checked)
        assert labelled.num_rows == 48 + 24 * checked.explanations.keep_originals
        return labelled["_explanation"].drop_null().to_pylist()

    assert len(explanations(limit=5)) == 5
    clean, corrupted = (" ".join(explanations(corrupt=share)).split() for share in (0, 0.8))
    assert 0.7 < np.mean(np.array(clean) != np.array(corrupted)) < 0.9
    mixed = explanations(corrupt=0.8, keep_originals=True)
    assert " ".join(mixed).split() == clean + corrupted


def test_validation_rows_that_occur_in_training_are_reported(run, caplog):
    read_inputs(load_run(run, {"validation": run["train"]}))
    assert "24 of 24 validation rows" in caplog.text


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("explained", lambda rows: [row | {"explanation": " "} for row in rows], "is explained"),
        ("pool", lambda rows: [], "is empty"),
        ("pool", lambda rows: [row | {"text": ""} for row in rows], "has no text"),
        ("pool", lambda rows: [*rows, rows[4]], "rows 5 and 121 have the same id"),
        ("pool", lambda rows: [{"text": row["text"]} for row in rows], "no column 'aspect'"),
        ("train", lambda rows: [rows[0] | {"label": "postive"}], "row 1.*Did you mean 'positive'"),
    ],
)
def test_bad_rows_are_refused_before_training(run, tmp_path, key, change, message):
    changed = write_rows(tmp_path / "rows.jsonl", change(read_rows(run[key])))
    with pytest.raises(tellwhy.TellwhyError, match=message):
        tellwhy.train(run | {key: changed}, tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_one_class_only_is_refused(run, tmp_path):
    rows = [row for row in read_rows(run["explained"]) if row["label"] == "positive"]
    changes = {"explained": write_rows(tmp_path / "rows.jsonl", rows), "train": None}
    with pytest.raises(tellwhy.TellwhyError, match="only rows of 'positive'"):
        tellwhy.train(run | changes, tmp_path / "model")
