"""The end of a run, on the workers: the model to save, its metrics, and what to tell of it."""

import copy
import logging
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tellwhy.data.task.estimate import Estimate, keeping_as_many, kept_among
from tellwhy.data.task.label_space import Floats, label_space
from tellwhy.data.task.splits import spread
from tellwhy.explanations.shares import stated_shares
from tellwhy.models.elv.network import Elv
from tellwhy.models.elv.predictor import vectors_of
from tellwhy.models.text.evidence.source import RULES, SourceScores
from tellwhy.pipelines.elv.answered import BLIND
from tellwhy.pipelines.elv.assessing import scores_of
from tellwhy.pipelines.elv.audit import ReachedRows, correct
from tellwhy.pipelines.elv.baseline import keep_baseline
from tellwhy.pipelines.elv.confidence import confidence_scale
from tellwhy.pipelines.elv.diagnosis import agreement, signs_of_failure
from tellwhy.pipelines.elv.history import History
from tellwhy.pipelines.elv.reach import SAMPLE_ROWS
from tellwhy.pipelines.elv.rounds import Round, Steps
from tellwhy.pipelines.elv.training_rows import sample_of

OUTCOME = "outcome.json"


def finish(steps: Steps, history: History, quick: Round | None) -> None:
    """Writes the outcome for the driver: why there is no model, or where it is and its metrics.

    `quick` is the linear model that a fine-tuned one was taught by, and may have to give way to.
    """
    worker, prepared = steps.worker, steps.prepared
    outcome: dict[str, Any] = {"failure": history.failure}
    if not history.failure:
        elv, metrics = steps.model_of(history.kept), history.metrics() | {"estimate": None}
        folder, content = history.kept.folder, history.kept.result["content"]
        if len(audit := sample_of(prepared.audit)):
            metrics |= _corrected(steps, elv, audit)
            if quick and quick != history.kept:
                linear = steps.model_of(quick)
                own = _corrected(steps, linear, audit)
                if own["audit_score"] > metrics["audit_score"]:
                    worker.say("Your answers show the linear model to be better, so it is kept.")
                    kept = {"kept_round": quick.number, "score": quick.result["score"]}
                    elv, metrics = linear, metrics | own | kept
            folder = prepared.work / "corrected"
            if worker.is_first:
                with folder.writing() as path:
                    content = elv.save(path)
        elif prepared.run.predictor.calibrate and (scale := confidence_scale(steps, elv)):
            elv.combiner = replace(elv.combiner, scale=scale)
            content = content | {"combiner": asdict(elv.combiner)}
        for warning in history.disputes():
            worker.say(warning, logging.WARNING)
        if len(steps.sample):
            metrics |= _on_the_pool(steps, history, elv, metrics["estimate"])
        keep_baseline(steps, elv)
        outcome |= {"folder": str(folder), "content": content, "metrics": metrics}
    worker.on_first(lambda: (prepared.work / OUTCOME).write_json(outcome))


def _corrected(steps: Steps, elv: Elv, audit: pa.Table) -> dict[str, Any]:
    """The model learns the answers that stand. Its estimate goes by those that were given blind."""
    scores, twin = scores_of(steps.worker, elv, audit), copy.copy(elv)
    quotes, reached = steps.run.explanations.quote_rows, _reached(steps, elv, audit)
    metrics = correct(elv, audit, scores, quotes, reached)
    if _was_changed(audit):
        twin.bank = None  # the two share it
        blind = audit.drop_columns("_label").append_column("_label", audit[BLIND])
        metrics["estimate"] = correct(twin, blind, scores, quotes, reached)["estimate"]
    return metrics


def _reached(steps: Steps, elv: Elv, audit: pa.Table) -> ReachedRows | None:
    if not (reach := steps.reach_of(audit)):
        return None
    rows = steps.sample.take(spread(len(steps.sample), SAMPLE_ROWS))
    scores = scores_of(steps.worker, elv, rows)
    return ReachedRows(reach, reach.lifts(rows), vectors_of(rows), scores)


def _was_changed(audit: pa.Table) -> bool:
    return bool(len(audit) and audit[BLIND] != audit["_label"])


def _on_the_pool(
    steps: Steps, history: History, elv: Elv, estimate: Estimate | None
) -> dict[str, Any]:
    """Labels the pool's sample, and warns of signs of failure."""
    worker, prepared, space = steps.worker, steps.prepared, label_space(elv.task)
    scores = scores_of(worker, elv, steps.sample)
    probabilities = space.probabilities(elv.combiner.logits(scores, elv.task))
    choices = space.decide(probabilities)
    results = {
        "_row": steps.sample["_number"].to_numpy() - sum(part.num_rows for part in prepared.own),
        "prediction": space.to_arrow(choices),
        "confidence": space.confidence(probabilities),
    }
    if worker.is_first:
        with worker.folder.path.writing() as path:
            pq.write_table(pa.table(results), path / "pool-predictions.parquet")
    shares, at_first = space.members(choices).mean(0), history.choices_of(history.rounds[0])
    first = space.members(at_first).mean(0) if len(at_first) else shares
    is_checked = bool(prepared.audit or prepared.validation or prepared.own)
    for warning in _warnings(elv, scores, shares, is_checked):
        worker.say(warning, logging.WARNING)
    names = list(map(str, elv.task.classes))
    # Changed answers make the model surer than the one that the estimate is of.
    on_the_pool = keeping_as_many if _was_changed(sample_of(prepared.audit)) else kept_among
    return {
        "estimate": estimate and on_the_pool(estimate, space.confidence(probabilities)),
        "shares": dict(zip(names, shares.tolist(), strict=True)),
        "first_shares": dict(zip(names, first.tolist(), strict=True)),
    }


def _warnings(elv: Elv, scores: SourceScores, shares: Floats, is_checked: bool) -> Iterator[str]:
    task, evidence = elv.task, elv.evidence
    if (unused := np.flatnonzero(shares == 0)).size and not task.multi_label:
        listed = ", ".join(f"'{task.classes[at]}'" for at in unused)
        yield (
            f"The model gives no row of the pool's sample the label {listed}. "
            "If the pool has such rows, explain what they are like."
        )
    if evidence and not is_checked:
        stated = stated_shares(task, evidence.rules.rulebook.readings)
        found = (scores[RULES] > 0).mean(0)
        ruled = [at for at in np.flatnonzero(evidence.rules.ruled_labels) if at not in stated]
        kappa = agreement(scores) if evidence.is_standardised else None
        yield from signs_of_failure(task, shares, kappa, {int(at): found[at] for at in ruled})
