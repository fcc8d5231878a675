"""Training examples, with the guards against noisy labels that the paper does without."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tellwhy.config.elv import ElvRun
from tellwhy.data.rows import Row
from tellwhy.data.task.label_space import Floats, label_space
from tellwhy.models.elv.network import Elv
from tellwhy.models.text.evidence.logistic import balanced
from tellwhy.models.text.evidence.source import RULES
from tellwhy.pipelines.elv.inputs import choices_of
from tellwhy.pipelines.elv.sharded import Sharded
from tellwhy.pipelines.elv.training_rows import row_weights
from tellwhy.retrieval.bank import Retrieved


@dataclass
class PredictorExamples:
    run: ElvRun
    elv: Elv
    totals: Floats  # [labels]: the weight of each one's training rows
    sharded: Sharded

    def of(
        self, name: str, rows: pa.Table, explanations: Callable[[pa.Table], Retrieved]
    ) -> list[Row]:
        if self._guards_against_noise:
            rows = self._with_keywords_hidden(name, rows)
        found = Retrieved.nothing(len(rows))
        if self.elv.learner_reads_explanations:
            found = explanations(rows)
        each = zip(self.elv.learner.examples(rows, found), *self._targets(rows), strict=True)
        return [
            example | {"target": target, "weight": weight, "offset": offset}
            for example, target, weight, offset in each
        ]

    @property
    def _guards_against_noise(self) -> bool:
        """A fine-tuned encoder can learn every mistake of the linear model that teaches it."""
        return self.run.recipe == "thorough" and self.elv.learner.fine_tunes

    def _with_keywords_hidden(self, name: str, rows: pa.Table) -> pa.Table:
        """Hides keywords in half of the pool's rows, so that context is learnt too (ASTRA)."""
        texts = []
        for row in rows.select(["text", "_cues", "_number", "_round"]).to_pylist():
            chance = self.sharded.chance(f"{name}, hiding", row["_number"])
            hides = row["_round"] and chance.random() < 0.5
            sought = "|".join(map(re.escape, row["_cues"] or ())) if hides else ""
            left = re.sub(rf"\b(?:{sought})\b", "", row["text"]) if sought else ""
            texts.append(left.strip() or row["text"])
        return rows.set_column(rows.column_names.index("text"), "text", pa.array(texts))

    def _targets(self, rows: pa.Table) -> tuple[Floats, Floats, Floats]:
        """Returns each row's target, its weight, and the logits that the predictor adds to."""
        task, is_own = self.elv.task, rows["_round"].to_numpy() == 0
        members = label_space(task).members(choices_of(rows))
        targets, weights = members.astype(float), row_weights(rows, self.elv.learner.own_row_weight)
        offsets: Floats = np.zeros(targets.shape)
        if self.elv.form.paper:
            return targets, weights, offsets
        if task.multi_label:
            scores = self.elv.evidence.scores_in(rows) if self.elv.evidence else {}
            offsets = sum((own for name, own in scores.items() if name != RULES), offsets)
        else:
            targets, weights = balanced(members, weights, self.totals)
        if self.run.self_training.soft and not is_own.all():
            targets[~is_own] = rows["_probabilities"].filter(~is_own).to_pylist()
            if self._guards_against_noise:  # as in COSINE, an unsure pseudo-label counts for less
                weights = weights * np.where(is_own, 1, label_space(task).confidence(targets))
        return targets.astype(np.float32), weights, offsets.astype(np.float32)


def explanation_from_cues(row: Row) -> str:
    """A rule quotes words that the row lacks, so the generator learns only those that met it."""
    if not row["_cues"]:
        return row["_explanation"]
    return "It says " + " and ".join(f'"{cue}"' for cue in row["_cues"])
