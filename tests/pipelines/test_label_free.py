"""Training on a pool from a task's own evidence."""

import json
import logging
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

import tellwhy
from tellwhy.config.common import SENTENCE_BERT
from tellwhy.config.loading import load_run
from tellwhy.data.io import reading
from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import load_task
from tellwhy.models.arrays import as_lists
from tellwhy.pipelines.elv import pool, training_rows
from tellwhy.pipelines.elv.assessing import to_keep
from tellwhy.pipelines.elv.banking import for_the_bank
from tellwhy.pipelines.elv.diagnosis import RuleAgreement, signs_of_failure
from tellwhy.pipelines.elv.inputs import read_inputs
from tellwhy.pipelines.running import job_for
from tellwhy.retrieval.bank import Retrieved
from tests import tickets, tiny
from tests.tiny import REVIEWS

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


@pytest.fixture(scope="module")
def quoting(run_for, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "quoting"
    tellwhy.train(run_for(explanations={"quote_rows": True}), folder)
    return folder


def metrics_of(folder):
    return json.loads((folder / "run/metrics.json").read_text())


def test_the_pool_teaches_words_that_the_task_lacks(trained):
    assert tickets.accuracy(tellwhy.load(trained), UNSEEN) > 0.95
    assert metrics_of(trained)["score"] is None and not (trained / "generator").exists()


def test_rows_enter_the_bank_with_the_explanation_that_labelled_them(quoting):
    metrics, entries = metrics_of(quoting), pq.read_table(quoting / "bank/entries.parquet")
    by_rule = [entry for entry in entries.to_pylist() if entry["explanation"] == RULE]
    assert all(entry["cues"] == ["parcel"] and "parcel" in entry["text"] for entry in by_rule)
    kept = metrics["rounds"][metrics["kept_round"]]
    assert (len(by_rule), len(entries)) == (kept["explanations"][0]["labelled"], kept["accepted"])
    assert by_rule and set(entries["explanation"].to_pylist()) <= {
        RULE,
        *tickets.TASK["labels"].values(),
    }


def test_it_explains_by_the_rule_that_decided_or_else_by_a_like_row(quoting):
    ruled, other = tellwhy.load(quoting).explain(["my parcel", "browser token reset"])
    assert ruled["explanation"] == f'{RULE} (met by "parcel")'
    assert other["explanation"].startswith('Like "') and other["explanation"].endswith("locked")


def test_it_cites_no_keyword_rule_that_does_not_hold(quoting):
    results = tellwhy.load(quoting).explain([r for r in UNSEEN if r["label"] == "delivery"])
    assert all(r["explanation"].startswith('Like "') for r in results)
    assert not any(RULE in r["explanation"] for r in results)


def test_quoting_rows_changes_no_label(trained, quoting):
    default, quoted = (tellwhy.load(each).predict_proba(UNSEEN) for each in (trained, quoting))
    np.testing.assert_allclose(default, quoted, atol=1e-5)


def test_training_again_without_quotes_rids_the_folder_of_its_rows(run_for, quoting, tmp_path):
    shutil.copytree(quoting, folder := tmp_path / "model")
    tellwhy.train(run_for(), folder)
    assert not pq.read_table(folder / "bank/entries.parquet").num_rows


@pytest.mark.parametrize("generates", [False, True])
def test_by_default_no_file_of_a_model_holds_a_row(run_for, tiny_seq2seq, tmp_path, generates):
    rows = [row | {"text": f"{row['text']} tel07700{row['id']}"} for row in tickets.rows(45)]
    generator = {"train": generates, "model": tiny_seq2seq, "initial_steps": 2}
    run = run_for(rows=rows[9:], train=rows[:9], generator=generator, self_training={"rounds": 1})
    assert "tel07700" not in str(tellwhy.train(run, tmp_path).explain(UNSEEN))
    for file in filter(Path.is_file, tmp_path.rglob("*")):
        content = (
            str(pq.read_table(file).to_pylist()).encode()
            if file.suffix == ".parquet"
            else file.read_bytes()
        )
        assert b"tel07700" not in content, file


def test_a_generated_explanation_is_banked_only_if_several_texts_have_its_words():
    texts = ["so rude", "rude again", "call 07700"]
    rows = {"text": texts, "sentence": texts, "subject": [""] * 3, "anchor": [-1] * 3}
    rows |= {"fields": ["{}"] * 3, "_label": [0] * 3, "_is_generated": [True] * 3}
    rows |= {
        "_explanation": ['It says "rude"'] * 2 + ['It says "07700"'],
        "vector": as_lists(np.eye(3)),
    }
    entries, _ = for_the_bank(pa.table(rows), quote_rows=False)
    assert [(e.text, e.cues, e.explanation) for e in entries[1:]] == [
        ("", ["rude"], 'It says "rude"'),
        ("", [], ""),
    ]


def test_examples_for_one_label_are_learnt_from(run_for, tmp_path):
    model = tellwhy.train(run_for({"examples": {"login": ["zebra", "the zebra"]}}), tmp_path)
    assert model.predict(["zebra today"]) == ["login"] and tickets.accuracy(model, UNSEEN) > 0.95


@pytest.mark.parametrize("task", [{}, {"multi_label": True}])
def test_confidence_matches_accuracy_with_labelled_rows(run_for, tmp_path, task):
    def noisy(rows):
        """Two in five have the next label."""
        labels = [*tickets.WORDS] * 2
        return [
            row | {"label": labels[labels.index(row["label"]) + (row["id"] % 5 < 2)]}
            for row in rows
        ]

    model = tellwhy.train(
        run_for(task, train=noisy(tickets.rows(100, seed=2)), linear={}), tmp_path
    )
    results = model.explain(new := noisy(tickets.rows(300, seed=3)))
    right = [
        np.ravel(r["prediction"]).tolist() == [row["label"]]
        for r, row in zip(results, new, strict=True)
    ]
    # An accuracy from 100 rows has a standard error of 0.05.
    assert np.mean([r["confidence"] for r in results]) == pytest.approx(np.mean(right), abs=0.15)


def test_copies_of_a_text_stay_on_one_side_of_the_split(run_for):
    rows = [{"text": row["text"], "label": row["label"]} for row in tickets.rows(30)] * 5
    inputs = read_inputs(load_run(run_for(train=rows))).held_out(seed=0)
    trained, held = (set(each["text"].to_pylist()) for each in (inputs.labelled, inputs.validation))
    assert len(held) == 6 and not trained & held


def test_a_fine_tuned_encoder_reads_a_long_text_to_its_end(run_for, word_encoder, tmp_path):
    predictor = {"form": "stacked", "model": word_encoder, "entailment": False}
    run = run_for(predictor=predictor, max_length=16, self_training={"rounds": 1})
    trained = tellwhy.train(run, tmp_path)._opened.model.trained
    texts = ["hello today " * 60 + " ".join(words[:6]) for words in tickets.WORDS.values()]
    rows = trained.features(pa.table({"text": texts}), Counter())
    logits = trained.elv.learner.logits(rows, Retrieved.nothing(3), None)
    assert (logits - logits.mean(0)).argmax(-1).tolist() == [0, 1, 2]


def test_it_ends_by_telling_the_shares_and_that_its_quality_is_unknown(trained):
    told = (trained / "run/events.jsonl").read_text()
    assert "Each label, with the share of" in told and "quality is unknown" in told
    assert metrics_of(trained)["shares"] == pytest.approx(dict.fromkeys(tickets.WORDS, 1 / 3), 0.1)


def test_a_text_that_is_repeated_counts_once(run_for, trained, tmp_path):
    rows = tickets.rows(150)
    copies = [{"id": 1000 + at, "text": rows[0]["text"]} for at in range(700)]
    model = tellwhy.train(run_for(rows=rows + copies), tmp_path)
    expected = tellwhy.load(trained).predict_proba(UNSEEN)
    np.testing.assert_allclose(model.predict_proba(UNSEEN), expected, atol=1e-4)


@pytest.mark.parametrize("shares", [{}, {"delivery": 0.03}])
def test_a_rare_label_stays_rare(run_for, tmp_path, shares):
    labels = {label: tickets.TASK["labels"][label] for label in ("billing", "delivery")}
    rules = [RULE, 'Texts that contain "refund" are usually billing.']
    texts = tickets.rows(390, labels=["billing"]) + tickets.rows(12, labels=["delivery"])
    task = {"labels": labels, "explanations": rules, "shares": shares}
    tellwhy.train(run_for(task, [{"text": row["text"]} for row in texts]), tmp_path)
    assert 0.015 < metrics_of(tmp_path)["shares"]["delivery"] < 0.05


def test_a_reader_that_adds_nothing_is_left_behind_unless_it_is_asked_for(run_for, tmp_path):
    tiny_nli = tiny.indifferent_nli(tmp_path / "nli")

    def trained_with(name, **keys):
        run = run_for(predictor={"nli_model": tiny_nli, **keys}, self_training={"rounds": 1})
        model = tellwhy.train(run, tmp_path / name)
        return model._opened.model.passes_per_row, (tmp_path / name / "nli").exists()

    assert trained_with("default") == (1, False)
    assert trained_with("asked", entailment=True) == (4, True)


def test_it_trains_on_the_columns_that_predict_reads(run_for, tmp_path):
    def nested(rows):
        return [{"data": {"body": row["text"]}, "ticket_id": row["id"]} for row in rows]

    run = run_for(rows=nested(tickets.rows(90)), self_training={"rounds": 2})
    given = tellwhy.train(run, tmp_path).predict(nested(UNSEEN))
    assert np.mean([a == row["label"] for a, row in zip(given, UNSEEN, strict=True)]) > 0.9


def test_a_key_changes_what_it_names_and_nothing_else(run_for, tmp_path):
    def settings(**keys):
        return job_for(load_run(run_for(), keys), Place.at(tmp_path)).run.model_dump(
            exclude={"task", "pool"}
        )

    assert settings(**{"predictor.model": SENTENCE_BERT}) == settings()


def test_a_recipe_gives_way_to_the_keys_that_are_set(run_for, word_encoder, tmp_path):
    keys = {"recipe": "paper", "predictor.model": word_encoder, "predictor.training.epochs": 1}
    predictor = job_for(load_run(run_for(), keys), Place.at(tmp_path)).run.predictor
    assert (predictor.form, predictor.model) == ("paper", word_encoder)
    assert (predictor.training.epochs, predictor.training.learning_rate) == (1, 2e-5)


def test_a_large_pool_about_aspects_is_not_taken_for_plain_text(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "LARGE_BYTES", 0)
    (tmp_path / "task.yaml").write_text("labels: [negative, positive]")
    run = {"method": "elv-est", "task": tmp_path / "task.yaml", "pool": REVIEWS / "pool.jsonl"}
    assert not read_inputs(load_run(run)).plan.is_plain


@pytest.mark.parametrize(
    ("shares", "kappa", "ruled", "told"),
    [
        ([0.5, 0.5], 0.05, {}, "none of them can be trusted"),
        ([0.3, 0.7], 0.5, {0: 0.01}, "'a' is given to 30% of the pool"),
        ([0.3, 0.7], 0.5, {0: 0.1}, ""),
    ],
)
def test_it_warns_of_shares_and_sources_that_cannot_be_trusted(shares, kappa, ruled, told):
    task = load_task({"labels": ["a", "b"]})
    warnings = list(signs_of_failure(task, np.array(shares), kappa, ruled))
    assert len(warnings) == bool(told) and told in "".join(warnings)


def test_a_rule_that_the_descriptions_bear_out_is_not_blamed_for_the_model():
    task = load_task(tickets.TASK)
    assert RuleAgreement(applies=50, model_agrees=5, meaning_agrees=40).objection(task) is None
    assert "has learnt it" in RuleAgreement(50, 45, 2).objection(task)


def test_it_stops_when_the_labels_have_settled(run_for, tmp_path):
    tellwhy.train(run_for(self_training={"rounds": 9}), tmp_path)
    assert "changed hardly any label" in metrics_of(tmp_path)["stopped"]


@pytest.mark.parametrize(
    ("wrong", "objection"),
    [
        ('Texts that contain "parcel" are often billing.', "the model disagrees"),
        ('Texts that contain "password" are billing.', "the model"),
    ],
)
def test_a_wrong_explanation_is_named(run_for, tmp_path, caplog, wrong, objection):
    tellwhy.train(run_for({"explanations": [RULE, wrong]}), tmp_path)
    assert f'Check the explanation "{wrong}": {objection}' in caplog.text
    last = metrics_of(tmp_path)["rounds"][-1]
    assert [told["disputed"] for told in last["explanations"]] == [False, True]


def test_a_cut_run_resumes_to_the_same_model(run_for, trained, tmp_path, monkeypatch):
    def interrupt(candidates, settings, number, firm, select=pool.select):
        if number == 2:
            raise KeyboardInterrupt
        return select(candidates, settings, number, firm)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(pool, "select", interrupt)
        tellwhy.train(run_for(), tmp_path)
    tellwhy.train(run_for(), tmp_path)
    for name in ("predictor/linear.safetensors", "run/metrics.json"):
        assert (tmp_path / name).read_bytes() == (trained / name).read_bytes()


def test_two_workers_make_the_model_that_one_does(cluster, run_for, trained, tmp_path):
    together = tellwhy.train(run_for(), tmp_path, workers=2).predict_proba(UNSEEN)
    alone = tellwhy.load(trained).predict_proba(UNSEEN)
    first, second = (
        pq.read_table(folder / "run/pseudo-labels/round-2.parquet").sort_by("id")
        for folder in (tmp_path, trained)
    )
    assert first.select(["id", "label"]) == second.select(["id", "label"])
    np.testing.assert_allclose(first["confidence"], second["confidence"], atol=1e-5)
    # The last round's labels are even, so a bias's gradient is noise, which Adam magnifies.
    np.testing.assert_allclose(together, alone, atol=1e-2)
    assert (together.argmax(-1) == alone.argmax(-1)).all()


def test_a_large_pool_is_known_by_its_files_and_streamed(run_for, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "LARGE_BYTES", 0)
    monkeypatch.setattr(training_rows, "MOST_HELD_ROWS", 100)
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
