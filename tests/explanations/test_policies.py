"""Which rule wins: the first, the narrower, or neither."""

import itertools
import random

import numpy as np
import pyarrow as pa
import pytest

import tellwhy
from tellwhy.data.io.yaml_files import write_mapping
from tellwhy.data.task.definition import load_task
from tellwhy.explanations.rules.implication import narrower
from tellwhy.explanations.settling import read_rulebook
from tellwhy.explanations.table.profile import profile_table

LABELS = ["approve", "review", "reject"]
ORDERS = [
    {"sales": sales, "discount": discount, "segment": segment}
    for sales in (50, 500, 5000)
    for discount in (0, 0.3, 0.7)
    for segment in ("Consumer", "Corporate")
]


def rule(label, when, **more):
    return {"text": f"{label}: {when}", "label": label, "when": when, **more}


def model(*explanations, labels=LABELS, **settings):
    return tellwhy.load(task={"labels": labels, "explanations": explanations, **settings})


def policy(row):
    if row["discount"] > 0.5:
        return "review" if row["segment"] == "Corporate" else "reject"
    return "review" if row["sales"] > 1000 else "approve"


@pytest.mark.parametrize("copies", [1, 100])  # many rows are decided once for each pattern
def test_with_first_the_first_rule_that_holds_decides(copies):
    rules = [
        rule("review", "discount > 0.5 and segment = Corporate", quantifier="sometimes"),
        rule("reject", "discount > 0.5"),
        "Everything else is approved.",
        rule("review", "sales > 1000"),
    ]
    explained = model(*rules, combine="first").explain(ORDERS * copies)
    assert [row["prediction"] for row in explained] == [*map(policy, ORDERS)] * copies
    assert explained[0]["explanation"] == "Everything else is approved."
    assert explained[-2]["explanation"] == "reject: discount > 0.5 (discount: 0.7)"


def test_with_first_a_rule_that_only_excludes_lets_later_ones_choose():
    rules = [
        rule("approve", "discount > 0.5", quantifier="never"),
        rule("approve", "segment = Corporate"),
        rule("review", "sales > 100"),
    ]
    rows = [{"sales": 500, "discount": d, "segment": "Corporate"} for d in (0.7, 0)]
    rows.append({"sales": 1, "discount": 0, "segment": "Consumer"})
    assert model(*rules, combine="first").predict(rows) == ["review", "approve", None]


def test_tiers_and_exceptions_win_a_vote_in_any_order():
    rules = [
        rule("review", "sales > 100"),
        rule("reject", "sales > 1000", quantifier="usually"),
        rule("approve", "sales > 1000 and segment = Corporate", quantifier="often"),
    ]
    wanted = [
        {50: "approve", 500: "review"}.get(row["sales"])
        or ("approve" if row["segment"] == "Corporate" else "reject")
        for row in ORDERS
    ]
    for order in itertools.permutations(rules):
        assert model(*order, default="approve").predict(ORDERS) == wanted


def test_everything_else_survives_being_written_out(tellwhy_command, tmp_path):
    task = {"labels": LABELS, "explanations": [rule("reject", "sales > 100"), "Approve the rest."]}
    (tmp_path / "rows.csv").write_text("sales\n5\n500\n")
    write_mapping(task, tmp_path / "task.yaml")
    arguments = "--task", tmp_path / "task.yaml", "--write", tmp_path / "stated.yaml"
    assert tellwhy_command("check", tmp_path / "rows.csv", *arguments)[0] == 0
    labels = tellwhy.predict(tmp_path / "rows.csv", tmp_path / "stated.yaml")
    assert labels == ["approve", "reject"]


def test_everything_else_takes_unknown_rows_but_not_excluded_ones():
    rules = [rule("approve", "sales > 100", negated=True), "Everything else is approved."]
    rows = [{"sales": 5}, {"sales": None}, {"sales": 500}]
    labels = model(*rules, labels=["approve", "reject"]).predict(rows)
    assert labels == ["approve", "approve", "reject"]


@pytest.mark.parametrize("labels", [LABELS, LABELS[::-1]])
def test_the_order_of_labels_breaks_no_tie(labels, caplog):
    rules = [rule("review", "sales > 100"), rule("reject", "discount > 0.5")]
    rows = [{"sales": 500, "discount": 0.7}] * 2
    assert model(*rules, labels=labels).predict(rows) == ["review"] * 2
    assert "equally strong for 2 of the rows" in caplog.text
    never = rule("approve", "sales > 100", negated=True)
    assert model(never, labels=labels).predict(rows) == [None] * 2
    assert "their prediction is empty" in caplog.text
    assert model(never, labels=labels, default="reject").predict(rows) == ["reject"] * 2
    assert "comes first in 'labels:'" not in caplog.text
    model(never, labels=labels, guess=True).predict(rows)
    assert "comes first in 'labels:'" in caplog.text


