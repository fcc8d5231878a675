"""Why a trained model gave a label: the user's own sentence, if one decided."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from tellwhy.data.task.texts import ASPECT
from tellwhy.explanations.positions import with_aspect
from tellwhy.explanations.rules.conditions import HasText, leaves
from tellwhy.models.arrays import Integers, as_matrix
from tellwhy.models.elv.features import text_of
from tellwhy.models.elv.predictor import WORDS, Predictor
from tellwhy.models.model import OnProgress
from tellwhy.models.text.evidence.evidence import Evidence
from tellwhy.models.text.evidence.reasons import Reason, reasons_for
from tellwhy.models.text.evidence.source import SIMILARITY
from tellwhy.retrieval.bank import Entry, Neighbour, Retrieved


def by_the_task(evidence: Evidence | None, rows: pa.Table, labels: Integers) -> list[Reason]:
    """What the task says for each prepared row's label."""
    if evidence is None or not len(rows):
        return [Reason("", [])] * len(rows)
    texts = [text_of(row, evidence.task) for row in rows.select(WORDS).to_pylist()]
    vectors = as_matrix(rows["vector"]) if evidence.similarity else None
    table = pa.table(dict.fromkeys(evidence.reader.text_columns, rows["text"]))
    return reasons_for(evidence, table, texts, evidence.held_in(rows), vectors, labels)


@dataclass(frozen=True)
class Explainer:
    """Explains a model's labels. Its methods take prepared rows, and a label for each."""

    elv: Predictor

    def written(
        self, rows: pa.Table, labels: Integers, wanted: list[int], report: OnProgress | None
    ) -> dict[int, str]:
        """The generator's explanations of the `wanted` rows, if there is one."""
        if not (self.elv.generates and wanted):
            return {}
        texts = self.elv.generate_explanations(
            rows.select(WORDS).take(wanted).to_pylist(), labels[wanted].tolist(), report
        )
        return dict(zip(wanted, texts, strict=True))

    def for_users(
        self,
        rows: pa.Table,
        labels: Integers,
        reasons: list[Reason],
        neighbours: list[list[Neighbour]],
        report: OnProgress | None,
    ) -> list[str]:
        """The task's own reason where it is exact or bears the label out, and else the model's."""
        evidence = self.elv.evidence
        wanted = [at for at, reason in enumerate(reasons) if not reason.is_exact]
        written = self.written(rows, labels, wanted, report)
        by_meaning = np.zeros(len(rows), bool)
        if evidence and evidence.similarity and len(rows):
            likeness = evidence.scores_in(rows)[SIMILARITY]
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
                sentences.append(self._like(neighbours[at], labels[at]) or str(reason))
        return sentences

    def _like(self, neighbours: list[Neighbour], label: int) -> str | None:
        """Quotes the nearest row of that label, preferring one whose explanation quotes words."""
        entries = (one.entry for one in neighbours if one.entry.text)
        alike = [e for e in entries if label in ([e.label] if e.labels is None else e.labels)]
        if (nearest := next((e for e in alike if e.cues), alike[0] if alike else None)) is None:
            return None
        # A keyword rule that held for this row would have been its reason.
        explanation = "" if nearest.explanation in self._keyword_rules else shown(nearest)
        return f'Like "{nearest.text}". {explanation}'.strip()

    @cached_property
    def _keyword_rules(self) -> set[str]:
        rules = self.elv.evidence.rules.rulebook.active if self.elv.evidence else []
        return {
            rule.text
            for rule in rules
            if rule.condition and any(isinstance(leaf, HasText) for leaf in leaves(rule.condition))
        }


def shown(entry: Entry) -> str:
    return with_aspect(entry.explanation, entry.aspect)


def retrieved_column(found: Retrieved) -> pa.Array:
    present = found.positions >= 0
    distinct, places = np.unique(found.positions[present], return_inverse=True)
    texts = pa.array([shown(found.entries.listed[at]) for at in distinct], pa.string())
    offsets = pa.array(np.append(0, present.sum(-1).cumsum()), pa.int32())
    return pa.ListArray.from_arrays(offsets, texts.take(places))
