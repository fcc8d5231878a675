"""The model for text. `tellwhy fit` gives its round 0, and training adds a part to that."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import pyarrow as pa

from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task, load_task
from tellwhy.data.task.label_space import Choices, Floats, Mask, label_space
from tellwhy.explanations.rulebook import Rulebook
from tellwhy.models.arrays import Integers
from tellwhy.models.model import Labelled, OnProgress, ReadTexts
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.nli.on_cpu import NLI_MAX_LENGTH
from tellwhy.models.saved import copied_or_named, copy_model, write_manifest
from tellwhy.models.text.evidence.combiner import Combiner
from tellwhy.models.text.evidence.evidence import Evidence
from tellwhy.models.text.evidence.reasons import Reason, joined, reasons_for
from tellwhy.models.text.evidence.source import SourceScores, TextBatch
from tellwhy.models.text.passages import has_words

NLI_FOLDER, EMBEDDINGS_FOLDER = "nli", "embeddings"
_GRAPHS = "graphs"


class Steps:
    """Reports several steps as equal parts of one job."""

    def __init__(self, report: OnProgress | None, count: int) -> None:
        self._report, self._count, self._begun = report, count, 0

    def next(self) -> OnProgress:
        earlier = self._begun
        self._begun += 1

        def report(done: int, total: int) -> None:
            if self._report:
                self._report(earlier * total + done, self._count * total)

        return report


class Scored(NamedTuple):
    """What every source makes of some rows."""

    scores: SourceScores
    has_meaning: Mask  # [rows]: whether more than the rules has a say
    # From each label that a row was given, and the task's reason for it, to the reasons' columns.
    explain: Callable[[Integers, Integers, list[Reason]], dict[str, pa.Array]]
    read: ReadTexts


class TrainedPart(Protocol):
    """The sources that training adds to the task's own."""

    @property
    def method(self) -> str: ...

    @property
    def passes_per_row(self) -> int:
        """Besides those of the task's evidence."""

    @property
    def reason_columns(self) -> dict[str, pa.DataType]: ...

    def score(
        self, table: pa.Table, batch: TextBatch | None, row_warnings: Counter[str], steps: Steps
    ) -> Scored: ...

    def save(self, folder: Place) -> dict[str, Any]:
        """Writes its weights and the frozen models, and returns the manifest's `trained`."""


