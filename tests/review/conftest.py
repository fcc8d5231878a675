from contextlib import ExitStack

import pytest

from tests.review.page import Page
from tests.review.runs import serving, write_run


@pytest.fixture
def opened(tmp_path):
    """Opens a new run, or with no arguments the one that is there."""
    pages = []

    def open_page(*arguments, name=None, **keys):
        if arguments or keys or not pages:
            write_run(tmp_path, *arguments, **keys)
        pages.append(Page(tmp_path / "run.yaml", name))
        return pages[-1]

    yield open_page
    for page in pages:
        page.review.models.close()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    from tests.review.browsing import CHROMIUM

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def browsed(browser, tmp_path):
    """Serves a new run and opens it in a tab. An error in any tab's scripts fails the test."""
    from tests.review.browsing import tab

    errors = []
    with ExitStack() as stack:
        context = stack.enter_context(browser.new_context())
        context.set_default_timeout(60_000)
        context.on("weberror", lambda each: errors.append(each.error))
        context.on("console", lambda each: "Policy" in each.text and errors.append(each.text))

        def open_page(*arguments, flags=(), **keys):
            run_file = write_run(tmp_path, *arguments, **keys)
            process, address = stack.enter_context(serving(run_file, 0, *flags))
            page = tab(context, address)
            page.server = process
            return page

        yield open_page
    assert not errors
