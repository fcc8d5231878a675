"""The page's server, while people, the task and the pool change under it."""

import time

import pytest

from tellwhy.data.task.definition import load_task
from tests import tickets
from tests.review.runs import DEBT, INCOME, LOANS, decision, loans, log_of, standing


def rules_of(page):
    return [each["rules"][0] for each in page.get("explanations")["explanations"]]


def test_two_people_who_disagree_dispute_a_row_until_one_settles_it(opened, tmp_path):
    first, second = opened(name="first"), opened(name="second")
    row = first.answer(first.get("next"), "approve")["saved"]
    second.post("undo", 422, key=row["key"], seen=row["version"])
    disputed = second.answer(row, "decline", random=False)["saved"]
    assert first.get("state")["disputed"] == 1 and not standing(tmp_path)
    settled = first.answer(disputed, "approve", random=False)["saved"]
    assert second.get("state")["agreements"] == [[["first", "second"], 0, 1]]
    assert [each.label for each in standing(tmp_path).values()] == ["approve"]
    assert first.post("undo", key=row["key"], seen=settled["version"])["disputed"]


def test_a_damaged_line_and_a_conflict_are_told_on_the_page(opened, tmp_path):
    page, file = opened(), log_of(tmp_path).path
    file.write_text('{"row": \n')
    page.label(1)
    assert "line 1 is damaged" in page.get("state")["problems"][0]
    row = page.get("next")
    file.write_text(text := f"{file.read_text()}\n=======")
    assert "conflict marker" in page.answer(row, "approve", status=422)["detail"]
    assert "conflict marker" in page.get("state")["problems"][0] and file.read_text() == text


def test_every_cell_and_every_repeated_row_can_be_found(opened):
    rows = [
        {"id": f"08{at}", "debt ratio": 7 * (at > 7), "note": "" if at else "7"} for at in range(10)
    ]
    page = opened(LOANS, rows)
    [row] = page.get("rows", query="088")["rows"]
    assert row["cells"] == [["id", "088"], ["debt ratio", "7"], ["note", ""]]
    totals = [page.get("rows", query=each)["total"] for each in ("7", "note:7", '"debt ratio":7')]
    assert totals == [4, 1, 2]


def test_a_rule_that_is_overruled_says_by_which(opened):
    page = opened(LOANS + "combine: first\n")
    [rule] = page.preview("If income is above 70, it is decline.")
    holding = sum(row["income"] > 70 for row in loans())
    assert (rule["meets"], rule["overruled"]) == (0, {"rows": holding, "by": 1})


def test_a_reworded_quantifier_replaces_the_stated_one(opened):
    told = {"text": INCOME, "quantifier": "rarely"}
    page = opened({"labels": ["approve", "decline"], "explanations": [told]})
    page.post(
        "explanation", before=told, after=(told := told | {"text": INCOME.replace("50", "40")})
    )
    assert rules_of(page)[0]["strength"].startswith("rarely")
    page.post(
        "explanation", before=told, after=told | {"text": INCOME.replace("usually", "always")}
    )
    assert rules_of(page)[0]["strength"].startswith("always")


def test_one_broken_when_is_mended_beside_another(opened):
    told = [{"text": name, "label": "approve", "when": f"{name} > 5"} for name in ("incom", "dept")]
    page = opened({"labels": ["approve", "decline"], "explanations": told})
    page.post("explanation", before=told[0], after=told[0] | {"when": "income > 5"})
    mended, broken = rules_of(page)
    assert mended["method"] == "exact" and "dept" in broken["problems"][0]
    page.post("explanation", 422)


def test_the_page_follows_a_file_of_explanations_and_writes_through_a_link(opened, tmp_path):
    (tmp_path / "rules.txt").write_text(INCOME)
    (tmp_path / "task.yaml").symlink_to(tmp_path / "shared.yaml")
    page = opened("labels: [approve, decline]\nexplanations: rules.txt\n")
    (tmp_path / "rules.txt").write_text(f"{INCOME}\n{DEBT}")
    assert len(rules_of(page)) == 2
    page.post("description", label="approve", after="Lend.")
    assert (tmp_path / "task.yaml").is_symlink() and "Lend." in (
        tmp_path / "shared.yaml"
    ).read_text()


def test_a_renamed_label_keeps_what_its_sentences_mean(opened, tmp_path):
    told = [
        "If debt is above 60, it is usually debt.",
        "Rows with an income above 50 are approved.",
    ]
    page = opened({"labels": ["approve", "debt"], "default": "debt", "explanations": told})
    before = [(rule["condition"], rule["strength"]) for rule in rules_of(page)]
    page.post("label", before="debt", after="risky")
    page.post("label", before="approve", after="lend")
    assert [(rule["condition"], rule["strength"]) for rule in rules_of(page)] == before
    assert [rule["outcome"] for rule in rules_of(page)] == ["risky", "lend"]
    assert load_task(tmp_path / "task.yaml").explanations[0].text.endswith("usually risky.")


@pytest.mark.long
def test_a_guess_in_view_cannot_raise_the_estimate_and_the_page_follows_the_pool(opened, tmp_path):
    page = opened(LOANS, [row | {"label": "decline"} for row in loans()])
    page.label(
        40, lambda cells: "approve" if int(dict(cells)["branch"]) % 4 == 0 else decision(cells)
    )
    results = page.train()
    assert results["mistakes"]["rows"]
    for row in results["mistakes"]["rows"]:
        page.answer(row, *row["guess"]["labels"], random=False)
    row = page.get("next")
    guess = page.get(f"rows/{row['key']}")["guess"]["labels"]
    assert row["is_blind"] and not page.get("next")["is_blind"]
    page.answer(row, *guess)
    assert page.train()["estimate"]["accuracy"] == results["estimate"]["accuracy"]

    rows = page.download()
    assert {row["label"] for row in rows if row["labelled_by"] == "person"} == {
        "approve",
        "decline",
    }
    assert {row["label"] for row in rows if row["labelled_by"] == "file"} == {"decline"}
    assert "tellwhy_label" not in rows[0]

    tickets.write(tmp_path / "pool.jsonl", [{"id": 500, "income": 99, "debt": 0}, *loans()])
    while (state := page.get("state"))["model"]["predicted"] < 121:
        assert not state["job"]["error"]
        time.sleep(0.05)
    assert (state["rows"], state["answered"], state["model"]["is_stale"]) == (121, 41, True)
    assert page.get("rows")["rows"][0]["guess"]["labels"] == ["approve"]
    assert opened().get("state")["model"]["predicted"] == 121
    assert page.train()["estimate"]["rows"] == 40

    log_of(tmp_path).path.unlink()
    assert "learnt from answers" in page.job("train")["error"]


@pytest.mark.long
def test_a_download_may_be_the_next_pool(opened):
    earlier = {"label": "ok", "prediction": "ok", "confidence": 0.9}
    rows = [
        row | earlier | {"labelled_by": "prediction" if at else "person"}
        for at, row in enumerate(loans())
    ]
    page = opened(LOANS + "renamed: {ok: approve}\n", rows)
    assert not {"prediction", "confidence", "labelled_by"} & dict(page.get("next")["cells"]).keys()
    page.train()
    first, *others = page.download()
    assert (first["label"], first["labelled_by"]) == ("approve", "file")
    assert all(row["label"] == row["prediction"] for row in others)
    assert not any(name.startswith("tellwhy_") for name in first)
