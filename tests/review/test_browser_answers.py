"""No key or click answers a row that nobody has read, or loses an answer."""

from playwright.sync_api import expect

from tellwhy.data.task.answer_log import Answer
from tests.review.browsing import IN_CHROMIUM, TEXTS, move_on, read, standing, visit
from tests.review.runs import loans, log_of

pytestmark = IN_CHROMIUM

TAGS = {"labels": ["red", "green", "blue"], "multi_label": True}
MANY = {"labels": [f"topic {at}" for at in range(77)]}


def test_a_double_press_gives_one_answer_and_a_label_that_is_a_digit_has_that_key(
    browsed, tmp_path
):
    page = browsed({"labels": [0, 1]}, TEXTS, method="elv-est")
    box = page.locator(".label").first.bounding_box()
    for clicks in (1, 2):
        page.mouse.move(box["x"] + 9, box["y"] + 9)
        page.mouse.down(click_count=clicks)
        page.mouse.up(click_count=clicks)
        expect(page.locator("#tally b")).to_have_text("1")
    read(page)
    # The second press comes as the next row shows, however slow the machine is.
    page.evaluate(
        """new MutationObserver((_, own) => {
          own.disconnect();
          const press = new KeyboardEvent("keydown", {key: "1", bubbles: true});
          setTimeout(() => document.body.dispatchEvent(press));
        }).observe(document.getElementById("row"), {childList: true})"""
    )
    page.keyboard.press("1")
    expect(page.locator("#toast")).to_contain_text("not answered yet")
    expect(page.locator("#tally b")).to_have_text("2")
    assert standing(tmp_path) == [(0, ""), (1, "")]


def test_tags_and_their_reason_outlast_undo_a_detour_and_a_reload(browsed, tmp_path):
    page = browsed(TAGS, TEXTS, method="elv-est")
    picked = page.locator(".label[aria-pressed=true] b")
    page.keyboard.type("13?Both.\n")
    first = move_on(page, "Enter")
    assert standing(tmp_path) == [(["red", "blue"], "Both.")]

    page.keyboard.press("2")
    page.locator("#recent a").click()
    expect(page.locator("#row")).to_have_text(first)
    page.keyboard.press("ArrowLeft")
    expect(picked).to_have_text(["green"])
    assert len(standing(tmp_path)) == 1

    page.reload()
    page.locator("#undo").click()
    expect(page.locator("#toast")).to_contain_text("“red, blue” is undone")
    expect(picked).to_have_text(["red", "blue"])
    expect(page.locator("#why")).to_have_value("Both.")
    assert standing(tmp_path) == []
    page.locator("#confirm").click()
    expect(page.locator("#tally")).to_contain_text("1 of the 30 random rows")


def test_among_many_tags_the_arrows_move_and_a_typed_one_is_saved(browsed, tmp_path):
    page = browsed(MANY | {"multi_label": True}, TEXTS, method="elv-est")
    page.keyboard.type("topic 41")
    page.locator("#confirm").click()
    expect(page.locator("#tally b")).to_have_text("1")
    for key in ("ArrowLeft", "ArrowRight", "ArrowRight", "ArrowLeft"):
        page.keyboard.press(key)
    expect(page.locator(".label.highlighted")).to_have_text("topic 1")
    assert standing(tmp_path) == [(["topic 41"], "")]


def test_a_dispute_is_settled_on_the_page(browsed, tmp_path):
    row = {name: str(cell) for name, cell in loans()[0].items()}
    said = {"first": "approve", "second": "decline"}
    log_of(tmp_path).add(
        Answer(row, label, f"By {name}.", name=name) for name, label in said.items()
    )
    page = browsed(flags=["--name", "third"])
    expect(page.locator("#agreement")).to_contain_text("first and second agree on 0 of 1 row")
    assert standing(tmp_path) == []
    page.get_by_text("Settle").click()
    expect(page.locator("#known")).to_contain_text("firstapproveBy first.seconddeclineBy second.")
    page.keyboard.press("2")
    expect(page.locator("#finished")).to_contain_text("No row is disputed")
    assert standing(tmp_path) == [("decline", "By second.")]
    assert log_of(tmp_path).read()[-1].name == "third"


def test_in_a_small_window_the_row_and_a_refusal_are_in_view(browsed):
    page = browsed(
        {"labels": {f"label {at}": "It means that. " * 9 for at in range(9)}},
        TEXTS,
        method="elv-est",
    )
    page.set_viewport_size({"width": 400, "height": 600})
    before = page.locator("#row").text_content()
    page.locator(".label").last.click()
    expect(page.locator("#row")).not_to_have_text(before)
    expect(page.locator("#row .prose")).to_be_in_viewport(ratio=1)
    page.server.kill()
    page.server.wait()
    read(page)
    page.keyboard.press("1")
    expect(page.locator("#refusal .notice")).to_be_in_viewport(ratio=1)


def test_a_text_is_shown_as_it_is(browsed):
    texts = ["@user مرحبا بالعالم", '{"a": 1}', ""]
    rows = [{"id": at, "explanation": text} for at, text in enumerate(texts)]
    page = browsed({"labels": ["a", "b"], "text": "explanation"}, rows, method="elv-est")
    shown = {}
    for at in range(3):
        prose = page.locator("#row .prose")
        shown[prose.inner_text()] = prose.get_attribute("dir")
        if at < 2:
            move_on(page, "ArrowRight")
    assert shown == {texts[0]: "rtl", texts[1]: "ltr", "This row has no text.": None}


def test_a_keyword_is_marked_only_as_a_word_and_a_link_to_a_list_clears_the_search(browsed):
    task = {"labels": ["chat", "mail"], "explanations": ['Texts that mention "u" are chat.']}
    page = browsed(task, [{"text": "thank you, see u"}], method="elv-est")
    visit(page, "Task")
    page.get_by_label("Explanation", exact=True).click()
    expect(page.locator(".editor.open mark")).to_have_text(["u"])
    visit(page, "Rows")
    page.get_by_label("Search the rows").fill("nothing like it")
    expect(page.locator("#listed")).to_contain_text("No row matches")
    visit(page, "Label")
    page.locator(".label").first.click()
    page.get_by_text("See the rows").click()
    expect(page.locator("#listed")).to_contain_text("thank you")
