"""A pair encoder for scoring only, which costs nothing, not even torch's import, until used."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tellwhy.data.storage.places import on_disk
from tellwhy.models.labeller import Report
from tellwhy.models.nli.score_cache import Pair, cached_scores

if TYPE_CHECKING:
    from tellwhy.models.nli.network import PairEncoder

logger = logging.getLogger(__name__)


@dataclass
class LazyEncoder:
    name: str
    max_length: int
    nli_labels: Sequence[str] | None = None
    entails: bool = True
    _loaded: "PairEncoder | None" = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_loaded": None}

    def load(self) -> "PairEncoder":
        if self._loaded is None:
            from tellwhy.models.nli.network import PairEncoder
            from tellwhy.models.pretrained import default_device

            encoder = PairEncoder(
                on_disk(self.name), self.max_length, self.nli_labels, self.entails
            )
            self._loaded = encoder.to(default_device())
        return self._loaded

    def score(self, pairs: Sequence[Pair], report: Report | None = None) -> NDArray[np.float32]:
        if not pairs:
            return np.zeros((0, 4), np.float32)
        encoder = self.load()
        already_warned = encoder.cut_pairs > 0
        if cache := os.environ.get("TELLWHY_CACHE"):
            score = partial(encoder.score, report=report)
            scores = cached_scores(Path(cache), encoder.fingerprint(), pairs, score)
        else:
            scores = encoder.score(pairs, report)
        if encoder.cut_pairs and not already_warned:
            logger.warning(
                "%d pairs of a row and an explanation were cut to %d tokens.",
                encoder.cut_pairs,
                encoder.max_length,
            )
        return scores
