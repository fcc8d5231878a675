import itertools

import pyarrow as pa
import pytest

from tellwhy.engine.sharding import Lanes, boundaries, deal


def batches(rows, lanes, workers, epoch):
    dealt = deal(pa.table({"row": range(rows)}), lanes, seed=1).to_pylist()
    cuts = [0, *boundaries(rows, lanes, workers), rows]
    shards = [Lanes(dealt[start:end], seed=2) for start, end in itertools.pairwise(cuts)]
    return [
        sorted(row["row"] for shard in shards for row in shard.batch(epoch, step))
        for step in range(max(shard.longest for shard in shards))
    ]


@pytest.mark.parametrize(("rows", "lanes"), [(53, 8), (64, 16), (3, 8), (10, 1)])
def test_any_number_of_workers_gets_the_same_batches_and_drops_no_row(rows, lanes):
    alone = batches(rows, lanes, 1, epoch=0)
    assert sorted(itertools.chain(*alone)) == list(range(rows))
    assert all(batches(rows, lanes, workers, epoch=0) == alone for workers in (2, 3, 5))


def test_each_epoch_has_its_own_batches():
    assert batches(53, 8, 2, epoch=0) != batches(53, 8, 2, epoch=1)
