"""ELV's parts together: the bank, the predictor with its calibration, and the generator."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from scipy.special import log_softmax, softmax

from tellwhy.data.io.yaml_files import Settings
from tellwhy.data.rows import Row
from tellwhy.data.storage.places import Place
from tellwhy.data.task.answers import Floats, answers_of
from tellwhy.data.task.definition import Task
from tellwhy.data.task.texts import ASPECT
from tellwhy.explanations.positions import made_true, marked
from tellwhy.models.elv.calibration import CHANNELS, Calibration
from tellwhy.models.elv.features import as_matrix, describe_label, text_of
from tellwhy.models.elv.generator import Generator
from tellwhy.models.elv.linear import LinearPredictor
from tellwhy.models.elv.predictor import Predictor
from tellwhy.models.elv.quotes import cues
from tellwhy.models.labeller import Report
from tellwhy.models.precision import for_labelling
from tellwhy.models.pretrained import loading
from tellwhy.models.text.statements import means_something
from tellwhy.retrieval.bank import Bank, Entry, Found

# What the generator and the bank need of a prepared row.
WORDS = ["text", "subject", "anchor", "fields", "sentence"]

_NEIGHBOUR_SHARPNESS = 15
_SHOWN_CHARACTERS = 120


class ElvForm(Settings):
    """How an ELV model predicts and explains. Saved with the model."""

    paper: bool
    neighbours: int  # 0 in a model without explanations
    max_new_tokens: int
    grounded: bool
    linear: bool = False
    generates: bool = True  # if it has neighbours


def posterior(log_likelihoods: Floats, similarities: Floats, temperature: float) -> Floats:
    """Eq. 3 over one row's candidates: p(e | x, y) is proportional to p(y | x, e) p(e | x)."""
    return softmax(log_likelihoods + log_softmax(similarities / temperature))


def entry_for(row: Row, explanation: str, label: int | Sequence[int]) -> Entry:
    """`label` is a row's entry in `Choices`. The row may have `_round` and `_cues`."""
    labels = None if isinstance(label, int | np.integer) else np.flatnonzero(label).tolist()
    own = row.get("_cues")
    return Entry(
        explanation,
        cues(explanation, row["text"]) if own is None else own,
        int(np.ravel([*labels, -1] if labels is not None else label)[0]),
        row["sentence"],
        row.get("_round", 0),
        _start_of(row["text"]),
        json.loads(row["fields"]).get(ASPECT, ""),
        labels,
    )


def _start_of(text: str) -> str:
    start = " ".join(text[:_SHOWN_CHARACTERS].split())
    return start if len(text) <= _SHOWN_CHARACTERS else f"{start.rsplit(' ', 1)[0]} ..."


