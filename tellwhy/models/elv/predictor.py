"""The trained part of ELV's predictor p(y | x, E): eq. 5-6, or their one-pass form."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import AutoModel

from tellwhy.models.batching import score_by_length, to_device
from tellwhy.models.elv.quotes import occurs
from tellwhy.models.labeller import Report
from tellwhy.models.pretrained import load_pretrained, loading, save_pretrained
from tellwhy.models.trainable import Batch, Trainable
from tellwhy.retrieval.bank import Entry

Row = Mapping[str, Any]  # text, segments and, to train, target [labels] and weight

_HEAD_FILE = "head.safetensors"
_LONGEST_PAIR = 512


def segments(text: str, subject: str, explanations: Sequence[Entry], paper: bool) -> list[str]:
    """What is encoded beside the text, one pass each.

    The paper pairs the text with every explanation. We pair it once, with the words that they
    point to and that the text has: an explanation about words that it lacks says nothing of it.
    """
    if paper:
        return [f"{subject} {entry.explanation}".strip() for entry in explanations] or [subject]
    found = (cue.casefold() for entry in explanations for cue in entry.cues if occurs(cue, text))
    return [" ; ".join([subject, *sorted(set(found))])]


class Predictor(Trainable):
    def __init__(self, name: str | Path, labels: int, paper: bool, pools: int = 2) -> None:
        super().__init__()
        self.backbone, self.tokenizer = load_pretrained(AutoModel, name)
        if getattr(self.backbone, "pooler", None) is not None:
            self.backbone.pooler = None  # unused, and ZeRO wants a gradient for every parameter
        self.labels, self.paper = labels, paper
        width = self.backbone.config.hidden_size
        self.head: nn.Module
        if paper:
            self.head = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, labels))
        else:  # starts at zero, so that at first it adds nothing to entailment
            self.head = nn.Linear(pools * width, labels)
            for parameter in self.head.parameters():
                nn.init.zeros_(parameter)
        if (saved := Path(name, _HEAD_FILE)).exists():
            with loading(name):
                self.head.load_state_dict(load_file(saved))
        self.eval()

    def save(self, folder: Path) -> None:
        save_pretrained(self.backbone, self.tokenizer, folder)
        save_file(self.head.state_dict(), folder / _HEAD_FILE)

    def length(self, row: Row) -> int:
        return len(row["text"]) + max(map(len, row["segments"]))

    def collate(self, rows: Sequence[Row]) -> Batch:
        filler = {"text": "none", "segments": [""], "target": [0.0] * self.labels, "weight": 0.0}
        given: Sequence[Row] = rows or [filler]
        targets = torch.tensor([[row["weight"] * p for p in row["target"]] for row in given])
        count = sum(row["weight"] for row in rows)
        return Batch(count, (self._encode(given), to_device(targets.float(), self.device)))

    def loss(self, batch: Batch) -> Tensor:
        encoded, targets = batch.content
        return -(targets * self(*encoded).float().log_softmax(-1)).sum()

    def forward(self, tokens: dict[str, Tensor], sides: Tensor, owners: Tensor) -> Tensor:
        """[rows, labels]. `sides` is [pairs, 2, tokens] and `owners` is [rows, pairs]."""
        states = self.backbone(**tokens).last_hidden_state
        # Eq. 5 takes the [CLS] vector. Ours takes each side's mean, as sentence encoders do.
        interactions = states[:, 0] if self.paper else (_averaging(sides) @ states).flatten(1)
        return self.head(_averaging(owners) @ interactions)  # eq. 6

    def score(self, rows: Sequence[Row], report: Report | None = None) -> NDArray[np.float32]:
        """Logits: [rows, labels]."""
        return score_by_length(
            [(self.length(row) // 4 + 4) * len(row.get("segments", [""])) for row in rows],
            lambda batch: self._encode([rows[index] for index in batch]),
            lambda encoded: self(*encoded),
            self.device,
            report,
        ).numpy()

    def _encode(self, rows: Sequence[Row]) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        pairs = [(index, segment) for index, row in enumerate(rows) for segment in row["segments"]]
        tokens = self.tokenizer(
            [rows[index]["text"] for index, _ in pairs],
            [segment for _, segment in pairs],
            padding=True,
            truncation="longest_first",  # texts come cut to max_length, so this seldom acts
            max_length=min(_LONGEST_PAIR, self.tokenizer.model_max_length),
            return_tensors="pt",
        )
        side = [[-1 if s is None else s for s in pair.sequence_ids] for pair in tokens.encodings]
        sides = torch.tensor(side)[:, None] == torch.arange(2)[:, None]
        owners = torch.tensor([index for index, _ in pairs]) == torch.arange(len(rows))[:, None]
        return to_device((dict(tokens), sides, owners), self.device)


def _averaging(members: Tensor) -> Tensor:
    """A mask as the matrix that takes the mean of what it marks."""
    return members / members.sum(-1, keepdim=True).clamp(min=1)
