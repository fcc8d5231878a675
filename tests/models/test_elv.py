from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import torch

from tellwhy.data.task.definition import load_task
from tellwhy.data.task.label_space import label_space
from tellwhy.data.task.texts import describe, read_text
from tellwhy.models.elv.features import TextFeatures
from tellwhy.models.elv.generator import Generator
from tellwhy.models.elv.learners.encoder import EncoderLearner, segments
from tellwhy.models.elv.quotes import cues, occurs, quoted
from tellwhy.models.text.evidence.calibration import validated
from tellwhy.models.text.evidence.combiner import CONTRADICTION, ENTAILMENT, LEARNER
from tellwhy.models.text.evidence.weights import TrainingSummary, default_combiner
from tellwhy.models.text.passages import TextReader
from tellwhy.pipelines.elv.em import posterior
from tellwhy.retrieval.bank import Entry, Neighbour, Retrieved

TASK = load_task({"labels": {"bad": "The {aspect} is bad.", "neutral": None, "good": "Good."}})


def test_posterior_against_a_worked_example():
    # Priors 4:2:1 (from similarities 0.1 * ln 2 apart) times likelihoods 0.1, 0.6 and 0.4.
    similarities = 0.5 + 0.1 * np.log([4, 2, 1])
    found = posterior(np.log([0.1, 0.6, 0.4]), similarities, temperature=0.1)
    np.testing.assert_allclose(found, [0.2, 0.6, 0.2])


def test_posterior_survives_likelihoods_too_small_for_floats():
    found = posterior(np.array([-2000.0, -2000 - np.log(3)]), np.zeros(2), temperature=0.1)
    np.testing.assert_allclose(found, [0.75, 0.25])


def test_the_papers_predictor_is_an_mlp_over_the_mean_cls_vector(tiny_encoder):
    model = EncoderLearner(tiny_encoder, label_space(TASK), paper=True)
    row = {"text": "the room was clean", "segments": ["the word clean", "a lift that is slow"]}
    vectors = [
        model.backbone(**model.tokenizer(row["text"], text, return_tensors="pt"))[0][0, 0]
        for text in row["segments"]
    ]
    expected = model.head(torch.stack(vectors).mean(0)).detach()
    other = {"text": "the staff and the breakfast and the view", "segments": [""]}
    np.testing.assert_allclose(model.score([other, row])[1], expected, atol=1e-5)


def test_the_default_predictor_starts_at_zero(tiny_encoder):
    logits = EncoderLearner(tiny_encoder, label_space(TASK), paper=False).score(
        [{"text": "clean", "segments": [""]}]
    )
    assert not logits.any()


def test_the_default_form_passes_on_only_cues_that_the_text_has():
    cues = [["Clean"], ["lean"], ["room clean", "clean, room"], []]
    found = Retrieved.of([[Neighbour(Entry("It says so", own, 0, "a"), 1) for own in cues], []])
    rows = pa.table({"text": ["A clean room", "clean"], "subject": ["room", "it"]})
    assert segments(rows, found, paper=False) == [["room ; clean ; clean, room"], ["it"]]
    assert list(map(len, segments(rows, found, paper=True))) == [4, 1]
    overlaps = found.entries.cues.overlap(found.positions, pa.chunked_array([["a room", "clean"]]))
    np.testing.assert_allclose(overlaps, [[0, 0, 4 / 9, 0], [0] * 4])


def test_cues_are_quotations_or_else_shared_words():
    assert quoted("""T isn't near 'didn't work' or "too hot".""") == ["didn't work", "too hot"]
    assert cues("They ask for a refund", "I want a refund now") == ["refund"]


def test_grounded_decoding_quotes_only_the_text(tiny_seq2seq):
    generator = Generator(tiny_seq2seq)
    taught = {"text": "the lift", "description": "bad", "explanation": 'word "slow" after'}
    optimizer = torch.optim.Adam(generator.parameters(), 0.02)
    for _ in range(80):
        optimizer.zero_grad()
        generator.loss(generator.collate([taught])).backward()
        optimizer.step()
    rows = [{"text": "the lift was broken", "description": "bad"}]
    [free], [grounded] = (generator.write(rows, 16, flag) for flag in (False, True))
    assert quoted(free) == ["slow"]
    assert quoted(grounded) and all(occurs(words, rows[0]["text"]) for words in quoted(grounded))


SUMMARY = TrainingSummary(TASK, None, np.array([50, 0, 50]), entails=True, own_rows=100, rows=100)


def test_only_a_persons_labels_lower_the_weight_of_the_rules():
    assert replace(SUMMARY, teacher_rows=100).task_weight == pytest.approx(1)
    assert SUMMARY.task_weight < replace(SUMMARY, teacher_rows=50).task_weight < 1


def scores_of(labels, random):
    """An encoder that is far too sure of itself, and entailment that is half as good."""
    scores = {}
    for name, scale, noise in ((LEARNER, 10, 0.4), (ENTAILMENT, 4, 0.8), (CONTRADICTION, -4, 0.8)):
        scores[name] = np.outer(
            scale * (labels - 1 + random.normal(0, noise, len(labels))), [-1, 0, 1]
        )
    return scores


