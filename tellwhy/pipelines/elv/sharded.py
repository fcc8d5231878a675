"""Spreading EM's steps over the workers, so that their number changes no result."""

import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tellwhy.config.common import Training
from tellwhy.data.rows import Row
from tellwhy.engine.loop import fit
from tellwhy.engine.sharding import SHARD, Stream, split_among
from tellwhy.engine.worker import Worker
from tellwhy.models.trainable import Trainable
from tellwhy.pipelines.elv.training_rows import TrainingRows, joined

ToExamples = Callable[[pa.Table], list[Row]]


@dataclass(frozen=True)
class Sharded:
    worker: Worker
    seed: int

    def fit_generator(
        self, name: str, model: Trainable, examples: Callable[[], list[Row]], training: Training
    ) -> None:
        """Every worker has all the `examples`, and trains on its own shards of them."""

        def own() -> list[Row]:
            rows = sorted(examples(), key=lambda row: row["_number"])
            random.Random(self.seed).shuffle(rows)
            dealt = ({**row, SHARD: at % training.batch_size} for at, row in enumerate(rows))
            return [row for row in dealt if row[SHARD] % self.worker.count == self.worker.rank]

        fit(self.worker, name, model, own, training)

    def fit_predictor(
        self,
        name: str,
        model: Trainable,
        rows: TrainingRows | pa.Table,
        to_examples: ToExamples,
        training: Training,
    ) -> None:
        """Each worker makes examples of its own shards. Rows that it cannot hold are streamed."""

        def own() -> list[Row] | Stream:
            if isinstance(rows, TrainingRows) and not rows.is_held:
                parts = rows.streamed_epoch()
                return Stream(parts, lambda some: to_examples(joined(some).combine_chunks()))
            held, worker = rows.epoch() if isinstance(rows, TrainingRows) else rows, self.worker
            shard = split_among(held, training.batch_size, worker.count, self.seed)[worker.rank]
            places = shard[SHARD].to_pylist()
            each = to_examples(shard) if places else []
            return [example | {SHARD: place} for example, place in zip(each, places, strict=True)]

        fit(self.worker, name, model, own, training)

    def map(self, to_examples: ToExamples, rows: pa.Table) -> list[Row]:
        """Each worker takes a share of the rows, and all of them get every result."""
        own = rows.take(np.arange(self.worker.rank, len(rows), self.worker.count))
        return self.worker.gather(to_examples(own))

    def chance(self, name: str, number: int) -> random.Random:
        """A row's own random generator, which is the same on any worker."""
        return random.Random(self.worker.seed_for(name, number))

    def sample(self, name: str, rows: pa.Table, most: int | None) -> pa.Table:
        chosen = np.random.default_rng(self.worker.seed_for(name, "sample")).permutation(len(rows))
        return rows.take(np.sort(chosen[:most]))
