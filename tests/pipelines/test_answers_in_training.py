"""Training on text with the answers of a person and of a teacher."""

import json
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
import yaml

import tellwhy
from benchmarks.simulated_teacher import simulated_teacher
from tellwhy.config import recipes
from tellwhy.config.loading import load_run
from tellwhy.data.storage.places import Place
from tellwhy.data.task.answer_log import Answer, AnswerLog
from tellwhy.models.elv.learners.encoder import EncoderLearner
from tellwhy.models.text.embedder import Embedder
from tellwhy.pipelines.elv import audit, training_rows
from tellwhy.pipelines.running import folder_for, job_for
from tellwhy.pipelines.tune.space import own_settings, space_of
from tests import tickets

POOL, UNSEEN = tickets.rows(120), tickets.rows(90, seed=1)
TOLD = tickets.TASK["labels"]
MISLEADING = {"labels": TOLD | {"billing": TOLD["delivery"], "delivery": TOLD["billing"]}}


class Project:
    def __init__(self, folder, encoder):
        self.folder, self.file = folder, folder / "run.yaml"
        self.log = AnswerLog(folder / "run.answers.jsonl")
        tickets.write(folder / "pool.jsonl", [{"text": row["text"]} for row in POOL])
        run = {
            "method": "elv-est",
            "task": "task.yaml",
            "pool": "pool.jsonl",
            "retrieval": {"model": encoder},
            "predictor": {"entailment": False},
            "linear": {"training": {"steps": 20}},
            "self_training": {"rounds": 2},
            "deepspeed": {"bf16": False},
        }
        self.file.write_text(yaml.safe_dump(run))
        self.describe(tickets.TASK)

    def describe(self, task):
        (self.folder / "task.yaml").write_text(yaml.safe_dump(task, sort_keys=False))

    def answer(self, rows, **how):
        self.log.add(Answer({"text": row["text"]}, row["label"], **how) for row in rows)

    def train(self, name="model", **keys):
        return tellwhy.train(self.file, self.folder / name, **keys)

    def metrics(self, name="model"):
        return json.loads((self.folder / name / "run/metrics.json").read_text())


@pytest.fixture
def project(tmp_path, word_encoder, monkeypatch):
    monkeypatch.delenv("TELLWHY_CACHE", raising=False)
    return Project(tmp_path, word_encoder)


def test_random_answers_repeat_no_round_and_give_what_a_fresh_run_gives(project, monkeypatch):
    def files(name):
        folder = project.folder / name
        return sorted(file.relative_to(folder) for file in folder.rglob("*") if file.is_file())

    project.describe(MISLEADING)
    project.train()
    project.answer(POOL[:60], random=True)
    with monkeypatch.context() as patch:
        patch.setattr("tellwhy.pipelines.elv.em.Em.iterate", lambda *_: pytest.fail("It trained."))
        again = project.train().predict_proba(UNSEEN)
    shutil.rmtree(project.folder / ".tellwhy-cache")
    assert (project.train("fresh").predict_proba(UNSEEN) == again).all()
    assert project.metrics("fresh") == project.metrics() and files("fresh") == files("model")
    baselines = (project.folder / name / "baseline.safetensors" for name in ("model", "fresh"))
    assert len({file.read_bytes() for file in baselines}) == 1
    project.answer(POOL[60:90], random=False)
    assert project.train().predict_proba(UNSEEN).tolist() != again.tolist()
    assert project.metrics()["rounds"] != project.metrics("fresh")["rounds"]


def test_answers_mend_a_misleading_task_in_the_same_folder_without_embedding_again(
    project, monkeypatch
):
    project.describe(MISLEADING)
    assert tickets.accuracy(project.train(), UNSEEN) < 0.5
    assert project.metrics()["estimate"] is None
    project.answer(POOL[:60], random=True)
    with monkeypatch.context() as patch:
        patch.setattr(Embedder, "_embed", lambda *_: pytest.fail("It embedded a text again."))
        model = project.train()
    accuracy, estimate = tickets.accuracy(model, UNSEEN), project.metrics()["estimate"]
    assert accuracy > 0.9 and estimate["rows"] == 60
    assert estimate["accuracy"]["low"] <= accuracy <= estimate["accuracy"]["high"]
    assert not list((project.folder / "model").glob(".*"))


def test_a_failed_retraining_leaves_the_old_model(project, monkeypatch):
    before = project.train().predict_proba(UNSEEN)
    project.answer(POOL[:5], random=True)
    monkeypatch.setattr("tellwhy.pipelines.elv.finishing.correct", lambda *_: 1 / 0)
    with pytest.raises(Exception, match="division by zero"):
        project.train()
    assert (tellwhy.load(project.folder / "model").predict_proba(UNSEEN) == before).all()


