"""Choosing the sources for a plan, and fitting them on a sample of distinct unlabelled rows."""

import numpy as np
import pyarrow as pa

from tellwhy.data.task.answers import answers_of
from tellwhy.data.task.definition import Task
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models.evidence.combiner import Combiner
from tellwhy.models.evidence.entailment import (
    DescriptionEntailment,
    EntailedSample,
    StatementEntailment,
    can_entail_statements,
)
from tellwhy.models.evidence.evidence import Evidence
from tellwhy.models.evidence.head import Examples, fit_head
from tellwhy.models.evidence.label_model import LEAST_ROWS, LabelModel
from tellwhy.models.evidence.margins import margins, surest
from tellwhy.models.evidence.similarity import Similarity
from tellwhy.models.evidence.source import NLI, SIMILARITY, TextBatch
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.text.embedder import Embedder
from tellwhy.models.text.passages import MOST_WINDOWS, TextReader
from tellwhy.models.text.statements import statements_of

SMOOTHING = 0.1  # of targets: labels and pseudo-labels are noisy
PRIOR_PULL = 0.3  # how far a learner's shares are moved back towards the label model's prior

_HEAD_SHARE, _HEAD_PENALTY = 0.5, 0.06


def sample_size(task: Task) -> int:
    return int(np.clip(40 * len(task.classes), 1000, 3000))


def fit_evidence(
    reader: TextReader,
    rules: TextRules,
    sample: pa.Table,
    window: int,
    embeddings: str | None,
    nli: LazyEncoder | None,
    entails: bool,
    on_every_row: bool = False,
) -> tuple[Evidence, TextBatch | None]:
    """The evidence, and the sample as it read it, if that was large enough to fit on.

    If it `entails`, the NLI model reads the descriptions, as well as any clause of a rule. With
    `embeddings` it then only teaches on the sample, unless it is wanted `on_every_row`.
    """
    task, is_enough = rules.task, len(sample) >= LEAST_ROWS
    reader = reader.fitted(sample) if is_enough else reader
    embedder = Embedder(embeddings, window, MOST_WINDOWS).on_common_scale() if embeddings else None
    evidence = Evidence(reader, rules, window, embedder, nli)
    if not (embedder and statements_of(rules)):
        if not (nli and entails):
            return evidence, None
        described = DescriptionEntailment(np.zeros(len(task.classes)))
        batch = evidence.read(sample) if is_enough else None
        return evidence.with_source(described.fitted(batch) if batch else described), batch

    evidence = evidence.with_source(similarity := Similarity.of(rules, embedder))
    batch = evidence.read(sample) if is_enough else None
    if batch and batch.windows:
        evidence = evidence.with_source(similarity.fitted(batch.windows, task.multi_label))
    if nli and entails and can_entail_statements(rules):
        stated = StatementEntailment.of(task)
        stated, entailed = stated.fitted(batch) if batch else (stated, None)
        evidence = evidence.with_source(stated if on_every_row or not entailed else entailed)
    return evidence, batch


def without_teacher(evidence: Evidence, combiner: Combiner) -> tuple[Evidence, Combiner]:
    """Once the NLI model has taught, similarity stands in for it on every row."""
    if not any(isinstance(source, EntailedSample) for source in evidence.sources):
        return evidence, combiner
    return evidence.without_source(NLI), combiner.merged(NLI, into=SIMILARITY)


def fit_combiner(evidence: Evidence, batch: TextBatch | None) -> tuple[Evidence, Combiner]:
    """For labelling with no training. A linear head learns from the sample's surest rows."""
    task, answers = evidence.task, answers_of(evidence.task)
    no_rows = {name: np.zeros((0, len(task.classes))) for name in evidence.names}

    scores = evidence.score(batch) if batch else no_rows
    model = LabelModel.fit(evidence, scores)
    combiner = model.matched(model.combiner(), scores)
    if not (batch and batch.windows and evidence.is_standardised):
        return evidence, combiner
    logits = combiner.logits(scores, task)
    labels = logits.argmax(-1)
    sure = surest(labels, margins(logits), _HEAD_SHARE)
    sure |= evidence.rules.deciding(batch.held, labels) >= 0
    targets = (1 - SMOOTHING) * answers.members(labels[sure]) + SMOOTHING / len(task.classes)
    weights = np.bincount(labels[sure])[labels[sure]] ** -0.5
    examples = Examples(batch.windows.text_vectors[sure], {}, targets, weights / weights.mean())
    head, combiner = fit_head(answers, model.combiner(sure.sum()), examples, _HEAD_PENALTY, 0)
    evidence, combiner = without_teacher(evidence.with_source(head), combiner)
    batch.scores.clear()
    return evidence, model.matched(combiner, evidence.score(batch), PRIOR_PULL)
