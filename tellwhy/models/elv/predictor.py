"""ELV's parts together: the bank, the learner with its combiner, and the generator.

It imports torch only for a part that needs it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.special import log_softmax, softmax

from tellwhy.data.io.yaml_files import Settings
from tellwhy.data.rows import Row
from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Floats
from tellwhy.errors import TellwhyError
from tellwhy.explanations.positions import made_true, marked
from tellwhy.models.arrays import as_matrix
from tellwhy.models.elv.features import describe_label, text_of
from tellwhy.models.model import OnProgress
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
from tellwhy.retrieval.bank import Bank, Retrieved

if TYPE_CHECKING:
    from tellwhy.models.elv.generator import Generator

# What the generator and the bank need of a prepared row.
WORDS = ["text", "subject", "anchor", "fields", "sentence"]

_NEIGHBOUR_SHARPNESS = 15
HEAD_FILE = "predictor/answers.safetensors"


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


class Scorer(Protocol):
    """A learner, as far as labelling goes."""

    fine_tunes: ClassVar[bool]

    def logits(
        self, rows: pa.Table, found: Retrieved, report: OnProgress | None
    ) -> NDArray[np.float32]: ...


@dataclass
class Predictor:
    task: Task
    evidence: Evidence | None
    form: ElvForm
    learner: Scorer
    combiner: Combiner
    bank: Bank | None
    generator_name: str = field(repr=False)
    head: LinearHead | None = None  # corrects it by the answers for rows drawn at random
    linear: Scorer | None = None  # votes beside the fine-tuned learner that it taught
    only_labels: bool = False  # it is neither trained nor saved

    @property
    def generates(self) -> bool:
        return self.bank is not None and self.form.generates

    @property
    def learner_reads_explanations(self) -> bool:
        return self.learner.fine_tunes and self.form.reads_explanations

    @cached_property
    def generator(self) -> "Generator":
        """It is loaded late, as labelling without explanations has no use for it."""
        from tellwhy.models.elv.generator import Generator
        from tellwhy.models.precision import for_labelling
        from tellwhy.models.pretrained import default_device

        generator = Generator(self.generator_name).to(default_device())
        return for_labelling(generator) if self.only_labels else generator

    @property
    def goes_by_neighbours(self) -> bool:
        """Whether its labels depend on what is retrieved. Else only its reasons do."""
        return self.learner_reads_explanations or self._weighs(NEIGHBOURS) or self._weighs(CUES)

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


def stored_head(folder: Place, combiner: Combiner) -> LinearHead | None:
    return (
        LinearHead(**read_arrays(folder / HEAD_FILE)) if LINEAR_HEAD in combiner.weights else None
    )


def stored_bank(folder: Place, gpu: int | None) -> Bank:
    try:
        with (folder / "bank").reading() as path:
            return Bank.load(path, gpu)
    except (OSError, RuntimeError, TypeError, ValueError):
        raise TellwhyError(f"{folder / 'bank'} is damaged. Copy the whole model again.") from None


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
