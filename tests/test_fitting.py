"""`fit` and `save`: once fitted, a row's result depends on that row alone."""

import csv
import json
import random
from datetime import date, timedelta
from pathlib import Path

import pandas
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import tellwhy
from tellwhy import TellwhyError
from tellwhy.data.io.yaml_files import write_mapping
from tellwhy.explanations import settling
from tellwhy.loader.opening import open_model

LABELS = ["approve", "review", "reject"]
TASK = {
    "labels": LABELS,
    "weighing": "agreement",
    "today": "2026-12-25",
    "explanations": [
        "Review all Technology orders except Accessories.",
        "Orders with high sales are usually approved.",
        "Reject if discount is over 50%.",
        {"text": "Old.", "label": "reject", "when": "days(ordered, today) > 600"},
        {"text": "Thin.", "label": "review", "when": "profit / sales < median(profit / sales)"},
        {"text": "Best.", "label": "approve", "when": "profit > mean(profit by category) and paid"},
    ],
}
KINDS = {"Technology": ["Phones", "Accessories"], "Furniture": ["Tables", "Chairs"]}


def orders(count, seed):
    draw = random.Random(seed)

    def perhaps(cell):
        return cell if draw.random() > 0.1 else None

    return [
        {
            "category": (category := draw.choice(list(KINDS))),
            "kind": draw.choice(KINDS[category]),
            "sales": perhaps(draw.randrange(0, 900, 50)),
            "profit": perhaps(round(draw.uniform(-50, 200), 2)),
            "discount": perhaps(draw.choice([0, 0.2, 0.7, 1])),
            "ordered": perhaps(date(2026, 12, 25) - timedelta(draw.randrange(900))),
            "paid": perhaps(draw.random() < 0.5),
        }
        for _ in range(count)
    ]


def results(model, rows):
    return [{**row, "explanation": str(row["explanation"])[:5]} for row in model.explain(rows)]


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    in_memory = tellwhy.load(task=TASK, strict=True).fit(orders(200, 0))
    in_memory.save(folder)
    return in_memory, tellwhy.load(folder), folder


def in_each_form(rows, folder):
    with (folder / "rows.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    filled = ({name: cell for name, cell in row.items() if cell is not None} for row in rows)
    (folder / "rows.jsonl").write_text("\n".join(json.dumps(row, default=str) for row in filled))
    pq.write_table(pa.Table.from_pylist(rows), folder / "rows.parquet")
    return [folder / f"rows.{ending}" for ending in ("csv", "jsonl", "parquet")]


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=15,
    suppress_health_check=list(HealthCheck),
)
@given(st.integers(1, 25), st.integers(1, 10**6), st.integers(2, 9))
def test_a_fitted_result_depends_on_its_row_alone(fitted, tmp_path, count, seed, size):
    in_memory, model, _ = fitted
    rows = orders(count, seed)
    wanted = results(in_memory, rows)
    assert [results(model, row)[0] for row in rows] == wanted
    batches = (rows[start : start + size] for start in range(0, count, size))
    assert [result for batch in batches for result in results(model, batch)] == wanted
    order = random.Random(seed).sample(range(count), count)
    assert results(model, [rows[at] for at in order]) == [wanted[at] for at in order]
    assert results(model, rows + orders(1000, 1))[:count] == wanted
    for path in in_each_form(rows, tmp_path):
        assert results(model, path) == wanted, path.name
    frame = pandas.DataFrame(rows)
    assert model.predict(frame).tolist() == [row["prediction"] for row in wanted]
    assert (model.predict_proba(frame).to_numpy() == model.predict_proba(rows)).all()


