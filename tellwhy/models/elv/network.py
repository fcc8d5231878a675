"""ELV's model as it is trained and saved."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import save_file

from tellwhy.data.rows import Row
from tellwhy.data.storage.places import Place
from tellwhy.data.task.label_space import label_space
from tellwhy.data.task.texts import ASPECT
from tellwhy.models.elv.features import TextFeatures
from tellwhy.models.elv.learners.encoder import EncoderLearner
from tellwhy.models.elv.learners.learner import Learner
from tellwhy.models.elv.learners.linear import LinearLearner
from tellwhy.models.elv.predictor import HEAD_FILE, ElvForm, Predictor, stored_bank, stored_head
from tellwhy.models.elv.quotes import cues
from tellwhy.models.precision import for_labelling
from tellwhy.models.text.evidence.combiner import (
    LINEAR_MODEL,
    Combiner,
)
from tellwhy.retrieval.bank import Entry

_SHOWN_CHARACTERS = 120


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
class Elv(Predictor):
    """With learners in torch, so that it can be trained."""

    learner: Learner
    linear: LinearLearner | None = None

    @classmethod
    def load(
        cls,
        folder: Place,
        features: TextFeatures,
        form: ElvForm,
        combiner: Combiner,
        device: torch.device,
    ) -> "Elv":
        task, space = features.task, label_space(features.task)
        learner: Learner
        linear = None
        with (folder / "predictor").reading() as path:
            if form.linear:
                learner = LinearLearner.load(path, space).to(device)
            else:
                learner = EncoderLearner(path, space, form.paper).to(device)
            if LINEAR_MODEL in combiner.weights:
                linear = LinearLearner.load(path, space).to(device)
        bank = stored_bank(folder, gpu_of(device)) if form.neighbours else None
        head, generator = stored_head(folder, combiner), str(folder / "generator")
        return cls(task, features.evidence, form, learner, combiner, bank, generator, head, linear)

    def save(self, folder: Path) -> dict[str, Any]:
        """Write the weights and the bank, and return the rest of what `load` needs."""
        self.learner.save(folder / "predictor")
        if self.linear:
            self.linear.save(folder / "predictor")
        if self.head:
            save_file(vars(self.head), folder / HEAD_FILE)
        if self.bank is not None:
            self.bank.save(folder / "bank")
        if self.generates:
            self.generator.save(folder / "generator")
        return {"form": self.form.model_dump(), "combiner": asdict(self.combiner)}

    def for_labelling(self) -> "Elv":
        """Returns a copy that only labels, which on a GPU has bf16 weights."""
        learner = for_labelling(self.learner) if self.learner.fine_tunes else self.learner
        return replace(self, learner=learner, only_labels=True)


def gpu_of(device: torch.device) -> int | None:
    if device.type != "cuda":
        return None
    return torch.cuda.current_device() if device.index is None else device.index
