import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
import yaml
from safetensors.torch import load_file

import tellwhy
from tellwhy.config.loading import load_run
from tellwhy.data.datasets import importers
from tellwhy.pipelines.quexent.curriculum import prepare


@pytest.fixture(scope="module")
def run(loans, tiny_nli):
    synthetic = {"rows": 20, "structure": "simple", "negation": "none"}
    return {
        "method": "quexent",
        "model": tiny_nli,
        "reading": "neural",
        "deepspeed": {"bf16": False},
        "quantifiers": {"values": "ordinal"},
        "training": {"batch_size": 5, "learning_rate": 0.001, "steps": 4},
        "stages": [
            {"name": "binary", "synthetic": synthetic, "where": {"classes": "binary"}},
            {"name": "multiclass", "synthetic": synthetic, "freeze_quantifiers": True},
        ],
        "task": loans / "task.yaml",
        "train": loans / "rows.jsonl",
    }


@pytest.fixture(scope="module")
def trained(cluster, run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "one"
    tellwhy.train(run, folder, workers=1, gpus=0)
    return folder


def learned(folder):
    return json.loads((folder / "tellwhy.json").read_text())["learned"]


def test_one_and_two_workers_reach_the_same_weights(trained, run, tiny_nli, tmp_path):
    tellwhy.train(run, tmp_path, {"deepspeed.zero_stage": 2}, workers=2, gpus=0)
    one, two, start = (
        {name: value for name, value in load_file(path).items() if "key.bias" not in name}
        for path in (
            trained / "encoder/model.safetensors",
            tmp_path / "encoder/model.safetensors",
            f"{tiny_nli}/model.safetensors",
        )
    )
    torch.testing.assert_close(one, two, atol=5e-5, rtol=0)
    assert (one["classifier.weight"] - start["classifier.weight"]).abs().max() > 1e-3
    assert learned(trained)["quantifiers"] == pytest.approx(
        learned(tmp_path)["quantifiers"], abs=1e-4
    )


def test_every_stage_is_scored_on_every_complexity(trained):
    stages = json.loads((trained / "run/metrics.json").read_text())["stages"]
    assert [stage["stage"] for stage in stages] == ["binary", "multiclass", "stage 3"]
    assert [len(stage["accuracy"]) for stage in stages] == [5, 5, 5]


def test_a_moved_model_predicts_the_same_and_holds_no_pickle(trained, loans, tmp_path):
    before = tellwhy.load(trained).predict_proba(loans / "rows.jsonl")
    shutil.move(trained, tmp_path / "moved")
    try:
        after = tellwhy.load(tmp_path / "moved").predict_proba(loans / "rows.jsonl")
    finally:
        shutil.move(tmp_path / "moved", trained)
    np.testing.assert_array_equal(before, after)
    endings = {path.suffix for path in trained.rglob("*") if path.is_file()}
    assert endings <= {"", ".json", ".jsonl", ".log", ".md", ".safetensors"}


def test_a_finished_run_is_kept_and_another_run_is_refused(trained, run, loans, tmp_path):
    written = (trained / "tellwhy.json").stat().st_mtime_ns
    assert tellwhy.train(run, trained, workers=2).classes_ == ["approve", "decline"]
    with pytest.raises(tellwhy.TellwhyError, match=r"another run, which differs in: seed"):
        tellwhy.train(run, trained, seed=1)
    fewer = "".join((loans / "rows.jsonl").read_text().splitlines(keepends=True)[1:])
    (tmp_path / "rows.jsonl").write_text(fewer)
    with pytest.raises(tellwhy.TellwhyError, match=r"another run, which differs in: rows"):
        tellwhy.train(run, trained, train=tmp_path / "rows.jsonl")
    assert (trained / "tellwhy.json").stat().st_mtime_ns == written


def test_fine_tuning_exact_readings_finds_the_right_explanation(trained, loans, tmp_path):
    own = {"task": loans / "task.yaml", "train": loans / "rows.jsonl"}
    run = {"method": "quexent", "model": trained, "training": {"epochs": 10}, **own}
    model = tellwhy.train(run, tmp_path, {"quantifiers.learning_rate": 0.2})
    gains = learned(tmp_path)["gains"]
    assert "income" in max(gains, key=gains.get)
    assert model.evaluate(loans / "rows.jsonl")["accuracy"] > 0.95
    [result] = model.explain([{"income": 90, "debt": 90, "region": "north"}])
    assert result["prediction"] == "approve" and "income" in result["explanation"]
    inherited = learned(trained)["quantifiers"]
    assert inherited.keys() <= learned(tmp_path)["quantifiers"].keys()


def test_ray_actors_label_as_this_process_does(trained, loans, tmp_path, tellwhy_command):
    import ray.data

    command = ["predict", loans / "rows.jsonl", "--model", trained, "--explain", "-o"]
    assert tellwhy_command(*command, tmp_path / "here.parquet")[0] == 0
    assert tellwhy_command(*command, tmp_path / "there", "--workers", 2)[0] == 0
    here, there = (pq.read_table(tmp_path / name) for name in ("here.parquet", "there"))
    assert there["row_id"].to_pylist() == list(range(53))
    assert there.select(["income", "prediction"]) == here.select(["income", "prediction"])
    np.testing.assert_allclose(there["p_approve"], here["p_approve"], atol=1e-5)

    dataset = ray.data.from_arrow(here.select(["income", "debt", "region"]))
    labelled = tellwhy.load(trained).predict(dataset).take_all()
    assert [row["prediction"] for row in labelled] == here["prediction"].to_pylist()


@pytest.mark.parametrize("name", ["classes", "negations", "conjunctions"])
def test_the_papers_curricula_learn_quantifiers_on_the_simplest_binary_tasks_alone(name):
    file = Path(importers.__file__).with_name("runs") / f"clues/paper-{name}.yaml"
    content = yaml.safe_load(file.read_text())
    for stage in content["stages"]:
        stage["synthetic"] |= {"tasks": 1, "rows": 20}
    run = load_run(content, {})
    curriculum = prepare(run)[0]
    assert [curriculum.complexities[task] for task in curriculum.stage_tasks[0]] == [
        "classes=binary, negation=none, structure=simple, quantified=yes"
    ]
    first, *later = (stage.freeze_quantifiers for stage in run.curriculum)
    assert all(later) and not first


def test_training_on_several_labels_a_row_lets_the_right_explanation_outvote_a_wrong_one(
    loans, tiny_nli, tmp_path
):
    rows = [json.loads(line) for line in (loans / "rows.jsonl").read_text().splitlines()]
    for row in rows:
        row["tags"] = ["rich"] * (row["income"] > 50) + ["risky"] * (row["debt"] > 60)
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    explanations = [
        "If income is above 50, it is usually rich.",
        "If debt is above 60, it is usually risky.",
        "If region is north, it is never risky.",
    ]
    task = {"labels": ["rich", "risky"], "target": "tags", "multi_label": True}
    (tmp_path / "task.yaml").write_text(json.dumps(task | {"explanations": explanations}))
    run = {"method": "quexent", "model": tiny_nli, "task": tmp_path / "task.yaml"}
    run |= {"train": tmp_path / "rows.json", "training": {"epochs": 10}}
    model = tellwhy.train(run, tmp_path / "model", {"quantifiers.learning_rate": 0.2})
    assert tellwhy.evaluate(rows, tmp_path / "task.yaml")["micro_f1"] < 0.95
    assert model.predict(rows) == [row["tags"] for row in rows]
