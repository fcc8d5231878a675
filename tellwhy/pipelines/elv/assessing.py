"""Calibrating a model, and telling how it does, with validation rows or without."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from tellwhy.data.task.answers import Choices, Floats, Mask, answers_of
from tellwhy.data.task.definition import Task
from tellwhy.engine.worker import Worker
from tellwhy.models.elv import priors
from tellwhy.models.elv.calibration import RULES, SIMILARITY, Calibration, trust_in
from tellwhy.models.elv.features import as_matrix, held_in
from tellwhy.models.elv.network import Elv
from tellwhy.models.elv.priors import Footing
from tellwhy.models.text.evidence import Evidence
from tellwhy.models.text.fitting import LEAST_ROWS
from tellwhy.models.text.reasons import nearest_statements
from tellwhy.pipelines.elv.inputs import choices_of

_LEAST_ROWS_TO_DISPUTE = 5
_DISPUTED_BELOW = 0.5  # of the rows that an explanation applies to


@dataclass(frozen=True)
class Assessor:
    """Every worker has the same rows, and scores its share of them."""

    worker: Worker
    footing: Footing
    validation: pa.Table
    sample: pa.Table  # of the pool
    calibrates: bool

    def assess(self, name: str, elv: Elv) -> float | None:
        """Sets the model's calibration, and returns its validation score."""

        def compute() -> dict[str, Any]:
            task, calibration, score = elv.task, priors.prior(self.footing), None
            elv.calibration, answers = calibration, answers_of(task)
            unlabelled = self.sample if len(self.sample) else self.validation
            if priors.needs_pool(self.footing) and len(unlabelled) >= LEAST_ROWS:
                calibration = priors.centred(
                    calibration, self.footing, self._channels(elv, unlabelled)
                )
            if len(self.validation):
                channels, truth = self._channels(elv, self.validation), choices_of(self.validation)
                if self.calibrates and not task.multi_label:
                    calibration = calibration.fitted(channels, truth, task)
                choices = answers.decide(answers.probabilities(calibration.logits(channels)))
                score = answers.score(task.metric, truth, choices)
            return {"calibration": asdict(calibration), "score": score}

        result = self.worker.once(f"{name}, validation", compute)
        elv.calibration = Calibration(**result["calibration"])
        return result["score"]

    def to_keep(self, scores: Sequence[float | None]) -> int:
        return to_keep(scores, len(self.validation), self.footing.task)

    def on_the_pool(self, elv: Elv, evidence: Evidence | None) -> dict[str, Any]:
        """The sample's `choices`, and for each rule its counts of rows, as `Verdict` takes them."""
        if not len(self.sample):
            return {"choices": [], "rules": []}
        answers, channels = answers_of(elv.task), self._channels(elv, self.sample)

        def decided(logits: Floats) -> Choices:
            return answers.decide(answers.probabilities(logits))

        choices = decided(elv.calibration.logits(channels)).tolist()
        if evidence is None:
            return {"choices": choices, "rules": []}
        applies, sides = _applying(evidence, self.sample), evidence.rules.rulebook.sides

        def agreeing(logits: Floats) -> Mask:
            members = answers.members(decided(logits))
            if not elv.task.multi_label:
                return applies & (members @ sides.favoured.T)
            return applies & ((members @ (sides.directions != 0).T) == sides.is_for)

        channels[..., RULES] = 0  # or a rule would mostly be found to agree with itself
        by_meaning = agreeing(channels[..., SIMILARITY]) if evidence.similarity else applies
        counts = [applies, agreeing(elv.calibration.logits(channels)), by_meaning]
        return {"choices": choices, "rules": np.sum(counts, axis=1).T.tolist()}

    def _channels(self, elv: Elv, rows: pa.Table) -> Floats:
        cuts = [len(rows) * (self.worker.rank + end) // self.worker.count for end in (0, 1)]
        own = rows[slice(*cuts)]
        return np.concatenate(self.worker.gather([elv.channels(own, elv.retrieve(own))]))


def to_keep(scores: Sequence[float | None], rows: int, task: Task) -> int:
    """The latest that validation does not show to be worse than the best.

    A few rows must show that by two standard errors, and many by any amount.
    """
    known = [score for score in scores if score is not None]
    if not known:
        return len(scores) - 1
    best = max(known)
    error = np.sqrt((best * (1 - best) + 1 / rows) / rows)
    least = best - 2 * error * (1 - trust_in(rows, task))
    return max(at for at, score in enumerate(known) if score >= least)


@dataclass(frozen=True)
class Verdict:
    """How a rule fares on a sample of the pool."""

    applies: int
    model_agrees: int
    meaning_agrees: int  # the descriptions and guidelines alone

    def objection(self, task: Task) -> str | None:
        if self.applies < _LEAST_ROWS_TO_DISPUTE:
            return None
        if self.model_agrees < _DISPUTED_BELOW * self.applies:
            return f"the model disagrees on {1 - self.model_agrees / self.applies:.0%} of its rows"
        # A model learns even a wrong rule's words, so the descriptions are a second witness.
        chance = 1 / len(task.classes)
        if not task.multi_label and self.meaning_agrees < _DISPUTED_BELOW * chance * self.applies:
            share = 1 - self.meaning_agrees / self.applies
            return f"the model has learnt it, but {share:.0%} of its rows mean something else"
        return None


def _applying(evidence: Evidence, rows: pa.Table) -> Mask:
    """[rows, rules]: where a rule holds, or a guideline is what a text is most like."""
    applies = held_in(rows, evidence)
    if evidence.similarity:
        likest = as_matrix(rows["evidence"]).reshape(len(rows), -1, 3)[..., 0].argmax(-1)
        for row, at in enumerate(nearest_statements(evidence, as_matrix(rows["vector"]), likest)):
            if at >= 0 and (rule := evidence.statements[at].rule) is not None:
                applies[row, rule] = True
    return applies
