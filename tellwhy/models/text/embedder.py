"""Sentence embeddings of texts of any length, read in windows. It imports torch on first use."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellwhy.data.storage.places import is_uri, on_disk
from tellwhy.data.task.answers import Floats, Mask
from tellwhy.models.labeller import Report

if TYPE_CHECKING:
    from tokenizers import Tokenizer

    from tellwhy.retrieval.encoder import SentenceEncoder

Integers = NDArray[np.integer]

_CHARACTERS_A_TOKEN = 16  # more than any text has on average, so this only bounds the work
_LONGEST_WINDOW = 8192
_LOADING = threading.Lock()


@dataclass(frozen=True)
class Windows:
    """Each text has one window or more, in order."""

    vectors: Floats  # [windows, width]
    tokens: Integers  # of every window, end to end
    bounds: Integers  # [windows + 1]: where each window's tokens begin
    firsts: Integers  # [texts + 1]: each text's first window
    was_cut: Mask  # [texts]

    @cached_property
    def text_vectors(self) -> Floats:
        """[texts, width]: the mean of the windows, by their length."""
        sums = np.add.reduceat(self.vectors * np.diff(self.bounds)[:, None], self.firsts[:-1])
        return unit(sums).astype(np.float32)

    def text_tokens(self) -> pa.Array:
        offsets = pa.array(self.bounds[self.firsts], pa.int32())
        return pa.ListArray.from_arrays(offsets, pa.array(self.tokens, pa.int32()))

    def best(self, scores: Floats) -> Floats:
        """[texts, n], from [windows, n]."""
        return np.maximum.reduceat(scores, self.firsts[:-1])


@dataclass(frozen=True)
class Embedder:
    name: str
    window: int | None = None  # tokens; by default as many as the model takes
    most_windows: int = 1

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def encoder(self) -> "SentenceEncoder":
        is_folder = is_uri(self.name) or Path(self.name).exists()  # which may be written again
        with _LOADING:
            return (_load.__wrapped__ if is_folder else _load)(self.name)

    @cached_property
    def tokenizer(self) -> "Tokenizer":
        return self.encoder.windowing(self.window)

    def read(self, texts: Sequence[str], report: Report | None = None) -> Windows:
        """There must be at least one text."""
        from tellwhy.models.batching import score_by_length
        from tellwhy.models.tokens import Tokens

        encoder, most = self.encoder, self.most_windows
        room = most * (self.window or _LONGEST_WINDOW) * _CHARACTERS_A_TOKEN
        encodings = self.tokenizer.encode_batch_fast([text[:room] for text in texts])
        windows = [[first, *first.overflowing] for first in encodings]
        counts = np.fromiter(map(len, windows), int)
        ids = [window.ids for own in windows for window in own[:most]]
        lengths = np.fromiter(map(len, ids), int)
        tokens, bounds = np.fromiter(chain.from_iterable(ids), np.int64), _bounds(lengths)
        flat = Tokens({"input_ids": tokens}, lengths, {"input_ids": encoder.padding})
        prepare = partial(flat.padded, encoder.device)
        vectors = score_by_length(lengths, prepare, encoder.embed, encoder.device, report)
        was_cut = (counts > most) | (np.fromiter(map(len, texts), int) > room)
        return Windows(vectors.numpy(), tokens, bounds, _bounds(counts.clip(max=most)), was_cut)


def unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)


def _bounds(lengths: Integers) -> Integers:
    return np.append(0, lengths.cumsum())


@lru_cache(2)
def _load(name: str) -> "SentenceEncoder":
    from tellwhy.models.precision import for_labelling
    from tellwhy.models.pretrained import default_device, loading
    from tellwhy.retrieval.encoder import SentenceEncoder

    with loading(name):
        return SentenceEncoder(on_disk(name), str(default_device()), for_labelling)
