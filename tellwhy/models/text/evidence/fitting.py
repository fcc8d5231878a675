"""Choosing the sources for a plan, and fitting them on a sample of distinct unlabelled rows."""

import numpy as np
import pyarrow as pa

from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import label_space
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.text.embedder import Embedder
from tellwhy.models.text.evidence.combiner import Combiner
from tellwhy.models.text.evidence.entailment import (
    DescriptionEntailment,
    EntailedSample,
    StatementEntailment,
    can_entail_statements,
)
from tellwhy.models.text.evidence.evidence import Evidence
from tellwhy.models.text.evidence.head import Examples, fit_head
from tellwhy.models.text.evidence.label_model import LEAST_ROWS, LabelModel
from tellwhy.models.text.evidence.margins import margins, surest
from tellwhy.models.text.evidence.similarity import Similarity
from tellwhy.models.text.evidence.source import NLI, SIMILARITY, SourceScores, TextBatch
from tellwhy.models.text.passages import MOST_WINDOWS, TextReader
from tellwhy.models.text.statements import statements_of

SMOOTHING = 0.1  # of targets: labels and pseudo-labels are noisy
PRIOR_PULL = 0.5  # how far a learner's shares are moved back towards the label model's prior

# The most words that the NLI model teaches on. Two cores read about 1,500 a second.
NLI_WORDS_TO_TRAIN, NLI_WORDS_TO_FIT = 240_000, 48_000

_NLI_TRIAL = 0.2  # the share of those that it reads in any case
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
    nli_words: int,
    on_every_row: bool = False,
) -> tuple[Evidence, TextBatch | None]:
    """The evidence, and the sample as it read it, if that was large enough to fit on.

    The NLI model reads any clause of a rule that needs it. Unless `nli_words` is 0 it reads the
    descriptions too. With `embeddings` it then only teaches, on pairs with that many words in all,
    unless it is wanted `on_every_row`.
    """
    task, is_enough = rules.task, len(sample) >= LEAST_ROWS
    reader = reader.fitted(sample) if is_enough else reader
    embedder = Embedder(embeddings, window, MOST_WINDOWS).on_common_scale() if embeddings else None
    evidence = Evidence(reader, rules, window, embedder, nli)
    if not (embedder and statements_of(rules)):
        if not (nli and nli_words):
            return evidence, None
        described = DescriptionEntailment(np.zeros(len(task.classes)))
        batch = evidence.read(sample) if is_enough else None
        return evidence.with_source(described.fitted(batch) if batch else described), batch

    evidence = evidence.with_source(similarity := Similarity.of(rules, embedder))
    batch = evidence.read(sample) if is_enough else None
    if batch and batch.windows:
        evidence = evidence.with_source(similarity.fitted(batch.windows, task.multi_label))
    if not (nli and nli_words and can_entail_statements(rules)):
        return evidence, batch
    stated = StatementEntailment.of(task)
    if batch is None:
        return evidence.with_source(stated), batch
    stated, entailed = stated.fitted(batch, _NLI_TRIAL * nli_words)
    if on_every_row:
        return evidence.with_source(stated), batch
    evidence = evidence.with_source(entailed)
    weights = LabelModel.fit(evidence, evidence.score(batch)).weights
    if weights[NLI] > weights[SIMILARITY]:  # as for judgements, and seldom for topics
        evidence = evidence.with_source(stated.fitted(batch, nli_words)[1])
    return evidence, batch


def drop_nli_source(evidence: Evidence, combiner: Combiner) -> tuple[Evidence, Combiner]:
    """Once the NLI model has taught, similarity stands in for it on every row."""
    if not any(isinstance(source, EntailedSample) for source in evidence.sources):
        return evidence, combiner
    return evidence.without_source(NLI), combiner.merged(NLI, into=SIMILARITY)


def fit_combiner(evidence: Evidence, batch: TextBatch | None) -> tuple[Evidence, Combiner]:
    """Weighs the sources with no training run. A linear head learns from the surest rows."""
    task, space = evidence.task, label_space(evidence.task)
    no_rows: SourceScores = {name: np.zeros((0, len(task.classes))) for name in evidence.names}

    scores = evidence.score(batch) if batch else no_rows
    model = LabelModel.fit(evidence, scores)
    combiner = model.matched(model.combiner(), scores)
    if not (batch and batch.windows and evidence.is_standardised):
        return evidence, combiner
    logits = combiner.logits(scores, task)
    labels = logits.argmax(-1)
    sure = surest(labels, margins(logits), _HEAD_SHARE)
    targets = (1 - SMOOTHING) * space.members(labels[sure]) + SMOOTHING / len(task.classes)
    weights = np.bincount(labels[sure])[labels[sure]] ** -0.5
    examples = Examples(batch.windows.text_vectors[sure], {}, targets, weights / weights.mean())
    head, combiner = fit_head(space, model.combiner(sure.sum()), examples, _HEAD_PENALTY, 0)
    evidence, combiner = drop_nli_source(evidence.with_source(head), combiner)
    batch.scores.clear()
    return evidence, model.matched(combiner, evidence.score(batch), PRIOR_PULL)
