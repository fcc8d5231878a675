import numpy as np
import pyarrow as pa
import pytest
import torch

from tellwhy.data.task.definition import load_task
from tellwhy.data.task.texts import describe, read_text
from tellwhy.models.elv.calibration import CHANNELS, Calibration
from tellwhy.models.elv.features import TextFeatures
from tellwhy.models.elv.generator import Generator
from tellwhy.models.elv.network import posterior
from tellwhy.models.elv.predictor import Predictor, segments
from tellwhy.models.elv.quotes import cues, occurs, quoted
from tellwhy.retrieval.bank import Entry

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
    model = Predictor(tiny_encoder, 3, paper=True)
    row = {"text": "the room was clean", "segments": ["the word clean", "a lift that is slow"]}
    vectors = [
        model.backbone(**model.tokenizer(row["text"], text, return_tensors="pt"))[0][0, 0]
        for text in row["segments"]
    ]
    expected = model.head(torch.stack(vectors).mean(0)).detach()
    other = {"text": "the staff and the breakfast and the view", "segments": [""]}
    np.testing.assert_allclose(model.score([other, row])[1], expected, atol=1e-5)


def test_the_default_predictor_starts_at_zero(tiny_encoder):
    logits = Predictor(tiny_encoder, 3, paper=False).score([{"text": "clean", "segments": [""]}])
    assert not logits.any()


def test_the_default_form_passes_on_only_cues_that_the_text_has():
    entries = [Entry("says 'Clean'", ["Clean"], 2, "a"), Entry("says 'lean'", ["lean"], 0, "b")]
    assert segments("A clean room", "room", entries, paper=False) == ["room ; clean"]
    assert len(segments("A clean room", "room", entries, paper=True)) == 2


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


def test_calibration_finds_a_label_that_the_seeds_lack_and_means_what_it_says():
    random = np.random.default_rng(0)
    labels = random.choice(3, 4000, p=[0.3, 0.2, 0.5])
    evidence = 10 * (labels - 1 + random.normal(0, 0.4, len(labels)))  # far too sure of itself
    channels = np.zeros((len(labels), 3, len(CHANNELS)))
    channels[:, 0, 0], channels[:, 2, 0] = -evidence, evidence
    fitted = Calibration.fit(channels[:2000], labels[:2000], [True, False, True], TASK)
    probabilities = np.exp(fitted.log_probabilities(channels[2000:]))
    right = probabilities.argmax(-1) == labels[2000:]
    assert right[labels[2000:] == 1].mean() > 0.5
    assert probabilities.max(-1).mean() == pytest.approx(right.mean(), abs=0.03)


def test_long_text_is_cut_around_its_aspect_or_entities(tiny_encoder):
    filler = "the staff were there " * 100
    table = pa.table(
        {"text": [f"{filler} the lift is slow {filler}", "short"], "aspect": ["lift"] * 2}
    )
    features = TextFeatures(TASK, ["text", "aspect"], 20, tiny_encoder, None, "focus", None)
    long, short = features(table).to_pylist()
    assert "the lift is slow" in long["text"] and len(long["text"].split()) <= 20
    assert (long["was_cut"], short["was_cut"]) == (True, False)

    features = TextFeatures(TASK, ["text"], 20, tiny_encoder, None, "focus", None)
    [row] = features(pa.table({"text": [f"{filler} SUBJ {filler} OBJ {filler}"]})).to_pylist()
    assert all(marker in row[part] for marker in ("SUBJ", "OBJ") for part in ("text", "subject"))


def test_entities_named_in_columns_are_marked():
    row = {"text": "The key was in the drawer.", "subject": "key", "object": "drawer"}
    assert read_text(row, TASK).text == "The SUBJ (key) was in the OBJ (drawer)."


def test_descriptions_fill_in_columns_and_nothing_else():
    assert describe("{a} {a.__class__} {0}", {"a": "{b}", "b": "x"}) == "{b} {a.__class__} {0}"
