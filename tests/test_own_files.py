"""A folder of documents, and read options that reach training as they reach labelling."""

import csv
import json

import pytest

from tellwhy.config.loading import load_run
from tellwhy.pipelines.elv.inputs import read_inputs


@pytest.fixture
def letters(tmp_path):
    for label, words in (("complaint", "It broke"), ("praise", "Lovely café")):
        (tmp_path / "letters" / label).mkdir(parents=True)
        for number in range(5):
            text = f"Dear shop,\r\n\r\n{words}, and that is my letter number {number}.\r\n"
            (tmp_path / f"letters/{label}/{number}.txt").write_bytes(text.encode("cp1252"))
    return tmp_path / "letters"


def test_documents_are_rows_once_the_hint_is_followed(tellwhy_command, letters, tmp_path):
    task = {"labels": ["bad", "fine"], "explanations": ['If the text contains "broke", it is bad.']}
    (tmp_path / "task.yaml").write_text(json.dumps(task))
    command = ["predict", letters, "--task", tmp_path / "task.yaml", "-o", tmp_path / "out.csv"]
    code, printed, warned = tellwhy_command(*command)
    assert code == 0 and "20 rows" in printed and "give --whole-files" in warned

    status, _, said = tellwhy_command(*command, "--whole-files")
    assert status == 0 and "--whole-files" not in said
    assert "0.txt is not Unicode" in said and "café" in said
    rows = list(csv.DictReader((tmp_path / "out.csv").open(encoding="utf-8")))
    assert [row["prediction"] for row in rows] == ["bad"] * 5 + ["fine"] * 5
    assert (rows[-1]["file"], rows[-1]["folder"]) == (str(letters / "praise/4.txt"), "praise")
    assert rows[-1]["text"] == "Dear shop,\n\nLovely café, and that is my letter number 4."


def test_init_takes_subfolders_for_labels_and_keeps_its_options(tellwhy_command, letters, tmp_path):
    assert tellwhy_command("init", letters, "--whole-files", "-o", tmp_path / "new")[0] == 0
    inputs = read_inputs(load_run(tmp_path / "new/run.yaml"))
    assert (inputs.task.classes, inputs.columns) == (["complaint", "praise"], ["text"])
    assert inputs.labelled.num_rows + inputs.validation.num_rows == 10


def test_train_takes_the_option_that_its_error_names(tellwhy_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "files").mkdir()
    for name in ("train", "validation"):
        (tmp_path / f"files/{name}.csv").write_text("income,label\n70,yes\n1,2,3\n20,no\n")
    (tmp_path / "files/task.yaml").write_text("labels: [yes, no]\nexplanations: [Blue skies.]")
    files = {"task": "task.yaml", "train": "train.csv", "validation": "validation.csv"}
    (tmp_path / "files/run.yaml").write_text(json.dumps({"method": "quexent", **files}))
    command = ["train", "files/run.yaml", "-o", "model"]
    code, _, error = tellwhy_command(*command)
    assert code == 2 and "train.csv, line 3" in error and "--rejects FILE" in error

    code, _, error = tellwhy_command(*command, "--rejects", "broken.jsonl")
    assert code == 2 and "no explanation names" in error  # the next step after reading
    broken = [json.loads(line) for line in (tmp_path / "broken.jsonl").read_text().splitlines()]
    assert [row["file"].rpartition("/")[2] for row in broken] == ["train.csv", "validation.csv"]
