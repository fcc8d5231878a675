"""Sentence embeddings of texts of any length, read in windows.

On a CPU an exported graph gives them. Elsewhere torch does, and is imported on first use.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from tokenizers import Tokenizer

from tellwhy.data.storage.places import Place, is_folder
from tellwhy.data.task.label_space import Floats, Mask
from tellwhy.models.arrays import Integers
from tellwhy.models.model import OnProgress
from tellwhy.models.pickling import FieldsOnly
from tellwhy.models.runtime.exported import Exported, has_gpu
from tellwhy.models.score_cache import Memory, cached_scores

if TYPE_CHECKING:
    from tellwhy.retrieval.encoder import SentenceEncoder

CHARACTERS_A_TOKEN = 16  # more than any text has on average, so this only bounds the work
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
        lengths = np.diff(self.bounds).clip(1)
        sums = np.add.reduceat(self.vectors * lengths[:, None], self.firsts[:-1])
        return unit(sums).astype(np.float32)

    def text_tokens(self) -> pa.Array:
        offsets = pa.array(self.bounds[self.firsts], pa.int32())
        return pa.ListArray.from_arrays(offsets, pa.array(self.tokens, pa.int32()))

    def best(self, scores: Floats) -> Floats:
        """Takes the highest score among each text's windows: [windows, n] to [texts, n]."""
        return np.maximum.reduceat(scores, self.firsts[:-1])


@dataclass(frozen=True)
class Embedder(FieldsOnly):
    name: str
    window: int | None = None  # tokens; by default as many as the model takes
    most_windows: int = 1
    axis: Floats | None = field(default=None, compare=False)  # taken out of every embedding
    prompt: str = ""  # what the model expects before each text
    exported: Exported | None = None
    memory: Memory = field(default_factory=Memory, compare=False)

    @cached_property
    def _on_cpu(self) -> Exported | None:
        return None if has_gpu() else self.exported

    @cached_property
    def encoder(self) -> "SentenceEncoder":
        from tellwhy.models.pretrained import default_device

        with _LOADING:  # a folder may be written again, so it is known by its files
            stamp = Place.at(self.name).stamp() if is_folder(self.name) else ""
            return _load(self.name, stamp, str(default_device()))

    @cached_property
    def tokenizer(self) -> Tokenizer:
        """It cuts texts into overlapping windows, no longer than the model takes."""
        exported = self.exported
        tokenizer = (exported or self.encoder).tokenizer()
        length = exported.settings["longest"] if exported else self.encoder.longest
        if self.window:
            length = min(self.window + tokenizer.num_special_tokens_to_add(False), length)
        tokenizer.no_padding()
        tokenizer.enable_truncation(length, stride=length // 8)
        return tokenizer

    def on_common_scale(self) -> Self:
        """Centres the embeddings, so that unrelated texts have a cosine near 0 in any model.

        Some models put all texts in a narrow cone. Its axis is the mean embedding of a few
        sentences that have nothing in common.
        """
        prompt = self.exported.settings["prompt"] if self.exported else self.encoder.prompt
        prompted = replace(self, prompt=prompt)
        unrelated = Path(__file__).with_name("unrelated.txt").read_text("utf-8").splitlines()
        vectors = prompted.read(unrelated).text_vectors
        # A vocabulary that knows none of their words gives them all one vector, and no axis.
        is_varied = np.ptp(vectors, axis=0).max() > 1e-3
        return replace(prompted, axis=unit(vectors.mean(0)) * is_varied)

    def read(self, texts: Sequence[str], report: OnProgress | None = None) -> Windows:
        """Embeds one text or more, each in as many windows as it needs."""
        most = self.most_windows
        room = most * (self.window or _LONGEST_WINDOW) * CHARACTERS_A_TOKEN
        encodings = self.tokenizer.encode_batch_fast([self.prompt + text[:room] for text in texts])
        ids, counts = [], np.ones(len(texts), int)
        for at, first in enumerate(encodings):
            ids.append(tuple(first.ids))
            if later := first.overflowing:
                ids += [tuple(window.ids) for window in later[: most - 1]]
                counts[at] += len(later)
        vectors = cached_scores(self._fingerprint, ids, partial(self._embed, report), self.memory)
        if self.axis is not None:
            vectors = unit(vectors - np.outer(vectors @ self.axis, self.axis)).astype(np.float32)
        tokens, lengths = _flat(ids)
        was_cut = (counts > most) | (np.fromiter(map(len, texts), int) > room)
        return Windows(vectors, tokens, _bounds(lengths), _bounds(counts.clip(max=most)), was_cut)

    def _embed(self, report: OnProgress | None, ids: list[tuple[int, ...]]) -> NDArray[np.float32]:
        if self._on_cpu:
            return self._on_cpu.graph.run({"input_ids": ids}, report)
        from tellwhy.models.batching import score_by_length
        from tellwhy.models.tokens import Tokens

        encoder, (tokens, lengths) = self.encoder, _flat(ids)
        flat = Tokens({"input_ids": tokens}, lengths, {"input_ids": encoder.padding})
        prepare = partial(flat.padded, encoder.device)
        return score_by_length(lengths, prepare, encoder.embed, encoder.device, report).numpy()

    def _fingerprint(self) -> str:
        if self._on_cpu:
            return self._on_cpu.fingerprint()
        from tellwhy.models.precision import uses_bf16

        return repr((self.encoder.fingerprint, uses_bf16(self.encoder.device)))


def export_embedder(name: str, file: Path) -> tuple[Tokenizer, dict[str, Any]]:
    from tellwhy.models.pretrained import loading
    from tellwhy.models.runtime.tracing import trace
    from tellwhy.retrieval.encoder import SentenceEncoder

    with loading(name):
        encoder = SentenceEncoder(name, "cpu")
    if encoder.is_static:
        raise ValueError("a static model has no layers to run")
    tokenizer, longest = encoder.tokenizer(), encoder.longest
    trace(encoder.model, encoder.embed, ["input_ids"], file, tokenizer, longest)
    return tokenizer, {
        "longest": longest,
        "prompt": encoder.prompt,
        "fingerprint": encoder.fingerprint,
    }


def _flat(ids: list[tuple[int, ...]]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The tokens end to end, and each window's length."""
    return np.fromiter(chain.from_iterable(ids), np.int64), np.fromiter(map(len, ids), np.int64)


def unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)


def _bounds(lengths: Integers) -> Integers:
    return np.append(0, lengths.cumsum())


@lru_cache(2)
def _load(name: str, stamp: str, device: str) -> "SentenceEncoder":
    from tellwhy.models.precision import for_labelling
    from tellwhy.models.pretrained import loading
    from tellwhy.retrieval.encoder import SentenceEncoder

    with loading(name):
        return SentenceEncoder(name, device, for_labelling)
