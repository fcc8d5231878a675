"""Choosing a task's sources, and fitting them on a sample of distinct unlabelled rows."""

import logging
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import label_space
from tellwhy.errors import TellwhyError
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.runtime.exported import CHECKED_ROWS
from tellwhy.models.text.evidence.combiner import Combiner
from tellwhy.models.text.evidence.entailment import DescriptionEntailment
from tellwhy.models.text.evidence.evidence import Evidence
from tellwhy.models.text.evidence.head import LinearHead
from tellwhy.models.text.evidence.logistic import Examples, Penalties, balanced, fit_logistic
from tellwhy.models.text.evidence.margins import margins, surest
from tellwhy.models.text.evidence.method import LEAST_ROWS, METHOD
from tellwhy.models.text.evidence.reader import (
    Reader,
    is_worth_a_trial,
    is_worth_its_cost,
    rows_within,
)
from tellwhy.models.text.evidence.shares import firm_parts
from tellwhy.models.text.evidence.similarity import Similarity
from tellwhy.models.text.evidence.source import LINEAR_HEAD, RULES, SourceScores, TextBatch
from tellwhy.models.text.evidence.speeding import fast_embedder, fast_reader
from tellwhy.models.text.evidence.weights import TrainingSummary, default_combiner
from tellwhy.models.text.passages import TextReader
from tellwhy.models.text.statements import reader_hypotheses, statements_of

logger = logging.getLogger(__name__)

# The most words that the reader gets, to fit and to train. Two cores read about 500 a second.
WORDS_TO_FIT, WORDS_TO_TRAIN = 20_000, 90_000
_LAST_SHARE, _HEAD_PENALTY = 0.7, 0.06


def sample_size(task: Task) -> int:
    return int(np.clip(40 * len(task.classes), 1000, 3000))


@dataclass(frozen=True)
class Fitting:
    evidence: Evidence
    batch: TextBatch | None = None  # the sample as it was scored, if it was large enough to fit on
    rows_to_read: int | None = None  # the most that a reader has time for, in training


def fit_evidence(
    reader: TextReader,
    rules: TextRules,
    sample: pa.Table,
    window: int,
    embeddings: str | None,
    nli: LazyEncoder | None,
    entails: bool | None,
) -> Fitting:
    """The NLI model reads any clause of a rule that needs it, and with `entails` the labels too.

    If that is None, it is tried beside any `embeddings`, and stays only where it adds to them.
    """
    task, is_enough = rules.task, len(sample) >= LEAST_ROWS
    reader = reader.fitted(sample) if is_enough else reader
    checked = reader.read(sample.slice(0, CHECKED_ROWS), Counter()) if is_enough else []
    texts = [each.text for each in checked]
    embedder = fast_embedder(embeddings, window, rules, texts) if embeddings else None
    evidence = Evidence(reader, rules.without_values(reader.text_columns), window, embedder, nli)
    if not (embedder and statements_of(rules)):
        if not nli or entails is False:
            return Fitting(evidence)
        described = DescriptionEntailment(np.zeros(len(task.classes)))
        batch = evidence.read(sample) if is_enough else None
        return _scored(evidence.with_source(described.fitted(batch) if batch else described), batch)
    similarity = Similarity.of(rules, embedder)
    batch = evidence.with_source(similarity).read(sample) if is_enough else None
    if batch and batch.windows:
        similarity = similarity.fitted(batch.windows, task.multi_label)
    fitting = _scored(evidence.with_source(similarity), batch)
    if not nli or entails is False or task.multi_label or len(reader_hypotheses(rules)) < 2:
        return fitting
    if batch and not entails and not is_worth_a_trial(similarity.spread[0]):
        logger.info("The zero-shot model is not needed, as the embeddings tell the labels apart.")
        return fitting
    _load_reader(nli)
    return _with_reader(fitting, sample, is_wanted=bool(entails))


