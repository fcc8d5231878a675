"""Cells as people write them are read, or else counted in a warning. None can crash a run."""

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import tellwhy
from tellwhy.data.io.options import ReadOptions
from tellwhy.data.io.reading import Source


def task(*whens):
    rules = [{"text": "Stated.", "label": "hit", "when": when} for when in whens]
    return {"labels": ["hit", "miss"], "today": "2026-12-25", "explanations": rules}


def selected(cells, when, **options):
    source = Source.from_table(pa.table({"x": cells}), options=ReadOptions(**options))
    labels = tellwhy.predict(source, task(when))
    return "".join({"hit": "+", "miss": "-", None: "?"}[label] for label in labels)


@pytest.mark.parametrize(
    ("cells", "when", "rows"),
    [
        (["2024-03", "2024-07", "2025-01"], "x > June 2024", "-++"),
        (["03/2024", "07/2024", "1/2025"], "x > June 2024", "-++"),
        (["Mar 2024", "Jul 2024", "January 2025"], "x > 2024-07-15", "-?+"),
        (["Mar-24", "Jul-24", "Jan-25"], "x > June 2024", "-++"),
        (["20240301", "20240725", "20250101"], "x > June 2024", "-++"),
        ([20240301, 20240725, 20250101], "x > 20240630", "-++"),
        (["01-Mar-24", "25-Jul-24", "1 Jan 25"], "x > June 2024", "-++"),
        (["2024-03-01T23:30:00Z", "2024-07-25T01:00:00+02:00"], "hour(x) < 9", "-+"),
        (["1 234,5", "12\u202f000,25", "999,9"], "x > 1,000", "++-"),
        (["1 234", "12\u00a0000", "999"], "x > 1000", "++-"),
        (["\uff11\uff12\uff15\uff10\uff0e\uff15", "999"], "x > 1000", "+-"),
        (["1'234.5", "999.5"], "x > 1000", "+-"),
        (["1,23,456", "99,000"], "x > 100000", "+-"),
        (["2 kg", "500 g", "3 kg", "1 lb"], "x > 1 kg", "+-+-"),
        (["2 kg", "500 km", "3 kg"], "x > 1 kg", "+?+"),
        (["$20", "€30", "$5"], "x > $10", "+?-"),
        (["$5-$10", "$20-$30", "$8-$15"], "x > 12", "-+?"),
        (["(500)", "\u2212500", "500"], "x < 0", "++-"),
        ([0.7, 0.2, 0.1, 45.0], "x > 50%", "+--+"),
        (["Zu\u0308rich", "ZÜRICH", "Zurich"], 'x = "Zürich"', "++-"),
        (["Straße", "STRASSE", "\uff33trasse", "Weg"], 'x = "strasse"', "+++-"),
        (["New  York", "New\u00a0York", "York"], 'x = "new york"', "++-"),
        (['["vip", "new"]', "['non-vip']", "[]"], 'x contains "vip"', "+--"),
        (["vip; new", "non-vip"], 'x contains item "vip"', "+-"),
        (['{"total": 900}', '{"total": 5}', ""], "x.total > 100", "+-?"),
    ],
)
def test_a_cell_is_read_as_it_was_meant(cells, when, rows, caplog):
    assert selected(cells, when) == rows
    if "km" in str(cells) or "€" in str(cells):
        assert "but 1 of its cells do not" in caplog.text


def test_a_stated_option_wins_and_cells_that_contradict_it_are_reported(caplog):
    dates = ["03/07/2024", "02/25/2024", "04/02/2024"]
    assert selected(dates, "month(x) = 7", dayfirst=True) == "+?-"
    assert "contradict --dayfirst (such as '02/25/2024')" in caplog.text
    assert selected(["1.250", "3.5", "2,5"], "x > 1000", decimal=",") == "+?-"
    assert "contradict --decimal ',' (such as '3.5')" in caplog.text


def test_a_fitted_model_says_when_a_file_is_written_in_another_way(tmp_path, caplog):
    model = tellwhy.load(task=task("month(x) = 7")).fit([{"x": "07/25/2024"}, {"x": "01/02/2024"}])
    (tmp_path / "rows.csv").write_text("x\n25/07/2024\n03/07/2024\n")
    model.predict(tmp_path / "rows.csv")
    assert "matters for 1 of its cells. If it does, give --dayfirst" in caplog.text


def test_a_fitted_model_reads_cells_that_can_mean_only_one_thing_and_counts_others(caplog):
    model = tellwhy.load(task=task("x > 2.2 and paid")).fit([{"x": 1.5, "paid": "no"}] * 3)
    rows = [{"x": x, "paid": "yes"} for x in ("2,5", "2,1", "1.000,5", "2.5")]
    rows.append({"x": "3", "paid": "in part"})
    assert model.predict(rows) == ["hit", "miss", "hit", "hit", None]
    assert "1 cells of 'paid' are neither yes nor no" in caplog.text


_PIECES = """$ € % - + . , : / ( ) [ ] { } " ' \\ e E k m kg to and over T Z 0 1 9 12 31 99 2024
0001 9999 1e999 99999999999999999999 inf nan May am pm half third twenty hundred ² ٣ ½
true \\ud800"""
cell_texts = st.text(max_size=12) | st.lists(
    st.sampled_from([*_PIECES.split(), " ", "\u00a0", "\x00"]), max_size=7
).map("".join)
TYPICAL = {
    "number": "12.5",
    "comma": "1.200,5 €",
    "weight": "3 kg",
    "day": "2024-07-25",
    "word": "north",
    "flag": "yes",
    "listed": '["a"]',
    "object": '{"key": 1}',
}
ALL_TESTS = task(
    "number / comma > 1 or weight > 2 kg or number = 712345678901234561",
    "months(day, today) > 1 or weekday(day) = 1 or hours(day, today) > 1 or quarter(day) = 1",
    'word contains word "a" or words(word) > 1 or word = north or flag',
    'listed contains "a" or items(listed) > 1 or object.key > 0 or day is missing',
)


@pytest.fixture(scope="module")
def fitted():
    return tellwhy.load(task=ALL_TESTS).fit([TYPICAL] * 3)


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
@given(st.lists(cell_texts, min_size=1, max_size=25))
def test_no_cell_text_can_crash_a_run(fitted, texts):
    rows = [dict.fromkeys(TYPICAL, text) for text in ["$5-$10", "\ud83d", *texts]]
    rows += [TYPICAL | {"listed": f"[{text}]", "object": f'{{"key": "{text}"}}'} for text in texts]
    assert len(fitted.explain(rows)) == len(rows)
    unused = [{"x": at, "other": text} for at, text in enumerate(texts)]
    assert tellwhy.predict(unused, task("x >= 0")) == ["hit"] * len(texts)
