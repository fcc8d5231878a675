"""What workers rely on: pieces that they read by themselves, equal to the rows read in place."""

import gzip
import json
import os
import pickle

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tellwhy.data.io import reading
from tellwhy.data.io.files import InputFile
from tellwhy.data.io.formats import base
from tellwhy.data.io.options import ReadOptions
from tellwhy.data.io.reading import Source, open_source
from tellwhy.errors import TellwhyError

ROWS = [{"id": str(n), "text": f'Zoë said\r\n"{n}", twice' * (n % 3)} for n in range(60)]
CSV = "id,text\r\n" + "".join(
    '{},"{}"\r\n'.format(row["id"], row["text"].replace('"', '""')) for row in ROWS
)
JSON_LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def parquet(**options):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(ROWS), sink, **options)
    return sink.getvalue().to_pybytes()


FILES = {
    "rows.csv": CSV.encode(),
    "wide.csv": CSV.encode("utf-16"),
    "western.csv": CSV.encode("cp1252"),
    "rows.csv.gz": gzip.compress(CSV.encode()),
    "rows.jsonl": JSON_LINES.encode(),
    "rows.json": json.dumps(ROWS).encode(),
    "groups.parquet": parquet(row_group_size=4),
    "group.parquet": parquet(),
}


def sent(anything):
    return pickle.loads(pickle.dumps(anything))


@pytest.fixture(autouse=True)
def every_input_is_large(monkeypatch):
    monkeypatch.setattr(base, "BLOCK_SIZE", 300)
    monkeypatch.setattr(reading, "LARGE_BYTES", 0)


@pytest.mark.parametrize("name", FILES)
def test_pieces_hold_every_row_once_in_whatever_order_they_are_read(save, name):
    source = open_source(save(name, FILES[name]))
    source.check(lambda jobs: [sent(sent(job)()) for job in jobs])
    pieces = source.pieces(7)
    assert sum(piece.num_rows for piece in pieces) == source.num_rows == len(ROWS)
    for piece in [*pieces, *reversed(pieces)]:
        assert 0 < piece.num_rows <= 7
        assert sent(piece).read().to_pylist() == ROWS[piece.first_row :][: piece.num_rows]
    assert source.piece(13, 41).read().to_pylist() == ROWS[13:41]


@pytest.mark.parametrize("encoding", ["shift-jis", "gb18030", "iso2022-jp"])
def test_blocks_are_found_again_in_a_stated_encoding(save, encoding):
    texts = [f"東京{n}" * 9 for n in range(40)]
    path = save("rows.txt", "\n".join(texts).encode(encoding))
    pieces = open_source(path, ReadOptions(encoding=encoding)).pieces(7)
    assert [text for piece in pieces for text in piece.read()["text"].to_pylist()] == texts


@pytest.mark.parametrize("name", ["wide.csv", "rows.csv.gz", "rows.json", "groups.parquet"])
def test_pieces_of_an_object_store(s3, name):
    (s3 / name).write(FILES[name])
    pieces = open_source(str(s3 / name)).pieces(25)
    assert [row for piece in pieces for row in sent(piece).read().to_pylist()] == ROWS


def test_only_the_jobs_read_a_large_input(save, tmp_path, monkeypatch):
    path = save("rows.csv", CSV + "1,2,3\r\n")
    opened, really_open = [], InputFile.open
    monkeypatch.setattr(InputFile, "open", lambda file: opened.append(file) or really_open(file))

    def on_workers(jobs):
        assert not opened
        results = [job() for job in jobs]
        opened.clear()
        return results

    source = open_source(path, ReadOptions(rejects=tmp_path / "aside"))
    source.check(on_workers)
    assert source.pieces(10) and source.fingerprint() and not opened
    assert json.loads((tmp_path / "aside").read_text())["line"] == CSV.count("\n") + 1


def test_pieces_in_order_unpack_a_gzip_file_once(save, monkeypatch):
    pieces = open_source(save("rows.csv.gz", FILES["rows.csv.gz"])).pieces(5)
    opened, really_open = [], InputFile.open
    monkeypatch.setattr(InputFile, "open", lambda file: opened.append(file) or really_open(file))
    assert sum(len(sent(piece).read()) for piece in pieces) == len(ROWS)
    assert len(opened) == 1


def test_a_piece_of_rows_in_memory_pickles_only_its_own():
    source = Source.from_table(pa.table({"n": range(100_000)}))
    piece = source.pieces(100)[3]
    assert len(pickle.dumps(piece)) < 5000
    assert sent(piece).read()["n"].to_pylist() == list(range(300, 400))


@pytest.mark.parametrize("name", ["rows.csv", "groups.parquet"])
@pytest.mark.parametrize("change", [os.remove, lambda path: os.utime(path, (1, 1))])
def test_a_file_that_changes_is_an_error(save, name, change):
    source = open_source(path := save(name, FILES[name]))
    piece = source.pieces(10)[1]
    change(path)
    for action in (piece.read, source.check_unchanged):
        with pytest.raises(TellwhyError, match=f"{name} changed or was removed"):
            action()


def test_the_fingerprint_follows_files_and_options_but_not_their_folder(save, tmp_path):
    path = save("in/rows.csv", CSV)
    before = open_source(path.parent).fingerprint()
    moved = path.parent.rename(tmp_path / "moved")
    assert open_source(moved).fingerprint() == before
    assert open_source(moved, ReadOptions(dayfirst=True)).fingerprint() != before
    os.utime(moved / "rows.csv", (1, 1))
    assert open_source(moved).fingerprint() != before


def test_batches_are_bounded_in_bytes(save):
    source = open_source(save("rows.txt", ("x" * 1000 + "\n") * 100))
    batches = list(source.batches(max_bytes=10_000))
    assert sum(map(len, batches)) == 100
    assert 5000 < max(batch.nbytes for batch in batches) <= 11_000
    assert len(list(source.batches(max_bytes=None))) == 1
