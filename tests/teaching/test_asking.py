import json
import logging
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import tellwhy
from benchmarks.simulated_teacher import chat_server, completion, simulated_teacher
from tellwhy import TellwhyError
from tellwhy.config.common import Teacher
from tellwhy.config.loading import load_run
from tellwhy.data.task.answer_log import Answer, AnswerLog
from tellwhy.pipelines.teach import teach
from tellwhy.pipelines.teach.chat import Chat
from tellwhy.pipelines.teach.prompt import MOST_EXAMPLES
from tests.answers.stores import in_drawn_order, store_of

TASK = {
    "labels": {"plumber": "It is about water.", "electrician": "It is about power."},
    "explanations": ["Messages about a flood are plumber."],
}
ROWS = [{"id": str(n), "text": f'Leak "{n}" at the café.', "phone": f"p{n}"} for n in range(40)]
IN_ORDER = in_drawn_order(ROWS)
GOOD = {"explanation": "It mentions a leak.", "label": "plumber"}
REQUESTS_AT_ONCE = 8
KEY = "sk-only-for-this-test"


@pytest.fixture(autouse=True)
def _no_real_key(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)


@pytest.fixture
def log(tmp_path):
    return AnswerLog(tmp_path / "run.answers.jsonl")


@pytest.fixture
def run(tmp_path):
    """Writes a run whose teacher is at `url`, and loads it."""

    def written(url, count=10, rows=ROWS, task=TASK, model="tiny", own=None, **keys):
        (tmp_path / "task.yaml").write_text(json.dumps(task))
        (tmp_path / "pool.jsonl").write_text("\n".join(map(json.dumps, rows)))
        teacher = {"model": model, "url": url, "rows": count} | (own or {})
        content = {"method": "elv-est", "task": "task.yaml", "pool": "pool.jsonl"}
        (tmp_path / "run.yaml").write_text(json.dumps(content | {"teacher": teacher} | keys))
        return load_run(tmp_path / "run.yaml")

    return written


@pytest.fixture
def server():
    with chat_server(lambda _: completion(GOOD)) as running:
        yield running


def standing(log):
    return store_of(log.path.with_name("run.yaml")).standing


def last(request):
    return request["messages"][-1]["content"]


def error(status, message):
    return status, {"error": {"message": message}}


def test_it_asks_for_the_first_rows_by_key_and_says_so_first(run, log, caplog):
    caplog.set_level(logging.INFO, "tellwhy")
    said = []
    with chat_server(lambda _: said.append(caplog.text) or completion(GOOD)) as server:
        teach(run(server.url))
    assert "Sending 10 rows" in said[0] and server.url.split("/")[2] in said[0]
    assert sorted(map(last, server.requests)) == sorted(f"text: {r['text']}" for r in IN_ORDER[:10])
    instructions = server.requests[0]["messages"][0]["content"]
    assert "plumber: It is about water." in instructions and "about a flood" in instructions
    expected = [Answer(row, "plumber", "It mentions a leak.", "tiny") for row in IN_ORDER[:10]]
    assert [answer for _, answer in sorted(standing(log).items())] == expected


def test_a_run_without_a_teacher_is_left_alone(run, log):
    teach(run("", teacher=None))
    assert not log.path.exists()


def test_no_row_is_asked_twice_whatever_changes(run, server):
    teach(run(server.url))
    again = [{**row, "id": f"new {row['id']}"} for row in ROWS]
    teach(run(server.url, rows=again[::-1], task={"labels": ["plumber", "roofer"]}))
    assert len(server.requests) == 10
    for _ in range(2):
        teach(run(server.url, 1000, rows=[*again, *ROWS, {"text": " ", "phone": "p"}]))
    assert len(server.requests) == len(set(map(last, server.requests))) == 40


def test_two_runs_at_once_share_their_answers(run, server):
    with ThreadPoolExecutor() as threads:
        list(threads.map(teach, [run(server.url)] * 2))
    assert len(server.requests) == 10


def test_another_model_answers_afresh(run, server, log):
    for model in ("tiny", "huge"):
        teach(run(server.url, model=model))
    assert [answer.by for answer in standing(log).values()] == ["huge"] * 10