@dataclass(frozen=True)
class TextModel:
    task: Task
    columns: list[str]
    evidence: Evidence | None  # the paper's form goes by its trained part alone
    combiner: Combiner
    trained: TrainedPart | None = None
    folder: Place | None = field(default=None, compare=False)  # that it was opened from
    taken_from_rows: Sequence[str] = field(default=(), compare=False)

    cpu_only = False

    @classmethod
    def from_manifest(cls, folder: Place, manifest: dict[str, Any]) -> Self:
        """Opens all but the trained part."""
        evidence, columns = None, manifest["columns"]
        if stored := manifest["evidence"]:
            embeddings, nli = frozen_models(folder, manifest)
            models = embeddings, nli if stored["nli"] else None
            evidence = Evidence.load(folder, stored, *models, graphs=folder / _GRAPHS)
            columns = list(dict.fromkeys([*columns, *evidence.rules.columns]))
        task, combiner = load_task(manifest["task"]), Combiner(**manifest["combiner"])
        return cls(task, columns, evidence, combiner, folder=folder)

    def save(self, folder: Place, metrics: dict[str, Any] | None = None) -> None:
        """A trained model holds all of its weights. A fitted one names those from the Hub."""
        if self.folder:
            copy_model(self.folder, folder)
            return
        evidence, trained = self.evidence, self.trained
        nli, embedder = (
            (evidence.nli, evidence.embedder) if evidence and not trained else (None, None)
        )
        for name, exported in evidence.graphs.items() if evidence else ():
            exported.save(folder / _GRAPHS / name)
        content = {
            "task": self.task.to_json(),
            "columns": self.columns,
            "evidence": evidence
            and evidence.save(folder) | {"nli": bool(nli or evidence.nli_passes)},
            "combiner": asdict(self.combiner),
            "nli_model": nli and copied_or_named(nli.name, folder / NLI_FOLDER),
            "nli_labels": nli and nli.nli_labels,
            "embeddings": embedder and copied_or_named(embedder.name, folder / EMBEDDINGS_FOLDER),
            "trained": trained and trained.save(folder),
        }
        write_manifest(folder, trained.method if trained else "text", content, metrics)

    @property
    def rulebook(self) -> Rulebook | None:
        return self.evidence.rules.rulebook if self.evidence else None

    @property
    def passes_per_row(self) -> int:
        own = self.trained.passes_per_row if self.trained else 0
        return own + (
            bool(self.evidence.embedder) + self.evidence.nli_passes if self.evidence else 0
        )

    def label(self, table: pa.Table, explain: bool, report: OnProgress | None = None) -> Labelled:
        space, trained = label_space(self.task), self.trained
        if not len(table):
            kinds = trained.reason_columns if trained else {"explanation": pa.string()}
            chosen = space.choose(np.zeros((0, len(self.task.classes))), np.zeros(0, bool))
            return Labelled(*chosen, {name: pa.array([], kinds[name]) for name in kinds if explain})
        steps = Steps(report, 3 + explain if trained else 1)
        reading = steps.next()
        batch = self.evidence.read(table, reading) if self.evidence else None
        row_warnings = batch.row_warnings if batch else Counter[str]()
        scored = self.score(table, batch, row_warnings, steps)
        probabilities, choices, covered = self.decide(scored, batch)
        reasons = {}
        if explain:
            rows, labels = np.nonzero(space.members(choices) & covered[:, None])
            reasons = scored.explain(rows, labels, self._reasons(table, batch, rows, labels))
        read = scored.read._replace(held=batch.held if batch else None)
        return Labelled(probabilities, choices, reasons, +row_warnings, read)

    def score(
        self, table: pa.Table, batch: TextBatch | None, row_warnings: Counter[str], steps: Steps
    ) -> Scored:
        """`batch` is the rows as the evidence has read them."""
        if self.trained:
            return self.trained.score(table, batch, row_warnings, steps)
        assert self.evidence and batch

        def explain(rows: Integers, _: Integers, reasons: list[Reason]) -> dict[str, pa.Array]:
            return {"explanation": joined(rows, list(map(str, reasons)), len(batch.texts))}

        texts = [text.text for text in batch.texts]
        has_meaning = np.array(list(map(has_words, texts))) & self.evidence.goes_by_meaning
        read = ReadTexts(texts, batch.windows.text_vectors if batch.windows else None)
        return Scored(self.evidence.score(batch), has_meaning, explain, read)

    def decide(self, scored: Scored, batch: TextBatch | None) -> tuple[Floats, Choices, Mask]:
        """Each row's probabilities and labels, and whether it has any evidence."""
        space = label_space(self.task)
        logits, covered = self.combiner.logits(scored.scores, self.task), scored.has_meaning
        if batch:
            logits = np.where(covered[:, None], logits, batch.rules.logits(batch.held))
            covered = covered | batch.held.any(-1)
        return *space.choose(space.probabilities(logits), covered), covered

    def _reasons(
        self, table: pa.Table, batch: TextBatch | None, rows: Integers, labels: Integers
    ) -> list[Reason]:
        if not (batch and self.evidence):
            return [Reason("", [])] * len(rows)
        texts, held = [batch.texts[row] for row in rows], batch.held[rows]
        vectors = batch.windows.text_vectors[rows] if batch.windows else None
        cells = self.evidence.reader.for_rules(table).take(rows)
        return reasons_for(self.evidence, cells, texts, held, vectors, labels)


def frozen_models(folder: Place, manifest: dict[str, Any]) -> tuple[str, LazyEncoder]:
    """A saved model's embeddings and NLI model, which are in its folder unless it names them."""
    nli = manifest["nli_model"] or str(folder / NLI_FOLDER)
    embeddings = manifest["embeddings"] or str(folder / EMBEDDINGS_FOLDER)
    return embeddings, LazyEncoder(nli, NLI_MAX_LENGTH, manifest["nli_labels"])
