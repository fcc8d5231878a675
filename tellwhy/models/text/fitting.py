"""What the evidence takes from unlabelled rows: its centring, and whether NLI can be trusted."""

import logging
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from tellwhy.data.task.answers import Floats, Mask
from tellwhy.data.task.definition import Task
from tellwhy.data.task.texts import Text, select_columns
from tellwhy.models.text import entailment
from tellwhy.models.text.embedder import Windows
from tellwhy.models.text.evidence import Evidence
from tellwhy.models.text.passages import read_texts
from tellwhy.models.text.statements import hypotheses
from tellwhy.models.text.sureness import margins, seeds, turns

logger = logging.getLogger(__name__)

LEAST_ROWS = 20  # fewer say too little of other rows, and nothing is taken from them

_PROBED_ROWS = 60
_LEAST_AGREEMENT = 0.75  # between two labels, where a coin gets 0.5


def sample_size(task: Task) -> int:
    return int(np.clip(40 * len(task.classes), 500, 3000))


def fitted(evidence: Evidence, sample: pa.Table) -> Evidence:
    return _fitted(evidence, sample, probes=True, centroids=True)


def for_training(evidence: Evidence, sample: pa.Table, entails: bool, probes: bool) -> Evidence:
    """Without centroids, as the first round of training does their work."""
    return _fitted(replace(evidence, entails=entails), sample, probes, centroids=False)


def _fitted(evidence: Evidence, sample: pa.Table, probes: bool, centroids: bool) -> Evidence:
    task, doubts = evidence.task, Counter[str]()
    if len(sample) < LEAST_ROWS or not (evidence.similarity or evidence.entails):
        return evidence
    texts = read_texts(select_columns(sample, evidence.text_columns), task, doubts)
    has_text = [bool(text.text) for text in texts]
    if not all(has_text):
        return _fitted(evidence, sample.filter(has_text), probes, centroids)
    if not (evidence.similarity and evidence.embedder):
        return _with_entailment_centred(evidence, sample)
    windows = evidence.embedder.read([text.text for text in texts])
    similarity = evidence.similarity.centred_on(windows, task.multi_label)
    evidence = replace(evidence, similarity=similarity)
    if task.multi_label:
        return evidence
    held = evidence.held(sample, doubts)
    if probes and _nli_is_at_odds(evidence, texts, windows, evidence.rules.logits(held)):
        logger.info("The NLI model disagrees with the rules too often to help, and is left out.")
        evidence = replace(evidence, entails=False)
    if not centroids:
        return evidence
    logits = evidence.weighed(texts, windows, held, doubts).logits
    labels = logits.argmax(-1)
    sure = seeds(labels, margins(logits), evidence.rules.deciding(held, labels) >= 0)
    members = sure[:, None] & (labels[:, None] == np.arange(logits.shape[1]))
    return replace(evidence, similarity=similarity.with_centroids(windows.text_vectors, members))


def _with_entailment_centred(evidence: Evidence, sample: pa.Table) -> Evidence:
    task = evidence.task
    if task.multi_label or not (evidence.nli and evidence.entails):
        return evidence
    described = np.isin(np.arange(len(task.classes)), list(hypotheses(task)))
    biases = entailment.centring(evidence.weigh(sample).entailment, described)
    return replace(evidence, biases=biases.tolist())


def _nli_is_at_odds(evidence: Evidence, texts: list[Text], windows: Windows, votes: Floats) -> bool:
    """On rows that a rule labels, it must choose between that label and its nearest rival."""
    if not (evidence.nli and evidence.entails and evidence.similarity):
        return False
    ruled = np.flatnonzero((votes.max(-1) > 0) & (margins(votes) > 0))
    labels = votes[ruled].argmax(-1)
    chosen = turns(labels, np.zeros(len(ruled))).argsort(kind="stable")[:_PROBED_ROWS]
    ruled, labels = ruled[chosen], labels[chosen]
    if len(ruled) < LEAST_ROWS or len(set(labels)) < 2:
        return False
    likeness = evidence.similarity.of_windows(windows, multi_label=False)
    others = windows.best(likeness)[ruled]
    others[np.arange(len(ruled)), labels] = -np.inf
    rivals = others.argmax(-1)
    listed: Mask = np.zeros(votes.shape, bool)
    listed[ruled, labels] = listed[ruled, rivals] = True
    scores = evidence.of_shortlist(evidence.nli, listed, texts, windows, likeness)
    return bool((scores[ruled, labels] > scores[ruled, rivals]).mean() < _LEAST_AGREEMENT)
