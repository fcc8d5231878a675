"""The page's server, asked as the page asks it."""

import pytest

import tellwhy
from tellwhy.apps.review import pool
from tellwhy.data.task.answer_log import Answer
from tellwhy.errors import TellwhyError
from tests import tickets
from tests.answers.stores import in_drawn_order
from tests.review.runs import DEBT, INCOME, LOANS, decision, loans, log_of

TAGS = {"labels": ["billing", "delivery", "login"], "multi_label": True}


def test_rows_come_once_each_in_the_order_of_their_keys(opened, tmp_path):
    rows = loans(6)
    page = opened(LOANS, [*rows, rows[0]])
    page.label(6)
    assert page.get("next") is None
    given, state = log_of(tmp_path).read(), page.get("state")
    assert [int(each.row["id"]) for each in given] == [r["id"] for r in in_drawn_order(rows, False)]
    assert (state["answered"], state["distinct_rows"], page.get("rows")["total"]) == (6, 6, 7)
    assert all(answer.random and answer.by == "person" for answer in given)


def test_answers_outlive_a_change_of_the_pool(opened):
    opened().label(5)
    page = opened(LOANS, loans(10)[::-1])
    listed = page.get("rows", which="answered")["rows"]
    assert [row["answer"]["labels"] for row in listed] == [[decision(r["cells"])] for r in listed]
    assert len(listed) == 5 and page.get("next")["key"] not in [row["key"] for row in listed]


def test_a_random_row_shows_neither_a_teachers_label_nor_the_files(opened, tmp_path):
    page = opened(LOANS, [row | {"label": "approve"} for row in loans()])
    first = page.get("next")
    log_of(tmp_path).add([Answer(dict(first["cells"]), "decline", "Too low.", by="an-llm")])
    assert page.get("next") == first and "approve" not in str(first)
    state = page.get("state")
    assert (state["answered"], state["model_labelled"]) == (0, 1)
    assert page.get("rows", which="teacher")["rows"][0]["answer"]["teacher"] == "an-llm"
    assert page.answer(first, "approve")["saved"]["answer"]["teacher"] is None


def test_undo_brings_back_the_earlier_answer_and_then_the_row(opened):
    page = opened()
    row = page.get("next")
    first = page.answer(row, "approve", why=" Steady job. ")["saved"]
    second = page.answer(first, "decline", random=False)["saved"]
    assert second["answer"]["random"] and first["answer"]["explanation"] == "Steady job."
    assert page.post("undo", key=row["key"], seen=second["version"]) == first
    page.post("undo", key=row["key"], seen=first["version"])
    assert page.get("next") == row


def test_a_tab_cannot_replace_or_undo_an_answer_that_it_has_not_seen(opened, tmp_path):
    page = opened()
    row = page.get("next")
    first = page.answer(row, "approve")["saved"]
    page.answer(row, "decline", status=409)
    page.answer(first, "approve", why="Changed.")
    page.post("undo", 409, key=row["key"], seen=first["version"])
    assert [answer.explanation for answer in log_of(tmp_path).read()] == ["", "Changed."]


def test_an_answer_that_the_task_no_longer_allows_is_asked_again(opened, tmp_path):
    page = opened()
    row = page.get("next")
    page.answer(row, "approve")
    (tmp_path / "task.yaml").write_text("labels: [accept, decline]")
    assert "renamed: {approve: accept}" in page.get("state")["problems"][0]
    assert (again := page.get("next"))["key"] == row["key"]
    assert page.answer(again, "accept")["saved"]["answer"]["labels"] == ["accept"]


@pytest.mark.parametrize(
    ("task", "sent", "stored"),
    [
        ("labels: [1, 2]", ["2"], 2),
        ("labels: [true, false]", ["False"], False),
        (TAGS, ["login", "billing"], ["billing", "login"]),
        (TAGS, [], []),
    ],
)
def test_a_label_is_stored_as_the_task_types_it(opened, tmp_path, task, sent, stored):
    page = opened(task)
    assert page.answer(page.get("next"), *sent)["saved"]["answer"]["labels"] == sorted(sent)
    assert repr(log_of(tmp_path).read()[0].label) == repr(stored)


@pytest.mark.parametrize("labels", [["aprove"], [], [""], ["approve", "decline"]])
def test_a_bad_answer_is_refused(opened, tmp_path, labels):
    page = opened()
    assert "label" in page.answer(page.get("next"), *labels, status=422)["detail"]
    assert not log_of(tmp_path).read()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "shop.example:8642"}, 403),
        ({"Origin": "https://shop.example"}, 403),
        ({"Origin": "http://127.0.0.1:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Origin": "http://127.0.0.1:8642"}, 200),
    ],
)
def test_only_the_page_itself_may_post(opened, tmp_path, headers, status):
    page = opened()
    body = {"key": page.get("next")["key"], "labels": ["approve"], "seen": ""}
    response = page.client.post("/api/answer", json=body, headers=headers)
    assert response.status_code == status and len(log_of(tmp_path).read()) == (status == 200)
    assert "default-src 'none'" in response.headers["content-security-policy"]