def test_the_estimate_comes_from_predictions_without_the_rows_own_labels(project):
    """Labels that are noise can be learnt by heart, but not foretold."""
    noise = np.random.default_rng(0).choice(list(TOLD), 90).tolist()
    rows = [row | {"label": label} for row, label in zip(POOL, noise, strict=False)]
    project.answer(rows, random=True)
    model, accuracy = project.train(), project.metrics()["estimate"]["accuracy"]
    assert accuracy["low"] < 1 / 3 < accuracy["high"]
    assert model.predict_proba(UNSEEN).max(-1).mean() < 0.5


def test_only_a_persons_random_rows_count_and_their_answer_outranks_a_teachers(project):
    project.answer([row | {"label": "login"} for row in POOL[:10]], by="some-llm")
    project.answer(POOL[:10], random=True)
    project.answer(POOL[10:30])
    project.answer(POOL[30:50], by="some-llm", explanation="It is about that, I think.")
    project.train()
    estimate = project.metrics()["estimate"]
    assert (estimate["rows"], estimate["accuracy"]["value"]) == (10, 1)
    entries = pq.read_table(project.folder / "model/bank/entries.parquet")
    assert entries["explanation"].to_pylist().count("It is about that, I think.") == 20
    assert not (project.folder / "model/generator").exists()


@pytest.mark.parametrize("random", [True, False])
def test_three_answers_of_one_label_do_no_harm(project, random):
    project.answer([row for row in POOL if row["label"] == "login"][:3], random=random)
    assert tickets.accuracy(project.train(), UNSEEN) > 0.95


def test_answers_alone_teach_labels_that_nothing_describes(project):
    codes = {label: at for at, label in enumerate(TOLD)}
    project.describe({"labels": [0, 1, 2]})
    project.answer([row | {"label": codes[row["label"]]} for row in POOL[:30]], random=True)
    unseen = [row | {"label": codes[row["label"]]} for row in UNSEEN]
    assert tickets.accuracy(project.train(), unseen) > 0.9


def test_a_label_that_has_left_the_task_stops_training_until_it_is_renamed(project):
    project.answer(POOL[:30], random=True)
    project.train()
    labels = {"access" if label == "login" else label: told for label, told in TOLD.items()}
    project.describe({"labels": labels})
    with pytest.raises(tellwhy.TellwhyError, match=r"10 answers .*\nrenamed: {login: access}$"):
        project.train()
    project.describe({"labels": labels, "renamed": {"login": "access"}})
    assert project.train().evaluate(UNSEEN)["accuracy"] > 0.9
    assert project.metrics()["estimate"]["rows"] == 30


def test_answers_that_are_changed_to_the_models_labels_do_not_raise_the_estimate(project):
    wrong = [row | {"label": "login"} for row in POOL[:15]]
    project.answer([*wrong, *POOL[15:45]], random=True)
    project.train()
    before = project.metrics()["estimate"]
    project.answer(POOL[:15])
    project.train()
    after = project.metrics()["estimate"]
    assert after | {"thresholds": []} == before | {"thresholds": []}
    assert before["accuracy"]["value"] < 0.85 and after["thresholds"][0]["kept"] < 0.7


def test_another_days_pool_has_no_estimate_and_each_label_one_share_of_all_its_rows(
    project, caplog
):
    project.answer(POOL[:30], random=True)
    rows = [{"text": row["text"]} for row in [*UNSEEN, *[UNSEEN[0]] * 90]]
    tickets.write(project.folder / "pool.jsonl", rows)
    caplog.set_level("INFO", "tellwhy")
    project.train()
    assert project.metrics()["estimate"] is None and "pool.jsonl has changed since" in caplog.text
    assert project.metrics()["shares"]["billing"] == pytest.approx(2 / 3, abs=0.02)
    assert caplog.text.count("billing: share") == 1


def test_answers_with_several_labels_give_an_estimate(project):
    project.describe(tickets.TASK | {"multi_label": True})
    project.answer([row | {"label": [row["label"]]} for row in POOL[:45]], random=True)
    unseen = [row | {"label": [row["label"]]} for row in UNSEEN]
    assert project.train().evaluate(unseen)["micro_f1"] > 0.9
    assert project.metrics()["estimate"]["rows"] == 45


def test_a_teacher_mends_a_misleading_task_and_is_asked_once(project):
    project.describe(MISLEADING)
    texts, labels = ([row[key] for row in POOL] for key in ("text", "label"))
    with simulated_teacher(texts, labels, 0.9, 0) as server:
        teacher = {"model": "simulated", "url": server.url, "rows": 100}
        model = project.train(teacher=teacher)
        project.train("again", teacher=teacher, hold_out=True)
        assert len(server.requests) == 100
    assert tickets.accuracy(model, UNSEEN) > 0.85 and project.metrics()["estimate"] is None
    assert project.metrics("again")["scored_by"] == "teacher"