@dataclass
class Elv:
    task: Task
    form: ElvForm
    predictor: Predictor | LinearPredictor
    calibration: Calibration
    bank: Bank | None
    generator_name: str = field(repr=False)
    only_labels: bool = False  # it is neither trained nor saved

    @classmethod
    def load(
        cls, folder: Place, task: Task, content: dict[str, Any], device: torch.device
    ) -> "Elv":
        form, answers = ElvForm(**content["form"]), answers_of(task)
        predictor: Predictor | LinearPredictor
        with (folder / "predictor").reading() as path:
            if form.linear:
                predictor = LinearPredictor.load(path, answers).to(device)
            else:
                predictor = Predictor(path, answers, form.paper).to(device)
        with loading(str(folder)), (folder / "bank").reading() as path:
            bank = Bank.load(path, gpu_of(device)) if form.neighbours else None
        calibration = Calibration(**content["calibration"])
        return cls(task, form, predictor, calibration, bank, str(folder / "generator"))

    def save(self, folder: Path) -> dict[str, Any]:
        """Write the weights and the bank, and return the rest of what `load` needs."""
        self.predictor.save(folder / "predictor")
        if self.bank is not None:
            self.bank.save(folder / "bank")
        if self.generates:
            self.generator.save(folder / "generator")
        return {"form": self.form.model_dump(), "calibration": asdict(self.calibration)}

    @property
    def generates(self) -> bool:
        return self.bank is not None and self.form.generates

    @cached_property
    def generator(self) -> Generator:
        """Loaded late, as labelling without explanations has no use for it."""
        generator = Generator(self.generator_name).to(self.predictor.device)
        return for_labelling(generator) if self.only_labels else generator

    def for_labelling(self) -> "Elv":
        """With bf16 weights, on a GPU."""
        predictor = self.predictor
        if isinstance(predictor, Predictor):
            predictor = for_labelling(predictor)
        return replace(self, predictor=predictor, only_labels=True)

    def retrieve(self, rows: pa.Table) -> Found:
        if self.bank is None or not len(rows):
            return Found.of([[]] * len(rows))
        sentences = rows["sentence"].to_pylist()
        return self.bank.search(as_matrix(rows["vector"]), sentences, self.form.neighbours)

    def write(
        self,
        rows: Sequence[Row],
        labels: Sequence[int],
        report: Report | None = None,
        sample: bool = False,
    ) -> list[str]:
        """An explanation for each row. If grounded, what it says of where words stand is true."""
        form = self.form
        prompts = [self.prompt(row, label) for row, label in zip(rows, labels, strict=True)]
        written = self.generator.write(
            prompts, form.max_new_tokens, form.grounded, report, sample=sample
        )
        if not form.grounded:
            return written
        texts = (marked(text_of(row, self.task)) for row in rows)
        return list(map(made_true, written, texts))

    def prompt(self, row: Row, label: int) -> Row:
        """A row as the generator takes it."""
        return {"text": row["text"], "description": describe_label(self.task, row, label)}

    def channels(self, rows: pa.Table, found: Found, report: Report | None = None) -> Floats:
        """The evidence for each label, in the order of `CHANNELS`: [rows, labels, channels]."""
        seen = np.array(self.calibration.seen)
        channels = np.zeros((len(rows), len(seen), len(CHANNELS)))
        if not len(rows):
            return channels
        if seen.any():
            logits = self.predictor.logits(rows, found, report)[:, seen]
            if not self.task.multi_label:
                channels[:, seen, 1] = log_softmax(logits, axis=-1)
                logits = logits - logits.mean(-1, keepdims=True)
            channels[:, seen, 0] = logits
        channels[..., 2:4] = as_matrix(rows["entailment"]).reshape(len(rows), -1, 2)
        if found.positions.size and not self.form.paper:
            channels[..., 4:6] = _votes(rows, found, len(seen))
        if "evidence" in rows.column_names:
            channels[..., 6:9] = as_matrix(rows["evidence"]).reshape(len(rows), -1, 3)
        if seen.any():
            # A label without rows ties with the encoder's best, and its description decides.
            encoder, similarity = channels[..., 0], channels[..., 6]
            lead = encoder[:, seen].max(-1) - similarity[:, seen].max(-1)
            channels[..., 9] = (lead[:, None] + similarity) * (~seen & means_something(self.task))
        return channels

    def logits(self, rows: pa.Table, found: Found, report: Report | None = None) -> Floats:
        """Of p(y | x, E): [rows, labels]."""
        return self.calibration.logits(self.channels(rows, found, report))


def gpu_of(device: torch.device) -> int | None:
    if device.type != "cuda":
        return None
    return torch.cuda.current_device() if device.index is None else device.index


def _votes(rows: pa.Table, found: Found, labels: int) -> Floats:
    """An explanation speaks for its label by how alike the rows are, and how its cues fit."""
    members = found.entries.members(labels)[found.positions]  # [rows, neighbours, labels]
    nearness = np.where(found.positions < 0, -1e4, _NEIGHBOUR_SHARPNESS * found.similarities)
    shares = np.einsum("rn,rnl->rl", softmax(nearness, axis=-1), members)
    fits = found.entries.cues.overlap(found.positions, rows["focus"]).astype(np.float32) ** 2
    return np.stack([shares, (fits[..., None] * members).max(1)], -1)
