"""A few checks on pretrained models, which are downloaded on first use."""

import json
from pathlib import Path

import yaml

import tellwhy

REPAIRS = Path(__file__).parents[1] / "examples/repairs"


def test_a_clause_that_cannot_be_read_exactly_goes_to_the_nli_model():
    task = {
        "labels": ["urgent", "routine"],
        "explanations": [
            "If the customer is furious, it is urgent.",
            "If the customer is happy, it is routine.",
        ],
    }
    rows = [
        {"message": "I am extremely angry, and I will never order from you again"},
        {"message": "I am delighted with my order, thank you so much"},
    ]
    assert tellwhy.predict(rows, task) == ["urgent", "routine"]


def test_descriptions_label_text_with_no_explanations_and_no_training():
    labels = {"bad": "The {aspect} is bad.", "neither": None, "good": "The {aspect} is good."}
    text = "The bed was wonderful, but the shower was terrible."
    rows = [{"text": text, "aspect": "bed"}, {"text": "We paid by card.", "aspect": "pool"}]
    good, neither = tellwhy.load(task={"labels": labels}).explain(rows)
    assert (good["prediction"], good["explanation"]) == ("good", "The bed is good.")
    assert neither["prediction"] == "neither"


def test_a_rule_that_covers_few_rows_leaves_the_descriptions_their_say():
    task = yaml.safe_load((REPAIRS / "task.yaml").read_text())
    scores = [
        tellwhy.evaluate(REPAIRS / "test.jsonl", task | {"explanations": explanations})["accuracy"]
        for explanations in ([], task["explanations"][:1])
    ]
    assert 0.7 < scores[0] <= scores[1]


def test_entailment_tells_apart_labels_whose_embeddings_are_alike():
    task = {"labels": {"bad": "The review is negative.", "good": "The review is positive."}}
    texts = ["Not good at all, I would not go back.", "No complaints, we had a lovely time."]
    assert tellwhy.predict(texts, task) == ["bad", "good"]


def test_tags_with_broad_descriptions_are_given_to_their_rows():
    labels = yaml.safe_load((REPAIRS / "task.yaml").read_text())["labels"]
    rows = list(map(json.loads, (REPAIRS / "test.jsonl").read_text().splitlines()))
    given = tellwhy.predict([row["text"] for row in rows], {"labels": labels, "multi_label": True})
    right = sum(row["label"] in tags for row, tags in zip(rows, given, strict=True))
    assert right > 0.6 * len(rows) and right > 0.8 * sum(map(len, given))
