"""An explanation of one row reaches the pool's rows that say the same."""

import random

import numpy as np
import pytest

from tellwhy.config.loading import load_run
from tellwhy.pipelines.elv.inputs import read_inputs
from tellwhy.pipelines.elv.recipe import with_recipe
from tellwhy.retrieval.matching import SoftMatcher
from tests import tickets
from tests.pipelines.test_answers_in_training import POOL, TOLD, Project

MEANINGS = ["caused triggered", "inside within", "the", "by", "a", "bread", "rain"]
AXES = {word: at for at, words in enumerate(MEANINGS) for word in words.split()}
SAMPLE = [text.split() for text in ["by the", "the bread", "inside the", "caused by a", "a"] * 4]


def matcher(*phrases):
    def embed(words):
        return np.eye(len(MEANINGS), dtype=np.float32)[[AXES[word] for word in words]]

    return SoftMatcher(embed, [phrase.split() for phrase in phrases], SAMPLE)


def test_a_phrase_is_found_in_other_words_whatever_rows_stand_beside_them():
    texts = [["triggered", "by", "rain"], ["within", "a"], []]
    lifts = (found := matcher("caused by", "inside")).lifts(texts)
    assert (lifts > 0).tolist() == [[True, False], [False, True], [False, False]]
    assert np.allclose(lifts, np.concatenate([found.lifts([text]) for text in texts]))
    assert np.allclose(np.exp(found.lifts(SAMPLE)).mean(0), 1)


def test_a_phrase_that_most_texts_have_says_less():
    common, rare = matcher("the", "bread").lifts([["the", "bread"]])[0]
    assert 0 < common < rare


def test_rows_that_repeat_a_phrase_do_not_hide_its_rewordings():
    others = [f"word{at}" for at in range(20)]
    vectors = dict(zip(["wasps", "hornets", *others], np.eye(22, dtype=np.float32), strict=True))
    vectors["hornets"] = 0.4 * vectors["wasps"] + 0.9 * vectors["hornets"]
    sample = [[word] for word in ["wasps"] * 4 + ["hornets"] * 4 + others * 10]
    found = SoftMatcher(lambda some: np.stack([vectors[w] for w in some]), [["wasps"]], sample)
    same, reworded, other = found.lifts([["wasps"], ["hornets"], ["word3"]])[:, 0]
    assert same > reworded > 1 and other <= 0


def by_urgency(count, seed):
    """Only one of a row's five words shows its label."""
    chance, rows = random.Random(seed), []
    for at in range(count):
        label, word = ("later", "soon") if at % 2 else ("now", "urgent")
        words = [*chance.sample(tickets.WORDS[chance.choice(list(tickets.WORDS))], 4), word]
        rows.append({"text": " ".join(words), "label": label, "why": f'It says "{word}".'})
    return rows


ANSWERED, UNSEEN = by_urgency(4, 0), by_urgency(90, 2)


@pytest.fixture
def project(tmp_path, word_encoder, monkeypatch):
    monkeypatch.delenv("TELLWHY_CACHE", raising=False)
    return Project(tmp_path, word_encoder)


def trained_with(project, why, name, drawn=False):
    rows = ANSWERED + by_urgency(200, 1)
    tickets.write(project.folder / "pool.jsonl", [{"text": row["text"]} for row in rows])
    project.describe({"labels": {"now": "hello", "later": "thanks"}})
    project.log.path.unlink(missing_ok=True)
    for row in ANSWERED:
        project.answer([row], explanation=why(row), random=drawn)
    return project.train(name)


@pytest.mark.parametrize("drawn", [False, True])
def test_a_why_typed_with_an_answer_teaches_what_the_answer_alone_cannot(project, drawn):
    bare = tickets.accuracy(trained_with(project, lambda _: "", "bare", drawn), UNSEEN)
    told = tickets.accuracy(trained_with(project, lambda row: row["why"], "told", drawn), UNSEEN)
    assert told > bare + 0.05


def test_a_why_about_what_its_row_lacks_draws_no_rows(project, caplog):
    def lacking(row):
        return f'It does not say "{"soon" if row["label"] == "now" else "urgent"}".'

    bare = trained_with(project, lambda _: "", "bare").predict_proba(UNSEEN)
    assert np.allclose(trained_with(project, lacking, "told").predict_proba(UNSEEN), bare)
    assert "4 of 4 explanations do not match their own rows" in caplog.text


def test_the_estimate_holds_a_rows_why_out_with_the_row(project):
    """Labels that are noise cannot be foretold, though each why gives its own row's away."""
    noise = np.random.default_rng(0).choice(list(TOLD), 90).tolist()
    for row, label in zip(POOL, noise, strict=False):
        project.answer([row | {"label": label}], random=True, explanation=f'"{row["text"]}"')
    project.train()
    accuracy = project.metrics()["estimate"]["accuracy"]
    assert accuracy["low"] < 1 / 3 < accuracy["high"]


@pytest.mark.parametrize(("count", "form"), [(999, "linear"), (1000, "stacked")])
def test_few_relations_are_learnt_by_a_linear_model(tmp_path, count, form):
    rows = [{"text": f"The SUBJ is in OBJ {at}", "label": "ab"[at % 2]} for at in range(count)]
    (tmp_path / "task.yaml").write_text("labels: [a, b]")
    train = tickets.write(tmp_path / "rows.jsonl", rows)
    run = load_run({"method": "elv", "gpus": 0, "task": tmp_path / "task.yaml", "train": train})
    assert with_recipe(run, read_inputs(run), is_search=False).predictor.form == form


def test_rows_that_lack_the_fallback_do_not_set_the_confidence(project):
    project.describe(tickets.TASK | {"fallback": "login"})
    project.answer([row for row in POOL[:45] if row["label"] != "login"])
    assert project.train("clear")._opened.model.combiner.scale == 1
    project.answer(POOL[45:60])
    assert project.train("all")._opened.model.combiner.scale != 1
