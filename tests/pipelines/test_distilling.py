import itertools
import json

import numpy as np
import pyarrow as pa
import pytest

import tellwhy
from tellwhy.data.task.definition import load_task
from tellwhy.data.task.variants import variants
from tellwhy.migrations.format1_student import PairInput
from tellwhy.models.student.inputs import StudentInput, whole_tokenizer
from tellwhy.models.student.network import StudentEncoder
from tests import tickets, tiny
from tests.formats.release import FIRST

TASK = {"labels": {"good": "The {aspect} is good.", "bad": "The {aspect} is bad."}}
ROWS = [
    {"text": "we found the bed soft and the room was dirty", "aspect": "bed"},
    {"text": "breakfast was cold but staff were kind to us", "aspect": "staff"},
]


def test_a_variant_keeps_its_aspect_and_is_cropped_or_spliced():
    made = variants(pa.Table.from_pylist(ROWS), load_task(TASK), 200, seed=0).to_pylist()
    assert [row["aspect"] for row in made].count("bed") == 100
    assert all(row["aspect"] in row["text"].split() for row in made)
    texts = {row["text"] for row in made}
    assert {"the bed soft", "bed were kind"} & texts and len(texts) > 80
    spliced = [row for row in made if not any(row["text"] in own["text"] for own in ROWS)]
    assert 0.2 < len(spliced) / len(made) < 0.6


def inputs_for(row, kind=StudentInput):
    given = kind(load_task(TASK), ["text", "aspect"], True, 128)
    words = whole_tokenizer(tiny.tokenizer().backend_tokenizer.to_str())
    [passage], _ = given.passages(pa.Table.from_pylist([row]), words)
    [inputs] = given.graph_inputs([passage], words)
    tokens = np.array([words.id_to_token(number) for number in inputs["input_ids"][0]])
    return tokens, inputs["token_type_ids"][0], inputs["sides"][0]


def test_a_student_marks_the_aspect_where_it_stands_and_weighs_near_words_most():
    tokens, types, (whole, marked, near) = inputs_for(ROWS[0])
    assert list(tokens).count("bed") == 1
    assert list(tokens[types == 1]) == list(tokens[marked > 0]) == ["bed"]
    assert tokens[near.argmax()] == "bed" and near[-2] < whole[-2]


@pytest.mark.parametrize(("aspect", "kind"), [("bed", PairInput), ("breakfast", StudentInput)])
def test_the_aspect_follows_the_text_in_format_one_or_if_the_text_lacks_it(aspect, kind):
    tokens, _, sides = inputs_for(ROWS[0] | {"aspect": aspect}, kind)
    assert list(tokens[-3:]) == ["[SEP]", aspect, "[SEP]"]
    assert list(tokens[sides[1] > 0]) == [aspect]


def test_descriptions_teach_a_student(tiny_nli, tiny_encoder, tmp_path):
    folder = tmp_path / "student"
    pool = [{"Id": n, "Text": row["text"], "Aspect": row["aspect"]} for n, row in enumerate(ROWS)]
    student = tellwhy.distill(tiny_nli, pool * 15, folder, {"model": tiny_encoder}, task=TASK)
    teacher = tellwhy.load(tiny_nli, task=TASK)
    np.testing.assert_allclose(student.predict_proba(pool), teacher.predict_proba(pool), atol=0.2)


def test_a_padded_batch_gets_the_logits_of_its_rows_alone():
    """The first is how a GPU labels, and the second how the CPU does."""
    stored = tellwhy.load(FIRST / "student")._opened.model
    rows = [*ROWS, {"text": "Soft.", "aspect": "mattress"}, {"text": "Soft.", "aspect": None}]
    network = StudentEncoder(FIRST / "student/predictor", stored.input)
    passages, _ = stored.input.passages(pa.Table.from_pylist(rows), network.words)
    together = network.score(passages)
    alone = np.concatenate([network.score([passage]) for passage in passages])
    np.testing.assert_allclose(together, alone, atol=0.01 * np.ptp(alone))
    np.testing.assert_allclose(together, stored.logits(passages), atol=0.1 * np.ptp(alone))


def test_a_student_learns_several_labels_from_only_the_columns_that_its_teacher_reads(
    tiny_encoder, tmp_path
):
    task = {
        "labels": ["good", "cheap", "rare"],
        "multi_label": True,
        "explanations": [
            {"text": "Soft is good.", "label": "good", "when": "bed = 'soft'"},
            {"text": "Small is cheap.", "label": "cheap", "when": "room = 'small'"},
        ],
    }
    kinds = itertools.product(["soft", "hard"], ["small", "large"])
    pool = [{"id": n, "bed": bed, "room": room} for n, (bed, room) in enumerate([*kinds] * 20)]
    settings = {"model": tiny_encoder, "training.steps": 80, "training.batch_size": 8}
    settings |= {"training.learning_rate": 0.003, "training.head_learning_rate": 0.02}
    student = tellwhy.distill(None, pool, tmp_path, settings, task=task)
    rows = [{"bed": row["bed"], "room": row["room"]} for row in pool[:4]]
    assert student.predict(rows) == [["good", "cheap"], ["good"], ["cheap"], []]
    assert json.loads((tmp_path / "run/metrics.json").read_text())["score"] == 1


def test_descriptions_and_a_keyword_rule_teach_a_student_of_text(tiny_nli, word_encoder, tmp_path):
    rule = 'Texts that contain "parcel" are almost always delivery.'
    task = {**tickets.TASK, "explanations": [rule], "embeddings": word_encoder}
    pool, teacher = tickets.rows(150), tmp_path / "teacher"
    tellwhy.load(tiny_nli, task).fit(pool).save(teacher)
    settings = {"model": word_encoder, "training.steps": 40, "training.head_learning_rate": 0.05}
    student = tellwhy.distill(teacher, pool, tmp_path / "student", settings)
    manifest = json.loads((tmp_path / "student/tellwhy.json").read_text())
    assert manifest["columns"] == manifest["reader"]["text_columns"] == ["text"]
    assert (
        json.loads((tmp_path / "student/run/run.json").read_text())["identity"]["training"][
            "epochs"
        ]
        == 1
    )
    texts = ["my parcel", "invoice payment please", "password locked again"]
    assert student.predict(texts) == ["delivery", "billing", "login"]
