import itertools

import pyarrow as pa
import pytest

from tellwhy.data.storage.places import Place
from tellwhy.engine.parts import Part, write_part
from tellwhy.engine.sharding import Shards, Stream, StreamedShards, split_among


def steps(workers, epoch):
    return [
        sorted(row["row"] for shards in workers for row in shards.batch(epoch, step))
        for step in range(max(shards.longest for shards in workers))
    ]


@pytest.fixture(params=["in memory", "streamed"])
def batches(request, tmp_path):
    def of(rows, shards, workers, epoch):
        table = pa.table({"row": range(rows)})
        if request.param == "in memory":
            held = [Shards(own.to_pylist(), 2) for own in split_among(table, shards, workers, 1)]
        else:
            stream = stream_of(table, tmp_path)
            held = [StreamedShards(stream, shards, rank, workers, 2) for rank in range(workers)]
        return steps(held, epoch)

    return of


def as_rows(tables):
    return pa.concat_tables(tables).to_pylist()


def stream_of(table, folder, prepare=as_rows):
    starts = range(0, len(table) + 5, 5)  # the last part is empty
    return Stream(
        [write_part(table.slice(at, 5), Place.at(folder / str(at))) for at in starts], prepare
    )


@pytest.mark.parametrize(("rows", "shards"), [(53, 8), (64, 16), (3, 8), (10, 1)])
def test_any_number_of_workers_gets_the_same_batches_and_drops_no_row(batches, rows, shards):
    alone = batches(rows, shards, 1, epoch=0)
    assert sorted(itertools.chain(*alone)) == list(range(rows))
    assert all(batches(rows, shards, workers, epoch=0) == alone for workers in (2, 3, 5))


def test_each_epoch_has_its_own_batches(batches):
    assert batches(53, 8, 2, epoch=0) != batches(53, 8, 2, epoch=1)


def test_a_streaming_worker_reads_only_its_own_parts_and_can_start_at_any_step(
    tmp_path, monkeypatch
):
    stream = stream_of(pa.table({"row": range(80)}), tmp_path, lambda rows: as_rows(rows[::-1]))
    read, original = [], Part.read
    monkeypatch.setattr(Part, "read", lambda part: read.append(part) or original(part))
    straight = StreamedShards(stream, 4, 1, 2, seed=0)
    seen = [straight.batch(3, step) for step in range(20)]
    assert sorted(read, key=stream.parts.index) == stream.parts[8:16]
    assert seen[0][0]["row"] >= 60  # as `prepare` turned it round
    assert StreamedShards(stream, 4, 1, 2, seed=0).batch(3, 13) == seen[13]
