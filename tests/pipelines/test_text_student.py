"""A student of plain text: a standard classifier, which keeps its teacher's labels."""

import json
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer, pipeline

import tellwhy
from tellwhy.data.task.definition import load_task
from tellwhy.models.student.classifier import TextClassifier
from tellwhy.pipelines.distill import plain_text
from tellwhy.pipelines.distill.agreement import held_out
from tests import tickets

POOL = tickets.rows(150)
TEXTS = [row["text"] for row in tickets.rows(30, seed=1)]


@pytest.fixture(scope="module")
def teacher(word_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("teacher") / "model"
    tellwhy.load(task=tickets.TASK | {"embeddings": word_encoder}).fit(POOL).save(folder)
    return folder


@pytest.fixture(scope="module")
def student(teacher):
    tellwhy.distill(teacher, POOL, teacher.with_name("student"))
    return teacher.with_name("student")


def metrics_of(folder):
    return json.loads((folder / "run/metrics.json").read_text())


def test_a_head_on_the_teachers_encoder_is_enough(teacher, student):
    assert tellwhy.load(student).predict(TEXTS) == tellwhy.load(teacher).predict(TEXTS)
    assert not (student / "run/events.jsonl").exists()  # which any training would have written
    labels = metrics_of(student)["labels"]
    assert {each["label"]: each["agreement"] for each in labels} == dict.fromkeys(tickets.WORDS, 1)


def test_transformers_gives_its_labels_and_probabilities(student):
    theirs = pipeline("text-classification", str(student))(TEXTS, batch_size=8)
    own = tellwhy.load(student)
    assert [each["label"] for each in theirs] == own.predict(TEXTS)
    scores = [each["score"] for each in theirs]
    np.testing.assert_allclose(scores, own.predict_proba(TEXTS).max(-1), atol=0.02)


def test_the_lines_of_its_card_run_with_onnxruntime_and_tokenizers_alone(student, tmp_path):
    for name in ("numpy", "onnxruntime", "tokenizers"):
        package = Path(find_spec(name).origin).parent
        for path in (package, package.with_suffix(".libs")):
            (tmp_path / path.name).symlink_to(path)
    lines, _ = re.findall(r"```python\n(.*?)```", (student / "README.md").read_text(), re.DOTALL)
    text = "password locked " * 500
    program = (
        f"import importlib.util, sys; sys.path.append({str(tmp_path)!r})\n"
        "assert not any(map(importlib.util.find_spec, ['tellwhy', 'torch']))\n"
    ) + lines.replace("A text to label.", text)
    printed = subprocess.check_output(
        [sys.executable, "-IS", "-c", program], cwd=student, text=True
    )
    assert printed.split() == tellwhy.load(student).predict([text]) == ["login"]


def test_it_cleans_texts_as_its_teacher_does_and_its_card_says_so(student):
    model, quoted = tellwhy.load(student), "\n\nOn Monday, the shop wrote:\n" + "> invoice\n" * 9
    texts = [f"my parcel{quoted}", "", "...", "parcel " * 150_000]
    assert model.predict(texts) == ["delivery", None, None, "delivery"]
    assert "quoted thread" in (student / "README.md").read_text()


def test_its_files_have_the_same_permissions_and_a_damaged_one_is_named(student, tmp_path):
    files = (file for file in student.rglob("*") if file.is_file() and file.name[0] != ".")
    assert len({file.stat().st_mode for file in files}) == 1
    graph = shutil.copytree(student, tmp_path / "copy") / "onnx/model.onnx"
    graph.write_bytes(graph.read_bytes()[:999])
    with pytest.raises(tellwhy.TellwhyError, match=r"onnx/model\.onnx is damaged"):
        tellwhy.load(tmp_path / "copy").predict(TEXTS)


def test_its_head_sees_the_mean_of_the_encoders_tokens(tiny_encoder):
    classifier = TextClassifier.from_encoder(tiny_encoder, 1, load_task(tickets.TASK), 64)
    texts = ["the bed was soft", "the room was dirty and the staff were rude"]
    encoder, words = (kind.from_pretrained(tiny_encoder) for kind in (AutoModel, AutoTokenizer))
    for text, seen in zip(texts, classifier.vectors(texts, None), strict=True):
        with torch.no_grad():
            mean = encoder(**words(text, return_tensors="pt")).last_hidden_state[0].mean(0)
        assert np.corrcoef(seen, mean)[0, 1] > 0.99


def test_a_student_that_has_lost_a_label_is_an_error_each_time(
    teacher, tmp_path, monkeypatch, caplog
):
    set_head = TextClassifier.set_head
    monkeypatch.setattr(
        TextClassifier, "set_head", lambda own, w, biases: set_head(own, w, biases - [99, 0, 0])
    )
    for _ in range(2):
        with pytest.raises(tellwhy.TellwhyError, match="has lost 'billing'"):
            tellwhy.distill(teacher, POOL, tmp_path)
    assert "billing: LOST" in (tmp_path / "README.md").read_text()
    tellwhy.load(tmp_path)
    assert "has lost 'billing'" in caplog.text


def test_repeats_are_one_row_and_a_label_that_the_pool_lacks_is_told(teacher, tmp_path):
    pool = tickets.rows(60, labels=("billing", "login"))
    student = tellwhy.distill(teacher, pool * 5, tmp_path, {"max_length": 9999})
    assert metrics_of(tmp_path)["held_out_rows"] == 6
    assert "delivery: not in the pool" in (tmp_path / "README.md").read_text()
    assert student.predict(["parcel courier shipment"]) == ["delivery"]
    assert json.loads((tmp_path / "tellwhy.json").read_text())["max_length"] == 512


def test_where_a_head_will_not_do_it_is_fine_tuned(teacher, tmp_path, monkeypatch):
    monkeypatch.setattr(plain_text, "_WILL_DO", -1)
    student = tellwhy.distill(teacher, POOL, tmp_path, {"variants": 0})
    assert "the student" in (tmp_path / "run/events.jsonl").read_text()
    assert student.predict(TEXTS) == tellwhy.load(teacher).predict(TEXTS)


def test_a_student_of_tags_joins_two_columns(word_encoder, tmp_path):
    task = tickets.TASK | {
        "embeddings": word_encoder,
        "multi_label": True,
        "text": ["title", "body"],
    }
    pool = [{"title": a["text"], "body": b["text"]} for a, b in zip(POOL, POOL[::-1], strict=True)]
    teacher = tellwhy.load(task=task).fit(pool)
    teacher.save(tmp_path / "teacher")
    student = tellwhy.distill(tmp_path / "teacher", pool, tmp_path / "student")
    rows = [{"title": "parcel courier", "body": "invoice payment"}]
    assert student.predict(rows) == teacher.predict(rows) == [["billing", "delivery"]]
    config = json.loads((tmp_path / "student/config.json").read_text())
    assert config["problem_type"] == "multi_label_classification"


def test_every_label_with_a_few_rows_has_one_held_out():
    members = np.repeat(np.eye(3, dtype=bool), [200, 3, 1], axis=0)
    assert members[held_out(members, 0)].sum(0).tolist() == [20, 1, 0]
