"""One training's figures, and its model's predictions, which every view and the download show."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from tellwhy.answers.tables import Names, names_of
from tellwhy.apps.review.pool import HeldRows

MODEL = "model"
RECORD = "review.json"  # what it was trained on; written last


def predictions_file(folder: Path, rows: HeldRows) -> Path:
    return folder / f"predictions-{rows.version}.parquet"


class TrainingResults:
    """Arrays are over the places of `rows`. Labels are kept by name, as the task may change."""

    def __init__(self, folder: Path, rows: HeldRows) -> None:
        self.folder, self.rows = folder, rows
        self.record: dict[str, Any] = json.loads((folder / RECORD).read_bytes())
        self.metrics: dict[str, Any] = json.loads(
            (folder / MODEL / "run/metrics.json").read_bytes()
        )
        self.is_known = np.zeros(len(rows), bool)
        self.confidence = np.zeros(len(rows))
        self.labels = np.empty(len(rows), object)
        self.labels.fill(())
        if (file := predictions_file(folder, rows)).exists():
            table = pq.read_table(file)
            places = np.searchsorted(rows.positions, table["_row"].to_numpy())
            self.is_known[places] = True
            self.confidence[places] = table["confidence"].to_numpy()
            predicted = map(names_of, table["prediction"].to_pylist())
            self.labels[places] = np.fromiter(predicted, object)

    def labels_at(self, place: int | None) -> Names | None:
        return self.labels[place] if place is not None and self.is_known[place] else None
