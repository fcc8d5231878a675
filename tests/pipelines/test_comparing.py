import json

import numpy as np
import pytest

import tellwhy
from tellwhy.apps.compare.paired import METRICS, paired_scores, weighted_scores
from tellwhy.data.task.definition import load_task
from tellwhy.data.task.label_space import label_space


def rule(label, when, text=None):
    return {"text": text or f"{label} if {when}", "label": label, "when": when}


def task(*rules, labels=("small", "large"), **keys):
    return {"labels": list(labels), "explanations": list(rules), **keys}


SIZES = [{"size": size, "label": "large" if size > 40 else "small"} for size in range(100)]
OLD = task(rule("large", "size > 70"), default="small")
NEW = task(rule("large", "size > 38"), default="small")


@pytest.fixture
def compare(tmp_path, tellwhy_command):
    def run(rows, old, new, *flags):
        (tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        for name, content in (("old.yaml", old), ("new.yaml", new)):
            (tmp_path / name).write_text(json.dumps(content))
        files = (tmp_path / name for name in ("rows.jsonl", "old.yaml", "new.yaml"))
        code, out, errors = tellwhy_command("compare", *files, *flags)
        assert code == 0, errors
        return json.loads(out) if "--json" in flags else out

    return run


def test_it_tells_what_moved_through_which_explanation_and_whether_it_helped(compare):
    found = compare(SIZES, OLD, NEW, "--json")
    assert (found["rows"], found["changed"]) == (100, 32)
    assert found["labels"]["large"] == {"old": 29, "new": 61, "gained": 32, "lost": 0}
    [move] = found["moves"]
    assert (move["from"], move["to"], move["rows"]) == ("small", "large", 32)
    assert move["explanations"] == [{"old": [], "new": ["large if size > 38"], "rows": 32}]
    example = move["examples"][0]
    assert (example["row"], example["cells"]["size"]) == (40, 39)
    assert example["new"]["explanation"].startswith("large if size > 38")
    scores = found["scores"]
    assert (scores["fixed"], scores["broken"]) == (30, 2)
    assert scores["accuracy"]["change"] == pytest.approx(0.28)
    assert scores["accuracy"]["interval"] == pytest.approx([0.18, 0.38], abs=0.02)
    shown = compare(SIZES, OLD, NEW)
    assert "32 of 100 rows" in shown and "better" in shown and "large if size > 38" in shown


def test_a_task_beside_itself_changes_nothing(compare):
    found = compare(SIZES, OLD, OLD, "--json")
    assert (found["changed"], found["moves"], found["settings"]) == (0, [], {})
    assert found["scores"]["macro_f1"]["interval"] == [0, 0]
    assert "None of the 100 rows" in compare(SIZES, OLD, OLD)


@pytest.mark.parametrize("label", [{}, {"label": None}, {"label": " "}])
def test_rows_without_labels_get_no_scores(compare, label):
    found = compare([{"size": size, **label} for size in range(100)], OLD, NEW, "--json")
    assert found["scores"] is None and found["changed"] == 32


def test_the_versions_may_have_other_labels_in_another_order(compare):
    rules = rule("huge", "size > 89"), rule("large", "size > 70 and size <= 89")
    new = task(*rules, labels=["huge", "large", "small"])
    found = compare(SIZES, OLD, new, "--json")
    moves = [(move["from"], move["to"], move["rows"]) for move in found["moves"]]
    assert moves == [("small", None, 71), ("large", "huge", 10)]
    assert found["settings"] == {"default": {"old": "small", "new": None}}


def test_a_corrected_reading_of_the_same_sentence_is_an_edit(compare):
    old, new = (task(rule("large", f"size > {n}", "Big."), default="small") for n in (70, 38))
    edits = compare(SIZES, old, new, "--json")["explanations"]
    assert edits == {"added": [], "removed": [], "changed": ["Big."]}


def test_with_several_labels_a_move_is_what_was_lost_and_gained(compare):
    rows = [
        {"size": size, "odd": size % 2, "label": ["large"] * (size > 40) + ["odd"] * (size % 2)}
        for size in range(100)
    ]
    old, new = (
        task(
            rule("large", f"size > {limit}"),
            rule("odd", "odd > 0"),
            labels=["large", "odd"],
            multi_label=True,
        )
        for limit in (70, 40)
    )
    found = compare(rows, old, new, "--json")
    [move] = found["moves"]
    assert (move["from"], move["to"], move["rows"]) == ([], ["large"], 30)
    assert move["explanations"] == [{"old": [], "new": ["large if size > 40"], "rows": 30}]
    assert move["examples"][0]["new"]["prediction"] == ["large", "odd"]
    assert found["scores"]["micro_f1"]["new"] == 1 and found["scores"]["fixed"] == 30
    assert "Gained" in compare(rows, old, new)


def test_a_fitted_model_keeps_its_cut_off_where_its_task_takes_a_new_one(tmp_path, tellwhy_command):
    told = {
        "labels": ["keep", "drop"],
        "explanations": ["If size is high, drop."],
        "default": "keep",
    }
    (tmp_path / "task.yaml").write_text(json.dumps(told))
    tellwhy.load(task=told).fit([{"size": size} for size in range(100)]).save(tmp_path / "model")
    (tmp_path / "rows.csv").write_text("size\n" + "".join(f"{n}\n" for n in range(100, 200)))
    files = (tmp_path / name for name in ("rows.csv", "model", "task.yaml"))
    [move] = json.loads(tellwhy_command("compare", *files, "--json")[1])["moves"]
    assert (move["from"], move["to"]) == ("drop", "keep") and move["rows"] >= 50


def test_the_report_keeps_users_text_as_text(compare, tmp_path):
    markup = "<script>alert(1)</script>"
    rows = [{"size": size, markup: markup} for size in range(100)]
    labels = ["small", markup]
    old, new = (
        task(rule(markup, f"size > {n}", markup + str(n)), labels=labels, default="small")
        for n in (70, 38)
    )
    compare(rows, old, new, "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page and "&lt;script&gt;alert(1)&lt;/script&gt;38" in page


def test_a_missing_version_is_named(tellwhy_command, loans):
    code, _, errors = tellwhy_command(
        "compare", loans / "rows.jsonl", loans / "task.yaml", "b.yaml"
    )
    assert code == 2 and "b.yaml" in errors


@pytest.mark.parametrize("keys", [{}, {"fallback": "c"}, {"multi_label": True}])
def test_a_resample_is_scored_as_evaluate_would_score_its_rows(keys):
    answers, random = (
        label_space(load_task({"labels": list("abcd"), **keys})),
        np.random.default_rng(0),
    )
    if answers.task.multi_label:
        truth, choices = random.integers(0, 2, (2, 12, 4))
    else:
        truth, choices = random.integers(0, 3, 12), random.integers(-1, 4, 12)
    weights = random.multinomial(12, np.ones(12) / 12, 20)
    for own, found in zip(
        weights, weighted_scores(answers, truth, choices, weights).T, strict=True
    ):
        drawn = np.repeat(np.arange(12), own)
        scores = [answers.score(name, truth[drawn], choices[drawn]) for name in METRICS.values()]
        assert found == pytest.approx(scores)


def test_the_interval_is_paired():
    """Ten rows in 1,000 are a clear gain, though each score alone is unsure by three points."""
    answers, truth = label_space(load_task({"labels": ["a", "b"]})), np.zeros(1000, int)
    old, new = ((np.arange(1000) >= right).astype(int) for right in (500, 510))
    low, high = paired_scores(answers, truth, old, new)["accuracy"]["interval"]
    assert 0 < low < 0.01 < high < 0.02
