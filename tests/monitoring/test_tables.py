import json
import random
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import fisher_exact

import tellwhy
from tellwhy.apps.monitor.monitoring import monitor
from tellwhy.data.io.reading import Source
from tellwhy.drift.findings import _fisher
from tellwhy.loader.opening import open_model
from tests import tickets

FORMATS = Path(__file__).parents[1] / "formats"
DEBT = "If debt is above 90, it is decline."
TASK = {
    "labels": ["approve", "decline"],
    "combine": "first",
    "explanations": [
        DEBT,
        "If region is north, it is decline.",
        "If income is above 50, it is approve.",
    ],
    "default": "decline",
}


def loans(count, seed, **cells):
    chance = random.Random(seed)
    regions = ["north", "south", "south", "east"]
    return [
        {"income": chance.randrange(100), "debt": chance.randrange(100)}
        | {"region": chance.choice(regions), "name": f"client{seed}x{at}"}
        | {name: draw(chance) for name, draw in cells.items()}
        for at in range(count)
    ]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    tellwhy.load(task=TASK).fit(loans(3000, 0)).save(folder)
    return folder


def found_in(rows, model, **options):
    source = Source.from_table(pa.Table.from_pylist(rows))
    return monitor(open_model(model, None, None), source, **options)


def test_rows_like_the_models_raise_no_alarm_and_get_no_interval(model):
    found = [found_in(loans(300, seed), model) for seed in range(1, 41)]
    assert sum(each["drift"] for each in found) <= 1
    share = tellwhy.load(model).predict(loans(300, 1)).count("approve") / 300
    assert found[0]["shares"]["approve"] == {"value": share, "low": None, "high": None}
    assert found[0]["rows"] == 300 and found[0]["new_topics"] == []


@pytest.mark.parametrize(
    ("cells", "kind", "told"),
    [
        ({"income": lambda r: r.randrange(40, 140)}, "column", "'income' above"),
        ({"income": lambda r: r.choice([None, r.randrange(100)])}, "column", "no usable 'income'"),
        (
            {"region": lambda r: r.choice(["North", "south", "east", "Mars"])},
            "new category",
            "Mars",
        ),
        ({"debt": lambda r: r.randrange(90)}, "rule", f'"{DEBT}" no longer fires'),
        ({"region": lambda r: "north"}, "labels", "100.0% of rows are labelled decline"),
    ],
)
def test_it_says_in_what_a_batch_has_drifted(model, cells, kind, told):
    found = found_in(loans(300, 1, **cells), model)
    assert found["drift"]
    assert any(each["kind"] == kind and told in each["message"] for each in found["changes"])


def test_a_long_tail_of_categories_is_no_drift(tmp_path):
    tail = {"region": lambda r: r.choice(["north", "south", "east", f"town {r.randrange(900)}"])}
    tellwhy.load(task=TASK).fit(loans(1000, 0, **tail)).save(tmp_path)
    assert not found_in(loans(300, 1, **tail), tmp_path)["drift"]


def test_a_large_batch_raises_no_alarm_for_a_trifle(model):
    rows = loans(80_000, 1, income=lambda r: r.randrange(100) * (r.random() > 0.001))
    assert not found_in(rows, model)["drift"]


def test_a_batch_too_small_to_judge_says_so(model):
    found = found_in(loans(20, 1, region=lambda r: "Mars"), model)
    assert not found["drift"] and "too few to judge" in found["unjudged"]


def test_labelled_rows_correct_the_shares_and_the_intervals_hold(model):
    held, errors, widths = [], [], []
    for seed in range(1, 61):
        rows = loans(400, seed)
        truth = [row["region"] != "north" and row["income"] > 35 for row in rows]
        for row, is_approved in list(zip(rows, truth, strict=True))[:100]:
            row["label"] = "approve" if is_approved else "decline"
        shares = found_in(rows, model)["shares"]
        value, low, high = shares["approve"].values()
        assert value + shares["decline"]["value"] == pytest.approx(1)
        held.append(low <= np.mean(truth) <= high)
        errors.append(value - np.mean(truth))
        widths.append(high - low)
    assert np.mean(held) >= 0.9 and abs(np.mean(errors)) < 0.015
    assert np.mean(widths) < 0.75 * 2 * 1.96 * 0.05  # from the labels alone


