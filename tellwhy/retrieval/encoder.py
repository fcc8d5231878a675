"""SentenceBERT embeddings of unit length."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer
from torch import Tensor

from tellwhy.data.storage.hub import locate

_LONGEST = 32768  # tokens, for a model that has no limit


class SentenceEncoder:
    """A sentence-transformers model. `for_labelling` may make a faster copy of it to embed."""

    def __init__(
        self, name: str | Path, device: str, for_labelling: Callable[[Any], Any] | None = None
    ) -> None:
        source, where = locate(name, "modules.json", "config.json")
        self.model = SentenceTransformer(
            source,
            device=device,
            trust_remote_code=False,
            model_kwargs={"use_kernels": False},
            **where,
        )
        self.model.float().eval()  # a checkpoint in fp16 cannot run under bf16 autocast
        # A static model only averages its tokens' vectors, and has no transformer.
        self.is_static = isinstance(self.model.tokenizer, Tokenizer)
        self._labelling = self.model
        if for_labelling and not self.is_static:
            self._labelling = for_labelling(self.model)

    @property
    def device(self) -> torch.device:
        return self.model.device

    @property
    def padding(self) -> int:
        return 0 if self.is_static else self.model.tokenizer.pad_token_id or 0

    @property
    def prompt(self) -> str:
        """What the library's own `encode` puts before each text."""
        return self.model.prompts.get(self.model.default_prompt_name) or ""

    @cached_property
    def fingerprint(self) -> str:
        """Equal for models that give equal vectors, wherever they were loaded from."""
        state = hashlib.sha256(repr(self.model).encode())
        for parameter in self.model.parameters():
            state.update(parameter.detach().flatten()[::97].cpu().numpy().tobytes())
        return state.hexdigest()

    @property
    def longest(self) -> int:
        """The most tokens that it takes."""
        return min(self.model.max_seq_length, _LONGEST)

    def tokenizer(self) -> Tokenizer:
        own = self.model.tokenizer
        tokenizer = Tokenizer.from_str((own if self.is_static else own.backend_tokenizer).to_str())
        if self.is_static:
            tokenizer.post_processor = None  # such a model was trained without special tokens
        return tokenizer

    def embed(self, tokens: dict[str, Tensor]) -> Tensor:
        """[texts, width]"""
        if self.is_static:
            present = tokens["attention_mask"].bool()
            lengths = present.sum(-1)
            offsets = lengths.cumsum(0) - lengths
            tokens = {"input_ids": tokens["input_ids"][present], "offsets": offsets}
        vectors = self._labelling(tokens)["sentence_embedding"]
        return torch.nn.functional.normalize(vectors.float())

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """[texts, width]"""
        vectors = self.model.encode(
            list(texts), batch_size=64, normalize_embeddings=True, show_progress_bar=False
        )
        return np.asarray(vectors, dtype=np.float32)

    def save(self, folder: Path) -> None:
        self.model.save(str(folder), create_model_card=False)