def test_requests_run_at_the_same_time(run, log):
    together = threading.Barrier(REQUESTS_AT_ONCE, timeout=60)

    def respond(_):
        if len(server.requests) > 1:
            together.wait()
        return completion(GOOD)

    with chat_server(respond) as server:
        teach(run(server.url, 1 + REQUESTS_AT_ONCE))
    assert len(standing(log)) == 1 + REQUESTS_AT_ONCE


@pytest.mark.long
def test_a_kill_loses_only_the_requests_that_had_no_reply(run, log, tmp_path):
    replies, stuck, killed = threading.Semaphore(15), threading.Semaphore(0), threading.Event()

    def respond(_):
        if not replies.acquire(blocking=False):
            stuck.release()
            killed.wait()
        return completion(GOOD)

    with chat_server(respond) as server:
        loaded = run(server.url, 40)
        command = ["-m", "tellwhy", "tune", tmp_path / "run.yaml", "-o", tmp_path / "search"]
        with subprocess.Popen([sys.executable, *command]) as process:
            all_wait = all(stuck.acquire(timeout=200) for _ in range(REQUESTS_AT_ONCE))
            process.kill()
        killed.set()
        assert all_wait and len(standing(log)) == 15
        teach(loaded)
    assert len(server.requests) == 40 + REQUESTS_AT_ONCE and len(standing(log)) == 40


def test_a_persons_answers_are_examples_and_are_not_asked(run, server, log):
    drawn = [Answer(row, "plumber", "Drawn.", random=True) for row in IN_ORDER[:5]]
    bare = [Answer(row, "plumber") for row in IN_ORDER[5:25]]
    rare = Answer(IN_ORDER[25], "electrician")
    explained = Answer(IN_ORDER[26], "plumber", "Leaks are water.")
    log.add([*drawn, *bare, rare, explained])
    teach(run(server.url, 100))
    assert set(map(last, server.requests)) == {f"text: {row['text']}" for row in IN_ORDER[27:]}
    _, *examples, _ = server.requests[-1]["messages"]
    replies = [json.loads(message["content"]) for message in examples[1::2]]
    assert replies == [
        {"explanation": "Leaks are water.", "label": "plumber"},
        {"label": "electrician"},
        *[{"label": "plumber"}] * (MOST_EXAMPLES - 2),
    ]


def test_a_row_that_tests_the_model_is_never_an_example(run, server, log):
    log.add(Answer(row, "plumber", "Drawn.", random=True) for row in IN_ORDER[:5])
    teach(run(server.url))
    assert {len(request["messages"]) for request in server.requests} == {2}


def test_no_row_or_reply_reaches_another_rows_request(run, server):
    teach(run(server.url, 5))
    teach(run(server.url, 10))
    assert len({json.dumps(request["messages"][:-1]) for request in server.requests}) == 1


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        (completion(None, refusal="I cannot help."), "refused"),
        (completion("", "content_filter"), "refused"),
        (error(400, "The prompt triggered the content management policy."), "refused"),
        (error(403, "Your input was flagged for harassment."), "refused"),
        ((400, {"error": {"message": "Failed.", "code": "json_validate_failed"}}), "not JSON"),
        (completion('<think>Is it {"label": "electrician"}? No.</think>Plumber.'), "not JSON"),
        (completion('Is it {"label": "electrician"}? No.</think>Plumber.'), "not JSON"),
        (completion('<think>Is it {"label": "electrician"}?'), "not JSON"),
        (completion("Sorry, {no}."), "not JSON"),
        (completion(None), "not JSON"),
        (completion({"label": "roofer"}), "not a label of the task"),
        (completion({"label": ["plumber", "electrician"]}), "not a label of the task"),
        (completion({"explanation": "Hm."}), "not a label of the task"),
        (error(400, "This model's maximum context length is 2048 tokens."), "too long"),
    ],
)
def test_a_bad_reply_is_counted_skipped_and_not_asked_for_again(run, log, caplog, response, reason):
    bad = [f"text: {row['text']}" for row in (IN_ORDER[0], IN_ORDER[4])]
    with chat_server(lambda r: response if last(r) in bad else completion(GOOD)) as server:
        for _ in range(2):
            teach(run(server.url))
    assert len(server.requests) == 10 and len(standing(log)) == 8
    assert f"2 {reason}" in caplog.text


