"""How common each label is: as the task states it, or as the pool's own scores show it."""

import numpy as np
from scipy.special import entr, softmax

from tellwhy.data.task.label_space import Floats
from tellwhy.explanations.shares import stated_shares
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models.text.evidence.method import LEAST_ROWS, METHOD

_DECISION_SHARPNESS = 3  # stated shares are of decisions, which are sharper than probabilities
_STEPS = 50


def estimated_biases(logits: Floats, power: float) -> Floats:
    """[labels]: the prior's part in a decision, for logits that hold no prior of their own.

    This is the EM of Saerens et al. (2002): the shares are the mean posterior under those shares.
    """
    likelihoods, labels = softmax(logits, -1).clip(1e-30), logits.shape[1]
    prior: Floats = np.ones(labels)
    for _ in range(_STEPS):
        rows = prior * (likelihoods.T @ (1 / (likelihoods @ prior)))
        prior = _tempered(rows, power)
    return np.log(prior) - np.log(prior).mean()


def _tempered(rows: Floats, power: float) -> Floats:
    """[labels]: the prior for these counts. It is even where they nearly are."""
    shares = (rows + 1) / (rows + 1).sum()
    unevenness = 1 - entr(shares).sum() / np.log(len(shares))
    return shares ** (power * min(1, unevenness / METHOD.unevenness))


def firm_parts(rules: TextRules, logits: Floats) -> Floats:
    """[labels]: the part of each one's rows that it would keep, were the prior not tempered.

    Self-training takes only that part, or a rare label would gain more look-alikes in each round.
    """
    labels = logits.shape[1]
    if len(logits) < LEAST_ROWS or stated_shares(rules.task, rules.rulebook.readings):
        return np.ones(labels)
    bare = logits - np.log(_tempered(softmax(logits, -1).sum(0), METHOD.prior_power))
    given, firm = (
        np.bincount(own.argmax(-1), minlength=labels)
        for own in (logits, bare + estimated_biases(bare, 1))
    )
    return (firm / given.clip(1)).clip(max=1)


def stated_biases(rules: TextRules, logits: Floats) -> Floats:
    """[labels]: what to add to these rows' logits, to give the labels their stated shares."""
    task, stated = rules.task, stated_shares(rules.task, rules.rulebook.readings)
    biases, has_rows = np.zeros(len(task.classes)), len(logits) >= LEAST_ROWS
    if not stated:
        return biases
    if task.multi_label:
        for label, share in stated.items() if has_rows else ():
            biases[label] = -np.quantile(logits[:, label], 1 - share)
        return biases
    if not has_rows:
        return np.log(_with_stated(stated, np.ones(len(task.classes))))
    sharp = _DECISION_SHARPNESS * logits
    return _matching(sharp, _with_stated(stated, softmax(sharp, -1).mean(0))) / _DECISION_SHARPNESS


def _with_stated(stated: dict[int, float], shares: Floats) -> Floats:
    """The labels with no stated share divide the rest among them, as they do in `shares`."""
    given = np.array([stated.get(at, 0.0) for at in range(len(shares))])
    others = np.where(given > 0, 0, shares.clip(1e-6))
    return given + max(1 - given.sum(), 1e-3) * others / max(others.sum(), 1e-9)


def _matching(logits: Floats, shares: Floats) -> Floats:
    """[labels]: biases under which the rows' mean probabilities are in proportion to `shares`."""
    biases, wanted = np.zeros(len(shares)), np.log(shares / shares.sum())
    raised = softmax(logits, -1).clip(1e-30)
    for _ in range(_STEPS):  # Sinkhorn's iteration
        factors = np.exp(biases)
        biases += wanted - np.log(factors * (raised.T @ (1 / (raised @ factors))) / len(raised))
    return biases - biases.mean()
