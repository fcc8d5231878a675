"""A model that a release stored opens whole, and predicts as it did."""

import json

import pytest
import typer

import tellwhy
from tellwhy.cli import app
from tests.formats.release import FIRST, HERE, RELEASES, SECOND, THIRD, lines_of, restore

ROWS = {
    FIRST / "quexent": "loans.csv",
    FIRST / "elv-est": "reviews.jsonl",
    FIRST / "student": "reviews.jsonl",
    SECOND / "rules": "loans.csv",
    SECOND / "stacked": "reviews.jsonl",
    **{SECOND / name: "tickets.jsonl" for name in ("fitted-text", "linear", "tags", "student")},
    THIRD / "rules": "loans.csv",
    **{THIRD / name: "tickets.jsonl" for name in ("fitted-text", "linear", "thorough", "student")},
}
EXPLAINED = [model for model in ROWS if model.with_suffix(".explained.json").exists()]


def named(model):
    return f"{model.parent.name}-{model.name}"


def assert_alike(then, now, model):
    # Processors differ in their int8 arithmetic, and in which of equally near neighbours they find.
    tolerance = {"student": 1e-2, "linear": 2e-3}.get(model.name, 1e-4)
    for old, new in zip(then, now, strict=True):
        if isinstance(old["prediction"], list):  # its confidence is now that all are right
            old.pop("confidence", None)
        for key, value in old.items():
            is_number = isinstance(value, float)
            assert new[key] == (pytest.approx(value, abs=tolerance) if is_number else value)


@pytest.mark.parametrize("model", ROWS, ids=named)
def test_a_stored_model_writes_what_it_wrote_and_so_does_a_copy(model, tellwhy_command, tmp_path):
    then = lines_of(model.with_suffix(".expected.jsonl"))
    tellwhy.load(model).save(tmp_path / "copy")
    explain = ["--explain"] * ("explanation" in then[0])
    for each in (model, tmp_path / "copy"):
        rows, output = model.with_name(ROWS[model]), tmp_path / f"{each.name}.jsonl"
        code, _, errors = tellwhy_command("predict", rows, "--model", each, "-o", output, *explain)
        assert code == 0, errors
        assert set(then[0]) <= set(lines_of(output)[0])
        assert_alike(then, lines_of(output), model)


@pytest.mark.parametrize("model", EXPLAINED, ids=named)
def test_a_stored_model_explains_as_it_did_but_for_keyword_rules_that_do_not_hold(model):
    then = json.loads(model.with_suffix(".explained.json").read_text())["rows"]
    for row in then:
        if row.get("explanation") and row["explanation"].startswith("Like "):
            row["explanation"] = row["explanation"].partition(" Messages that mention")[0]
    now = tellwhy.load(model).explain(model.with_name(ROWS[model]))
    for row in then if model.name in ("linear", "tags") else ():
        del row["retrieved"]  # their neighbours tie, and processors break ties differently
    assert_alike(then, now[: len(then)], model)


@pytest.mark.parametrize("name", ["rules", "fitted-text", "linear", "student"])
def test_a_model_that_is_saved_over_itself_stays_whole(name, tmp_path):
    folder, rows = restore(THIRD, name, tmp_path / name), THIRD / ROWS[THIRD / name]
    before = tellwhy.load(folder).predict(rows)
    tellwhy.load(folder).save(folder)
    assert tellwhy.load(folder).predict(rows) == before


def test_a_table_model_of_format_1_labels_as_it_did():
    row = {"income": 90_000, "debt ratio": "55%", "employment": "student"}
    [result] = tellwhy.load(HERE / "1/quexent").explain([row])
    assert result["prediction"] == "decline"
    assert result["confidence"] == pytest.approx(0.736458, abs=1e-5)


def test_a_trained_text_model_can_be_checked(tellwhy_command):
    rows, model = THIRD / "tickets.jsonl", THIRD / "linear"
    code, out, errors = tellwhy_command("check", rows, "--model", model, "--json")
    assert code == 0, errors
    assert any(rule["coverage"] for rule in json.loads(out)["explanations"])


def test_text_models_of_format_1_open():
    """Their weights are not committed, so only the manifests are read."""
    elv, student = (tellwhy.load(HERE / "1" / name) for name in ("elv-est", "student"))
    assert elv.classes_ == student.classes_ == ["negative", "neutral", "positive"]
    assert elv._opened.model.trained.form.neighbours == 10
    assert elv._opened.model.combiner.seen == [True, False, True]
    assert student._opened.model.input.pools == 2


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_each_command_takes_the_flags_that_it_took(release):
    commands = typer.main.get_command(app).commands
    for name, flags in json.loads((release / "flags.json").read_text()).items():
        taken = {word for p in commands[name].params for word in (*p.opts, *p.secondary_opts)}
        assert set(flags) - {"--help"} <= taken
