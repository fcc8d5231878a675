"""The label model: each source's weight and each label's prior, from unlabelled rows.

The rows that a rule labels serve as noisy labelled rows, as sure as the rule's quantifier. They
show how well each other source does. How many of them each label has shows nothing, as that
depends on which keywords the user thought of.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logit, softmax

from tellwhy.data.task.label_space import Floats, Mask
from tellwhy.explanations.shares import stated_shares
from tellwhy.models.text.evidence.combiner import Combiner
from tellwhy.models.text.evidence.evidence import Evidence
from tellwhy.models.text.evidence.source import NLI, RULES, SIMILARITY, SourceScores

LEAST_ROWS = 20  # fewer say too little of other rows, and nothing is taken from them

_MOST_RULED_ROWS = 200  # their errors are shared, so more of them count for no more
_WEIGHT_PRIOR = 5.0  # the precision of each weight's prior, relative to its default
_LEAST_RULED_ROWS = 5
_SEPARATION = 2.0  # standard deviations by which a label's own texts score above the others
_OFFSET = 0.5  # standard deviations that a description adds to every text, by its wording
_RULE_BIAS = 1.4  # log-odds by which a share may be off, as keywords pick out extreme texts
_ROWS_TO_HALVE_SOURCES = 500  # that a learner has trained on
_DECISION_SHARPNESS = 3  # stated shares are of decisions, which are sharper than probabilities
_MATCHING_STEPS = 50


@dataclass(frozen=True)
class LabelModel:
    evidence: Evidence
    weights: dict[str, float]
    prior: Floats | None  # [labels]; None without rows, or with several labels a row
    stated: dict[int, float]  # the shares that the task gives

    @classmethod
    def fit(cls, evidence: Evidence, scores: SourceScores) -> Self:
        """Fits the weights and the prior to the scores of distinct unlabelled rows."""
        task, names = evidence.task, [name for name in evidence.names if name != RULES]
        stated = stated_shares(task, evidence.rules.rulebook.readings)
        if task.multi_label or not evidence.is_standardised:
            return cls(evidence, dict.fromkeys([*names, RULES], 1.0), None, stated)
        # By default a source's best label is about as likely as all the others together. NLI is
        # only trained to tell two apart.
        odds = [2 if name == NLI else len(task.classes) for name in names]
        weights, prior = np.log(odds) / np.sqrt(len(names)), None
        if len(votes := scores[RULES]) >= LEAST_ROWS:
            stacked = np.stack([scores[name] for name in names], -1)
            weights = _weights(stacked, votes, weights)
            prior = _estimated_prior(evidence, stacked @ weights, votes)
        named = dict(zip(names, weights.tolist(), strict=True))
        return cls(evidence, named | {RULES: 1.0}, prior, stated)

    def combiner(self, learnt_rows: float = 0) -> Combiner:
        """Returns the weights as a combiner. They fade as a learner trains on more rows."""
        task = self.evidence.task
        kept = _ROWS_TO_HALVE_SOURCES / (_ROWS_TO_HALVE_SOURCES + learnt_rows)
        weights = {name: kept * weight for name, weight in self.weights.items()}
        return Combiner(weights | {RULES: 1.0}, [0.0] * len(task.classes), rules_decide=True)

    def matched(self, combiner: Combiner, scores: SourceScores, strength: float = 1) -> Combiner:
        """Adds biases that give these rows the stated shares, or move them towards the prior."""
        task, stated = self.evidence.task, list(self.stated)
        logits = combiner.logits(scores, task)
        if task.multi_label:
            if len(logits) < LEAST_ROWS or not stated:
                return combiner
            biases = np.zeros(len(task.classes))
            for label, share in self.stated.items():
                biases[label] = -np.quantile(logits[:, label], 1 - share)
            return combiner.shifted(biases)
        if len(logits) < LEAST_ROWS:
            shares = self._with_stated(np.ones(len(task.classes)))
            return combiner.shifted(np.log(shares)) if stated else combiner
        biases = np.zeros(len(task.classes))
        if self.prior is not None:
            # Nothing shows how common a leftover label is, so it keeps the rows that it has.
            told = ~self.evidence.is_leftover
            if (rows := told[logits.argmax(-1)]).any():
                biases[told] = strength * _matching(logits[rows][:, told], self.prior[told])
        if stated:
            sharp = _DECISION_SHARPNESS * (logits + biases)
            shares = self._with_stated(softmax(sharp, -1).mean(0))
            biases += _matching(sharp, shares) / _DECISION_SHARPNESS
        return combiner.shifted(biases)

    def _with_stated(self, shares: Floats) -> Floats:
        """The labels with no stated share divide the rest among them, as they do in `shares`."""
        stated = np.array([self.stated.get(at, 0.0) for at in range(len(shares))])
        others = np.where(stated > 0, 0, shares.clip(1e-6))
        rest = max(1 - stated.sum(), 1e-3) * others / max(others.sum(), 1e-9)
        return stated + rest


def agreement(scores: SourceScores) -> float | None:
    """The mean of Cohen's kappa between each two sources, on the rows where both have a say."""
    kappas = []
    for first, second in combinations([n for n in (RULES, SIMILARITY, NLI) if n in scores], 2):
        # A row that the NLI model did not read has its similarity there.
        rows = (np.ptp(scores[first], axis=-1) > 0) & (np.ptp(scores[second], axis=-1) > 0)
        rows &= (scores[first] != scores[second]).any(-1)
        one, other = (scores[name][rows].argmax(-1) for name in (first, second))
        if rows.sum() >= LEAST_ROWS and len(set(one)) > 1:
            size = scores[first].shape[1]
            chance = np.bincount(one, None, size) @ np.bincount(other, None, size) / rows.sum() ** 2
            kappas.append(((one == other).mean() - chance) / (1 - chance))
    return float(np.mean(kappas)) if kappas else None


