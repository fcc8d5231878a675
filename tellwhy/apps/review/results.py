"""What one training found: its figures, and its predictions for the pool's rows."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from tellwhy.apps.review.pool import ReviewPool
from tellwhy.apps.review.retraining import METRICS, PREDICTIONS
from tellwhy.data.task.answered import names_of

RECORD = "run/review.json"  # what it was trained on; written last


class TrainingResults:
    """Arrays are over the pool's places. Labels are kept by name, as the task may change."""

    def __init__(self, folder: Path, pool: ReviewPool) -> None:
        self.folder = folder
        self.record: dict[str, Any] = json.loads((folder / RECORD).read_bytes())
        self.metrics: dict[str, Any] = json.loads((folder / METRICS).read_bytes())
        held_out = self.metrics.get("held_out") or {}
        self.held_out = {key: names_of(labels) for key, labels in held_out.items()}
        self.is_known = np.zeros(len(pool), bool)
        self.confidence = np.zeros(len(pool))
        self.labels = np.empty(len(pool), object)
        self.labels.fill(())
        if (folder / PREDICTIONS).exists():  # a run that trains on no pool has none
            table = pq.read_table(folder / PREDICTIONS)
            places = pool.places_at(table["_row"].to_numpy())
            table, places = table.filter(places >= 0), places[places >= 0]
            self.is_known[places] = True
            self.confidence[places] = table["confidence"].to_numpy()
            self.labels[places] = np.fromiter(
                map(names_of, table["prediction"].to_pylist()), object
            )

    def guess(self, key: str, place: int | None) -> dict[str, Any] | None:
        """A prediction that was made without the row's own answer, if there is one at hand."""
        if key in self.held_out:
            return {"labels": self.held_out[key]}
        if place is None or not self.is_known[place]:
            return None
        return {"labels": self.labels[place], "confidence": float(self.confidence[place])}