def test_search_takes_every_word_as_plain_text(opened):
    texts = ["Lost my CARD (again)", "card is fine", "a.c", "abc"]
    page = opened(TAGS, [{"text": text} for text in texts])

    def found(query):
        return [row["cells"][0][1] for row in page.get("rows", query=query)["rows"]]

    assert (found("card"), found("(ag card"), found("a.c")) == (texts[:2], texts[:1], ["a.c"])
    assert found("") == texts


def test_a_preview_gives_the_reading_its_rows_and_how_it_fares(opened, tmp_path):
    page = opened()
    page.label(40)
    [rule] = page.preview("If income is above 30, it is often approve.", before=INCOME)
    assert (rule["method"], rule["condition"]) == ("exact", "income is above 30")
    assert rule["meets"] == sum(row["income"] > 30 for row in loans())
    incomes = [int(answer.row["income"]) for answer in log_of(tmp_path).read()]
    fares = rule["answers"]
    assert [fares["met"], fares["right"]] == [sum(x > cut for x in incomes) for cut in (30, 50)]
    assert fares["against"] and all(row["labels"] == ["decline"] for row in fares["against"])
    [rarely] = page.preview("If income is above 50, it is rarely decline.")
    assert rarely["answers"]["right"] == rarely["answers"]["met"] > 0
    [share] = page.preview("About 5% of the rows are decline.")
    assert (share["method"], share["condition"]) == ("share", "about 5% of the rows")
    [unread] = page.preview("If the horoscope is gloomy, it is decline.")
    assert unread["method"] == "unread" and "horoscope" in unread["problems"][0]
    assert (tmp_path / "task.yaml").read_text() == LOANS


def test_previews_of_text_show_the_words_that_were_met(opened):
    rows = tickets.rows(60)
    page = opened(tickets.TASK, rows, method="elv-est")
    parcels = sum("parcel" in row["text"] for row in rows)
    [keyword] = page.preview('Texts that mention "parcel" are delivery.')
    assert keyword["words"] == [["parcel", parcels]] and keyword["method"] == "exact"
    [guideline] = page.preview("Texts that complain about late parcels are delivery.")
    [described] = page.post("description/preview", label="delivery", after="Late parcels.")
    for rule in (guideline, described):
        assert rule["method"] == "meaning" and rule["words"] == [["parcel", parcels]]


def test_edits_from_two_tabs_both_stand_with_the_comments(opened, tmp_path):
    page, wider = opened(), INCOME.replace("50", "40")
    page.post("explanation", before=INCOME, after=wider)
    page.post("explanation", before=DEBT)
    page.post("description", label="approve", before="", after="Lend.")
    page.post("explanation", after="Everything else is decline.")
    page.post("explanation", after=DEBT)
    saved = (tmp_path / "task.yaml").read_text()
    assert saved.startswith("# The lending policy.") and f"{wider}  # from the handbook" in saved
    texts = [each["written"]["text"] for each in page.get("explanations")["explanations"]]
    assert texts == [wider, DEBT, "Everything else is decline."]

    page.post("explanation", 409, before=INCOME, after=INCOME.replace("50", "60"))
    page.post("description", 409, label="approve", before="", after="Give the loan.")
    refused = page.post("explanation", 422, after={"text": "Rich.", "when": "incom > 5"})
    assert "income" in refused["detail"]
    assert (tmp_path / "task.yaml").read_text() == saved


def test_explanations_in_a_file_of_their_own_are_copied_into_the_task(opened, tmp_path):
    (tmp_path / "rules.txt").write_text(INCOME)
    page = opened("labels: [approve, decline]\nexplanations: rules.txt\n")
    assert page.get("explanations")["file"] == "rules.txt"
    page.post("explanation", after=DEBT)
    listed = page.get("explanations")
    assert [each["written"]["text"] for each in listed["explanations"]] == [INCOME, DEBT]
    assert listed["file"] is None and (tmp_path / "rules.txt").read_text() == INCOME


def test_a_broken_task_file_is_told_of_and_left_alone(opened, tmp_path):
    page = opened()
    (tmp_path / "task.yaml").write_text(broken := "labels: [approve")
    assert "not valid YAML" in page.get("state")["problems"][0]
    page.label(1)
    page.post("description", 422, label="approve", after="Lend.")
    assert (tmp_path / "task.yaml").read_text() == broken


def test_with_no_pool_the_train_rows_are_reviewed(opened, tmp_path):
    assert opened(LOANS, pool=None, train="pool.jsonl").get("state")["rows"] == 120
    with pytest.raises(TellwhyError, match="Add 'pool: FILE'"):
        opened(tickets.TASK, method="elv", pool=None, explained="pool.jsonl")


