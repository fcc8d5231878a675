"""Fitting a model's combiner, and telling how it does, with validation rows or without."""

import copy
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from torch import nn

from tellwhy.config.elv import ElvRun
from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Choices, Floats, Mask, label_space
from tellwhy.engine.worker import Worker
from tellwhy.models.arrays import as_matrix
from tellwhy.models.elv.network import Elv
from tellwhy.models.text.evidence.calibration import trust_in, validated
from tellwhy.models.text.evidence.combiner import Combiner
from tellwhy.models.text.evidence.reasons import applying
from tellwhy.models.text.evidence.shares import firm_parts
from tellwhy.models.text.evidence.source import RULES, SIMILARITY, SourceScores
from tellwhy.models.text.evidence.weights import TrainingSummary, default_combiner
from tellwhy.pipelines.elv.inputs import choices_of
from tellwhy.pipelines.elv.training_rows import by_teacher


@dataclass(frozen=True)
class Assessor:
    worker: Worker
    summary: TrainingSummary
    validation: pa.Table
    sample: pa.Table  # of the pool
    calibrates: bool

    def assess(self, name: str, elv: Elv) -> dict[str, Any]:
        """Fits the combiner. Returns the validation `score`, and the labels for the `pool`."""

        def compute() -> dict[str, Any]:
            task, space, score = elv.task, label_space(elv.task), None
            validation = scores_of(self.worker, elv, self.validation)
            sample = scores_of(self.worker, elv, self.sample)
            combiner = default_combiner(self.summary, sample if len(self.sample) else validation)
            combiner = replace(combiner, seen=self.summary.seen.tolist())
            if len(self.validation):
                truth = choices_of(self.validation)
                if self.calibrates and not task.multi_label:
                    combiner = validated(combiner, validation, truth, task)
                choices = space.decide(space.probabilities(combiner.logits(validation, task)))
                score = space.score(task.metric, truth, choices)
            pool = self._on_the_pool(elv, combiner, sample)
            return {"combiner": asdict(combiner), "score": score, "pool": pool}

        elv.combiner = replace(elv.combiner, seen=self.summary.seen.tolist())
        result = self.worker.once(f"{name}, assessed", compute)
        elv.combiner = Combiner(**result.pop("combiner"))
        return result

    def to_keep(self, scores: Sequence[float | None]) -> int:
        return to_keep(scores, len(self.validation), self.summary.task)

    def _on_the_pool(self, elv: Elv, combiner: Combiner, scores: SourceScores) -> dict[str, Any]:
        """The sample's `choices`, the counts of each `RuleAgreement`, and the `firm` parts."""
        task, space, evidence = elv.task, label_space(elv.task), elv.evidence

        def decided(logits: Floats) -> Choices:
            return space.decide(space.probabilities(logits))

        choices = decided(logits := combiner.logits(scores, task)).tolist()
        if evidence is None or not len(self.sample):
            return {"choices": choices, "rules": []}
        applies, sides = evidence.held_in(self.sample), evidence.rules.rulebook.sides
        if evidence.similarity:
            vectors = as_matrix(self.sample["vector"])
            applies = applying(evidence, applies, vectors, scores[SIMILARITY])

        def agreeing(logits: Floats) -> Mask:
            members = space.members(decided(logits))
            if not task.multi_label:
                return applies & (members @ sides.favoured.T)
            return applies & ((members @ (sides.directions != 0).T) == sides.is_for)

        # With the rules' own votes, a rule would mostly be found to agree with itself.
        by_model = agreeing(combiner.logits(scores | {RULES: 0 * scores[RULES]}, task))
        by_meaning = agreeing(scores[SIMILARITY]) if evidence.similarity else by_model
        found = {"choices": choices, "rules": np.sum([applies, by_model, by_meaning], 1).T.tolist()}
        if evidence.is_standardised and self.summary.rows > self.summary.own_rows:
            found["firm"] = firm_parts(evidence.rules, logits).tolist()
        return found


class BestIteration:
    """Assesses each iteration of EM, and keeps the weights of the best."""

    def __init__(self, assessor: Assessor, run: ElvRun, elv: Elv, with_generator: bool) -> None:
        self._assessor, self._run, self._elv = assessor, run, elv
        self._parts: list[nn.Module] = [elv.learner, *([elv.generator] if with_generator else [])]
        self._scores: list[float | None] = []

    def is_worth_going_on(self, name: str) -> bool:
        assessor, elv = self._assessor, self._elv
        assessed = assessor.assess(name, elv)
        self._scores.append(score := assessed["score"])
        if score is not None:
            measure = f"validation {elv.task.metric}"
            if by_teacher(assessor.validation).any():
                measure = "agreement with the teacher"
            assessor.worker.say(f"{name}: {measure} {score:.1%}.")
            if self._run.method == "elv":  # ELV-EST's milestones are its rounds
                assessor.worker.reach(name, score)
        since_best = len(self._scores) - 1 - assessor.to_keep(self._scores)
        if since_best == 0:
            states = [copy.deepcopy(part.state_dict()) for part in self._parts]
            self._best = assessed, elv.combiner, states
        return since_best != self._run.em.patience

    def restore(self) -> dict[str, Any]:
        """Puts the best weights back. Returns their assessment, and every iteration's score."""
        assessed, self._elv.combiner, states = self._best
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict(state)
        history = [{"iteration": at, "score": score} for at, score in enumerate(self._scores, 1)]
        return {"iterations": history, **assessed}


def scores_of(worker: Worker, elv: Elv, rows: pa.Table) -> SourceScores:
    """Every worker has the same rows, and scores its share of them."""
    own = rows[slice(*(len(rows) * (worker.rank + end) // worker.count for end in (0, 1)))]
    parts = worker.gather([elv.scores(own, elv.retrieve(own))])
    names = max(parts, key=len)
    return {name: np.concatenate([p[name] for p in parts if name in p]) for name in names}


def to_keep(scores: Sequence[float | None], rows: int, task: Task) -> int:
    """Returns the position of the latest score that is not clearly worse than the best.

    A few rows must show that by two standard errors, and many by any amount.
    """
    known = [score for score in scores if score is not None]
    if not known:
        return len(scores) - 1
    best = max(known)
    error = np.sqrt((best * (1 - best) + 1 / rows) / rows)
    least = best - 2 * error * (1 - trust_in(rows, task))
    return max(at for at, score in enumerate(known) if score >= least)