def _scored(evidence: Evidence, batch: TextBatch | None) -> Fitting:
    if batch:
        evidence.score(batch)
    return Fitting(evidence, batch)


def _load_reader(nli: LazyEncoder) -> None:
    try:
        nli.load()
    except TellwhyError as error:
        raise TellwhyError(
            f"{error} It is the zero-shot model that reads the texts. Choose another with "
            "'predictor.nli_model' in a run, or with --model beside a task."
        ) from None


def _with_reader(fitting: Fitting, sample: pa.Table, is_wanted: bool) -> Fitting:
    evidence, batch = fitting.evidence, fitting.batch
    reader = Reader(np.zeros(len(evidence.task.classes)))
    if batch is None:
        return Fitting(evidence.with_source(reader))
    to_fit, to_train = (rows_within(batch, words) for words in (WORDS_TO_FIT, WORDS_TO_TRAIN))
    if not is_wanted:
        logger.info("Trying whether the zero-shot model adds to the embeddings.")
        small = replace(batch, scores=dict(batch.scores))
        combiner = self_taught(Fitting(evidence, small))[1]
        assert evidence.similarity
        logits = combiner.logits(small.scores, evidence.task)
        is_kept, why = is_worth_its_cost(batch, logits, evidence.similarity.spread[0], to_fit)
        logger.info("The zero-shot model %s, as %s.", "stays" if is_kept else "is not needed", why)
        if not is_kept:
            return fitting
    evidence.score(checked := evidence.read(sample.slice(0, min(to_fit, CHECKED_ROWS))))
    evidence = replace(evidence, nli=fast_reader(checked, reader))
    # Other rows would only teach what the embeddings believe.
    evidence.score(batch := evidence.read(sample.slice(0, to_fit)))
    # Twice, as a leftover label takes its level from the others' means.
    evidence = evidence.with_source(reader.fitted(batch).fitted(batch))
    return replace(_scored(evidence, batch), rows_to_read=to_train)


def self_taught(fitting: Fitting) -> tuple[Evidence, Combiner]:
    """Weighs the sources with no training run. A linear head learns from the surest rows."""
    evidence, batch = fitting.evidence, fitting.batch
    task, space = evidence.task, label_space(evidence.task)
    nothing = np.zeros(len(task.classes))
    scores: SourceScores = (
        batch.scores if batch else {name: np.zeros((0, len(nothing))) for name in evidence.names}
    )
    combiner = default_combiner(TrainingSummary(task, evidence, nothing, learners=()), scores)
    if not (batch and batch.windows and evidence.is_standardised):
        return evidence, combiner
    for share in (METHOD.first_share, _LAST_SHARE):
        labels = (logits := combiner.logits(scores, task)).argmax(-1)
        is_ruled = scores[RULES][np.arange(len(labels)), labels] > 0
        firm = firm_parts(evidence.rules, logits)
        sure = surest(labels, margins(logits), is_ruled, share, firm)
        members = space.members(labels[sure])
        totals, rows = members.sum(0).astype(float), len(members)
        targets, weights = balanced(members, np.ones(rows), totals)
        examples = Examples(batch.windows.text_vectors[sure], {}, targets, weights / weights.mean())
        fitted = fit_logistic(
            task, Combiner({}, nothing.tolist()), examples, Penalties(_HEAD_PENALTY)
        )
        evidence = evidence.with_source(head := LinearHead(fitted.matrix))
        own_biases = np.array(fitted.combiner.biases)
        scores[LINEAR_HEAD] = head.score(batch)
        summary = TrainingSummary(task, evidence, totals, (LINEAR_HEAD,), rows=rows, weight=rows)
        whole = scores | {LINEAR_HEAD: scores[LINEAR_HEAD] + own_biases}
        combiner = default_combiner(summary, whole)
        combiner = combiner.shifted(combiner.weights[LINEAR_HEAD] * own_biases)
    return evidence, combiner
