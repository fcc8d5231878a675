import csv
import json

import pytest
import ray

import tellwhy
from tellwhy.config.loading import load_run
from tellwhy.data.storage.places import Place
from tellwhy.engine.run_folder import RunFolder
from tellwhy.models.saved import MANIFEST
from tellwhy.pipelines.tune.space import as_written, own_settings, space_of
from tellwhy.pipelines.tune.trials import TrialRecords
from tellwhy.terminal import print_leaderboard
from tests.cluster.harness import wait_for
from tests.tiny import REVIEWS


@pytest.fixture(scope="module")
def run(loans, tiny_nli):
    return {
        "method": "quexent",
        "model": tiny_nli,
        "gpus": 0,
        "task": loans / "task.yaml",
        "train": loans / "rows.jsonl",
        "training": {"steps": 4, "validate_every": 2},
    }


@pytest.mark.slow
def test_a_search_stops_a_poor_trial_outlives_a_failed_one_and_resumes(
    cluster, run, loans, tmp_path
):
    """The settings are three sets of validation rows: true, with their labels swapped, and none."""
    text = (loans / "rows.jsonl").read_text()
    swapped = text.replace("approve", "x").replace("decline", "approve").replace('"x"', '"decline"')
    (tmp_path / "swapped.jsonl").write_text(swapped)
    files = [str(loans / "rows.jsonl"), str(tmp_path / "swapped.jsonl"), str(tmp_path / "no.jsonl")]
    search, tune = tmp_path / "search", {"space": {"validation": files}, "concurrent": 1}
    run = run | {"validation": files[0]}

    tellwhy.tune(run, search, tune=tune | {"trials": 1})
    first = (search / "trials/001/run/events.jsonl").read_bytes()
    for number in (2, 3):  # as if Optuna had proposed them, and the search was then killed
        record = {"number": number, "settings": {"validation": files[number - 1]}}
        (search / f"trials/00{number}.json").write_text(json.dumps(record))
    model = tellwhy.tune(run, search, tune=tune | {"trials": 3})

    board = list(csv.DictReader((search / "leaderboard.csv").open()))
    assert [row["status"] for row in board] == ["finished", "stopped", "failed"]
    assert "no.jsonl does not exist" in board[2]["error"]
    assert (search / "trials/001/run/events.jsonl").read_bytes() == first
    assert '"done": 3' not in (search / "trials/002/run/events.jsonl").read_text()
    wait_for(lambda: ray.available_resources().get("CPU") == ray.cluster_resources()["CPU"], 20)
    assert model.evaluate(files[0])["accuracy"] == pytest.approx(float(board[0]["score"]))
    assert load_run(search / "best.yaml").validation == files[0]
    assert [p.relative_to(search).parts[0] for p in search.rglob("*.safetensors")] == ["best"]
    assert len(list(search.glob("tensorboard/00[12]/events.out.tfevents.*"))) == 2

    with pytest.raises(tellwhy.TellwhyError, match=r"differs in: tune\.space"):
        tellwhy.tune(run, search)
    with pytest.raises(tellwhy.TellwhyError, match="differs in: command"):
        tellwhy.tune(run, search / "best", tune=tune)
    with pytest.raises(tellwhy.TellwhyError, match="holds a search"):
        tellwhy.load(search)


@pytest.mark.parametrize("method", ["quexent", "elv", "elv-est"])
def test_each_shipped_space_holds_the_defaults(run, method):
    text = {"task": REVIEWS / "task.yaml", "train": "rows.csv", "pool": "pool.csv"}
    checked = load_run(run if method == "quexent" else text, {"method": method})
    assert len(own_settings(checked, space_of(checked))) >= 3


def test_lambda_is_searched_only_where_it_is_used(run):
    for values, searched in (("ordinal", True), ("predefined", False)):
        space = space_of(load_run(run, {"quantifiers.values": values}))
        assert ("quantifiers.ranking_weight" in space) == searched


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"training.learning_rat": [0.1]}, "Did you mean 'learning_rate'"),
        ({"training.batch_size": {"low": 0, "high": 4}}, "training.batch_size=0"),
        ({"training.learning_rate": {"low": 2, "high": 1}}, "'low' must be below 'high'"),
        ({"workers": [1, 2]}, "cannot be searched"),
        ({"seed": []}, "has no values"),
        ("no-such-space.yaml", "no-such-space.yaml"),
    ],
)
def test_a_bad_space_is_refused_before_any_trial(run, tmp_path, space, message):
    with pytest.raises(tellwhy.TellwhyError, match=message):
        tellwhy.tune(run, tmp_path / "search", tune={"space": space})
    assert not (tmp_path / "search").exists()


@pytest.mark.parametrize("by_teacher", [True, False])
def test_a_score_against_a_teacher_is_called_agreement(run, tmp_path, caplog, capsys, by_teacher):
    """The trial's folder is that of a finished run, so nothing is trained."""
    caplog.set_level("INFO", "tellwhy")
    records = TrialRecords(RunFolder(search := Place.at(tmp_path), {}), as_written(load_run(run)))
    metrics = {"score": 0.75, "scored_by": "teacher"} if by_teacher else {"score": 0.75}
    (search / "trials/001/run/metrics.json").write_json(metrics)
    (search / "trials/001" / MANIFEST).write_json({})
    records.begin(1, {"seed": 7})
    records.run(1, lambda *_: True)
    records.end(1)
    print_leaderboard(board := (tmp_path / "leaderboard.csv").read_text())
    for text in (caplog.text, board, capsys.readouterr().out):
        assert ("agreement with the teacher" in text) == by_teacher
    assert next(csv.DictReader(board.splitlines()))["score"] == "0.75"
