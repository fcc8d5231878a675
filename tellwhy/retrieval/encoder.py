"""SentenceBERT embeddings of unit length."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer

from tellwhy.data.storage.hub import only_cached


class SentenceEncoder:
    def __init__(self, name: str | Path, device: str) -> None:
        self._model = SentenceTransformer(
            str(name),
            device=device,
            trust_remote_code=False,
            local_files_only=only_cached(name, "modules.json", "config.json"),
            model_kwargs={"use_kernels": False},
        )

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """[texts, width]"""
        vectors = self._model.encode(
            list(texts), batch_size=64, normalize_embeddings=True, show_progress_bar=False
        )
        return np.asarray(vectors, dtype=np.float32)

    def save(self, folder: Path) -> None:
        self._model.save(str(folder), create_model_card=False)
