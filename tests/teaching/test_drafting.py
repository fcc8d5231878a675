import json

import pytest

from benchmarks.simulated_teacher import chat_server, completion

UNREAD = "Applicants who are swimming in it are approved."


@pytest.fixture
def check(tellwhy_command, tmp_path, monkeypatch):
    """Runs `check --teacher` against a teacher that drafts `when`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    (tmp_path / "rows.csv").write_text(
        "income,region,label\n11,north,decline\n73,south,approve\n37,north,\n99,north,approve\n"
    )

    def run(when, *flags, sentences=("If income is below 20, decline.", UNREAD)):
        task = json.dumps({"labels": ["approve", "decline"], "explanations": sentences})
        (tmp_path / "task.yaml").write_text(task)
        with chat_server(lambda _: completion({"when": when})) as server:
            teacher = {"model": "tiny", "url": server.url}
            content = {"method": "elv-est", "task": "task.yaml", "pool": "rows.csv"}
            (tmp_path / "run.yaml").write_text(json.dumps(content | {"teacher": teacher}))
            command = ["check", "rows.csv", "--task", "task.yaml", "--teacher", "run.yaml"]
            result = tellwhy_command(*command, *flags)
        assert (tmp_path / "task.yaml").read_text() == task
        return *result, server.requests

    return run


def test_a_draft_is_shown_with_its_rows_and_only_columns_are_sent(check):
    code, printed, said, [request] = check("income > mean(income)")
    draft = printed.partition("have no effect")[2]
    assert code == 0 and "when: income > mean(income)" in draft and "selects 2 rows" in draft
    assert draft.split()[-4:] == ["2", "73", "4", "99"]
    instructions, sentence = (message["content"] for message in request["messages"])
    assert sentence == UNREAD and "income: number, from 11 to 99" in instructions
    assert "73" not in instructions and "approve" not in instructions
    assert "to 127.0.0.1:" in said and "No row is sent" in said


def test_a_draft_changes_nothing_else(check, tellwhy_command, tmp_path):
    code, printed, _, _ = check("income > 50", "--json", "--strict", "--write", "stated.yaml")
    result = json.loads(printed)
    [draft] = result.pop("drafts")
    assert (draft["number"], draft["count"], draft["rows"]) == (2, 2, [2, 4])
    without = tellwhy_command("check", "rows.csv", "--task", "task.yaml", "--json")[1]
    assert result == json.loads(without) and code == 2
    assert "> 50" not in (tmp_path / "stated.yaml").read_text()


@pytest.mark.parametrize(
    ("when", "problem"),
    [
        ("incom > 50", "Did you mean"),
        ("income >", "Explanation 2"),
        ("label = approve", "label"),
        ("", "no condition"),
        (["income > 50"], "no condition"),
        ('model("they are rich")', "cannot be evaluated exactly"),
    ],
)
def test_a_bad_draft_is_shown_with_its_fault(check, when, problem):
    code, printed, _, _ = check(when)
    assert code == 0 and problem in printed.partition("not usable: ")[2]
    assert "selects" not in printed


def test_a_draft_that_selects_nothing_says_so(check):
    assert "selects 0 rows" in check("income > 500")[1]


def test_nothing_is_sent_if_every_sentence_was_read(check):
    code, _, said, requests = check("always", sentences=["If income is below 20, decline."])
    assert code == 0 and "nothing is sent" in said and not requests


def test_the_run_must_name_a_teacher(tellwhy_command, loans, tmp_path):
    (run := tmp_path / "run.yaml").write_text("{method: elv-est, task: t.yaml, pool: p.csv}")
    code, _, said = tellwhy_command("check", loans / "rows.jsonl", "--teacher", run)
    assert code == 2 and "names no teacher" in said
