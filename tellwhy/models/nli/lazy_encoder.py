"""A pair encoder for scoring. It imports torch and loads its weights on first use."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from tellwhy.data.storage.places import on_disk
from tellwhy.data.task.definition import Task
from tellwhy.models.labeller import OnProgress
from tellwhy.models.score_cache import cached_scores

if TYPE_CHECKING:
    from tellwhy.models.nli.network import PairEncoder

logger = logging.getLogger(__name__)

Pair = tuple[str, str]

_LOADING = threading.Lock()
_REMEMBERED_PAIRS = 10_000


@dataclass
class LazyEncoder:
    name: str
    max_length: int
    nli_labels: Sequence[str] | None = None
    entails: bool = True
    _loaded: "PairEncoder | None" = field(default=None, repr=False)
    _labelling: "PairEncoder | None" = field(default=None, repr=False, init=False)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_loaded": None, "_labelling": None}

    def for_task(self, task: Task | None) -> Self:
        """This encoder with the task's `max_length` and `nli_labels`, where it states them."""
        if task is None:
            return self
        max_length = task.max_length or self.max_length
        nli_labels = task.nli_labels or self.nli_labels
        if (max_length, nli_labels) == (self.max_length, self.nli_labels):
            return self
        return replace(self, max_length=max_length, nli_labels=nli_labels, _loaded=None)

    def load(self) -> "PairEncoder":
        """The weights stay on the CPU until they first score, so a check takes no GPU."""
        with _LOADING:
            if self._loaded is None:
                from tellwhy.models.nli.network import PairEncoder

                self._loaded = PairEncoder(
                    on_disk(self.name), self.max_length, self.nli_labels, self.entails
                )
            return self._loaded

    def score(self, pairs: Sequence[Pair], report: OnProgress | None = None) -> NDArray[np.float32]:
        if not pairs:
            return np.zeros((0, 4), np.float32)
        from tellwhy.models.precision import for_labelling
        from tellwhy.models.pretrained import default_device

        if self._labelling is None:
            self._labelling = for_labelling(self.load().to(default_device()))
        encoder = self._labelling
        already_warned = encoder.cut_pairs > 0
        score = partial(encoder.score, report=report)
        scores = cached_scores(self.load().fingerprint, pairs, score)
        if encoder.cut_pairs and not already_warned:
            logger.warning(
                "%d pairs of a row and an explanation were cut to %d tokens. "
                "'max_length:' in the task sets that limit.",
                encoder.cut_pairs,
                encoder.max_length,
            )
        return scores


@dataclass
class RememberingEncoder(LazyEncoder):
    """Caches its first scores, as labelling often meets the rows that were fitted on."""

    _known: dict[Pair, NDArray[np.float32]] = field(default_factory=dict, repr=False, init=False)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_known": {}}

    def score(self, pairs: Sequence[Pair], report: OnProgress | None = None) -> NDArray[np.float32]:
        new = [pair for pair in pairs if pair not in self._known]
        scores = dict(zip(new, super().score(new, report), strict=True))
        if len(self._known) < _REMEMBERED_PAIRS:
            self._known.update(scores)
        found = [scores[pair] if pair in scores else self._known[pair] for pair in pairs]
        return np.array(found, np.float32).reshape(-1, 4)