@pytest.mark.long
def test_retraining_a_table(opened, tmp_path):
    page = opened()
    assert page.get("results") is None
    assert page.train()["estimate"] is None
    page.label(60)
    for row in page.get("rows")["rows"][:20]:
        if not row["answer"]:
            page.answer(row, decision(row["cells"]), random=False)
    log_of(tmp_path).add(
        [Answer(dict(page.get("next")["cells"]), "approve", by="llm", random=True)]
    )
    assert page.get("state")["model"]["is_stale"]

    results = page.train()
    assert results["estimate"]["rows"] == 60 and results["estimate"]["accuracy"]["value"] > 0.9
    assert sum(results["shares"].values()) == pytest.approx(1)
    moved = page.get("rows", which="moved")["rows"]
    assert len(moved) == results["moved"]["total"] > 0
    assert all(row["guess"]["labels"] == [decision(row["cells"])] for row in moved)
    unanswered = next(row for row in moved if not row["answer"])
    assert "income" in page.get(f"rows/{unanswered['key']}/guess")["explanation"]
    folder = page.review.models.latest(page.review.project.now()).folder / "model"
    assert tellwhy.load(folder).predict([{"income": 90, "debt": 90}]) == ["approve"]

    again = opened()
    assert again.get("results") == results and not again.get("state")["model"]["is_stale"]
    assert opened(LOANS, loans(50)).get("results")["estimate"] is None


@pytest.mark.long
def test_a_rows_own_answer_never_helps_its_prediction(opened, tmp_path):
    """Two rules contradict each other on one row, and only its answer could choose between them."""
    rules = ["If branch is 117, it is usually approve.", "If branch is 117, it is often decline."]
    page = opened({"labels": ["approve", "decline"], "explanations": rules})
    [row] = page.get("rows", query="branch:117")["rows"]
    page.answer(row, "decline")
    results = page.train()
    assert results["estimate"]["accuracy"]["value"] == 0


@pytest.mark.long
def test_the_download_has_every_row_though_the_page_holds_fewer(opened, monkeypatch):
    monkeypatch.setattr(pool, "MAX_ROWS", 40)
    page = opened(LOANS, [row | {"note": "=1+1"} for row in loans()])
    page.label(3, lambda _: "decline")
    rows = page.download()
    assert sorted(row["labelled_by"] for row in rows) == [""] * 117 + ["person"] * 3
    assert rows[0]["note"] == "'=1+1"
    page.train()
    rows = page.download()
    for row in rows:
        assert row["label"] == ("decline" if row["labelled_by"] == "person" else row["prediction"])
    listed = page.get("rows")
    assert listed["total"] == 40
    for row in listed["rows"]:
        if not row["answer"]:
            assert (
                "".join(row["guess"]["labels"]) == rows[int(dict(row["cells"])["id"])]["prediction"]
            )


@pytest.mark.long
def test_a_training_that_fails_or_is_stopped_can_be_tried_again(opened, tmp_path):
    page = opened("labels: [approve, decline]")
    assert "no explanations" in page.job("train")["error"]
    page.post("explanation", after=INCOME)
    page.review.models.worker.stop()  # so that the next training has to wait for its imports
    page.post("train")
    page.post("train", 409)
    assert page.post("stop")["job"]["state"] == "stopped"
    assert page.train()["shares"]["approve"] > 0


@pytest.mark.long
def test_a_proposal_is_accepted_only_for_the_task_that_it_was_made_for(opened, tmp_path):
    page = opened(LOANS.replace("50", "20"))
    page.label(80)
    assert page.job("proposals")["error"] is None
    found = page.get("proposals")
    first = found["proposals"][0]
    assert first["fixes"]["count"] > first["breaks"]["count"]
    assert all(row["labels"] == [decision(row["cells"])] for row in first["fixes"]["examples"])
    page.post("proposals/accept", search=found["search"], number=0)
    saved = (tmp_path / "task.yaml").read_text()
    assert all(text in saved for text in first["new"]) and "# from the handbook" in saved
    assert saved != LOANS.replace("50", "20") and page.get("proposals") is None
    page.post("proposals/accept", 409, search=found["search"], number=0)
    assert "a rule was proposed" in page.train()["why_none"]


@pytest.mark.long
def test_retraining_text(opened, word_encoder):
    rows = tickets.rows(150)
    truth = {row["text"]: row["label"] for row in rows}
    keys = {"retrieval": {"model": word_encoder}, "predictor": {"entailment": False}}
    page = opened(tickets.TASK, rows, method="elv-est", **keys)
    page.label(30, lambda cells: truth[dict(cells)["text"]])
    wrong = page.get("next")
    page.answer(wrong, next(k for k in tickets.WORDS if k != truth[dict(wrong["cells"])["text"]]))
    results = page.train()
    assert results["estimate"]["rows"] == 31 and results["estimate"]["accuracy"]["value"] > 0.8
    assert wrong["key"] in [row["key"] for row in results["mistakes"]["rows"]]
    assert results["command"].startswith("tellwhy train ")
    row = page.get("next")
    assert page.get(f"rows/{row['key']}/guess")["labels"] == [truth[dict(row["cells"])["text"]]]
    assert page.get("rows", label="login")["total"] in range(45, 56)
    assert sum(row["prediction"] == row["label"] for row in page.download()) > 140
