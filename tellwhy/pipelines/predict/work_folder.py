"""One labelling job's folder of finished parts."""

import hashlib
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from tellwhy.data.io.pieces import Piece
from tellwhy.data.io.reading import Source
from tellwhy.data.storage.places import Place
from tellwhy.engine.mapping import Rows


@dataclass(frozen=True)
class WorkFolder:
    folder: Place

    @property
    def parts(self) -> Place:
        return self.folder / "parts"

    def pieces(self, source: Source) -> list[Piece]:
        """The pieces that the job must be cut into. With none, the planner chooses them."""
        return []

    def results(self, rows: Rows) -> pa.Table | None:
        """The result columns of these rows, if the folder has them in another form than parts."""
        return None


def job_name(settings: list[Any]) -> str:
    return hashlib.sha256(repr(settings).encode()).hexdigest()[:16]
