"""A row gets the same label in any container, and beside any other rows."""

import asyncio
import json
import threading
from datetime import date, timedelta

import httpx2
import numpy as np
import pandas
import pyarrow as pa
import pytest

import tellwhy
from tellwhy.apps.serve.app import create_app
from tellwhy.apps.serve.served import Served
from tellwhy.config.serving import Serving

COLUMNS = {"amount": [5000, 10, 7000], "region": ["north", "north", "south"]}
LABELS = ["review", "pay", "pay"]


def task(when):
    rule = {"text": "Large ones are reviewed.", "label": "review", "when": when}
    return {"labels": ["pay", "review"], "default": "pay", "explanations": [rule]}


def served(tmp_path, settings, rows=None):
    """A function that posts rows to the app, fitted on `rows` if there are any."""
    if rows:
        tellwhy.load(task=settings).fit(rows).save(tmp_path / "model")
        app = create_app(Serving(model=str(tmp_path / "model")), None)
    else:
        (tmp_path / "task.yaml").write_text(json.dumps(settings))
        app = create_app(Serving(task=str(tmp_path / "task.yaml")), None)
    client = httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://localhost")
    return lambda rows: asyncio.run(client.post("/predict", json={"rows": rows}))


def predictions(response):
    return [result["prediction"] for result in response.json()["results"]]


@pytest.mark.parametrize(
    ("when", "rows"),
    [
        ("amount > 200", [{"amount": 10}, {"Amount": 250}, {" AMOUNT": "250"}, {"amount": 250}]),
        ("amount > 200", [{"amount": 10, "Amount": 300}, {"Amount": 250}, {"amount": 250}]),
        ("order.total > 200", [{"order": {"total": 1}}, {"order.total": 250.5}]),
        (
            "order.total > 200",
            [{"order.total": 1}, {"Order": {"total": 250}}, {"order.total": 201}],
        ),
    ],
)
def test_rows_that_spell_a_key_differently_are_labelled_as_each_is_alone(tmp_path, when, rows):
    post, expected = served(tmp_path, task(when), rows[:1]), ["pay", *["review"] * (len(rows) - 1)]
    model = tellwhy.load(tmp_path / "model")
    assert [model.predict([row])[0] for row in rows] == expected
    assert model.predict(rows) == model.predict(rows[::-1])[::-1] == expected
    assert model.explain(rows)[1]["explanation"].split(": ")[1].startswith("250")
    assert predictions(post(rows)) == tellwhy.predict(rows, task(when)) == expected


class Stream:
    """Offers nothing but Arrow's protocol, with texts as views, as polars gives them."""

    def __init__(self, content):
        self.__arrow_c_stream__ = content.__arrow_c_stream__


@pytest.mark.parametrize(
    "rows",
    [
        COLUMNS,
        {name: np.array(cells) for name, cells in COLUMNS.items()},
        {name: pandas.Series(cells) for name, cells in COLUMNS.items()},
        Stream(pa.table(COLUMNS, pa.schema({"amount": pa.int64(), "region": pa.string_view()}))),
    ],
)
def test_columns_get_a_label_for_each_row(rows):
    assert tellwhy.predict(rows, task('amount > 4000 and region = "north"')) == LABELS


def test_a_stream_of_texts_and_a_row_with_a_list_are_still_what_they_seem():
    texts = Stream(pa.chunked_array([["a leak", "fine"]], pa.string_view()))
    assert tellwhy.predict(texts, task('text contains "leak"')) == ["review", "pay"]
    assert tellwhy.predict({"id": 1, "tags": ["a", "b"]}, task('tags contains "b"')) == ["review"]


def test_a_polars_frame_and_a_hugging_face_dataset_are_taken():
    polars, datasets = pytest.importorskip("polars"), pytest.importorskip("datasets")
    model = tellwhy.load(task=task('amount > 4000 and region = "north"'))
    frame = polars.DataFrame(COLUMNS | {"tags": [["a"]] * 3, "order": [{"id": "x"}] * 3})
    assert model.predict(frame) == model.predict(frame.cast({"region": polars.Categorical}))
    assert model.predict(frame) == LABELS
    dataset = datasets.Dataset.from_dict(COLUMNS | {"label": [0, 1, -1]})
    dataset = dataset.cast_column("label", datasets.ClassLabel(names=["review", "pay"]))
    assert model.predict(dataset.select([2, 0])) == ["pay", "review"]
    assert model.evaluate(dataset)["accuracy"] == 1


def test_a_label_called_high_is_served_and_a_high_amount_is_not(tmp_path):
    settings = {"labels": ["high", "low"], "default": "low"}
    sentence = "If amount is above 4000, it is high, otherwise it is low."
    post = served(tmp_path, settings | {"explanations": [sentence]})
    assert predictions(post([{"amount": 5000}, {"amount": 1}])) == ["high", "low"]
    with pytest.raises(tellwhy.TellwhyError, match="cut-off"):
        served(tmp_path, settings | {"explanations": ["If amount is high, it is high."]})


def test_the_server_counts_from_the_day_of_each_request(tmp_path, monkeypatch):
    class Tomorrow(date):
        @classmethod
        def today(cls):
            return date.today() + timedelta(1)

    rows = [{"opened": str(date.today())}]
    post = served(tmp_path, task("opened >= today"), rows)
    [today] = post(rows).json()["results"]
    monkeypatch.setattr("tellwhy.explanations.rulebook.date", Tomorrow)
    [tomorrow] = post(rows).json()["results"]
    assert today["prediction"] != tomorrow["prediction"]


def test_the_server_refuses_the_rows_that_a_file_may_not_have(tmp_path):
    post = served(tmp_path, task('text contains "leak"'), [{"text": "a leak"}])
    deep = json.loads("[" * 40 + "]" * 40)
    for row, said in [({"text": "a" * 1_000_001}, "limit"), ({"text": "a", "b": deep}, "nested")]:
        response = post([{"text": "fine"}, row])
        assert response.status_code == 422 and "rows[1]" in response.text and said in response.text


def test_a_long_text_is_labelled_off_the_event_loop(tmp_path, monkeypatch):
    post = served(tmp_path, task('text contains "leak"'), [{"text": "a leak"}])
    threads, labeller = [], Served.model_for
    monkeypatch.setattr("time.process_time", lambda: 0)  # so that earlier rows seem to take no time
    monkeypatch.setattr(
        Served,
        "model_for",
        lambda *given: threads.append(threading.get_ident()) or labeller(*given),
    )
    for text in ("short", "short", "long " * 20_000):
        post([{"text": text}])
    assert threads[1] == threading.get_ident() != threads[2]
