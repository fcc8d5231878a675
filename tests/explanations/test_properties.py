"""Random condition trees survive being put into words, and no text at all causes a crash."""

import operator

import numpy as np
import pyarrow as pa
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tellwhy.data.task.definition import load_task
from tellwhy.errors import TellwhyError
from tellwhy.explanations.language.function_words import VOCABULARY
from tellwhy.explanations.rules.conditions import is_exact
from tellwhy.explanations.rules.printing import as_when
from tellwhy.explanations.settling import read_rulebook
from tellwhy.explanations.table.profile import TableProfile, profile_table

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=120,
    suppress_health_check=list(HealthCheck),
)

_random = np.random.default_rng(0)
ROWS = [
    {
        "income": int(_random.integers(0, 100)) * 1000 if _random.random() > 0.1 else None,
        "age": int(_random.integers(18, 80)),
        "region": str(_random.choice(["north", "south", "far east"]))
        if _random.random() > 0.1
        else None,
        "member": str(_random.choice(["yes", "no"])),
    }
    for _ in range(200)
]
TABLE = pa.Table.from_pylist(ROWS)
SETTINGS = {"labels": ["approve", "decline"]}
PROFILE = profile_table([TABLE], load_task(SETTINGS))
COMPARISONS = {
    operator.gt: ["is above {}", "> {}", "exceeds {}", "is more than {}", "is not at most {}"],
    operator.ge: ["is at least {}", ">= {}", "is {} or more", "is greater than or equal to {}"],
    operator.lt: ["is below {}", "< {}", "is less than {}", "is under {}"],
    operator.le: ["is at most {}", "<= {}", "is {} or less", "is no more than {}"],
    operator.eq: ["is {}", "= {}", "equals {}", "is exactly {}"],
    operator.ne: ["is not {}", "!= {}", "is not equal to {}"],
}
FRAMES = ["If {}, then approve.", "Approve when {}.", "They are usually approved if {}."]


def read(explanation, **more):
    return read_rulebook(load_task(SETTINGS | more | {"explanations": [explanation]}), PROFILE)


def leaf(words, column, test):
    """The words, and each row's truth as +1, -1 or 0, worked out in plain Python."""
    return words, np.array(
        [0 if row[column] is None else 2 * test(row[column]) - 1 for row in ROWS]
    )


@st.composite
def comparisons(draw):
    column = draw(st.sampled_from(["income", "age"]))
    number = draw(st.integers(18, 80)) * (1000 if column == "income" else 1)
    written = draw(
        st.sampled_from([f"{number}", f"{number:,}", f"{number / 1000:g}k"][: 2 + (number > 100)])
    )
    if draw(st.integers(0, 5)) == 0:
        words = f"{column} is between {written} and {2 * number}"
        return leaf(words, column, lambda cell: number <= cell <= 2 * number)
    compare = draw(st.sampled_from(list(COMPARISONS)))
    words = draw(st.sampled_from(COMPARISONS[compare])).format(written)
    return leaf(f"{column} {words}", column, lambda cell: compare(cell, number))


@st.composite
def memberships(draw):
    column, known = draw(
        st.sampled_from([("region", ["north", "south", "far east"]), ("member", ["yes", "no"])])
    )
    values = draw(
        st.lists(st.sampled_from(known), min_size=1, max_size=len(known) - 1, unique=True)
    )
    negated = draw(st.booleans())
    words = f"the {column} is {'not ' * negated}{' or '.join(values)}"
    return leaf(words, column, lambda cell: (cell in values) != negated)


def joined(parts):
    def join(word, children):
        words = f" {word} ".join(f"({w})" if w.startswith("[") else w for w, _ in children)
        truths = [truth for _, truth in children]
        return f"[{words}", (np.min if word == "and" else np.max)(truths, axis=0)

    children = st.lists(parts, min_size=2, max_size=3)
    negations = parts.map(lambda part: (f"not ({part[0]})", -part[1]))
    return st.builds(join, st.sampled_from(["and", "or"]), children) | negations