def test_a_skipped_reply_undoes_no_earlier_answer(run, log):
    run("http://127.0.0.1:1/v1")
    log.add(
        [given := Answer(ROWS[0], "plumber", by="a"), Answer(ROWS[0], None, "", "b", skipped="x")]
    )
    assert list(standing(log).values()) == [given]


def test_rows_are_not_used_up_if_the_task_itself_is_too_long(run, log):
    with (
        chat_server(lambda _: error(400, "The request exceeds the context size.")) as server,
        pytest.raises(TellwhyError, match="most rows, mostly as: too long"),
    ):
        teach(run(server.url))
    assert not log.read()


@pytest.mark.parametrize(
    ("content", "explanation"),
    [
        ('```json\n{"explanation": "A {leak}.", "label": " Plumber"}\n```', "A {leak}."),
        ('<think>Is it {"label": "electrician"}? No.</think>{"label": "plumber"}', ""),
        ('{"explanation": "Plumber.", "label": "plumber"}', ""),
    ],
)
def test_the_object_is_found_in_a_wordy_reply(run, log, content, explanation):
    with chat_server(lambda _: completion(content)) as server:
        teach(run(server.url, 1))
    assert [(a.label, a.explanation) for a in log.read()] == [("plumber", explanation)]


def test_options_that_a_server_refuses_are_dropped_once(run, log):
    complaints = {
        "temperature": "Unsupported value: 'temperature' does not support 0 with this model.",
        "max_tokens": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        "response_format": "This response_format type is unavailable now",
    }

    def respond(request):
        refused = [said for name, said in complaints.items() if name in request]
        return error(400, refused[0]) if refused else completion(GOOD)

    with chat_server(respond) as server:
        teach(run(server.url))
    assert len(server.requests) == 13 and len(standing(log)) == 10
    assert "max_completion_tokens" in server.requests[-1]


def test_a_busy_server_is_tried_again(run, log):
    tried = set()

    def respond(request):
        is_new = last(request) not in tried
        tried.add(last(request))
        return error(429, "Slow down.") if is_new else completion(GOOD)

    with chat_server(respond) as server:
        teach(run(server.url))
    assert len(standing(log)) == 10


def test_a_server_that_fails_midway_leaves_the_rest_for_the_next_run(run, log, server):
    left = threading.Semaphore(4)
    with (
        chat_server(
            lambda _: completion(GOOD) if left.acquire(False) else error(503, "Down")
        ) as it,
        pytest.raises(TellwhyError, match=r"HTTP 503: Down\. Run the same command again"),
    ):
        teach(run(it.url))
    teach(run(server.url))
    assert len(server.requests) == 6 and len(standing(log)) == 10


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (error(401, f"Incorrect API key: {KEY[:12]}***"), "refused the key in OPENAI_API_KEY"),
        (error(403, f"{KEY} is blocked."), r"\[key\] is blocked"),
        (error(404, "The model `tiny` does not exist."), "does not exist. Check teacher.model"),
        (error(400, "Invalid model name."), "Invalid model name"),
        ((200, "<html>Welcome</html>"), "did not reply with a chat completion"),
        ((200, {"status": "ok"}), "did not reply with a chat completion"),
    ],
)
def test_a_wrong_setting_fails_at_once(run, log, monkeypatch, response, message):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with chat_server(lambda _: response) as server, pytest.raises(TellwhyError) as raised:
        teach(run(server.url))
    assert raised.match(message) and KEY[:12] not in str(raised.value)
    assert len(server.requests) == (3 if response[0] in (400, 403) else 1) and not log.read()


def test_a_url_without_its_path_fails_with_its_cause(run, server):
    with pytest.raises(TellwhyError, match=r"HTTP 404.*ends in /v1"):
        teach(run(server.url.removesuffix("/v1")))


def test_a_server_that_has_stopped_fails_with_its_cause(run):
    with chat_server(completion) as server:
        pass
    with pytest.raises(TellwhyError, match=r"Cannot reach the teacher at 127\.0\.0\.1.*refused"):
        teach(run(server.url))


