"""What a run makes of a pool that is far larger than its answers, or than its reader can read."""

import numpy as np
import pyarrow as pa
import pytest

from tellwhy.engine.parts import HeldRows
from tellwhy.engine.sharding import Stream, StreamedShards
from tellwhy.pipelines.elv.preparing import ReadingBudget
from tellwhy.pipelines.elv.training_rows import TrainingRows, by_people, by_teacher, joined


def training_rows(people, taught, pseudo_labels):
    own = {"_number": np.arange(people + taught), "_by_teacher": [False] * people + [True] * taught}
    numbers = np.array_split(people + taught + np.arange(pseudo_labels), 100)
    accepted = [pa.table({"_number": each, "_round": np.ones_like(each)}) for each in numbers]
    return TrainingRows.read([HeldRows(pa.table(own))], list(map(HeldRows, accepted)))


@pytest.mark.parametrize(
    ("people", "pseudo_labels", "times"),
    [(100, 5000, 1), (100, 50_000, 5), (100, 1_000_000, 100), (20_000, 1_000_000, 5)],
)
def test_an_answer_counts_as_it_would_in_a_small_pool(people, pseudo_labels, times):
    rows = training_rows(people, 500, pseudo_labels)
    epoch = rows.epoch() if rows.is_held else joined([p.read() for p in rows.streamed_epoch()])
    assert by_people(epoch).sum() == people * times
    assert by_teacher(epoch).sum() == 500 and len(epoch) == people * times + 500 + pseudo_labels


def test_answers_come_all_through_an_epoch_of_a_million_rows():
    stream = Stream(training_rows(100, 0, 1_000_000).streamed_epoch(), lambda rows: rows)
    shards = StreamedShards(stream, 32, rank=0, workers=1, seed=0)
    for quarter in np.array_split(np.arange(0, shards.longest, 50), 4):
        seen = joined([row for step in quarter for row in shards.batch(0, step)])
        assert by_people(seen).mean() == pytest.approx(0.01, abs=0.006)


@pytest.mark.parametrize(("cards", "rows"), [(0, 800), (1, 80_000), (8, 640_000)])
def test_the_reader_reads_what_its_cards_have_time_for_whatever_the_pools_size(cards, rows):
    hashes = np.random.default_rng(0).random(4_000_000)
    sample = np.sort(hashes[:1_000_000])[:1000]
    share = ReadingBudget(800, cards).share(sample, sampled=0.25)
    assert (hashes < share).sum() == pytest.approx(rows, rel=0.15)
