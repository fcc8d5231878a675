"""Going on with a distillation that release 0.1, or a version before it, left unfinished."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
from pydantic import NonNegativeInt

from tellwhy.config.common import Training
from tellwhy.config.distill import DistillRun
from tellwhy.data.io.columns import find_column
from tellwhy.data.storage.places import Place
from tellwhy.data.task.texts import input_columns
from tellwhy.engine.parts import from_bytes
from tellwhy.pipelines.distill.job import DistillJob


def classes_for(started: Mapping[str, Any]) -> tuple[type[DistillRun], type[DistillJob]] | None:
    """The settings and the job, if `started` is the identity of such a run."""
    if not started or "columns" in started:
        return None
    return _FormatOneRun if started.get("pooling", "sides") == "sides" else DistillRun, _Job


class _FormatOneRun(DistillRun):
    """A run that was started for model format 1 goes on with the defaults that it had."""

    pooling = "sides"
    variants: NonNegativeInt = 0
    training: Training = Training(
        learning_rate=1e-4, head_learning_rate=2e-3, batch_size=32, epochs=4, frozen_layers=0
    )


class _Job(DistillJob):
    def _columns(self, schema: pa.Schema) -> tuple[list[str], bool]:
        """A table's student was given all of its row."""
        task = self.teacher.task
        if find_column(schema, task.text_column) and not task.explanations:
            return input_columns(task, schema), True
        return self.rows.column_names, False

    def identity(self) -> dict[str, Any]:
        return {key: value for key, value in super().identity().items() if key != "columns"}

    def _earlier_results(self, folder: Place) -> list[pa.Table]:
        results: list[pa.Table] = []
        while (part := folder / f"{len(results):08d}.arrow").exists():
            results.append(from_bytes(part.read()))
        return results