def test_the_key_is_sent_but_never_stored_or_logged(run, log, monkeypatch, caplog):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    caplog.set_level(logging.DEBUG)
    with chat_server(lambda r: completion(GOOD | {"explanation": str(r["headers"])})) as server:
        teach(run(server.url, 2))
    assert server.requests[0]["headers"]["authorization"] == f"Bearer {KEY}"
    assert KEY not in log.path.read_text() + caplog.text


@pytest.mark.parametrize(
    "url", ["http://me:secret@127.0.0.1/v1", "http://127.0.0.1/v1?key=secret", "secret", "http://"]
)
def test_a_bad_url_is_refused_without_being_repeated(run, url):
    with pytest.raises(TellwhyError, match=r"teacher\.url") as raised:
        run(url)
    assert "secret" not in str(raised.value).partition("run.yaml")[2]


def test_nothing_is_sent_without_a_pool_or_a_place_for_answers(run, server, tmp_path):
    with pytest.raises(TellwhyError, match="no 'pool'"):
        teach(run(server.url, method="elv", train="pool.jsonl", pool=None))
    with pytest.raises(TellwhyError, match="Cannot write"):
        teach(run(server.url, answers="no/such/folder.jsonl"))
    as_dict = run(server.url).model_dump(exclude_unset=True, exclude={"answers"})
    with pytest.raises(TellwhyError, match=r"'answers: answers\.jsonl'"):
        tellwhy.tune(as_dict, tmp_path / "search")
    assert not server.requests


@pytest.mark.parametrize(
    ("keys", "row", "sent"),
    [
        ({}, {"id": 7, "age": 30, "town": "Ayr", "label": "plumber"}, "age: 30\ntown: Ayr"),
        ({"text": ["head", "body"]}, {"body": "b", "head": "h", "x": 1}, "head: h\nbody: b"),
        ({"text": "data.text"}, {"data": {"text": "Hi", "phone": "1"}}, "data.text: Hi"),
        ({}, {"text": "The $T$ drips.", "aspect": "tap"}, "text: The tap drips.\naspect: tap"),
    ],
)
def test_a_row_is_sent_as_the_cells_that_the_task_reads(run, server, keys, row, sent):
    teach(run(server.url, rows=[row], task=TASK | keys))
    assert list(map(last, server.requests)) == [sent]


@pytest.mark.parametrize(
    ("task", "given", "kept"),
    [
        ({"labels": [1, 2]}, "2", [2]),
        ({"labels": [True, False]}, "False", [False]),
        ({"labels": ["a", "b"], "multi_label": True}, ["B", "a"], [["a", "b"]]),
        ({"labels": ["a", "b"], "multi_label": True}, [], [[]]),
        ({"labels": ["a", "b"], "multi_label": True}, ["a", "z"], []),
    ],
)
def test_labels_are_kept_as_the_task_has_them(run, log, task, given, kept):
    with chat_server(lambda _: completion({"label": given})) as server, suppress(TellwhyError):
        teach(run(server.url, 1, task=task))
    assert [answer.label for answer in standing(log).values()] == kept


@pytest.mark.long
def test_the_simulated_teacher_is_right_as_often_as_it_is_told(run, log):
    texts, labels = [f"row {n}" for n in range(200)], ["plumber", "electrician"] * 100
    with simulated_teacher(texts, labels, 0.8) as server:
        for model in ("first", "second"):
            teach(run(server.url, 200, [{"text": text} for text in texts], model=model))
    given = {(answer.row["text"], answer.label) for answer in log.read()}
    assert len(given) == 200 and 145 <= len(given & {*zip(texts, labels, strict=True)}) <= 175


def test_a_teacher_that_fails_on_most_rows_stops_early_and_uses_up_nothing(run, log, server):
    with (
        chat_server(lambda _: completion("Let me see")) as broken,
        pytest.raises(TellwhyError, match="most rows, mostly as: not JSON"),
    ):
        teach(run(broken.url, 40))
    assert len(broken.requests) <= 16 + REQUESTS_AT_ONCE and not log.read()
    teach(run(server.url, 40))
    assert len(standing(log)) == 40


