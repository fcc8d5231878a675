import pytest

from tellwhy.data.task.editing import move_explanation, task_of
from tellwhy.data.task.glossary_editing import add_to_glossary, glossary_text, set_glossary
from tellwhy.data.task.label_editing import add_label, rename_label
from tellwhy.errors import TellwhyError

RULES = "explanations:\n  - One.  # kept\n  - text: Two.\n    label: a\n  - Three."
FORMS = [
    f"labels: [a, b, c]\n{RULES}",
    f"labels:\n  - a\n  - b: Bees.\n  - [c, Seas.]\nglossary:\n{RULES}\n",
    f"labels:\n  a:\n  b: Bees.\n  c:\nglossary:\n  words:\n    old: x\n{RULES}\n".replace(
        "\n", "\r\n"
    ),
    f"labels: {{a: , b: Bees., c: }}\nglossary: {{rows: [loan]}}\n{RULES}\n",
    '{"labels": ["a", "b", "c"], '
    '"explanations": ["One.", {"text": "Two.", "label": "a"}, "Three."]}',
]


@pytest.mark.parametrize("text", FORMS)
def test_labels_are_added_renamed_and_merged_in_every_form_of_file(text):
    edited = rename_label(add_label(text, "d: new"), "a", "007")
    edited = rename_label(rename_label(edited, "c", "b"), "007", "a")
    task = task_of(edited)
    assert task.classes == ["a", "b", "d: new"] and task.renamed == {"c": "b", "007": "a"}
    assert task_of(rename_label(edited, "a", "d: new")).classes == ["b", "d: new"]
    assert ("# kept" in edited) == ("# kept" in text)
    with pytest.raises(TellwhyError, match="already names the label 'b'"):
        add_label(edited, "c")


def test_a_merged_label_brings_its_description():
    assert task_of(rename_label(FORMS[1], "c", "b")).labels["b"] == "Bees. Seas."


@pytest.mark.parametrize("text", FORMS)
@pytest.mark.parametrize(("at", "to", "order"), [(0, 1, "Two One Three"), (2, 0, "Three One Two")])
def test_an_explanation_moves_with_its_comment(text, at, to, order):
    edited = move_explanation(text, at, to)
    assert [each.text[:-1] for each in task_of(edited).explanations] == order.split()
    assert ("One.  # kept" in edited) == ("# kept" in text)


@pytest.mark.parametrize("text", FORMS)
def test_the_glossary_is_edited_and_added_to(text):
    before = task_of(text).glossary
    added = task_of(add_to_glossary(text, "{words: {debt: debt ratio}, rows: [case]}")).glossary
    assert (added.words, added.rows) == (
        before.words | {"debt": "debt ratio"},
        [*before.rows, "case"],
    )
    edited = set_glossary(text, written := "words:\n  # ours\n  rich: income > 5")
    assert task_of(edited).glossary.words == {"rich": "income > 5"}
    assert glossary_text(edited) == written or text.startswith("{")
    assert not glossary_text(set_glossary(edited, ""))
