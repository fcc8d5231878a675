"""SentenceBERT embeddings of unit length."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer
from torch import Tensor

from tellwhy.data.storage.hub import only_cached


class SentenceEncoder:
    """`for_labelling` gives the copy of the model that embeds, if that is not the one to save."""

    def __init__(
        self, name: str | Path, device: str, for_labelling: Callable[[Any], Any] | None = None
    ) -> None:
        self._model = SentenceTransformer(
            str(name),
            device=device,
            trust_remote_code=False,
            local_files_only=only_cached(name, "modules.json", "config.json"),
            model_kwargs={"use_kernels": False},
        ).eval()
        self._labelling = for_labelling(self._model) if for_labelling else self._model

    @property
    def device(self) -> torch.device:
        return self._model.device

    @property
    def padding(self) -> int:
        return self._model.tokenizer.pad_token_id or 0

    def windowing(self, length: int | None) -> Tokenizer:
        """A tokenizer that cuts texts into overlapping windows, no longer than the model takes."""
        tokenizer = Tokenizer.from_str(self._model.tokenizer.backend_tokenizer.to_str())
        longest = self._model.max_seq_length
        length = (
            min(length + tokenizer.num_special_tokens_to_add(False), longest) if length else longest
        )
        tokenizer.no_padding()
        tokenizer.enable_truncation(length, stride=length // 8)
        return tokenizer

    def embed(self, tokens: dict[str, Tensor]) -> Tensor:
        """[texts, width]"""
        vectors = self._labelling(tokens)["sentence_embedding"]
        return torch.nn.functional.normalize(vectors.float())

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """[texts, width]"""
        vectors = self._model.encode(
            list(texts), batch_size=64, normalize_embeddings=True, show_progress_bar=False
        )
        return np.asarray(vectors, dtype=np.float32)

    def save(self, folder: Path) -> None:
        self._model.save(str(folder), create_model_card=False)
