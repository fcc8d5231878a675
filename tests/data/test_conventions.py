"""Files of one folder that write dates and numbers in different ways."""

import csv
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


@pytest.fixture
def hits(tellwhy_command, save, tmp_path):
    """Labels the folder `in`. Gives the ids of the rows that meet a condition, and the warnings."""

    def hits(condition, *options):
        explanation = {"text": "It is a hit.", "label": "hit", "when": condition}
        task = {"labels": ["hit", "miss"], "default": "miss", "explanations": [explanation]}
        paths = tmp_path / "in", "--task", save("task.yaml", json.dumps(task))
        code, _, said = tellwhy_command("predict", *paths, "-o", tmp_path / "out.csv", *options)
        assert code == 0, said
        rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
        return [row["id"] for row in rows if row["prediction"] == "hit"], said

    return hits


def write_rows(path, rows):
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for cells in [rows[0], *(row.values() for row in rows)]:
            book.active.append(list(cells))
        book.save(path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    else:
        path.write_text("\n".join(map("\t".join, [rows[0], *(row.values() for row in rows)])))


@pytest.mark.parametrize("ending", [".tsv", ".jsonl", ".xlsx", ".parquet"])
def test_each_file_keeps_its_order_of_dates(hits, tmp_path, ending):
    for name, dates in {
        "uk": ["25/02/2024", "03/07/2024"],
        "us": ["02/25/2024", "07/03/2024"],
    }.items():
        rows = [{"id": f"{name}{n}", "opened": date} for n, date in enumerate(dates)]
        write_rows(tmp_path / f"in/{name}{ending}", rows)
    assert hits("opened > 2024-06-01")[0] == ["uk1", "us1"]


def test_each_file_keeps_its_decimal_mark(hits, save):
    save("in/de.csv", "id;amount\nde0;1.250\nde1;2,5\nde2;1.100,75\n")
    save("in/us.csv", 'id,amount\nus0,"1,250"\nus1,2.5\nus2,1.100\n')
    assert hits("amount > 1000")[0] == ["de0", "de2", "us0"]


@pytest.mark.parametrize("ending", [".jsonl", ".xlsx", ".parquet"])
@pytest.mark.parametrize("options", [[], ["--decimal", ","]])
def test_typed_numbers_are_not_parsed_again(hits, save, tmp_path, ending, options):
    save("in/de.csv", "id;amount\nde0;1.250\nde1;2,5\nde2;3,5\n")
    write_rows(
        tmp_path / f"in/typed{ending}",
        [{"id": "t0", "amount": 1.234}, {"id": "t1", "amount": 2000.5}],
    )
    assert hits("amount > 1000", *options)[0] == ["de0", "t1"]


@pytest.mark.parametrize("ending", [".jsonl", ".xlsx"])
def test_typed_numbers_among_text_are_not_parsed_again(hits, tmp_path, ending):
    amounts = ["1.250,5", "2,5", 1.234, 2000.5]
    write_rows(
        tmp_path / f"in/rows{ending}", [{"id": f"r{n}", "amount": a} for n, a in enumerate(amounts)]
    )
    assert hits("amount > 1000")[0] == ["r0", "r3"]


def test_a_file_that_cannot_tell_is_named_where_the_others_disagree(hits, save):
    for name, date in {"uk": "25/02/2024", "us": "02/25/2024", "either": "07/03/2024"}.items():
        save(f"in/{name}.csv", f"id,opened\n{name},{date}\n")
    found, said = hits("opened > 2024-06-01")
    assert found == ["either"] and "either.csv: 07/03/2024 could be day or month first" in said


def test_dates_with_points_have_the_day_first_beside_american_ones(hits, save):
    save("in/de.csv", "id,opened\nde,03.07.2024\n")
    save("in/us.csv", "id,opened\nus,02/25/2024\n")
    assert hits("opened > 2024-06-01")[0] == ["de"]


def test_millions_show_how_a_file_marks_thousands(hits, save):
    save("in/de.csv", "id,amount\nde0,1.250.000\nde1,2.500\n")
    save("in/typed.jsonl", '{"id": "t0", "amount": 1.234}\n')
    assert hits("amount > 1000")[0] == ["de0", "de1"]


def test_a_fitted_model_reads_each_file_by_its_own_order(tellwhy_command, hits, save, tmp_path):
    save("in/us.csv", "id,opened\nus0,02/25/2024\nus1,07/03/2024\n")
    hits("opened > 2024-06-01")
    rows, model, out = tmp_path / "in", tmp_path / "model", tmp_path / "out.jsonl"
    assert tellwhy_command("fit", rows, "--task", tmp_path / "task.yaml", "-o", model)[0] == 0
    save("in/uk.csv", "id,opened\nuk0,25/02/2024\nuk1,03/07/2024\n")
    assert tellwhy_command("predict", rows, "--model", model, "-o", out)[0] == 0
    predictions = [json.loads(line)["prediction"] for line in out.read_text().splitlines()]
    assert predictions == ["miss", "hit", "miss", "hit"]


def test_a_stated_order_holds_for_every_file(hits, save):
    save("in/a.csv", "id,opened\na0,03/07/2024\n")
    save("in/b.csv", "id,opened\nb0,02/25/2024\nb1,04/08/2024\nb2,09/01/2024\n")
    found, said = hits("opened > 2024-06-01", "--dayfirst")
    assert found == ["a0", "b1"] and "opened" in said


def test_the_output_keeps_cells_as_their_files_wrote_them(hits, save, tmp_path):
    save("in/uk.csv", "id,opened\nuk,25/02/2024\n")
    save("in/us.csv", "id,opened\nus,02/26/2024\n")
    hits("opened > 2024-06-01")
    written = (tmp_path / "out.csv").read_text()
    assert "25/02/2024" in written and "02/26/2024" in written
