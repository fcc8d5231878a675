"""Pieces to parts, and `predict` on top of that: in this process, and on real Ray Data actors."""

import json
import logging
import os
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tellwhy.data.io import reading
from tellwhy.data.io.formats import base
from tellwhy.data.io.options import ReadOptions
from tellwhy.data.io.reading import Source, open_source
from tellwhy.data.storage.places import Place
from tellwhy.engine import inference, mapping
from tellwhy.engine.mapping import PieceResult, map_pieces, stream_parts
from tellwhy.engine.planning import Layout
from tellwhy.errors import TellwhyError
from tellwhy.loader.opening import open_model
from tellwhy.pipelines.predict import predicting

HERE, ACTORS = Layout(1, 1, use_gpu=False, in_process=True), Layout(2, 1, use_gpu=False)
TASK = {"labels": ["high", "low"], "explanations": ["If income is above 50, it is high."]}


@dataclass
class Doubled:
    dies_once: Path | None = None

    def __call__(self, rows):
        if self.dies_once and rows.first_row == 50 and not self.dies_once.exists():
            self.dies_once.touch()
            os._exit(1)
        logging.getLogger("tellwhy.test").warning("Doubling.")
        doubled = pa.table({"twice": rows.table["n"].to_numpy() * 2})
        return PieceResult(doubled, {"first": rows.first_row, "process": os.getpid()})


def numbers(folder):
    pq.write_table(pa.table({"n": range(100)}), folder / "in.parquet", row_group_size=20)
    return open_source(folder / "in.parquet").pieces(10)


def twice(parts):
    return [value for part in parts for value in part.read()["twice"].to_pylist()]


def test_whole_parts_are_kept_and_cut_ones_are_done_again(tmp_path):
    pieces, out = numbers(tmp_path), Place.at(tmp_path / "out")
    first = map_pieces(Doubled(), pieces, out, HERE, "doubling")
    assert [part.summary["first"] for part in first] == list(range(0, 100, 10))
    files = [Path(part.place.path) for part in first]
    files[2].write_bytes(files[2].read_bytes()[:50])
    Path(f"{files[5]}.json").write_text('{"byt')
    files[7].unlink()
    untouched = files[0].stat().st_ino
    assert twice(map_pieces(Doubled(), pieces, out, HERE, "doubling")) == list(range(0, 200, 2))
    assert files[0].stat().st_ino == untouched


def test_parts_can_be_mapped_again_and_few_rows_start_no_actor(tmp_path):
    pieces = Source.from_table(pa.table({"n": range(30)})).pieces(10)
    kept = map_pieces(without_the_teens, pieces, Place.at(tmp_path / "a"), ACTORS, "keeping")
    parts = map_pieces(Doubled(), kept, Place.at(tmp_path / "b"), ACTORS, "doubling")
    assert [part.summary for part in parts] == [
        {"first": first, "process": os.getpid()} for first in (0, 10)
    ]


def without_the_teens(rows):
    return rows.table.slice(0, 0 if rows.first_row == 10 else None)


def test_an_input_that_changes_is_refused(tmp_path):
    parts = stream_parts(Doubled(), numbers(tmp_path), Place.at(tmp_path / "out"), HERE, "")
    pq.write_table(pa.table({"n": range(7)}), tmp_path / "in.parquet")
    with pytest.raises(TellwhyError, match=r"in\.parquet changed"):
        list(parts)


def test_actors_outlive_one_of_their_number_and_their_warnings_are_told_once(
    cluster, tmp_path, caplog
):
    function, out = Doubled(tmp_path / "died"), Place.at(tmp_path / "out")
    parts = list(stream_parts(function, numbers(tmp_path), out, ACTORS, "doubling"))
    assert twice(parts) == list(range(0, 200, 2)) and function.dies_once.exists()
    assert os.getpid() not in {part.summary["process"] for part in parts}
    assert caplog.messages.count("Doubling.") == 1


def test_files_that_only_this_node_sees_are_read_here_and_a_change_is_refused(
    cluster, tmp_path, monkeypatch
):
    monkeypatch.setattr(mapping, "all_can", lambda *_: False)
    pieces = numbers(tmp_path)[:1]
    (tmp_path / "in.parquet").unlink()
    with pytest.raises(TellwhyError, match=r"in\.parquet changed or was removed"):
        list(stream_parts(Doubled(), pieces, Place.at(tmp_path / "out"), ACTORS, "doubling"))


@pytest.mark.parametrize("output", ["out", "out.csv"])
def test_actors_write_what_this_process_writes_and_the_driver_reads_no_row(
    cluster, tmp_path, monkeypatch, caplog, output
):
    """Of a folder in three formats, with a broken row and a quoted line end."""
    pool = tmp_path / "pool"
    pool.mkdir()
    lines = [f'{n % 97},"note {n}\nand more",x\n' for n in range(300)]
    lines[150] = "1,2,3,4,5\n"
    (pool / "a.csv").write_text("income,note,prediction\n" + "".join(lines))
    rows = [{"income": str(n % 89), "note": "007", "prediction": "y"} for n in range(200)]
    (pool / "b.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    pq.write_table(pa.Table.from_pylist(rows), pool / "c.parquet")

    def predict(folder, **options):
        folder.mkdir()
        source = open_source(pool, ReadOptions(rejects=str(folder / "rejects.jsonl")))
        opened = open_model(None, TASK, None)
        assert predicting.predict_to(opened, source, str(folder / output), **options) == 699
        assert sorted(path.name for path in folder.iterdir()) == [output, "rejects.jsonl"]
        return folder

    here = predict(tmp_path / "here", explain=True)
    for module in (reading, inference):
        monkeypatch.setattr(module, "LARGE_BYTES", 0)
    monkeypatch.setattr(inference, "MOST_ROWS_PER_PIECE", 128)
    monkeypatch.setattr(base.InputFile, "open", None)
    there = predict(tmp_path / "there", explain=True, workers=1)

    assert (there / "rejects.jsonl").read_text() == (here / "rejects.jsonl").read_text()
    if output == "out":
        assert pq.read_table(there / "out") == pq.read_table(here / "out")
        assert (there / "out/_SUCCESS").exists() and len(list(there.glob("out/part-*"))) > 3
    else:
        assert (there / output).read_bytes() == (here / output).read_bytes()
