"""ELV's parts together: the bank, the predictor with its calibration, and the generator."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.special import log_softmax, softmax

from tellwhy.data.io.yaml_files import Settings
from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task
from tellwhy.models.elv.calibration import Calibration, Floats
from tellwhy.models.elv.features import describe_label
from tellwhy.models.elv.generator import Generator
from tellwhy.models.elv.predictor import Predictor, segments
from tellwhy.models.elv.quotes import cues, overlap
from tellwhy.models.labeller import Report
from tellwhy.models.pretrained import loading
from tellwhy.retrieval.bank import Bank, Entry, Neighbour

Row = dict[str, Any]  # as `TextFeatures` gives it

_NEIGHBOUR_SHARPNESS = 15


class ElvForm(Settings):
    """How an ELV model predicts and explains. Saved with the model."""

    paper: bool
    neighbours: int  # 0 in a model without explanations
    max_new_tokens: int
    grounded: bool


def posterior(log_likelihoods: Floats, similarities: Floats, temperature: float) -> Floats:
    """Eq. 3 over one row's candidates: p(e | x, y) is proportional to p(y | x, e) p(e | x)."""
    return softmax(log_likelihoods + log_softmax(similarities / temperature))


def vectors_of(rows: Sequence[Row]) -> Floats:
    return np.array([row["vector"] for row in rows], dtype=np.float32)


def entry_for(row: Row, explanation: str, label: int, round: int = 0) -> Entry:
    return Entry(explanation, cues(explanation, row["text"]), label, row["sentence"], round)


@dataclass
class Elv:
    task: Task
    form: ElvForm
    predictor: Predictor
    calibration: Calibration
    bank: Bank | None
    generator_name: str = field(repr=False)

    @classmethod
    def load(
        cls, folder: Place, task: Task, content: dict[str, Any], device: torch.device
    ) -> "Elv":
        form = ElvForm(**content["form"])
        with (folder / "predictor").reading() as path:
            predictor = Predictor(path, len(task.classes), form.paper).to(device)
        with loading(str(folder)), (folder / "bank").reading() as path:
            bank = Bank.load(path, gpu_of(device)) if form.neighbours else None
        calibration = Calibration(**content["calibration"])
        return cls(task, form, predictor, calibration, bank, str(folder / "generator"))

    def save(self, folder: Path) -> dict[str, Any]:
        """Write the weights and the bank, and return the rest of what `load` needs."""
        self.predictor.save(folder / "predictor")
        if self.bank is not None:
            self.generator.save(folder / "generator")
            self.bank.save(folder / "bank")
        return {"form": self.form.model_dump(), "calibration": asdict(self.calibration)}

    @cached_property
    def generator(self) -> Generator:
        """Loaded late, as labelling without explanations has no use for it."""
        return Generator(self.generator_name).to(self.predictor.device)

    def retrieve(self, rows: Sequence[Row]) -> list[list[Neighbour]]:
        if self.bank is None or not rows:
            return [[] for _ in rows]
        sentences = [row["sentence"] for row in rows]
        return self.bank.retrieve(vectors_of(rows), sentences, self.form.neighbours)

    def write(
        self, rows: Sequence[Row], labels: Sequence[int], report: Report | None = None
    ) -> list[str]:
        prompts = [self.prompt(row, label) for row, label in zip(rows, labels, strict=True)]
        return self.generator.write(prompts, self.form.max_new_tokens, self.form.grounded, report)

    def prompt(self, row: Row, label: int) -> Row:
        """A row as the generator takes it."""
        return {"text": row["text"], "description": describe_label(self.task, row, label)}

    def paired(self, row: Row, explanations: Sequence[Entry]) -> Row:
        """A row as the predictor takes it."""
        beside = segments(row["text"], row["subject"], explanations, self.form.paper)
        return {"text": row["text"], "segments": beside}

    def channels(
        self,
        rows: Sequence[Row],
        given: Sequence[Sequence[Neighbour]],
        report: Report | None = None,
    ) -> Floats:
        """The evidence for each label, in the order of `CHANNELS`: [rows, labels, channels]."""
        seen = np.array(self.calibration.seen)
        paired = [
            self.paired(row, [neighbour.entry for neighbour in neighbours])
            for row, neighbours in zip(rows, given, strict=True)
        ]
        logits = self.predictor.score(paired, report)[:, seen]
        encoder = np.zeros((len(rows), len(seen), 2))
        encoder[:, seen, 0] = logits - logits.mean(-1, keepdims=True)
        encoder[:, seen, 1] = log_softmax(logits, axis=-1)
        entailment = np.reshape([row["entailment"] for row in rows], encoder.shape)
        votes = np.zeros_like(encoder)
        if not self.form.paper:
            for row, neighbours, own in zip(rows, given, votes, strict=True):
                _vote(row, neighbours, own)
        return np.concatenate([encoder, entailment, votes], axis=-1)

    def log_probabilities(
        self,
        rows: Sequence[Row],
        given: Sequence[Sequence[Neighbour]],
        report: Report | None = None,
    ) -> Floats:
        """log p(y | x, E): [rows, labels]."""
        return self.calibration.log_probabilities(self.channels(rows, given, report))


def gpu_of(device: torch.device) -> int | None:
    if device.type != "cuda":
        return None
    return torch.cuda.current_device() if device.index is None else device.index


def _vote(row: Row, neighbours: Sequence[Neighbour], votes: Floats) -> None:
    """An explanation speaks for its label by how alike the rows are, and how its cues fit."""
    if not neighbours:
        return
    shares = softmax([_NEIGHBOUR_SHARPNESS * neighbour.similarity for neighbour in neighbours])
    for neighbour, share in zip(neighbours, shares, strict=True):
        entry = neighbour.entry
        votes[entry.label, 0] += share
        votes[entry.label, 1] = max(votes[entry.label, 1], overlap(entry.cues, row["focus"]) ** 2)
