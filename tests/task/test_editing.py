import json

import pytest

from tellwhy.data.task.definition import Explanation, load_task
from tellwhy.data.task.editing import (
    add_explanation,
    editable_text,
    remove_explanation,
    replace_explanation,
    set_description,
    task_of,
)
from tellwhy.errors import TellwhyError

POLICY = """\
# Agreed in March.
labels:   [ yes, no,  007 ]   # codes
explanations:
    # The old ones
    - "Rows with a over 1 are yes."   # keep
    - Rows with a long sentence
      that is wrapped are no.

    - text: Odd rows.  # by hand
      when: a = 3
      label: 007
    - >
      A folded
      one.

# The end
default: no
"""

LAYOUTS = [
    POLICY,
    POLICY.replace("\n", "\r\n"),
    "labels: [a, b]\nexplanations:\n- One.\n- Two.",
    "labels: [a, b]\nexplanations: [One., 'Two, too.', {text: Three., label: a}]  # all\n",
    "labels: [a, b]\nexplanations: [\n  One.,  # first\n  Two.,\n]\n",
    "labels: [a, b]\nexplanations: []  # none yet\ndefault: a\n",
    "labels: [a, b]\nexplanations:  # none yet\ndefault: a\n",
    "labels: [a, b]\nexplanations: null\n",
    "labels:\n  a:\n  b:  # later\n",
    "labels:\n  a: ''\n  b: |\n    Bee.\n\n# done\n",
    "labels:\n  - a: Ay.\n  - b  # bare\n  - [3, Three.]\n  - c:\n",
    "labels:\n  a:  # why\n    Ay.\n  b: Bee.",
    "labels: {a: Ay., b: , c}\n",
    "labels: {a:, b:}\n",
    "{labels: [a, b]}",
    '{"labels": {"a": null, "b": "Bee."}, "explanations": ["One.", "Two."]}',
]
SENTENCES = [
    "Plain words.",
    'It\'s "odd": [a], {b} # c',
    "007",
    "true",
    "- naïve 😀",
    Explanation(text="Stated: so.", when='a = "x"', quantifier=0.7),
]


def comments(text):
    return [line[line.index("# ") :] for line in text.splitlines() if "# " in line]


def as_explanation(sentence):
    return Explanation.model_validate(sentence)


@pytest.mark.parametrize("text", LAYOUTS)
def test_every_edit_of_every_layout_says_what_was_meant_and_keeps_the_comments(text):
    task = task_of(text)
    old = task.explanations
    edits = [(remove_explanation(text, i), old[:i] + old[i + 1 :]) for i in range(len(old))]
    for sentence in SENTENCES:
        new = [as_explanation(sentence)]
        for i in range(len(old) + 1):
            edits.append((add_explanation(text, sentence, i), old[:i] + new + old[i:]))
        for i in range(len(old)):
            edits.append((replace_explanation(text, i, sentence), old[:i] + new + old[i + 1 :]))
    for edited, wanted in edits:
        assert task_of(edited).explanations == wanted
        assert all(comment in edited for comment in comments(text))
        assert edited.count("\r") in (0, edited.count("\n"))
    for label in task.labels:
        for description in [*SENTENCES[:-1], ""]:
            edited = set_description(text, label, description)
            assert task_of(edited).labels == task.labels | {label: description or None}
            assert all(comment in edited for comment in comments(text))


def test_only_the_lines_of_the_change_differ():
    assert replace_explanation(POLICY, 0, "New 😀.") == POLICY.replace(
        "Rows with a over 1 are yes.", "New 😀."
    )
    assert add_explanation(POLICY, "New.") == POLICY.replace("one.\n", "one.\n    - New.\n")
    assert add_explanation(POLICY, "New.", 1) == POLICY.replace("keep\n", "keep\n    - New.\n")
    assert remove_explanation(POLICY, 0) == POLICY.replace('- "Rows with a over 1 are yes."   ', "")
    assert remove_explanation(POLICY, 3) == POLICY.replace(
        "    - >\n      A folded\n      one.\n", ""
    )
    assert set_description(POLICY, "007", "Bond.") == POLICY.replace("007 ]", '007: "Bond." ]')


def test_a_task_in_json_stays_json():
    text = remove_explanation(add_explanation(LAYOUTS[-1], "Three.", 0), 2)
    assert json.loads(set_description(text, "a", "Ay.")) == {
        "labels": {"a": "Ay.", "b": "Bee."},
        "explanations": ["Three.", "One."],
    }


def test_explanations_in_another_file_are_copied_in(tmp_path):
    (tmp_path / "rules.csv").write_text("text,label\nOne.,\nTwo.,a\n")
    path = tmp_path / "task.yaml"
    path.write_text("labels: [a, b]\nexplanations: rules.csv  # shared\ndefault: a\n")
    assert editable_text(path) == (
        "labels: [a, b]\nexplanations:  # shared\n  - One.\n  - text: Two.\n    label: a\n"
        "default: a\n"
    )
    assert task_of(editable_text(path)).explanations == load_task(path).explanations
    with pytest.raises(TellwhyError, match=r"are in rules\.csv"):
        add_explanation(path.read_text(), "Three.")


def test_a_change_that_cannot_be_made_is_refused():
    with pytest.raises(TellwhyError, match="'maybe' is not a label"):
        set_description(POLICY, "maybe", "Unsure.")
    with pytest.raises(TellwhyError, match="'maybe' is not a label"):
        add_explanation(POLICY, Explanation(text="Unsure.", label="maybe"))
    with pytest.raises(TellwhyError, match="the explanation"):
        add_explanation(POLICY, "  ")
    with pytest.raises(TellwhyError, match="no explanation 5"):
        remove_explanation(POLICY, 4)
    with pytest.raises(TellwhyError, match="was not made"):
        set_description("labels:\n  a: &same Words.\n  b: *same\n", "a", "Others.")