def test_many_labels_are_decided_as_few_are():
    rules = [rule(f"c{n}", f"sales >= {n * 100}") for n in range(60)]
    rows = [{"sales": sales} for sales in range(0, 6000, 7)]
    labels = model(*rules, labels=[f"c{n}" for n in range(60)]).predict(rows)
    assert labels == [f"c{row['sales'] // 100}" for row in rows]


def random_condition(draw, depth):
    if depth and draw.random() < 0.7:
        parts = [random_condition(draw, depth - 1) for _ in range(draw.randint(2, 3))]
        joined = [" and ".join(parts), " or ".join(parts), f"at least 2 of ({', '.join(parts)})"]
        return f"{draw.choice(['', '', 'not '])}({draw.choice(joined)})"
    return draw.choice(
        [
            f"{draw.choice(['a', 'b', 'a + b'])} {draw.choice(['<', '<=', '>', '=', '!='])} "
            f"{draw.randrange(4)}",
            f"a {draw.choice(['<', '>=', '='])} b",
            f"{draw.choice(['w', 'tags'])} {draw.choice(['in', 'not in'])} "
            f"{draw.sample(['x', 'y', 'x y'], draw.randint(1, 2))}",
            f"w {draw.choice(['contains', 'starts with', 'ends with', 'contains word'])} "
            f"'{draw.choice(['x', 'y', 'x y'])}'",
        ]
    )


def test_a_condition_that_is_called_narrower_selects_no_further_row():
    draw = random.Random(0)
    words, tags = ["x", "y", "x y", "yx", "z", None], [["x"], ["x", "y"], ["z"]]
    cells = itertools.product([*range(5), None], range(5), words, tags)
    table = pa.Table.from_pylist(
        [dict(zip(["a", "b", "w", "tags"], c, strict=True)) for c in cells]
    )
    rules = [rule("review", random_condition(draw, draw.randrange(3))) for _ in range(200)]
    task = load_task({"labels": LABELS, "explanations": rules})
    rulebook = read_rulebook(task, profile_table([table], task))
    holds = rulebook.truth(rulebook.exact_truth(table), None).T > 0
    pairs = np.argwhere(narrower(rulebook.conditions, frozenset(["tags"])))
    assert len(pairs) > 500
    for narrow, broad in pairs:
        assert not (holds[narrow] & ~holds[broad]).any(), (rules[narrow], rules[broad])


SEVERAL = {
    "labels": ["big", "cheap", "plain"],
    "multi_label": True,
    "explanations": [
        rule("big", "sales > 100", quantifier="sometimes"),
        rule("big", "discount > 0.9"),
        rule("cheap", "discount > 0.2"),
        rule("cheap", "discount > 0.2 and segment = Corporate", quantifier="rarely"),
        rule("plain", "sales > 10000", negated=True),
    ],
}


def several(row):
    is_cheap = row["discount"] > 0.2 and row["segment"] != "Corporate"
    return ["big"] * (row["sales"] > 100) + ["cheap"] * is_cheap


def test_each_of_several_labels_is_decided_by_its_own_rules():
    labelling = tellwhy.load(task=SEVERAL)
    assert labelling.predict(ORDERS) == [*map(several, ORDERS)]
    both = {"sales": 500, "discount": 0.3, "segment": "Consumer"}
    [result] = labelling.explain(both)
    assert result["explanation"] == (
        "big: sales > 100 (sales: 500) | cheap: discount > 0.2 (discount: 0.3)"
    )
    assert labelling.predict_proba(both).sum() > 1.5
    with_default = tellwhy.predict(ORDERS, SEVERAL | {"default": "plain"})
    assert with_default == [several(row) or ["plain"] for row in ORDERS]


def test_check_scores_several_labels_and_shows_what_is_overruled():
    checked = tellwhy.check([row | {"label": several(row)} for row in ORDERS], SEVERAL)
    big, _, cheap, exception, _ = checked["explanations"]
    assert (checked["accuracy"], big["accuracy"], exception["accuracy"]) == (1, 1, 1)
    assert (cheap["accuracy"], cheap["overruled"]) == (0.5, pytest.approx(1 / 3))
    assert (big["conflicts"], cheap["conflicts"]) == (0, pytest.approx(1 / 3))


def test_labels_written_as_text_keep_their_zeros():
    rules = [rule("1.1", "sales < 100"), rule("1.10", "sales >= 100")]
    rows = [{"sales": 5, "label": "1.1"}, {"sales": 500, "label": "1.10"}]
    sections = model(*rules, labels=["1.1", "1.10"])
    assert (sections.predict(rows), sections.evaluate(rows)["accuracy"]) == (["1.1", "1.10"], 1)


def test_identical_descriptions_get_a_warning(caplog):
    load_task({"labels": {"a": "It is spam.", "b": "it is spam", "c": None, "d": None}})
    [record] = caplog.records
    assert "'a' and 'b' have the same description" in record.getMessage()
