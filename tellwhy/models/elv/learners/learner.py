"""What self-training asks of the model that it trains."""

from abc import abstractmethod
from pathlib import Path
from typing import ClassVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellwhy.data.rows import Row
from tellwhy.models.model import OnProgress
from tellwhy.models.trainable import Trainable
from tellwhy.retrieval.bank import Retrieved


class Learner(Trainable):
    """A model that learns from prepared rows, and the explanations retrieved for them."""

    # One that fine-tunes reads those explanations, and goes on from its last weights. Any other is
    # fitted afresh in each round.
    fine_tunes: ClassVar[bool]
    own_row_weight: ClassVar[float]  # of a row that a person labelled, beside a pseudo-label

    @abstractmethod
    def examples(self, rows: pa.Table, found: Retrieved) -> list[Row]:
        """Returns examples for `collate`, which also needs a `target`, `weight` and `offset`."""

    @abstractmethod
    def logits(
        self, rows: pa.Table, found: Retrieved, report: OnProgress | None
    ) -> NDArray[np.float32]:
        """[rows, labels]"""

    @abstractmethod
    def save(self, folder: Path) -> None: ...
