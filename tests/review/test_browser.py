"""The page in Chromium, served by the real command."""

import pytest
from playwright.sync_api import expect

from tellwhy.data.task.answer_log import Answer
from tests.review.browsing import (
    IN_CHROMIUM,
    TEXTS,
    download,
    label_loans,
    move_on,
    read,
    standing,
    tab,
    train,
    visit,
)
from tests.review.runs import DEBT, INCOME, LOANS, decision, loans, log_of, serving

pytestmark = IN_CHROMIUM


def test_labelling_from_the_keyboard_with_why_skip_and_undo(browsed, tmp_path):
    page = browsed()
    page.keyboard.type("?Has 2 jobs?")
    page.keyboard.press("Enter")
    first = move_on(page, "1")
    skipped = move_on(page, "ArrowRight")
    move_on(page, "2")
    assert standing(tmp_path) == [("approve", "Has 2 jobs?"), ("decline", "")]
    for _ in range(2):
        move_on(page, "ArrowLeft")
    expect(page.locator("#row")).to_have_text(skipped)
    move_on(page, "ArrowLeft")
    expect(page.locator("#row")).to_have_text(first)
    expect(page.locator("#why")).to_have_value("Has 2 jobs?")
    assert standing(tmp_path) == []


def test_a_nested_text_is_shown_as_the_rows_text(browsed):
    rows = [{"data": row | {"source": "mail"}} for row in TEXTS]
    page = browsed({"labels": ["a", "b"], "text": "data.text"}, rows, method="elv-est")
    assert {"text": page.locator("#row .prose").inner_text()} in TEXTS
    expect(page.locator("#row dt")).to_have_text("data.source")


def test_skipped_rows_come_back_at_the_end(browsed):
    page = browsed({"labels": ["a", "b"]}, TEXTS[:2], method="elv-est")
    skipped = move_on(page, "ArrowRight")
    read(page)
    page.keyboard.press("1")
    page.get_by_text("Go through them").click()
    expect(page.locator("#row")).to_have_text(skipped)
    read(page)
    page.keyboard.press("2")
    expect(page.locator("#finished")).to_contain_text("Every row is answered")


def test_one_of_77_labels_is_found_by_typing(browsed, tmp_path):
    page = browsed({"labels": [f"topic_{at}" for at in range(77)]}, TEXTS, method="elv-est")
    page.keyboard.type("no such")
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    page.keyboard.type("topic 7")
    page.keyboard.press("ArrowDown")
    move_on(page, "Enter")
    assert standing(tmp_path) == [("topic_70", "")]


@pytest.mark.parametrize(("count", "keys"), [(4, "31"), (40, "tag 2\ntag 0\n")])
def test_tags(browsed, tmp_path, count, keys):
    task = {"labels": [f"tag {at}" for at in range(count)], "multi_label": True}
    page = browsed(task, TEXTS, method="elv-est")
    page.keyboard.type(keys)
    move_on(page, "Enter")
    move_on(page, "Enter")
    assert standing(tmp_path) == [(["tag 0", "tag 2"], ""), ([], "")]


def test_the_loop_from_labels_to_a_download_in_a_narrow_window(browsed, tmp_path):
    page = browsed()
    page.set_viewport_size({"width": 360, "height": 700})

    def fits():
        return page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    visit(page, "Results")
    expect(page.locator("#results-view")).to_contain_text("No model yet")
    train(page)
    expect(page.locator("#results-view")).to_contain_text("Unknown")
    visit(page, "Label")
    expect(page.locator("#known")).to_be_hidden()
    label_loans(page, 12)
    expect(page.locator("#recent")).to_contain_text("The model agrees")
    assert fits()

    visit(page, "Task")
    page.get_by_label("Explanation", exact=True).first.fill(wider := INCOME.replace("50", "20"))
    expect(page.locator(".editor.open")).to_contain_text("income is above 20 → approve")
    expect(page.locator(".editor.open")).to_contain_text("You answered otherwise here")
    assert fits()
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_contain_text("Saved")
    assert (tmp_path / "task.yaml").read_text() == LOANS.replace(INCOME, wider)

    train(page)
    visit(page, "Results")
    expect(page.locator("#results-view")).to_contain_text("From 12 rows drawn at random")
    assert fits()
    page.get_by_text("See the rows").last.click()
    page.locator("#listed tr", has=page.locator("td:first-child:empty")).first.click()
    expect(page.locator("#known")).to_contain_text("Model")
    read(page)
    page.keyboard.press("2")
    expect(page.locator("#listed")).to_be_visible()
    assert [each.random for each in log_of(tmp_path).read()] == [True] * 12 + [False] and fits()
    assert [row["labelled_by"] for row in download(page)].count("person") == 13


