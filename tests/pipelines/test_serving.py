"""The app is called in this process. What listens does so on loopback."""

import asyncio
import http.client
import json
import re
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import httpx2
import pytest

import tellwhy
from tellwhy.apps.serve.access import TOKEN_VARIABLE
from tellwhy.apps.serve.app import create_app
from tellwhy.apps.serve.served import Served
from tellwhy.config.serving import Serving

STORED = Path(__file__).parents[1] / "formats/bd94995"
ROW = {"income": 80, "debt": 10, "region": "south"}


@pytest.fixture(scope="module")
def rows(loans):
    return [json.loads(line) for line in (loans / "rows.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def fitted(loans, rows, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "model"
    tellwhy.load(task=loans / "task.yaml").fit(rows).save(folder)
    return str(folder)


@pytest.fixture
def app(fitted):
    return create_app(Serving(model=fitted, max_rows=60, max_bytes=10_000), None)


@pytest.fixture
def batches(monkeypatch):
    """The number of rows in each call of the model."""
    sizes, labeller = [], Served.model_for

    def counted(self, table):
        sizes.append(len(table))
        return labeller(self, table)

    monkeypatch.setattr(Served, "model_for", counted)
    return sizes


def client_of(app):
    return httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://localhost")


def at_once(app, bodies, **options):
    async def send():
        async with client_of(app) as client:
            contents = (json.dumps(body) if isinstance(body, dict) else body for body in bodies)
            sent = (client.post("/predict", content=content, **options) for content in contents)
            return await asyncio.gather(*sent)

    return asyncio.run(send())


def post(app, body, **options):
    return at_once(app, [body], **options)[0]


def get(app, path):
    return asyncio.run(client_of(app).get(path))


def test_metrics_count_requests_labels_and_confidence(app, fitted, rows):
    labels = [each["prediction"] for each in post(app, {"rows": rows}).json()["results"]]
    post(app, {"rows": rows * 2})
    lines = get(app, "/metrics").text.splitlines()
    assert {
        'tellwhy_requests_total{status="200"} 1.0',
        'tellwhy_requests_total{status="413"} 1.0',
        "tellwhy_request_seconds_count 2.0",
        f'tellwhy_labels_total{{label="approve"}} {labels.count("approve")}.0',
        f"tellwhy_confidence_count {len(rows)}.0",
    } <= set(lines)
    assert get(create_app(Serving(model=fitted), "secret"), "/metrics").status_code == 401


def task_file(folder, **content):
    (folder / "task.yaml").write_text(json.dumps(content))
    return str(folder / "task.yaml")


def test_concurrent_requests_are_batched_and_answered_as_predict_would(app, fitted, rows, batches):
    replies = at_once(app, [{"rows": [row], "explain": True} for row in rows])
    expected = tellwhy.load(fitted).explain(rows)
    assert [reply.json() for reply in replies] == [{"results": [each]} for each in expected]
    assert sum(batches) == len(rows) and len(batches) < len(rows) / 10
    unexplained = [{k: v for k, v in each.items() if k != "explanation"} for each in expected]
    assert post(app, {"rows": rows}).json() == {"results": unexplained}
    saved_on_windows = json.dumps({"rows": rows}).encode("utf-8-sig")
    assert post(app, saved_on_windows).json() == {"results": unexplained}
    assert post(app, {"rows": []}).json() == {"results": []}


def test_no_request_changes_the_answer_to_another(app):
    incomes = [80, 80.5, "80", "lots", None, True, [80], {"a": 1}, 10**30, float("nan"), "1,5"]
    rows = [ROW | {"income": income} for income in incomes] + [{"debt": 70}, {"other": 1}, {}]
    bodies = [{"rows": [row], "explain": explain} for row in rows for explain in (False, True)]
    alone = [post(app, body) for body in bodies]
    assert {reply.status_code for reply in alone} == {200, 422}
    assert [reply.json() for reply in at_once(app, bodies)] == [reply.json() for reply in alone]


def test_a_cell_that_cannot_be_read_gets_a_warning(app, batches):
    good, odd = at_once(app, [{"rows": [ROW | {"income": cell}]} for cell in ("80", "lots")])
    assert "warnings" not in good.json() and batches == [2]
    assert "'income' holds numbers, but 1 of its cells" in odd.json()["warnings"][0]


@pytest.mark.parametrize("bad", [5, "a text", None, {}, {"salary": 80}])
def test_a_bad_row_is_named_and_fails_no_other_request(app, bad):
    good, refused = at_once(app, [{"rows": [ROW]}, {"rows": [ROW, ROW, bad]}])
    [fault] = refused.json()["detail"]
    assert (good.status_code, refused.status_code) == (200, 422)
    assert fault["loc"] == ["body", "rows", 2] and fault["msg"].startswith("rows[2]: ")


@pytest.mark.parametrize(
    "body", [b"", b"{", b"\xff", b"[]", b"[" * 5000, {"rows": ROW}, {"rows": [ROW], "explian": 1}]
)
def test_a_bad_body_gets_a_422(app, body):
    assert post(app, body).status_code == 422


def test_past_a_limit_it_answers_413(app, batches):
    async def endless():
        while True:
            yield b" " * 1000

    assert post(app, {"rows": [ROW] * 60}).status_code == 200
    batches.clear()
    for body in ({"rows": [ROW] * 61}, {"rows": [{"income": "9" * 10_000}]}, endless()):
        assert post(app, body).status_code == 413
    assert not batches


def test_a_full_queue_gets_429_while_the_model_is_still_busy(fitted, monkeypatch):
    app, released = create_app(Serving(model=fitted, max_queue=2), None), threading.Event()
    labeller = Served.model_for
    monkeypatch.setattr(Served, "model_for", lambda *given: released.wait(30) and labeller(*given))

    async def crowd():
        client = client_of(app)
        sent = [asyncio.create_task(client.post("/predict", json={"rows": [ROW]})) for _ in "abc"]
        [refused], _ = await asyncio.wait(sent, return_when=asyncio.FIRST_COMPLETED)
        assert refused.result().status_code == 429 and refused.result().headers["retry-after"]
        assert (await client.get("/health")).json() == {"status": "ok", "queue": 2}
        released.set()
        assert sorted(each.status_code for each in await asyncio.gather(*sent)) == [200, 200, 429]
        assert (await client.post("/predict", json={"rows": [ROW]})).status_code == 200

    asyncio.run(crowd())


def test_with_a_token_only_health_and_the_description_are_open(fitted):
    app = create_app(Serving(model=fitted), "secret")
    for header, status in [
        ("", 401),
        ("Bearer wrong", 401),
        ("secret", 401),
        ("Bearer secret", 200),
    ]:
        assert post(app, {"rows": [ROW]}, headers={"Authorization": header}).status_code == status
    assert get(app, "/health").status_code == 200
    assert "income" not in get(app, "/openapi.json").text


def test_without_a_token_it_answers_only_to_this_machines_names(app):
    for host, status in [("127.0.0.1:8000", 200), ("[::1]:8000", 200), ("shop.example", 403)]:
        assert post(app, {"rows": [ROW]}, headers={"Host": host}).status_code == status


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1"])
def test_another_host_is_refused_without_a_token(fitted, host, tellwhy_command, monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    monkeypatch.delattr("tellwhy.apps.serve.standalone._bound")  # nothing can be bound
    code, _, errors = tellwhy_command("serve", "--model", fitted, "--host", host)
    assert code == 2 and TOKEN_VARIABLE in errors


def test_a_port_in_use_is_told(fitted, tellwhy_command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, _, errors = tellwhy_command(
            "serve", "--model", fitted, "--port", taken.getsockname()[1]
        )
    assert code == 2 and "--port" in errors


def test_the_openapi_pages_example_is_a_request_that_works(app):
    assert "openapi.json" in get(app, "/docs").text
    route = get(app, "/openapi.json").json()["paths"]["/predict"]["post"]
    assert {"413", "422", "429"} <= set(route["responses"])
    reply = post(app, route["requestBody"]["content"]["application/json"]["example"])
    assert reply.status_code == 200 and "warnings" not in reply.json()


def test_a_task_that_needs_other_rows_is_refused_until_it_is_fitted(
    tmp_path, rows, tellwhy_command
):
    explanations = ["If income is high, approve."]
    task = task_file(tmp_path, labels=["approve", "decline"], explanations=explanations)
    code, _, errors = tellwhy_command("serve", "--task", task, "--port", 0)
    assert code == 2 and "tellwhy fit" in errors
    tellwhy.load(task=task).fit(rows).save(tmp_path / "model")
    app = create_app(Serving(model=str(tmp_path / "model")), None)
    assert post(app, {"rows": [{"income": 95}]}).json()["results"][0]["prediction"] == "approve"


@pytest.mark.parametrize("labels", [["refund", "delivery"], {"a": "It is late.", "b": None}])
def test_a_task_that_goes_by_meaning_is_refused_unfitted(tmp_path, labels):
    with pytest.raises(tellwhy.TellwhyError, match="tellwhy fit"):
        create_app(Serving(task=task_file(tmp_path, labels=labels)), None)


def test_an_unfitted_task_is_never_answered_with_a_sentence_left_unread(loans, fitted, rows):
    app = create_app(Serving(task=str(loans / "task.yaml")), None)
    assert post(app, {"rows": rows}).json()["results"] == [
        {key: value for key, value in each.items() if key != "explanation"}
        for each in tellwhy.load(fitted).explain(rows)
    ]
    refused = post(app, {"rows": [{"income": 80}]})
    assert refused.status_code == 422 and "tellwhy fit" in refused.text


def test_a_multi_label_task_of_stated_rules_is_served_as_it_is(tmp_path):
    rules = [
        {"text": "Rich.", "label": "rich", "when": "income > 50"},
        {"text": "In debt.", "label": 7, "when": "debt > 50"},
    ]
    task = task_file(tmp_path, labels=["rich", 7], explanations=rules, multi_label=True)
    rows = [{"income": 80, "debt": 80}, {"income": 1, "debt": 80}, {"income": 1, "debt": 1}]
    replies = at_once(create_app(Serving(task=task), None), [{"rows": [row]} for row in rows])
    assert [reply.json()["results"][0]["prediction"] for reply in replies] == [["rich", 7], [7], []]


def test_a_student_is_served_as_it_predicts():
    model = str(STORED / "student")
    app = create_app(Serving(model=model), None)
    rows = [{"text": f"The bed was {word}.", "aspect": "bed"} for word in ("fine", "hard", "clean")]
    *replies, refused = at_once(app, [{"rows": [row]} for row in [*rows, {"aspect": "bed"}]])
    for reply, expected in zip(replies, tellwhy.load(model).explain(rows), strict=True):
        assert reply.json()["results"][0] | {"explanation": None} == expected
    assert refused.status_code == 422 and "'text'" in refused.json()["detail"][0]["msg"]


@pytest.mark.long
@pytest.mark.parametrize("is_trained", [False, True])
def test_a_text_model_with_a_rule_on_another_column_is_served_as_it_predicts(
    word_encoder, tmp_path, batches, is_trained
):
    from tests import tickets, tiny

    rows = [row | {"tries": 5 * (row["label"] == "login")} for row in tickets.rows(30)]
    rule = {"text": "Many tries.", "label": "login", "when": "tries > 3"}
    task = {**tickets.TASK, "embeddings": word_encoder, "explanations": [rule]}
    classifier = tellwhy.Classifier(task, tiny.indifferent_nli(tmp_path / "nli"))
    model = classifier.fit(rows, [row["label"] for row in rows] if is_trained else None).model_
    model.save(tmp_path / "model")
    app = create_app(Serving(model=str(tmp_path / "model")), None)
    replies = at_once(app, [{"rows": [row], "explain": True} for row in rows])
    for reply, expected in zip(replies, model.explain(rows), strict=True):
        [result] = reply.json()["results"]
        assert result.pop("retrieved", None) == expected.pop("retrieved", None)
        assert result == pytest.approx(expected, abs=1e-5)
    assert len(batches) < 5


def test_the_command_serves_on_loopback_without_ray_or_torch(fitted, monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    without = "import sys; sys.modules.update(ray=None, torch=None); import tellwhy.cli"
    command = [
        sys.executable,
        "-c",
        f"{without}; tellwhy.cli.main()",
        "serve",
        "--model",
        fitted,
        "--port",
        "0",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            reply = httpx2.post(f"{url}/predict", json={"rows": [ROW]}, trust_env=False, timeout=30)
            assert reply.json()["results"][0]["prediction"] == "approve"
            connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=30)
            connection.request("POST", "/predict", bytes(30_000_000), {"Connection": "close"})
            assert connection.getresponse().status == 413  # and not a reset
        finally:
            server.send_signal(signal.SIGTERM)
        assert server.stderr.read() == ""