# A leading "[" marks words that need brackets when they are joined to others.
trees = st.recursive(comparisons() | memberships(), joined, max_leaves=6).map(
    lambda tree: (tree[0].replace("[", ""), tree[1])
)


@seeded
@given(trees, st.sampled_from(FRAMES))
def test_a_tree_put_into_words_selects_the_same_rows(tree, frame):
    words, truth = tree
    rulebook = read(frame.format(words))
    if not rulebook.active and not (truth > 0).any():
        return  # a sentence that contradicts itself is left unread
    [reading] = rulebook.active
    assert (reading.labels, reading.negated, is_exact(reading.condition)) == ((0,), False, True)
    np.testing.assert_array_equal(rulebook.exact_truth(TABLE)[:, 0], truth)
    stated = read({"text": "Approve.", "when": as_when(reading.condition, PROFILE)})
    assert stated.active[0].condition == reading.condition


_PIECES = sorted(" ".join(words) for words in VOCABULARY)
_GROUNDED = (
    "income,age,region,member,north,far east,yes,approve,decline,5,50k,30%,1e99,3rd,May 2020,people"
)
soup = st.lists(
    st.sampled_from(_PIECES) | st.sampled_from(_GROUNDED.split(",")), min_size=1, max_size=20
).map(" ".join)
any_text = (soup | st.text(min_size=1, max_size=200)).filter(str.strip)


@seeded
@given(any_text)
def test_any_text_gives_a_reading_or_a_fallback(text):
    rulebook = read({"text": f"{text} x", "label": "approve"} if len(text) % 2 else f"{text} x")
    exact = rulebook.exact_truth(TABLE).astype(np.float32)
    entail, _ = rulebook.evidence(exact, np.zeros((len(TABLE), len(rulebook.clauses)), np.float32))
    assert entail.shape == (len(TABLE), len(rulebook.active))
    for rule in rulebook.active:
        stated = read({"text": "Approve.", "when": as_when(rule.condition, PROFILE)})
        assert stated.active[0].condition == rule.condition


@seeded
@given(any_text)
def test_any_when_is_read_or_refused_with_its_position(text):
    try:
        assert read({"text": "Approve.", "when": text}).exact_truth(TABLE).shape[0] == len(TABLE)
    except TellwhyError as error:
        assert "position" in str(error)


def test_the_longest_texts_are_read_without_overflowing_the_stack():
    for piece in [
        "(",
        "not ",
        "income above 5 and ",
        "approve or decline, ",
        "1,",
        "'",
        "a",
        "income ",
    ]:
        assert len(read(f"Approve if {piece * 5000}"[:5000]).readings) == 1, piece


_CELLS = [
    "",
    "1",
    "2,5",
    "1,000",
    "$3k",
    "10-19",
    ">5",
    "n/a",
    "inf",
    "1e999",
    "3/4/2021",
    "May 2020",
    "yes",
    "9:75",
]


@seeded
@given(
    st.lists(st.sampled_from(_CELLS) | st.text(max_size=12) | st.none(), min_size=1, max_size=30),
    st.integers(1, 7),
)
def test_any_cells_give_one_profile_however_they_are_batched(cells, size):
    table = pa.table({"income": pa.array(cells, pa.string())})
    task = load_task(
        SETTINGS | {"explanations": ["Approve if income is above 2.", "Decline high incomes."]}
    )
    profile = profile_table([table], task)
    batches = [table.slice(start, size) for start in range(0, len(table), size)]
    assert profile_table(batches, task) == profile == TableProfile.from_json(profile.to_json())
    rulebook = read_rulebook(task, profile)
    by_batch = np.concatenate([rulebook.exact_truth(batch) for batch in batches])
    np.testing.assert_array_equal(by_batch, rulebook.exact_truth(table))
