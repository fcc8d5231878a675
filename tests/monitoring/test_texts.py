import random

import pyarrow as pa
import pytest

import tellwhy
from tellwhy.apps.monitor.monitoring import monitor
from tellwhy.data.io.reading import Source
from tellwhy.engine.inference import Planner
from tellwhy.loader.opening import open_model
from tests import tickets

pytestmark = pytest.mark.long

KNOWN = ("billing", "delivery")
TASK = {"labels": {label: tickets.TASK["labels"][label] for label in KNOWN}}


@pytest.fixture(scope="module", params=["trained", "fitted", "keywords"])
def model(request, tmp_path_factory, word_encoder):
    folder, rows = tmp_path_factory.mktemp("texts"), tickets.rows(400, 0, KNOWN)
    pool = tickets.write(folder / "pool.jsonl", [{"text": row["text"]} for row in rows])
    if request.param == "trained":
        run = {"method": "elv-est", "task": tickets.write(folder / "task.yaml", [TASK])}
        own = {"retrieval": {"model": word_encoder}, "predictor": {"entailment": False}}
        tellwhy.train(run | own | {"pool": pool, "self_training": {"rounds": 1}}, folder / "model")
    else:
        by_words = {
            "labels": list(KNOWN),
            "explanations": ['Messages that mention "parcel" are delivery.'],
            "default": "billing",
            "embeddings": False,
        }
        task = TASK | {"embeddings": word_encoder} if request.param == "fitted" else by_words
        tellwhy.load(task=task).fit(pool).save(folder / "model")
    return open_model(folder / "model", None, None)


def found_in(rows, model):
    return monitor(model, Source.from_table(pa.table({"text": [row["text"] for row in rows]})))


def with_logins(count):
    rows = tickets.rows(240, 1, KNOWN) + tickets.rows(count, 2, ("login",))
    return random.Random(0).sample(rows, len(rows))


def test_texts_like_the_pool_raise_no_alarm_even_with_repeats(model):
    found = [found_in(tickets.rows(150, seed, KNOWN) * 2, model) for seed in range(1, 11)]
    assert sum(each["drift"] for each in found) <= 1


@pytest.mark.parametrize("parts", [1, 2])
def test_a_new_topic_is_listed_with_its_size_words_and_examples(model, monkeypatch, parts):
    monkeypatch.setattr(Planner, "pieces_for", lambda own, *_: own.source.pieces(300 // parts))
    found = found_in(rows := with_logins(60), model)
    topic, logins = found["new_topics"][0], {r["text"] for r in rows if r["label"] == "login"}
    assert found["drift"] and found["changes"][0]["kind"] == "texts" and 50 <= topic["rows"] <= 66
    assert set(topic["words"][:5]) <= set(tickets.WORDS["login"])
    assert len(topic["examples"]) == 3 and set(topic["examples"]) <= logins


def test_more_rows_of_a_known_label_are_drift_and_no_new_topic(model):
    found = found_in(tickets.rows(300, 1, ("delivery",) * 9 + ("billing",)), model)
    assert "labels" in {each["kind"] for each in found["changes"]} and not found["new_topics"]