@pytest.mark.parametrize("fault", [error(500, "It broke."), error(400, "No."), error(403, "No.")])
def test_rows_that_always_fail_block_no_run_and_are_asked_again(run, log, server, fault):
    bad = [f"text: {IN_ORDER[at]['text']}" for at in (0, 3, 5, 7)]
    with chat_server(lambda r: fault if last(r) in bad else completion(GOOD)) as faulty:
        for _ in range(3):
            teach(run(faulty.url))
    assert len(standing(log)) == 6 and len(log.read()) == 10
    teach(run(server.url))
    assert sorted(map(last, server.requests)) == sorted(bad) and len(standing(log)) == 10


@pytest.mark.parametrize("fault", [error(200, "Provider error"), completion("", "error")])
def test_a_fault_inside_a_reply_is_asked_again_in_the_same_run(run, log, fault):
    with chat_server(lambda _: fault if len(it.requests) in (1, 4) else completion(GOOD)) as it:
        teach(run(it.url, own={"concurrency": 1}))
    assert len(standing(log)) == 10 and len(it.requests) == 12


def test_a_quota_is_waited_out_for_longer_than_other_faults(run, log):
    with chat_server(
        lambda _: error(429, "Wait.") if 1 < len(it.requests) < 16 else completion(GOOD)
    ) as it:
        teach(run(it.url, 2))
    assert len(standing(log)) == 2


def thinking(request):
    if request["max_tokens"] < 1500:
        return completion("", "length", reasoning_content="Hm.")
    parts = [{"type": "thinking", "thinking": '{"label": "electrician"}'}]
    status, body = completion(None)
    body["choices"][0]["message"]["content"] = [{"type": "text", "text": json.dumps(GOOD)}, *parts]
    return status, body | {"usage": {"prompt_tokens": 100, "completion_tokens": 1500}}


def test_a_model_that_thinks_gets_room_and_its_tokens_are_told(run, log, caplog):
    caplog.set_level(logging.INFO, "tellwhy")
    with chat_server(thinking) as server:
        teach(run(server.url))
    assert [a.label for a in log.read()] == ["plumber"] * 10 and len(server.requests) == 11
    assert "read 1,000 tokens, and wrote 15,000" in caplog.text


def test_the_users_options_are_sent_and_never_overruled(run, log):
    options = {"max_tokens": 50, "temperature": None, "reasoning_effort": "low"}
    with chat_server(thinking) as server, pytest.raises(TellwhyError, match="cut off"):
        teach(run(server.url, own={"options": options}))
    sent = {(r["max_tokens"], r["reasoning_effort"], "temperature" in r) for r in server.requests}
    assert sent == {(50, "low", False)} and not log.read()
    with pytest.raises(TellwhyError, match="sets 'stream' itself"):
        run(server.url, own={"options": {"stream": True}})


def test_a_row_that_leaves_no_room_for_the_limit_is_alone_in_going_without(run, log):
    def respond(request):
        if IN_ORDER[0]["text"] in last(request) and "max_tokens" in request:
            return error(400, "'max_tokens' is too large. The context length is 4096 tokens.")
        return completion(GOOD)

    with chat_server(respond) as server:
        teach(run(server.url))
    assert len(standing(log)) == 10 == sum("max_tokens" in each for each in server.requests)


def test_rows_for_this_machine_go_through_no_proxy(run, server, monkeypatch):
    with chat_server(lambda _: completion(GOOD)) as proxy:
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        for name in ("HTTP_PROXY", "http_proxy"):
            monkeypatch.setenv(name, proxy.url.removesuffix("/v1"))
        teach(run(server.url))
    assert len(server.requests) == 10 and not proxy.requests


@pytest.mark.parametrize(
    ("url", "is_sent"),
    [
        ("http://teacher.invalid/v1", False),
        ("http://localhost.invalid/v1", False),
        ("https://teacher.invalid/v1", True),
        ("http://[::1]:8080/v1", True),
    ],
)
def test_a_key_never_goes_to_another_machine_over_plain_http(monkeypatch, url, is_sent):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with Chat(Teacher(model="tiny", url=url)) as chat:  # it connects only when it is asked
        assert (chat._client.api_key == KEY) == is_sent