def test_proposals_are_offered_one_at_a_time(browsed, tmp_path):
    page = browsed(draft := LOANS.replace("50", "20"))
    rows = [{name: str(cell) for name, cell in row.items()} for row in loans()]
    log_of(tmp_path).add(Answer(row, decision(row)) for row in rows)
    visit(page, "Task")
    page.get_by_text("Propose changes").click()
    offered = page.locator("#proposals :is(del, ins)")
    first = offered.first.text_content()
    page.get_by_role("button", name="Dismiss").click()
    expect(offered.first).not_to_have_text(first)
    assert (tmp_path / "task.yaml").read_text() == draft
    page.reload()
    expect(offered.first).not_to_have_text(first)
    page.get_by_role("button", name="Accept").click()
    expect(page.locator("#toast")).to_contain_text("Saved")
    assert first in (saved := (tmp_path / "task.yaml").read_text()) and saved != draft


def test_two_tabs_do_not_overwrite_each_other(browsed, tmp_path):
    one = browsed()
    other = tab(one.context, one.url)
    one.keyboard.type("?Steady job.\n")
    move_on(one, "1")
    other.keyboard.press("2")
    expect(other.locator("#refusal")).to_contain_text(
        "Another tab has answered this row: approve Why: “Steady job.”"
    )
    assert standing(tmp_path) == [("approve", "Steady job.")]
    other.get_by_text("Use mine").click()
    expect(other.locator("#refusal")).to_be_hidden()
    assert standing(tmp_path) == [("decline", "")]

    drafts = {one: DEBT.replace("60", "70"), other: DEBT.replace("60", "80")}
    for page, draft in drafts.items():
        visit(page, "Task")
        page.get_by_label("Explanation", exact=True).nth(1).fill(draft)
    one.keyboard.press("Enter")
    expect(other.locator("#explanations")).to_contain_text("debt is above 70")
    other.keyboard.press("Enter")
    expect(other.locator(".editor.open")).to_contain_text("Save again to add yours")
    assert (tmp_path / "task.yaml").read_text() == LOANS.replace(DEBT, drafts[one])
    other.keyboard.press("Enter")
    expect(one.locator("#explanations")).to_contain_text("debt is above 80")
    assert all(draft in (tmp_path / "task.yaml").read_text() for draft in drafts.values())


def test_markup_in_rows_and_labels_stays_text(browsed):
    markup = "<b id=made>bold</b> &amp; (more"
    task = {"labels": {markup: markup, "plain": None}, "explanations": [f"{markup} is plain."]}
    page = browsed(
        task, [{"text": f"{markup} {at}", markup: markup} for at in range(3)], method="elv-est"
    )
    expect(page.locator("#row")).to_contain_text(markup)
    move_on(page, "1")
    expect(page.locator("#recent")).to_contain_text(markup)
    visit(page, "Task")
    page.get_by_label(f"Description of {markup}").click()
    expect(page.locator(".editor.open .details")).to_contain_text(markup)
    visit(page, "Rows")
    page.get_by_label("Search the rows").fill("(more")
    expect(page.locator("#listed mark")).to_have_text(["(more"] * 3)
    assert page.locator("#made").count() == 0


def test_with_the_server_gone_the_row_stays_until_it_is_back(browsed, tmp_path):
    page = browsed()
    page.server.kill()
    page.server.wait()
    page.keyboard.press("1")
    expect(page.locator("#refusal")).to_contain_text("Nothing was saved")
    expect(page.locator("#banners")).to_contain_text("The server does not answer")
    with serving(tmp_path / "run.yaml", page.url.split(":")[2].strip("/")):
        expect(page.locator("#banners")).to_be_hidden()
        move_on(page, "1")
    assert standing(tmp_path) == [("approve", "")]
