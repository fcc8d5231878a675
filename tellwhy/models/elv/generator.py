"""ELV's generator q(e | x, y): a seq2seq model given a text and its label's description."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import AutoModelForSeq2SeqLM

from tellwhy.models.batching import by_length
from tellwhy.models.elv.grounding import Grounding
from tellwhy.models.elv.quotes import QUOTED
from tellwhy.models.model import OnProgress
from tellwhy.models.precision import scoring
from tellwhy.models.pretrained import load_pretrained, save_pretrained
from tellwhy.models.tokens import BatchTokenizer
from tellwhy.models.trainable import Batch, Trainable

Prompt = Mapping[str, Any]  # text, description and, to train, explanation

_IGNORED = -100
_LONGEST_INPUT = 512


class Generator(Trainable):
    def __init__(self, name: str | Path) -> None:
        super().__init__()
        self.backbone, self.tokenizer = load_pretrained(AutoModelForSeq2SeqLM, name)
        self.eval()

    def save(self, folder: Path) -> None:
        save_pretrained(self.backbone, self.tokenizer, folder)

    def freeze(self, layers: int | None) -> None:
        super().freeze(layers)
        if layers is not None:
            self.backbone.get_output_embeddings().requires_grad_(False)

    def length(self, row: Prompt) -> int:
        return len(row["text"])

    def collate(self, rows: Sequence[Prompt]) -> Batch:
        given = rows or [{"text": "none", "description": "none", "explanation": "none"}]
        targets = self._tokenize([_space_quotes(row["explanation"]) for row in given])
        counted = targets["attention_mask"].bool() & bool(rows)
        labels = targets["input_ids"].masked_fill(~counted, _IGNORED)
        return Batch(int(counted.sum()), (self._tokenize(list(map(_prompt, given))), labels))

    def loss(self, batch: Batch) -> Tensor:
        inputs, labels = batch.content
        shifted = self.backbone.prepare_decoder_input_ids_from_labels(labels=labels)
        logits = self.backbone(**inputs, decoder_input_ids=shifted, use_cache=False).logits
        return cross_entropy(
            logits.flatten(0, 1).float(), labels.flatten(), ignore_index=_IGNORED, reduction="sum"
        )

    def write(
        self,
        rows: Sequence[Prompt],
        max_new_tokens: int,
        grounded: bool,
        report: OnProgress | None = None,
        sample: bool = False,
    ) -> list[str]:
        """Greedy decoding, or a `sample` by torch's generator of random numbers.

        If `grounded`, only words of the row's text can be quoted.
        """
        # Stated in full, as a model may be saved with its own.
        drawing = {"top_k": 0, "top_p": 1.0, "temperature": 1.0} if sample else {}
        written = [""] * len(rows)
        # About half of each prompt's tokens: decoding is bound by memory, and likes wide batches.
        sizes = [len(row["text"]) // 8 + 8 for row in rows]
        done = 0
        with scoring(self.device):
            for batch in by_length(sizes, self.device):
                texts = [rows[index]["text"] for index in batch]
                tokens = self.backbone.generate(
                    **self._tokenize([_prompt(rows[index]) for index in batch]),
                    max_new_tokens=max_new_tokens,
                    do_sample=sample,
                    num_beams=1,
                    logits_processor=[self._grounding(texts, self.device)] if grounded else None,
                    **drawing,
                )
                decoded = self.tokenizer.batch_decode(tokens, skip_special_tokens=True)
                for index, explanation in zip(batch, decoded, strict=True):
                    written[index] = _close_up_quotes(explanation)
                done += len(batch)
                if report:
                    report(done, len(rows))
        return written

    def _tokenize(self, texts: list[str]) -> dict[str, Tensor]:
        tokens = self._in_batches(texts).padded(self.device)
        return {key: tokens[key] for key in ("input_ids", "attention_mask")}

    @cached_property
    def _in_batches(self) -> BatchTokenizer:
        return BatchTokenizer(self.tokenizer, _LONGEST_INPUT)

    @cached_property
    def _grounding(self) -> Grounding:
        return Grounding(self.tokenizer)


def _prompt(row: Prompt) -> str:
    return f"Why: {row['description']} Text: {row['text']}"


def _space_quotes(explanation: str) -> str:
    """With spaces inside its marks, a quoted word has the same tokens as it has in the text."""
    spaced = QUOTED.sub(lambda match: f' " {match[match.lastindex or 0].strip()} " ', explanation)
    return " ".join(spaced.split())


def _close_up_quotes(explanation: str) -> str:
    if explanation.count('"') % 2:  # cut off inside a quotation
        explanation = explanation[: explanation.rindex('"')]
    return re.sub(r'"\s*([^"]*?)\s*"', r'"\1"', explanation).strip()