def test_unfitted_results_depend_on_neither_order_nor_format(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("tellwhy.explanations.table.profile.SAMPLE_ROWS", 100)
    monkeypatch.setattr(settling, "WEIGHING_ROWS", 50)
    model, rows = tellwhy.load(task=TASK), orders(300, 0)
    wanted = results(model, rows)
    assert {row["prediction"] for row in wanted} >= set(LABELS)
    assert results(model, rows[::-1])[::-1] == wanted
    for path in in_each_form(rows, tmp_path):
        assert results(model, path) == wanted, path.name
    assert 'usually approved.") takes its cut-off from these rows (sales is at least' in caplog.text


def test_nothing_is_said_of_fitting_where_it_did_not_matter(fitted, caplog):
    tellwhy.predict(orders(9, 0), {"labels": LABELS, "explanations": TASK["explanations"][2:3]})
    fitted[1].predict(orders(9, 0))
    assert "tellwhy fit" not in caplog.text


@pytest.mark.parametrize("told", [TASK["explanations"][1], TASK["explanations"][4]])
def test_what_one_row_cannot_settle_is_unread(told, caplog):
    task, row = {"labels": LABELS, "explanations": [told]}, {"sales": 800, "profit": 1}
    assert tellwhy.predict(row, task, strict=False) == [None]
    assert "Explanation 1" in caplog.text
    with pytest.raises(TellwhyError, match=r"Explanation 1 .* is unread"):
        tellwhy.load(task=task).predict(row)


@pytest.mark.parametrize(
    ("told", "word"),
    [
        ("Approve high incomes.", "high"),
        ("Approve if income is above average.", "average"),
        ("The top 10% by income are approved.", "top"),
        ({"text": "Approve.", "when": "income > percentile(income, 90)"}, "percentile"),
        ({"text": "Approve.", "when": "income is above average"}, "average"),
        ("Approve if income is higher than 50 and age is 30 or older.", None),
        ("Those with at least 3 loans are more likely to be approved.", None),
        ({"text": "Approve high incomes.", "when": 'note contains "mean(x)"'}, None),
    ],
)
def test_a_task_tells_without_rows_whether_it_needs_fitting(told, word):
    reason = open_model(None, {"labels": LABELS, "explanations": [told]}, None).needs_fitting()
    assert f"'{word}'" in reason if word else reason is None


@pytest.mark.parametrize("when", ["in the last 30 days", "this month"])
def test_a_fitted_model_counts_from_the_day_of_use_unless_one_is_pinned(
    when, tmp_path, monkeypatch
):
    task = {"labels": LABELS, "explanations": [f"Review if ordered {when}."]}
    later = date.today() + timedelta(100)
    rows = [{"ordered": day} for day in (date.today(), later)]
    tellwhy.load(task=task).fit(rows).save(tmp_path / "free")
    tellwhy.load(task=task | {"today": date.today()}).fit(rows).save(tmp_path / "pinned")
    free = tellwhy.load(tmp_path / "free")
    assert free.predict(rows) == ["review", None]
    assert tellwhy.load(tmp_path / "pinned", today=str(later)).predict(rows) == [None, "review"]

    class Later(date):
        today = classmethod(lambda _: later)

    monkeypatch.setattr("tellwhy.explanations.rulebook.date", Later)
    assert free.predict(rows) == [None, "review"]
    assert tellwhy.predict(rows, model=tmp_path / "pinned") == ["review", None]


def test_a_saved_model_is_json_and_keeps_no_cell_of_other_columns(tmp_path):
    rows = [row | {"email": f"{n}@example.com"} for n, row in enumerate(orders(30, 0))]
    tellwhy.load(task=TASK).fit(rows).save(tmp_path)
    names = sorted(path.name for path in tmp_path.iterdir())
    assert names == ["README.md", "baseline.safetensors", "tellwhy.json"]
    text = (tmp_path / "tellwhy.json").read_text()
    assert json.loads(text)["format"] == 5 and "example.com" not in text
    (tmp_path / "tellwhy.json").write_text(text.replace('"Gap"', '"Popen"'))
    with pytest.raises(TellwhyError, match="damaged"):
        tellwhy.load(tmp_path)


def test_save_needs_a_fitted_model_and_replaces_nothing_but_a_saved_one(fitted, tmp_path):
    with pytest.raises(TellwhyError, match="not fitted"):
        tellwhy.load(task=TASK).save(tmp_path)
    fitted[0].save(tmp_path)
    fitted[1].save(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(TellwhyError, match="holds other files"):
        fitted[0].save(tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_missing_column_and_a_missing_text_are_unknown(fitted, caplog):
    assert fitted[1].predict({"discount": 0.9}) == ["reject"]
    assert "The column 'sales' is missing from 1 of the rows" in caplog.text
    told = {"text": "Refunds.", "label": 1, "when": 'text contains "refund"'}
    texts = ["A refund, please", None, float("nan")]
    assert tellwhy.predict(texts, {"labels": [0, 1], "explanations": [told]}) == [1, None, None]


def test_the_commands_fit_check_and_refuse_unread_explanations(tellwhy_command, fitted, tmp_path):
    rows, task, model = (
        in_each_form(orders(200, 0), tmp_path)[0],
        tmp_path / "t.yaml",
        tmp_path / "m",
    )
    write_mapping(TASK, task)
    assert tellwhy_command("fit", rows, "--task", task, "-o", model, "--strict")[0] == 0
    assert results(tellwhy.load(model), orders(50, 1)) == results(fitted[0], orders(50, 1))
    code, out, _ = tellwhy_command("check", rows, "--model", model, "--json")
    assert (code, {rule["method"] for rule in json.loads(out)["explanations"]}) == (0, {"exact"})

    write_mapping(TASK | {"explanations": ["Reject if the credit score is below 600."]}, task)
    output = tmp_path / "out.csv"
    code, _, err = tellwhy_command("predict", rows, "--task", task, "-o", output)
    assert (code, output.exists()) == (2, False) and "credit score is below 600" in err
    code, out, _ = tellwhy_command("check", rows, "--task", task, "--strict")
    assert code == 2 and "stopped by: " in out and "when: " not in out.split("stopped by: ")[1]


def test_a_trained_model_is_fitted_again_and_saved_with_its_encoder(tmp_path):
    released = Path(__file__).parent / "formats/bd94995/quexent"
    jobs = ["full-time", "student"] * 15
    rows = [{"income": 1000 * n, "debt ratio": "10%", "employment": j} for n, j in enumerate(jobs)]
    model = tellwhy.load(released)
    before = model.predict_proba(rows)
    model.save(tmp_path / "copy")
    assert (tellwhy.load(tmp_path / "copy").predict_proba(rows) == before).all()
    model.fit(rows).save(tmp_path / "again")
    after = tellwhy.load(tmp_path / "again").predict_proba(rows)
    assert (after == model.predict_proba(rows)).all() and after[-1, 0] > before[-1, 0]  # now high
    assert (tmp_path / "again/encoder/model.safetensors").exists()