def only(scores, rows):
    return {name: own[rows] for name, own in scores.items()}


def test_calibration_finds_a_label_that_the_seeds_lack_and_means_what_it_says():
    random = np.random.default_rng(0)
    labels = random.choice(3, 4000, p=[0.3, 0.2, 0.5])
    scores = scores_of(labels, random)
    start = default_combiner(SUMMARY, only(scores, slice(0)))
    fitted = validated(start, only(scores, slice(2000)), labels[:2000], TASK)
    probabilities = label_space(TASK).probabilities(fitted.logits(scores, TASK)[2000:])
    right = probabilities.argmax(-1) == labels[2000:]
    assert right[labels[2000:] == 1].mean() > 0.5
    assert probabilities.max(-1).mean() == pytest.approx(right.mean(), abs=0.03)


@pytest.mark.parametrize("rows", [12, 27, 2000])
def test_wrong_validation_labels_never_turn_the_evidence_upside_down(rows):
    random = np.random.default_rng(0)
    labels = random.choice(3, 2000)
    start = default_combiner(SUMMARY, only(scores := scores_of(labels, random), slice(0)))
    fitted = validated(start, only(scores, slice(rows)), 2 - labels[:rows], TASK)
    assert fitted.weights["entailment"] >= 0 >= fitted.weights["contradiction"]
    kept = fitted.logits(scores, TASK).argmax(-1) == start.logits(scores, TASK).argmax(-1)
    assert rows > 100 or kept.mean() > 0.97


def test_without_labels_a_fallback_that_no_row_has_still_gets_rows():
    task = TASK.model_copy(update={"fallback": "neutral"})
    random = np.random.default_rng(0)
    labels = random.choice(3, 2000)
    scores, summary = scores_of(labels, random), replace(SUMMARY, task=task)
    without_rows = default_combiner(summary, only(scores, slice(0)))
    assert (without_rows.logits(scores, task).argmax(-1) == 1).mean() < 0.01
    chosen = default_combiner(summary, scores).logits(scores, task).argmax(-1)
    assert (chosen == 1).mean() > 0.15 and (labels[chosen == 1] == 1).mean() > 0.8


def test_long_text_is_cut_around_its_aspect_or_entities(tiny_encoder):
    filler = "the staff were there " * 100
    table = pa.table(
        {"text": [f"{filler} the lift is slow {filler}", "short"], "aspect": ["lift"] * 2}
    )
    features = TextFeatures(
        TextReader(TASK, ["text"], ["aspect"]), 20, tiny_encoder, None, "focus", None
    )
    long, short = features(table, row_warnings := Counter()).to_pylist()
    assert "the lift is slow" in long["text"] and len(long["text"].split()) <= 20
    assert short["text"] == "short" and row_warnings["{} texts were cut to 20 tokens."] == 1

    features = TextFeatures(TextReader(TASK, ["text"], []), 20, tiny_encoder, None, "focus", None)
    [row] = features(
        pa.table({"text": [f"{filler} SUBJ {filler} OBJ {filler}"]}), row_warnings
    ).to_pylist()
    assert all(marker in row[part] for marker in ("SUBJ", "OBJ") for part in ("text", "subject"))


def test_entities_named_in_columns_are_marked():
    row = {"text": "The key was in the drawer.", "subject": "key", "object": "drawer"}
    assert read_text(row, TASK).text == "The SUBJ (key) was in the OBJ (drawer)."


@pytest.mark.parametrize(
    ("subject", "other", "expected"),
    [
        ("York", "New York", "OBJ (New York) is not SUBJ (York)."),
        ("New York", "York", "SUBJ (New York) is not OBJ (York)."),
        ("York", "York", "New SUBJ (York) is not OBJ (York)."),
    ],
)
def test_an_entity_is_not_marked_inside_the_other(subject, other, expected):
    read = read_text({"text": "New York is not York.", "subject": subject, "object": other}, TASK)
    assert (read.text, read.is_astray) == (expected, False)


def test_an_offset_says_which_mention_is_meant():
    row = {"text": " Good food here, bad food there", "aspect": "food"}
    assert read_text(row, TASK).anchors == [(5, 9)]
    assert read_text(row | {"aspect_start": 21}, TASK).anchors == [(20, 24)]
    assert not read_text(row | {"aspect_start": 21}, TASK).is_astray
    assert read_text(row | {"aspect_start": 3}, TASK).is_astray
    assert read_text(row | {"aspect": "wine"}, TASK).is_astray
    assert read_text({"text": "Good food, bad $T$", "aspect": "food"}, TASK).anchors == [(15, 19)]


def test_descriptions_fill_in_columns_and_nothing_else():
    assert describe("{a} {a.__class__} {0}", {"a": "{b}", "b": "x"}) == "{b} {a.__class__} {0}"
