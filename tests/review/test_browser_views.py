"""Every view tells of one model, and the whole task can be edited."""

import shlex
from collections import Counter

import pytest
from playwright.sync_api import expect

import tellwhy
from tellwhy.answers.store import login_name
from tellwhy.data.task.definition import load_task
from tests import tickets
from tests.answers.stores import give, store_of
from tests.review.browsing import (
    IN_CHROMIUM,
    download,
    move_on,
    read,
    standing,
    train,
    visit,
)
from tests.review.runs import DEBT, INCOME, LOANS, decision, loans

pytestmark = IN_CHROMIUM


def listed(page, name, total):
    """The rows of a list, each as its key and the model's label."""
    page.locator("#lists").get_by_text(name).click()
    if not total:
        expect(page.locator("#listed .empty")).to_be_visible()
        return {}
    expect(page.locator("#listed .pages span")).to_have_text(
        f"1\N{EN DASH}{total} of {total} row{'s' * (total > 1)}"
    )
    lines = page.locator("#listed tbody tr").all()
    return {
        line.locator("a").get_attribute("href")[5:]: line.locator(".guess, .wrong").inner_text()
        for line in lines
    }


@pytest.mark.parametrize("kind", ["table", "text"])
def test_every_view_agrees_with_the_download(
    browsed, tmp_path, word_encoder, kind, tellwhy_command, monkeypatch
):
    if kind == "table":
        rows, keys = [row | {"label": ""} for row in loans(48)], {}
        truth, task = list(map(decision, rows)), LOANS + "default: decline\n"
    else:
        rows, task = tickets.rows(48), tickets.TASK
        truth = [row.pop("label") for row in rows]
        keys = {
            "method": "elv-est",
            "retrieval": {"model": word_encoder},
            "predictor": {"entailment": False},
        }
    page = browsed(task, rows, **keys)
    train(page)
    store, before = store_of(tmp_path / "run.yaml"), download(page)
    keys, labels = store.pool.rows.keys, store.task.classes
    for key, at in list(store.pool.positions.items())[:30]:
        give(store, key, truth[at], login_name())

    for corrected in ([], keys[:4]):
        for key in corrected:
            page.evaluate(f"location.hash = '#row/{key}'")
            expect(page.locator("#known")).to_be_visible()
            page.keyboard.press(str((labels.index(truth[keys.index(key)]) + 1) % len(labels) + 1))
            expect(page.locator("#listed")).to_be_visible()
        expect(page.locator("#status")).not_to_have_text("Up to date")
        train(page)
        after = download(page)
        predicted = {key: row["prediction"] for key, row in zip(keys, after, strict=True)}
        wrong = {
            k: r["prediction"]
            for k, r in zip(keys, after, strict=True)
            if r["label"] != r["prediction"]
        }
        moved = {
            k: predicted[k]
            for k, r in zip(keys, before, strict=True)
            if r["prediction"] != predicted[k]
        }
        assert wrong or not corrected
        for name, wanted in {"Still wrong": wrong, "Moved": moved, "All": predicted}.items():
            page.evaluate("document.getElementById('listed').replaceChildren()")
            assert listed(page, name, len(wanted)) == wanted
        page.get_by_label("Label", exact=True).select_option(labels[0])
        count = Counter(predicted.values())[labels[0]]
        assert set(listed(page, "All", count).values()) == {labels[0]}
        page.get_by_label("Label", exact=True).select_option("")
        before = after

    visit(page, "Results")
    expect(page.locator("#results-view")).to_contain_text("quick stand-in")
    expect(page.locator("#results-view")).to_contain_text(f"It gets {len(wrong)} of your")
    monkeypatch.chdir(tmp_path)
    assert tellwhy_command(*shlex.split(page.locator(".command code").inner_text())[1:])[0] == 0
    assert tellwhy.load("model").predict(rows) == list(predicted.values())


def test_labels_are_renamed_added_and_merged_and_the_answers_follow(browsed, tmp_path):
    page = browsed()
    move_on(page, "1")
    visit(page, "Task")
    expect(page.locator("#describing")).to_contain_text("moves no row")
    page.get_by_label("Description of approve").click()
    page.get_by_label("New name for approve").fill("lend")
    page.keyboard.press("Enter")
    expect(page.locator("#explanations .reading").first).to_contain_text(
        "income is above 50 → lend"
    )
    assert standing(tmp_path) == [("lend", "")]

    page.get_by_label("New label").fill("refer")
    page.keyboard.press("Enter")
    visit(page, "Label")
    page.get_by_text("Take a second look").click()
    expect(page.locator(".label[aria-pressed=true] b")).to_have_text("lend")
    read(page)
    page.keyboard.press("3")
    expect(page.locator("#finished")).to_contain_text("No answer waits")
    expect(page.locator("#recent .chip")).to_have_text(["refer"])

    visit(page, "Task")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_label("Description of refer").click()
    page.get_by_label("Merge refer into").select_option("decline")
    expect(page.locator("#descriptions .title")).to_have_text(["lend", "decline"])
    assert standing(tmp_path) == [("decline", "")]
    assert "# from the handbook" in (tmp_path / "task.yaml").read_text()


def test_rules_are_typed_in_a_row_reordered_and_settled(browsed, tmp_path):
    rows = [row | {"home price": 90 + row["id"], "car price": 200 - row["id"]} for row in loans()]
    page, texts = (
        browsed(LOANS, rows),
        lambda: [e.text for e in load_task(tmp_path / "task.yaml").explanations],
    )
    visit(page, "Task")
    new = page.get_by_label("New explanation")
    new.click()
    typed = ["If the price is above 150, it is decline.", "If branch is 3, it is approve."]
    for text in typed:
        page.keyboard.insert_text(text)
        page.keyboard.press("Enter")
    cards = page.locator("#explanations .editor")
    expect(cards).to_have_count(5)
    assert texts() == [INCOME, DEBT, *typed]

    cards.nth(2).get_by_role("button", name="home price").click()
    expect(cards.nth(2).locator(".reading")).to_contain_text("home price is above 150")
    expect(page.get_by_label("Glossary")).to_have_value("words:\n  price: home price")
    page.get_by_label("Glossary").fill("words:\n  price: car price")
    page.get_by_text("Save the glossary").click()
    expect(cards.nth(2).locator(".reading")).to_contain_text("car price is above 150")

    cards.nth(1).locator("textarea").click()
    cards.nth(1).get_by_label("Move up").click()
    expect(cards.first.locator("textarea")).to_have_value(DEBT)
    cards.first.locator("textarea").fill("")
    page.keyboard.press("Enter")
    expect(cards.first).to_contain_text("Nothing was saved")
    cards.first.get_by_text("State the reading").click()
    expect(cards.first.locator(".help")).to_contain_text("car price")
    assert texts() == [DEBT, INCOME, *typed]