def test_thorough_fine_tunes_on_the_linear_models_labels(project, word_encoder):
    project.describe(tickets.TASK | {"explanations": ['Texts that say "parcel" are delivery.']})
    predictor = {
        "model": word_encoder,
        "entailment": False,
        "training": {"head_learning_rate": 0.05},
    }
    model, metrics = project.train(recipe="thorough", predictor=predictor), project.metrics()
    assert metrics["kept_round"] == 3 and tickets.accuracy(model, UNSEEN) > 0.95
    assert (project.folder / "model/predictor/model.safetensors").exists()
    weights = json.loads((project.folder / "model/tellwhy.json").read_text())["combiner"]["weights"]
    assert weights["encoder"] == weights["linear model"] == 0.5


def test_thorough_keeps_the_linear_model_where_a_few_rows_cannot_teach_an_encoder(
    project, word_encoder
):
    project.describe({"labels": {"a": None, "b": None, "c": None}})
    names = dict(zip(TOLD, "abc", strict=True))
    few, unseen = ([r | {"label": names[r["label"]]} for r in rows] for rows in (POOL[:24], UNSEEN))
    keys = {
        "method": "elv",
        "pool": None,
        "train": tickets.write(project.folder / "few.jsonl", few),
    }
    predictor = {"model": word_encoder, "training": {"head_learning_rate": 1e-9}}
    model = project.train(
        recipe="thorough", predictor=predictor, explanations={"use": False}, **keys
    )
    assert project.metrics()["kept_round"] == 1 and tickets.accuracy(model, unseen) > 0.9


def test_thorough_streams_the_whole_pool_and_the_answers_within_its_budget(
    project, word_encoder, monkeypatch
):
    monkeypatch.setitem(recipes.BY_SHARE["self_training"], "cap", 32)
    monkeypatch.setattr(training_rows, "MOST_HELD_ROWS", 5)
    project.answer(POOL[:6])
    training = {"head_learning_rate": 0.05, "batch_size": 16, "max_steps": 10}
    predictor = {"model": word_encoder, "entailment": False, "training": training}
    model = project.train(recipe="thorough", predictor=predictor)
    *linear, fine_tuned = (each["accepted"] for each in project.metrics()["rounds"])
    assert max(linear) <= 32 and fine_tuned >= 0.75 * (len(POOL) - 6)
    events = map(json.loads, (project.folder / "model/run/events.jsonl").read_text().splitlines())
    steps = {e["total"] for e in events if e.get("name") == "round 3, iteration 1, M-step"}
    assert steps == {10} and tickets.accuracy(model, UNSEEN) > 0.95


def test_thorough_is_the_default_with_a_gpu_unless_the_run_began_without(
    project, word_encoder, caplog
):
    def recipe(keys, started=None):
        run = load_run(project.file, {"predictor.model": word_encoder, **keys})
        job = job_for(run, folder := Place.at(started or project.folder / "new"))
        if started and not started.exists():
            with folder_for(job, run, folder).claim():
                pass
        return job.run

    caplog.set_level("INFO", "tellwhy")
    on_gpu, on_cpu = recipe({"gpus": 1}), recipe({"gpus": 0})
    assert (on_gpu.recipe, on_cpu.recipe) == ("thorough", "quick")
    assert caplog.text.count("For training on a GPU, the recipe is 'thorough'") == 1
    assert recipe({"gpus": 1, "recipe": "quick"}).recipe == "quick"
    assert recipe({"gpus": 1, "predictor.form": "linear"}).recipe == "quick"
    for gpus, began_with in enumerate(["quick", "thorough"]):
        recipe({"gpus": gpus}, started := project.folder / began_with)
        assert recipe({"gpus": 1 - gpus}, started).recipe == began_with
    assert set(own_settings(on_gpu, space_of(on_gpu))) == {
        "predictor.training.learning_rate",
        "predictor.training.head_learning_rate",
        "self_training.threshold",
    }


def test_thorough_keeps_the_linear_model_if_answers_show_it_to_be_better(
    project, tiny_encoder, monkeypatch
):
    noise = np.random.default_rng(0)
    monkeypatch.setattr(
        EncoderLearner, "logits", lambda _, rows, *__: noise.normal(0, 300, (len(rows), 3))
    )
    monkeypatch.setattr(audit, "_SCALE_PENALTY", 1e9)  # or the answers would just silence it
    project.answer(POOL[:30], random=True)
    model = project.train(recipe="thorough", predictor={"model": tiny_encoder, "entailment": False})
    assert project.metrics()["kept_round"] == 2 and tickets.accuracy(model, UNSEEN) > 0.95
    assert (project.folder / "model/predictor/linear.safetensors").exists()