def test_a_label_that_the_task_lacks_gets_a_share_of_its_own(model, caplog):
    rows = [
        row | {"label": ("refer", "decline")[at % 4 > 0]} for at, row in enumerate(loans(40, 1))
    ]
    assert found_in(rows, model)["shares"]["refer"] == {"value": 0.25, "low": 0.25, "high": 0.25}
    assert "'refer', which the task lacks" in caplog.text


def test_a_placeholder_is_no_label_and_a_misspelt_one_is_an_error(model):
    rows = [row | {"label": ("N/A", "decline")[at < 10]} for at, row in enumerate(loans(40, 1))]
    assert found_in(rows, model)["labelled"] == 10
    with pytest.raises(tellwhy.TellwhyError, match="Did you mean 'decline'"):
        found_in([*rows, rows[0] | {"label": "declnie"}], model)


def test_predict_ends_with_the_counts_and_a_line_on_any_drift(model, tmp_path, tellwhy_command):
    for region, is_drift in (({}, False), ({"region": lambda r: "Mars"}, True)):
        file = tickets.write(tmp_path / "rows.jsonl", rows := loans(200, 1, **region))
        _, _, told = tellwhy_command("predict", file, "--model", model, "-o", tmp_path / "o.csv")
        count = tellwhy.load(model).predict(rows).count("approve")
        assert f"approve {count}" in told and told.count("drifted") == is_drift


def test_the_report_has_charts_and_keeps_text_as_text(model, tmp_path, tellwhy_command):
    file = tickets.write(tmp_path / "rows.jsonl", loans(200, 1, region=lambda r: "<b>$x$"))
    page = tmp_path / "page.html"
    code, shown, _ = tellwhy_command("monitor", file, "--model", model, "--report", page)
    assert not code and "new category" in shown and page.read_text().count("<img") == 2
    assert "&lt;b&gt;$x$" in page.read_text() and "<b>" not in page.read_text()


def test_the_summaries_hold_no_cell_of_a_column_that_is_not_read(model):
    assert b"client" not in (model / "baseline.safetensors").read_bytes()


def test_an_older_model_is_told_how_to_get_summaries(model, tmp_path, tellwhy_command):
    (old := shutil.copytree(model, tmp_path / "old")).joinpath("baseline.safetensors").unlink()
    file = tickets.write(tmp_path / "rows.jsonl", loans(200, 1))
    for folder in (old, FORMATS / "bd94995/student"):
        code, _, told = tellwhy_command("monitor", file, "--model", folder)
        assert code == 2 and "tellwhy fit POOL --model" in told
    assert not tellwhy_command("fit", file, "--model", old, "-o", old)[0]
    assert json.loads(tellwhy_command("monitor", file, "--model", old, "--json")[1])["rows"] == 200


@pytest.mark.parametrize("counts", [(0, 2000, 2, 30), (90, 1000, 0, 300), (500, 1000, 190, 300)])
def test_fishers_test_agrees_with_scipy(counts):
    before, own_rows, now, rows = counts
    table = [[now, rows - now], [before, own_rows - before]]
    tail = min(fisher_exact(table, side).pvalue for side in ("less", "greater"))
    assert _fisher(*counts) == pytest.approx(2 * tail, rel=1e-4)


def test_workers_find_the_same_from_their_parts(model, cluster):
    rows = [row | {"label": "decline"} for row in loans(600, 1, region=lambda r: "Mars")]
    assert found_in(rows, model, workers=2) == found_in(rows, model)
