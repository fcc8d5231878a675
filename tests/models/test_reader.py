"""When the zero-shot model reads, how much, and what it then decides."""

import numpy as np
import pyarrow as pa
import pytest

import tellwhy
from tellwhy.data.task.definition import load_task
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.text.evidence import fitting, reader
from tellwhy.models.text.evidence.margins import margins, surest
from tellwhy.models.text.evidence.shares import estimated_biases, firm_parts
from tests import tickets

TOPICS = tickets.rows(300)
TOLD = {text: label for label, text in tickets.TASK["labels"].items()}


def by_tone(text):
    """A judgement that the embeddings know nothing of."""
    return "billing" if "urgent" in text or "please" in text else "login"


def by_topic(text):
    return next(label for label, words in tickets.WORDS.items() if set(words) & set(text.split()))


@pytest.fixture
def no_shortcut(monkeypatch):
    """The tickets' labels lie so far apart that the reader would get no trial."""
    monkeypatch.setattr(reader, "_SPREAD_OF_TOPICS", np.inf)


@pytest.fixture
def reading(monkeypatch, no_shortcut):
    """Makes the NLI model a sure judge, and returns the pairs that it is given."""

    def install(judge):
        given = []

        def score(self, pairs, report=None):
            given.extend(pairs)
            odds = [6.0 if TOLD.get(told) == judge(text) else -6.0 for text, told in pairs]
            return np.array([[own, -1e4, 0, 0] for own in odds], np.float32).reshape(-1, 4)

        monkeypatch.setattr(LazyEncoder, "score", score)
        return given

    return install


@pytest.fixture
def load(tiny_nli, word_encoder):
    task = {**tickets.TASK, "embeddings": word_encoder}
    return lambda **changes: tellwhy.load(tiny_nli, task | changes)


def test_labels_that_the_embeddings_tell_apart_need_no_reader(word_encoder, monkeypatch):
    monkeypatch.setattr("tellwhy.models.text.fitter.ZERO_SHOT", "/no/such/model")
    model = tellwhy.load(task={**tickets.TASK, "embeddings": word_encoder}).fit(TOPICS)
    assert tickets.accuracy(model, tickets.rows(30, seed=1)) == 1


def test_texts_in_another_language_get_no_reader_unasked(word_encoder, monkeypatch, no_shortcut):
    monkeypatch.setattr("tellwhy.models.text.fitter.ZERO_SHOT", "/no/such/model")
    rows = [f"Meine Rechnung ist leider schon wieder falsch, invoice {n}" for n in range(30)]
    assert len(tellwhy.predict(rows, {**tickets.TASK, "embeddings": word_encoder})) == 30


def test_on_topics_it_reads_a_few_rows_and_is_left_out(load, reading, caplog):
    caplog.set_level("INFO", "tellwhy")
    pairs = reading(by_topic)
    model, tried = load().fit(TOPICS), len(pairs)
    assert 0 < tried <= 64 * 3 and "is not needed" in caplog.text
    assert tickets.accuracy(model, tickets.rows(30, seed=1)) == 1 and len(pairs) == tried


def test_on_a_judgement_it_stays_and_says_what_a_row_costs(load, reading, caplog, tmp_path):
    caplog.set_level("INFO", "tellwhy")
    reading(by_tone)
    load().fit(TOPICS).save(tmp_path)
    texts = [row["text"] for row in tickets.rows(60, seed=1)]
    assert tellwhy.load(tmp_path).predict(texts) == list(map(by_tone, texts))
    assert "stays" in caplog.text and "3 of the larger model" in caplog.text


def test_it_is_left_out_if_what_it_overrules_is_the_rules(load, reading):
    rules = [
        f"If the text contains {' or '.join(map(repr, words))}, it is usually {label}."
        for label, words in tickets.WORDS.items()
    ]
    reading(by_tone)
    assert tickets.accuracy(load(explanations=rules).fit(TOPICS), tickets.rows(30, seed=1)) == 1


def test_fitting_reads_a_bounded_number_of_words(load, reading, monkeypatch):
    monkeypatch.setattr(fitting, "WORDS_TO_FIT", 1200)
    monkeypatch.setattr("tellwhy.drift.baseline._DEAR_ROWS", 60)
    pairs = reading(by_tone)
    load().fit(tickets.rows(900))
    words = sum(len(f"{text} {told}".split()) for text, told in set(pairs))
    assert 1000 < words <= 1200 + 60 * 18  # and the rows by which drift is told


def test_of_many_labels_it_reads_a_shortlist(load, reading):
    pairs = reading(by_topic)
    many = {f"kind {number}": f"hello {number}" for number in range(20)}
    labels = many | tickets.TASK["labels"]
    assert load(labels=labels).predict(["my invoice"]) == ["billing"] and len(pairs) == 6


def test_training_keeps_it_and_reads_a_bounded_part_of_the_pool(
    reading, tiny_nli, word_encoder, tmp_path, monkeypatch
):
    monkeypatch.setattr(fitting, "WORDS_TO_TRAIN", 2400)
    monkeypatch.setattr(fitting, "WORDS_TO_FIT", 1200)
    monkeypatch.setattr("tellwhy.drift.baseline._DEAR_ROWS", 60)
    pairs = reading(by_tone)
    run = {
        "method": "elv-est",
        "task": tickets.write(tmp_path / "task.json", [tickets.TASK]),
        "pool": tickets.write(tmp_path / "pool.jsonl", TOPICS),
        "retrieval": {"model": word_encoder},
        "predictor": {"nli_model": tiny_nli},
        "linear": {"training": {"steps": 25}},
    }
    model = tellwhy.train(run, tmp_path / "model")
    assert len({text for text, _ in pairs}) == 100
    texts = [row["text"] for row in tickets.rows(60, seed=1)]
    assert np.mean(np.array(model.predict(texts)) == list(map(by_tone, texts))) > 0.95


def test_a_reader_that_cannot_be_had_is_an_error_that_names_the_key(
    word_encoder, monkeypatch, no_shortcut
):
    monkeypatch.setattr("tellwhy.models.text.fitter.ZERO_SHOT", "/no/such/model")
    with pytest.raises(tellwhy.TellwhyError, match=r"/no/such/model.*predictor\.nli_model"):
        tellwhy.predict(TOPICS, {**tickets.TASK, "embeddings": word_encoder})


def test_the_estimated_prior_follows_an_uneven_pool_and_leaves_an_even_one():
    def biases(shares):
        random = np.random.default_rng(0)
        truth = random.choice(3, 3000, p=shares)
        return estimated_biases(2 * (2 * np.eye(3)[truth] + random.normal(size=(3000, 3))), 0.6)

    assert biases([1 / 3] * 3) == pytest.approx([0] * 3, abs=0.06)
    common, middling, rare = biases([0.8, 0.19, 0.01])
    assert common - middling > 0.6 and middling - rare > 0.6


def test_a_rare_label_is_taught_only_by_the_rows_that_it_firmly_holds():
    random = np.random.default_rng(0)
    truth = random.choice(2, 2000, p=[0.99, 0.01])
    bare = 2 * (np.eye(2)[truth] + random.normal(size=(2000, 2)))
    logits = bare + estimated_biases(bare, 0.6)
    rules = TextRules.fit(load_task({"labels": ["a", "b"]}), lambda: [pa.table({"text": ["x"]})])
    labels, unruled = logits.argmax(-1), np.zeros(2000, bool)

    def taught(firm):
        return truth[surest(labels, margins(logits), unruled, 0.8, firm) & (labels == 1)]

    assert taught(firm_parts(rules, logits)).mean() > 1.5 * taught(None).mean()
