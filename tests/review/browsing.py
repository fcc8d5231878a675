"""Using the page in Chromium, as a person would."""

import csv
import io
import shutil

import pytest
from playwright.sync_api import expect

from tests.review import runs
from tests.review.runs import decision

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
IN_CHROMIUM = [
    pytest.mark.long,
    pytest.mark.skipif(not CHROMIUM, reason="needs Chromium: apt-get install chromium"),
]
expect.set_options(timeout=60_000)

TEXTS = [{"text": f"message number {at}"} for at in range(30)]


def tab(context, address):
    page = context.new_page()
    page.goto(address)
    expect(page.locator("#question")).to_be_visible()
    return page


def read(page):
    """The page takes no answer for a row that has only just come."""
    page.wait_for_timeout(320)


def move_on(page, key):
    """Presses a key, and waits for another row."""
    read(page)
    before = page.locator("#row").text_content()
    page.keyboard.press(key)
    expect(page.locator("#row")).not_to_have_text(before)
    return before


def label_loans(page, count):
    for _ in range(count):
        cells = zip(
            *(page.locator(f"#row {tag}").all_inner_texts() for tag in ("dt", "dd")), strict=True
        )
        move_on(page, "1" if decision(cells) == "approve" else "2")


def visit(page, view):
    page.locator("nav").get_by_text(view).click()


def train(page):
    page.locator("#train").click()
    expect(page.locator("#status")).to_have_text("Up to date")


def standing(folder):
    return [(each.label, each.explanation) for each in runs.standing(folder).values()]


def download(page):
    visit(page, "Rows")
    with page.expect_download() as coming:
        page.get_by_text("Download all").click()
    return list(csv.DictReader(io.StringIO(coming.value.path().read_text())))
