import csv
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
import torch

import tellwhy
from tellwhy.config.loading import load_run
from tellwhy.data.storage.places import Place
from tellwhy.engine.run_folder import RunFolder
from tellwhy.models.saved import MODEL_FORMAT

ROOT = Path(__file__).parents[1]
TASK = {
    "labels": [1, 2, 3],
    "explanations": ["If weight is above 10, it is 1.", "If colour is red, it is usually 2."],
}
ROWS = [
    {"weight": 20, "colour": "blue"},
    {"weight": 3, "colour": "red"},
    {"weight": 3, "colour": "blue"},
]


def read_csv(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def modules_imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "tellwhy", *map(str, arguments)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_help_and_exact_prediction_import_nothing_heavy(loans, tmp_path):
    heavy = {"torch", "ray", "transformers", "sklearn"}
    assert not modules_imported_by("--help") & {*heavy, "pyarrow", "pydantic"}
    arguments = ["--task", loans / "task.yaml", "-o", tmp_path / "out.csv", "--explain"]
    assert not modules_imported_by("predict", loans / "rows.jsonl", *arguments) & heavy


def test_predict_keeps_the_input_and_adds_the_results(tmp_path, tellwhy_command):
    (tmp_path / "task.yaml").write_text(json.dumps(TASK))
    (tmp_path / "rows.csv").write_text("id,weight,colour,confidence\n007,20,blue,x\n008,3,blue,y\n")
    code, out, err = tellwhy_command(
        *("predict", tmp_path / "rows.csv", "-o", tmp_path / "out.csv"),
        *("--task", tmp_path / "task.yaml", "--explain"),
    )
    first, second = read_csv(tmp_path / "out.csv")
    assert code == 0 and "2 rows" in out and "No explanation covers 1" in err
    assert list(first) == [
        *("id", "weight", "colour", "confidence", "prediction", "tellwhy_confidence"),
        *("p_1", "p_2", "p_3", "explanation"),
    ]
    assert (first["id"], first["confidence"], first["prediction"]) == ("007", "x", "1")
    assert first["explanation"] == "If weight is above 10, it is 1. (weight: 20)"
    assert second["prediction"] == second["explanation"] == ""


def test_predict_counts_each_tag_and_the_rows_with_none(tmp_path, tellwhy_command):
    (tmp_path / "task.yaml").write_text(json.dumps(TASK | {"multi_label": True}))
    (tmp_path / "rows.csv").write_text("weight,colour\n20,red\n20,blue\n3,blue\n")
    code, _, err = tellwhy_command(
        "predict", tmp_path / "rows.csv", "-o", tmp_path / "o.csv", "--task", tmp_path / "task.yaml"
    )
    assert code == 0 and "Labels: 1 2, 2 1, 3 0." in err and "no label applies: 1." in err


def test_evaluate_scores_against_the_target(tmp_path, tellwhy_command):
    (tmp_path / "task.yaml").write_text(json.dumps(TASK))
    (tmp_path / "rows.csv").write_text(
        "weight,colour,Label\n20,blue,1.0\n3,red,1\n3,blue,3\n9,red,\n"
    )
    code, out, err = tellwhy_command(
        "evaluate", tmp_path / "rows.csv", "--task", tmp_path / "task.yaml", "--json"
    )
    scores = json.loads(out)
    assert code == 0 and "1 rows" in err
    found = [scores[key] for key in ("rows", "accuracy", "majority_accuracy", "coverage")]
    assert found == pytest.approx([3, 1 / 3, 2 / 3, 2 / 3])


def test_python_takes_dicts_arrow_and_pandas():
    model = tellwhy.load(task=TASK)
    assert model.classes_ == [1, 2, 3]
    assert model.predict(ROWS) == model.predict(pa.Table.from_pylist(ROWS)) == [1, 2, None]
    assert tellwhy.predict(ROWS, TASK | {"default": 3}) == [1, 2, 3]
    frame = pd.DataFrame(ROWS, index=list("zyx"))
    assert model.predict(frame).to_dict() == {"z": 1, "y": 2, "x": None}
    assert model.predict_proba(frame).loc["y"].idxmax() == 2
    assert "colour: red" in model.explain(frame).loc["y", "explanation"]
    with pytest.raises(tellwhy.TellwhyError, match="no rows"):
        model.predict([])


def test_synth_writes_the_48_complexities(tmp_path, tellwhy_command):
    assert tellwhy_command("synth", "-o", tmp_path / "tasks", "rows=20", "seed=3")[0] == 0
    assert len(list(tmp_path.glob("tasks/*/task.yaml"))) == 48


@pytest.mark.parametrize(
    "path",
    [*ROOT.glob("examples/[eq]*.yaml"), *ROOT.glob("tellwhy/data/importers/runs/*/*.yaml")],
    ids=lambda path: path.name,
)
def test_shipped_run_files_are_valid(path):
    assert load_run(path).method in ("quexent", "elv", "elv-est")


def test_overrides_reach_into_stages_and_keep_the_other_defaults():
    run = load_run(ROOT / "examples/quexent.yaml", {"stages.1.training.learning_rate": 0.5})
    first, second = (stage.training for stage in run.curriculum)
    assert (first.learning_rate, second.learning_rate, second.frozen_layers) == (3e-5, 0.5, 4)
    predictor = load_run(ROOT / "examples/elv.yaml", {"predictor.training.epochs": 9}).predictor
    assert (predictor.training.epochs, predictor.training.batch_size) == (9, 32)


@pytest.fixture
def train(loans, tiny_nli, tmp_path, tellwhy_command, monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    monkeypatch.chdir(tmp_path)
    run = {"task": str(loans / "task.yaml"), "train": str(loans / "rows.jsonl")}
    Path("run.yaml").write_text(json.dumps({"method": "quexent", "model": tiny_nli, **run}))
    Path("empty.csv").write_text("")
    Path("typo.csv").write_text("income,decision\n1,approve\n2,declin\n")
    Path("broken").mkdir()
    Path("broken/config.json").write_text("{")
    return lambda *settings: tellwhy_command("train", "run.yaml", "-o", "model", *settings)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("wokers=2", "unknown key 'wokers'. Did you mean 'workers'?"),
        ("training.learning_rat=1", "Did you mean 'learning_rate'?"),
        ("training.batch_size=0", "key 'training.batch_size'"),
        ("method=quexnt", "Did you mean 'quexent'?"),
        ("workers", "Write key=value"),
        ("train=typo.csv", "row 2: 'declin' is not a label of the task. Did you mean 'decline'?"),
        ("train=empty.csv", "empty.csv is empty"),
        ("model=broken", "Cannot load the model"),
        (f"gpus={torch.cuda.device_count() + 1}", f"has {torch.cuda.device_count()} GPUs"),
        ("deepspeed.offload=true", "needs deepspeed.zero_stage"),
    ],
)
def test_a_mistake_exits_2_before_training(train, setting, message):
    code, out, err = train(setting)
    assert (code, out) == (2, "") and message in err.splitlines()[-1]
    assert "Starting Ray" not in err and not Path("model").exists()


def test_a_folder_with_other_files_is_left_alone(train):
    Path("model").mkdir()
    Path("model/notes.txt").write_text("mine")
    code, _, err = train()
    assert code == 2 and "is not empty" in err
    assert [path.name for path in Path("model").iterdir()] == ["notes.txt"]


def test_two_runs_cannot_share_a_folder(tmp_path):
    folder = RunFolder(Place.at(tmp_path), {"seed": 1})
    with folder.claim(), pytest.raises(tellwhy.TellwhyError, match="Another run"), folder.claim():
        pass


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("tellwhy.json", json.dumps({"format": MODEL_FORMAT + 1}), "Upgrade tellwhy"),
        ("tellwhy.json", '{"format": 1, "method": "quexent"}', "damaged"),
        ("run/run.json", "{}", "unfinished run"),
        ("notes.txt", "", "not a folder that `tellwhy train` or"),
    ],
)
def test_a_folder_that_is_no_usable_model_is_named(tmp_path, name, content, message):
    (tmp_path / "run").mkdir()
    (tmp_path / name).write_text(content)
    with pytest.raises(tellwhy.TellwhyError, match=message):
        tellwhy.load(tmp_path)