def _ruled(votes: Floats) -> tuple[Mask, np.ndarray]:
    """The rows that a rule speaks for, and their labels."""
    rows = votes.max(-1) > 0
    return rows, votes[rows].argmax(-1)


def _weights(scores: Floats, votes: Floats, defaults: Floats) -> Floats:
    """Fits the weights with which scores, [rows, labels, sources], best predict the rules."""
    (rows, labels), count, sources = _ruled(votes), votes.shape[1], len(defaults)
    if len(set(labels)) < 2:
        return defaults
    scores, votes = scores[rows], votes[rows]
    targets = softmax(votes + np.log(count - 1) * (votes > 0), -1)
    shares = 1 / np.bincount(labels)[labels, None]
    shares *= min(len(labels), _MOST_RULED_ROWS) / shares.sum()

    def objective(values: Floats) -> tuple[float, Floats]:
        logs = log_softmax(scores @ values[:sources] + values[sources:], -1)
        errors, drift = (np.exp(logs) - targets) * shares, values[:sources] / defaults - 1
        slopes = np.einsum("rl,rls->s", errors, scores) + _WEIGHT_PRIOR * drift / defaults
        loss = _WEIGHT_PRIOR / 2 * drift @ drift - (logs * targets * shares).sum()
        return float(loss), np.append(slopes, errors.sum(0))

    start = np.append(defaults, np.zeros(count))
    bounds = [*[(0, None)] * sources, *[(None, None)] * count]
    return minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds).x[:sources]


def _estimated_prior(evidence: Evidence, scores: Floats, votes: Floats) -> Floats:
    """Estimates the class prior. `scores` sum all sources but the rules, and have mean 0."""
    (rows, labels), count = _ruled(votes), votes.shape[1]
    sizes = np.bincount(labels, minlength=count)
    means = {at: scores[rows][labels == at].mean(0) for at in np.flatnonzero(sizes).tolist()}
    well_ruled = [at for at in means if sizes[at] >= _LEAST_RULED_ROWS]
    if len(means) < 2 or not well_ruled:
        return _prior_by_similarity(evidence)
    prior = np.full(count, 1 / count)
    for label, own in means.items():
        if not (others := [at for at in well_ruled if at != label]):
            continue
        # The pool's mean lies between the label's rows and the others', in proportion to its share.
        rest, if_even = np.mean([means[at][label] for at in others]), -own[label] / (count - 1)
        error = scores[:, label].std() * _relative_error(sizes[others], count - 1)
        rest = np.clip(if_even, rest - error, rest + error)
        if own[label] > max(rest, 0):
            least, most = sizes[label], len(votes) - sizes.sum() + sizes[label]
            share = np.clip(-rest / (own[label] - rest), least / len(votes), most / len(votes))
            change = logit(share) - logit(1 / count)
            trusted = 1 - np.exp(-((change / _RULE_BIAS) ** 4))  # a smooth threshold
            prior[label] = expit(logit(1 / count) + trusted * change)
    if len(well_ruled) == 1:  # its share is what the others leave
        prior[well_ruled] = max(1 - np.delete(prior, well_ruled).sum(), 1 / count)
    return prior / prior.sum()


def _relative_error(sizes: np.ndarray, labels: int) -> float:
    """The standard error of a mean over `labels` labels, from that many rows of some of them."""
    of_rows, of_labels = (1 / sizes).mean() / len(sizes), 1 / len(sizes) - 1 / labels
    return float(np.sqrt(of_rows + of_labels))


def _prior_by_similarity(evidence: Evidence) -> Floats:
    """A label that most texts are like is common, or has a vague description.

    Each cause gets the part of the mean score that its variance would explain.
    """
    assert evidence.similarity
    means, even = evidence.similarity.mean_scores, 1 / len(evidence.task.classes)
    variance = even * (1 - even) / (2 / even + 1)  # of a share, under a Dirichlet(2) prior
    gain = _SEPARATION * variance / (_SEPARATION**2 * variance + _OFFSET**2)
    prior = (even + gain * means).clip(even / 100)
    return prior / prior.sum()


def _matching(logits: Floats, shares: Floats) -> Floats:
    """[labels]: biases under which the rows' mean probabilities are in proportion to `shares`."""
    biases, wanted = np.zeros(len(shares)), np.log(shares / shares.sum())
    raised = softmax(logits, -1).clip(1e-30)
    for _ in range(_MATCHING_STEPS):  # Sinkhorn's iteration
        factors = np.exp(biases)
        biases += wanted - np.log(factors * (raised.T @ (1 / (raised @ factors))) / len(raised))
    return biases - biases.mean()
