"""Making confidence a probability, by labelled rows that were not drawn for an audit."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Floats, Mask, label_space
from tellwhy.data.task.splits import spread
from tellwhy.models.elv.learners.linear import LinearLearner
from tellwhy.models.elv.network import Elv
from tellwhy.models.elv.predictor import vectors_of
from tellwhy.models.text.evidence.calibration import cross_validated, is_right, temperature
from tellwhy.models.text.evidence.combiner import LEARNER, LEARNER_LOG, LINEAR_MODEL, Combiner
from tellwhy.models.text.evidence.logistic import Examples, Penalties, balanced, fit_logistic
from tellwhy.models.text.evidence.margins import margins, surest
from tellwhy.models.text.evidence.method import LEAST_ROWS
from tellwhy.models.text.evidence.source import RULES, SourceScores
from tellwhy.pipelines.elv.assessing import scores_of
from tellwhy.pipelines.elv.inputs import choices_of
from tellwhy.pipelines.elv.rounds import Steps
from tellwhy.pipelines.elv.task_examples import is_example
from tellwhy.pipelines.elv.training_rows import by_teacher, sample_of

_MOST_ROWS = 1000  # of each kind


def confidence_scale(steps: Steps, elv: Elv) -> float | None:
    """The scale for the logits, or None if too few rows have true labels."""
    task, worker, logits, right = elv.task, steps.worker, [], []
    validation, own = sample_of(steps.prepared.validation), sample_of(steps.prepared.own)
    if len(validation) and len(rows := validation.filter(~by_teacher(validation))):
        logits.append(elv.combiner.logits(scores_of(worker, elv, rows), task))
        right.append(is_right(task, logits[-1], choices_of(rows)))
    # A task's examples are chosen for being clear, so they would flatter.
    own = own.filter(~by_teacher(own) & ~is_example(own)) if len(own) else own
    has_stand_in = not elv.learner.fine_tunes or len(steps.sample)
    is_enough = len(own) >= LEAST_ROWS and not _lacks_the_fallback(own, task)
    if is_enough and has_stand_in and sum(map(len, right)) < len(own):
        own, pool = (
            rows.take(spread(len(rows), _MOST_ROWS)) if rows else rows
            for rows in (own, steps.sample)
        )
        of_own, of_pool = scores_of(worker, elv, own), scores_of(worker, elv, pool)
        held_out = _held_out(steps, elv, own, of_own, pool, of_pool)
        right.append(is_right(task, held_out, choices_of(own)))
        # The stand-in's logits have another scale if it is of another kind, or saw no pool.
        is_unlike = len(pool) and (elv.learner.fine_tunes or task.multi_label)
        logits.append(elv.combiner.logits(of_pool, task) if is_unlike else held_out)
    if sum(map(len, right)) < LEAST_ROWS:
        return None
    return temperature(task, np.concatenate(logits), np.concatenate(right))


def _lacks_the_fallback(rows: pa.Table, task: Task) -> bool:
    """Such rows are only the clear ones, and would make the model too sure of the others."""
    fallback = task.index_of(task.fallback)
    return not (task.multi_label or fallback is None or fallback in choices_of(rows))


def _held_out(
    steps: Steps,
    elv: Elv,
    own: pa.Table,
    scores: SourceScores,
    pool: pa.Table,
    of_pool: SourceScores,
) -> Floats:
    """Each labelled row's logits, from a linear learner that is fitted again without it."""
    task, space, linear = elv.task, label_space(elv.task), elv.linear or elv.learner
    members, weights = (
        space.members(choices_of(own)),
        np.full(len(own), LinearLearner.own_row_weight),
    )
    features, told = _features(linear, own), elv.evidence.names if elv.evidence else []
    sources = {name: scores[name] for name in told if name != RULES and task.multi_label}
    # The pool's tags would pass on what the held-out rows taught, as a tag has so few.
    if len(pool) and not task.multi_label:
        logits, share = elv.combiner.logits(of_pool, task), steps.run.self_training.share or 1
        sure = surest(logits.argmax(-1), margins(logits), np.zeros(len(pool), bool), share)
        members = np.vstack(
            [members, space.members(space.decide(space.probabilities(logits[sure])))]
        )
        weights = np.append(weights, np.ones(sure.sum()))
        features = sparse.vstack([features, _features(linear, pool)[sure]], "csr")
    features = features[:, np.unique(features.indices)]
    start = Combiner(dict.fromkeys(sources, 1.0), [0.0] * len(task.classes))
    learnt = [name for name in (LEARNER, LEARNER_LOG, LINEAR_MODEL) if name in scores]

    def logits_without(held: Mask) -> Floats:
        kept = weights * ~np.append(held, np.zeros(len(weights) - len(held), bool))
        targets, shares = members.astype(float), kept
        if not task.multi_label:
            targets, shares = balanced(members, kept, kept @ members)
        examples = Examples(features, sources, targets, shares * kept.sum() / shares.sum())
        matrix, fitted = fit_logistic(task, start, examples, Penalties(steps.run.linear.penalty))
        logits = features[np.flatnonzero(held)] @ matrix + fitted.biases
        if not task.multi_label:
            seen = np.array(elv.combiner.seen)
            logits = (logits - logits[:, seen].mean(-1, keepdims=True)) * seen
        others = {name: values[held] for name, values in scores.items()}
        return elv.combiner.logits(others | dict.fromkeys(learnt, logits), task)

    return cross_validated(own["sentence"].to_pylist(), logits_without)


def _features(learner: object, rows: pa.Table) -> sparse.csr_array:
    parts = learner.inputs(rows) if isinstance(learner, LinearLearner) else [vectors_of(rows)]
    return sparse.hstack([sparse.csr_array(part) for part in parts], "csr")
