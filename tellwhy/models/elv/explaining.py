"""Why a trained model gave a label: the user's own sentence, if one decided."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tellwhy.data.task.texts import ASPECT
from tellwhy.explanations.positions import with_aspect
from tellwhy.models.elv.features import as_matrix, held_in, text_of
from tellwhy.models.elv.network import WORDS, Elv
from tellwhy.models.labeller import Report
from tellwhy.models.text.embedder import Integers
from tellwhy.models.text.evidence import Evidence
from tellwhy.models.text.reasons import Reason, reasons_for
from tellwhy.retrieval.bank import Entry, Found, Neighbour


def by_the_task(evidence: Evidence | None, rows: pa.Table, labels: Integers) -> list[Reason]:
    """What the task says for each prepared row's label."""
    if evidence is None or not len(rows):
        return [Reason("", [])] * len(rows)
    texts = [text_of(row, evidence.task) for row in rows.select(WORDS).to_pylist()]
    vectors = as_matrix(rows["vector"]) if evidence.similarity else None
    table = pa.table({evidence.task.text_column: rows["text"]})
    return reasons_for(evidence, table, texts, held_in(rows, evidence), vectors, labels)


@dataclass(frozen=True)
class Explainer:
    """Its methods take prepared rows, and a label for each."""

    elv: Elv
    evidence: Evidence | None

    def written(
        self, rows: pa.Table, labels: Integers, wanted: list[int], report: Report | None
    ) -> dict[int, str]:
        """The generator's explanations of the `wanted` rows, if there is one."""
        if not (self.elv.generates and wanted):
            return {}
        texts = self.elv.write(
            rows.select(WORDS).take(wanted).to_pylist(), labels[wanted].tolist(), report
        )
        return dict(zip(wanted, texts, strict=True))

    def for_users(
        self,
        rows: pa.Table,
        labels: Integers,
        neighbours: list[list[Neighbour]],
        report: Report | None,
    ) -> list[str]:
        reasons = by_the_task(self.evidence, rows, labels)
        wanted = [at for at, reason in enumerate(reasons) if not reason.is_exact]
        written = self.written(rows, labels, wanted, report)
        by_meaning = np.zeros(len(rows), bool)
        if self.evidence and len(rows):
            likeness = as_matrix(rows["evidence"]).reshape(len(rows), -1, 3)[..., 0]
            own = likeness[np.arange(len(rows)), labels]
            by_meaning = own > 0 if self.elv.task.multi_label else own == likeness.max(-1)
        sentences = []
        for at, (row, reason) in enumerate(
            zip(rows.select(WORDS).to_pylist(), reasons, strict=True)
        ):
            if reason.is_exact or (reason.rule is not None and by_meaning[at]):
                sentences.append(str(reason))
            elif written.get(at):
                aspect = text_of(row, self.elv.task).fields.get(ASPECT, "")
                sentences.append(with_aspect(written[at], aspect))
            else:
                sentences.append(_like(neighbours[at], labels[at]) or str(reason))
        return sentences


def _like(neighbours: list[Neighbour], label: int) -> str | None:
    """The nearest row of that label; if it can be, one whose explanation points to its words."""
    entries = (one.entry for one in neighbours if one.entry.text)
    alike = [e for e in entries if label in ([e.label] if e.labels is None else e.labels)]
    nearest = next((entry for entry in alike if entry.cues), alike[0] if alike else None)
    return f'Like "{nearest.text}". {shown(nearest)}'.strip() if nearest else None


def shown(entry: Entry) -> str:
    return with_aspect(entry.explanation, entry.aspect)


def retrieved_column(found: Found) -> pa.Array:
    present = found.positions >= 0
    distinct, places = np.unique(found.positions[present], return_inverse=True)
    texts = pa.array([shown(found.entries.listed[at]) for at in distinct], pa.string())
    offsets = pa.array(np.append(0, present.sum(-1).cumsum()), pa.int32())
    return pa.ListArray.from_arrays(offsets, texts.take(places))
