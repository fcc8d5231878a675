"""What a student learns from, and what the job asks of each kind of student."""

from dataclasses import dataclass
from typing import Any, Protocol

import pyarrow as pa

from tellwhy.config.distill import DistillRun
from tellwhy.data.task.label_space import Floats, Mask
from tellwhy.engine.planning import Layout
from tellwhy.engine.run_folder import RunFolder
from tellwhy.models.model import Model


@dataclass(frozen=True)
class Lessons:
    """The pool's rows that the teacher labelled, in a random order, and then any variants."""

    rows: pa.Table
    targets: Floats  # [rows, labels]: the teacher's probabilities
    held: Mask  # [rows]: those that only check the student


class Course(Protocol):
    """The training of one kind of student."""

    @property
    def columns(self) -> list[str]:
        """Those that the student reads."""

    @property
    def encoders(self) -> list[str]:
        """Those that it may start from."""

    def variants(self, rows: pa.Table, count: int, seed: int) -> pa.Table | None:
        """New rows for the teacher to label, if these are texts."""

    def teach(
        self, lessons: Lessons, run: DistillRun, layout: Layout, folder: RunFolder
    ) -> tuple[Model, dict[str, Any]]:
        """Writes the student's files. Returns it, as it runs on a CPU, and its manifest's keys."""
