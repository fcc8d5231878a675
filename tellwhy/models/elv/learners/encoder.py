"""The fine-tuned part of ELV's predictor p(y | x, E): eq. 5-6, or their one-pass form."""

from collections.abc import Mapping, Sequence
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import AutoModel

from tellwhy.data.rows import Row
from tellwhy.data.task.label_space import LabelSpace
from tellwhy.models.batching import score_by_length, to_device
from tellwhy.models.elv.learners.learner import Learner
from tellwhy.models.elv.learners.targets import targets_in
from tellwhy.models.model import OnProgress
from tellwhy.models.pretrained import load_pretrained, loading, save_pretrained
from tellwhy.models.tokens import BatchTokenizer, score_texts
from tellwhy.models.trainable import Batch
from tellwhy.retrieval.bank import Retrieved

_HEAD_FILE = "head.safetensors"
_LONGEST_PAIR = 512


def segments(rows: pa.Table, found: Retrieved, paper: bool) -> list[list[str]]:
    """For each row, what is encoded beside its text, one pass each.

    The paper pairs the text with every explanation. We pair it once, with the words that they
    point to and that the text has: an explanation about words that it lacks says nothing of it.
    """
    subjects = rows["subject"].to_pylist()
    if paper:
        return [
            [f"{subject} {one.entry.explanation}".strip() for one in own] or [subject]
            for subject, own in zip(subjects, found.lists(), strict=True)
        ]
    cues = found.entries.cues.occurring(found.positions, rows["text"])
    return [[" ; ".join([subject, *own])] for subject, own in zip(subjects, cues, strict=True)]


class EncoderLearner(Learner):
    """Fine-tunes a pretrained encoder. Its examples have `text`, `segments` and any `later`."""

    fine_tunes = True
    own_row_weight = 1.0

    def __init__(self, name: str | Path, space: LabelSpace, paper: bool) -> None:
        super().__init__()
        self.backbone, self.tokenizer = load_pretrained(AutoModel, name)
        if getattr(self.backbone, "pooler", None) is not None:
            self.backbone.pooler = None  # unused, and ZeRO wants a gradient for every parameter
        self.space, self.paper = space, paper
        # Texts come cut to max_length, so this limit seldom acts.
        longest = min(_LONGEST_PAIR, self.tokenizer.model_max_length)
        self.tokenize = BatchTokenizer(self.tokenizer, longest, sides=True)
        width, labels = self.backbone.config.hidden_size, len(space.task.classes)
        self.head: nn.Module
        if paper:
            self.head = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, labels))
        else:  # starts at zero, so that at first it adds nothing to entailment
            self.head = nn.Linear(2 * width, labels)
            for parameter in self.head.parameters():
                nn.init.zeros_(parameter)
        if (saved := Path(name, _HEAD_FILE)).exists():
            with loading(name):
                self.head.load_state_dict(load_file(saved))
        self.eval()

    def save(self, folder: Path) -> None:
        save_pretrained(self.backbone, self.tokenizer, folder)
        save_file(self.head.state_dict(), folder / _HEAD_FILE)

    def examples(self, rows: pa.Table, found: Retrieved) -> list[Row]:
        each = zip(
            rows["text"].to_pylist(), _later(rows), segments(rows, found, self.paper), strict=True
        )
        return [{"text": text, "later": later, "segments": own} for text, later, own in each]

    def length(self, row: Mapping[str, Any]) -> int:
        return len(row["text"]) + max(map(len, row["segments"]))

    def collate(self, rows: Sequence[Mapping[str, Any]]) -> Batch:
        encoded = self._encode(rows or [{"text": "none", "segments": [""]}])
        targets = targets_in(rows, self.space, self.device)
        return Batch(targets.count, (encoded, targets))

    def loss(self, batch: Batch) -> Tensor:
        encoded, targets = batch.content
        return targets.loss(self(*encoded))

    def forward(self, tokens: dict[str, Tensor], owners: Tensor | None = None) -> Tensor:
        """[rows, labels]. Where a row has several pairs, `owners` is [rows, pairs]."""
        sides = tokens["sides"][:, None] == torch.arange(2, device=tokens["sides"].device)[:, None]
        inputs = {name: values for name, values in tokens.items() if name != "sides"}
        states = self.backbone(**inputs).last_hidden_state
        # Eq. 5 takes the [CLS] vector. Ours takes each side's mean, as sentence encoders do.
        interactions = states[:, 0] if self.paper else (_averaging(sides) @ states).flatten(1)
        if owners is not None:
            interactions = _averaging(owners) @ interactions  # eq. 6
        return self.head(interactions)

    def logits(
        self, rows: pa.Table, found: Retrieved, report: OnProgress | None
    ) -> NDArray[np.float32]:
        """Returns the logits of prepared rows: [rows, labels]."""
        if self.paper or any(_later(rows)):
            return self.score(self.examples(rows, found), report)
        beside = [segment for [segment] in segments(rows, found, paper=False)]
        texts = rows["text"].to_pylist()
        return score_texts(self.tokenize, texts, beside, self, self.device, report).numpy()

    def score(self, rows: Sequence[Row], report: OnProgress | None = None) -> NDArray[np.float32]:
        """The logits of examples: [rows, labels]."""
        return score_by_length(
            [(self.length(row) // 4 + 4) * len(_pairs(row)) for row in rows],
            lambda batch: self._encode([rows[index] for index in batch]),
            lambda encoded: self(*encoded),
            self.device,
            report,
        ).numpy()

    def _encode(self, rows: Sequence[Mapping[str, Any]]) -> tuple[dict[str, Tensor], Tensor]:
        pairs = list(map(_pairs, rows))
        owner = np.repeat(np.arange(len(rows)), list(map(len, pairs)))
        tokens = self.tokenize(*zip(*chain.from_iterable(pairs), strict=True))
        owners = torch.from_numpy(owner == np.arange(len(rows))[:, None])
        return tokens.padded(self.device), to_device(owners, self.device)


def _later(rows: pa.Table) -> list[list[str]]:
    return rows["later"].to_pylist() if "later" in rows.column_names else [[]] * len(rows)


def _pairs(row: Mapping[str, Any]) -> list[tuple[str, str]]:
    return list(product([row["text"], *row.get("later", ())], row["segments"]))


def _averaging(members: Tensor) -> Tensor:
    """A mask as the matrix that takes the mean of what it marks."""
    return members / members.sum(-1, keepdim=True).clamp(min=1)
