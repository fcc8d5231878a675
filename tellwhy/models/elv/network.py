"""ELV's parts together: the bank, the learner with its combiner, and the generator."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from safetensors.numpy import save_file
from scipy.special import log_softmax, softmax

from tellwhy.data.io.yaml_files import Settings
from tellwhy.data.rows import Row
from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Floats, label_space
from tellwhy.data.task.texts import ASPECT
from tellwhy.explanations.positions import made_true, marked
from tellwhy.models.arrays import as_matrix
from tellwhy.models.elv.features import TextFeatures, describe_label, text_of
from tellwhy.models.elv.generator import Generator
from tellwhy.models.elv.learners.encoder import EncoderLearner
from tellwhy.models.elv.learners.learner import Learner
from tellwhy.models.elv.learners.linear import LinearLearner
from tellwhy.models.elv.quotes import cues
from tellwhy.models.model import OnProgress
from tellwhy.models.precision import for_labelling
from tellwhy.models.pretrained import loading
from tellwhy.models.text.evidence.combiner import (
    CONTRADICTION,
    CUES,
    ENTAILMENT,
    LEARNER,
    LEARNER_LOG,
    LINEAR_MODEL,
    NEIGHBOURS,
    UNSEEN,
    Combiner,
)
from tellwhy.models.text.evidence.evidence import Evidence, read_arrays
from tellwhy.models.text.evidence.head import LinearHead
from tellwhy.models.text.evidence.source import LINEAR_HEAD, SIMILARITY, SourceScores
from tellwhy.models.text.statements import means_something
from tellwhy.retrieval.bank import Bank, Entry, Retrieved

# What the generator and the bank need of a prepared row.
WORDS = ["text", "subject", "anchor", "fields", "sentence"]

_NEIGHBOUR_SHARPNESS = 15
_SHOWN_CHARACTERS = 120
_HEAD_FILE = "predictor/answers.safetensors"


class ElvForm(Settings):
    """How an ELV model predicts and explains. Saved with the model."""

    paper: bool
    neighbours: int  # 0 in a model without explanations
    max_new_tokens: int
    grounded: bool
    linear: bool = False
    generates: bool = True  # if it has neighbours
    reads_explanations: bool = True  # if its learner is fine-tuned

    @property
    def reads_bank(self) -> bool:
        """Whether the generator or the learner goes by the retrieved explanations."""
        return self.generates or (self.reads_explanations and not self.linear)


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
    evidence: Evidence | None
    form: ElvForm
    learner: Learner
    combiner: Combiner
    bank: Bank | None
    generator_name: str = field(repr=False)
    head: LinearHead | None = None  # corrects it by the answers for rows drawn at random
    linear: LinearLearner | None = None  # votes beside the fine-tuned learner that it taught
    only_labels: bool = False  # it is neither trained nor saved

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
        head = linear = None
        with (folder / "predictor").reading() as path:
            if form.linear:
                learner = LinearLearner.load(path, space).to(device)
            else:
                learner = EncoderLearner(path, space, form.paper).to(device)
            if LINEAR_MODEL in combiner.weights:
                linear = LinearLearner.load(path, space).to(device)
        with loading(str(folder)), (folder / "bank").reading() as path:
            bank = Bank.load(path, gpu_of(device)) if form.neighbours else None
        if LINEAR_HEAD in combiner.weights:
            head = LinearHead(**read_arrays(folder / _HEAD_FILE))
        generator = str(folder / "generator")
        return cls(task, features.evidence, form, learner, combiner, bank, generator, head, linear)

    def save(self, folder: Path) -> dict[str, Any]:
        """Write the weights and the bank, and return the rest of what `load` needs."""
        self.learner.save(folder / "predictor")
        if self.linear:
            self.linear.save(folder / "predictor")
        if self.head:
            save_file(vars(self.head), folder / _HEAD_FILE)
        if self.bank is not None:
            self.bank.save(folder / "bank")
        if self.generates:
            self.generator.save(folder / "generator")
        return {"form": self.form.model_dump(), "combiner": asdict(self.combiner)}

    @property
    def generates(self) -> bool:
        return self.bank is not None and self.form.generates

    @property
    def learner_reads_explanations(self) -> bool:
        return self.learner.fine_tunes and self.form.reads_explanations

    @cached_property
    def generator(self) -> Generator:
        """It is loaded late, as labelling without explanations has no use for it."""
        generator = Generator(self.generator_name).to(self.learner.device)
        return for_labelling(generator) if self.only_labels else generator

    def for_labelling(self) -> "Elv":
        """Returns a copy that only labels, which on a GPU has bf16 weights."""
        learner = for_labelling(self.learner) if self.learner.fine_tunes else self.learner
        return replace(self, learner=learner, only_labels=True)

    def retrieve(self, rows: pa.Table) -> Retrieved:
        if self.bank is None or not len(rows):
            return Retrieved.nothing(len(rows))
        sentences = rows["sentence"].to_pylist()
        return self.bank.search(as_matrix(rows["vector"]), sentences, self.form.neighbours)

    def generate_explanations(
        self,
        rows: Sequence[Row],
        labels: Sequence[int],
        report: OnProgress | None = None,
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

    def scores(
        self, rows: pa.Table, found: Retrieved, report: OnProgress | None = None
    ) -> SourceScores:
        """Returns every source's scores for prepared rows."""
        seen = np.array(self.combiner.seen)
        scores = self.evidence.scores_in(rows) if self.evidence else {}
        scores[LEARNER] = np.zeros((len(rows), len(seen)), np.float32)
        if not len(rows):
            return scores | dict.fromkeys((ENTAILMENT, CONTRADICTION), scores[LEARNER])
        if "entailment" in rows.column_names:
            both = as_matrix(rows["entailment"]).reshape(len(rows), -1, 2)
            scores[ENTAILMENT], scores[CONTRADICTION] = np.moveaxis(both, -1, 0)
        if found.positions.size and not self.form.paper:
            if self._weighs(NEIGHBOURS):
                scores[NEIGHBOURS] = _neighbours_votes(found, len(seen))
            if self._weighs(CUES):
                scores[CUES] = _cue_overlaps(rows, found, len(seen))
        if self.head:
            scores[LINEAR_HEAD] = vectors_of(rows) @ self.head.weights
        if self.linear:
            logits = self.linear.logits(rows, found, None)
            if not self.task.multi_label:
                logits = logits - logits[:, seen].mean(-1, keepdims=True)
            scores[LINEAR_MODEL] = logits * seen
        if seen.any():
            read = found if self.learner_reads_explanations else Retrieved.nothing(len(rows))
            logits = self.learner.logits(rows, read, report)[:, seen]
            if not self.task.multi_label:
                if self._weighs(LEARNER_LOG):
                    scores[LEARNER_LOG] = np.zeros_like(scores[LEARNER])
                    scores[LEARNER_LOG][:, seen] = log_softmax(logits, axis=-1)
                logits = logits - logits.mean(-1, keepdims=True)
            scores[LEARNER][:, seen] = logits
            if not seen.all():
                # A label without rows starts level with the best, and its description decides.
                similarity = scores.get(SIMILARITY, 0 * scores[LEARNER])
                lead = logits.max(-1) - similarity[:, seen].max(-1)
                scores[UNSEEN] = (lead[:, None] + similarity) * (~seen & means_something(self.task))
        return scores

    def _weighs(self, source: str) -> bool:
        """Whether it counts, or may come to in this run. Plain text has no use for some."""
        may_come_to = not (self.only_labels or (self.evidence and self.evidence.is_standardised))
        return may_come_to or bool(self.combiner.weights.get(source))

    def logits(self, rows: pa.Table, found: Retrieved, report: OnProgress | None = None) -> Floats:
        """Returns the logits of p(y | x, E): [rows, labels]."""
        return self.combiner.logits(self.scores(rows, found, report), self.task)


def vectors_of(rows: pa.Table) -> Floats:
    """[rows, width]. A model that embeds nothing has a width of 0."""
    return as_matrix(rows["vector"]) if "vector" in rows.column_names else np.zeros((len(rows), 0))


def gpu_of(device: torch.device) -> int | None:
    if device.type != "cuda":
        return None
    return torch.cuda.current_device() if device.index is None else device.index


def _neighbours_votes(found: Retrieved, labels: int) -> Floats:
    """Each retrieved explanation votes for its label, by how alike the two rows are."""
    members = found.entries.members(labels)[found.positions]  # [rows, neighbours, labels]
    nearness = np.where(found.positions < 0, -1e4, _NEIGHBOUR_SHARPNESS * found.similarities)
    return np.einsum("rn,rnl->rl", softmax(nearness, axis=-1), members).astype(np.float64)


def _cue_overlaps(rows: pa.Table, found: Retrieved, labels: int) -> Floats:
    """An explanation also votes by the share of its quoted words that the row has."""
    members = found.entries.members(labels)[found.positions]
    fits = found.entries.cues.overlap(found.positions, rows["focus"]).astype(np.float32) ** 2
    return (fits[..., None] * members).max(1).astype(np.float64)
