"""The weights of the evidence when no label is there to choose them by. See docs/methods.md."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from tellwhy.data.task.answers import Floats, Mask
from tellwhy.data.task.definition import Task
from tellwhy.models.elv.calibration import Calibration
from tellwhy.models.text import entailment
from tellwhy.models.text.statements import hypotheses

_ROWS_TO_OUTGROW_SIMILARITY = 4  # a label, at which the descriptions count half
_ROWS_TO_OUTGROW_RULES = 50  # a label, of the user's own
_ROWS_TO_OUTGROW_ENTAILMENT, _ENTAILMENTS_LEAD = 500, 0.75
_TAG_LIFT = 0.5  # a few labelled rows have few of each tag, and teach too much caution
_MANY_LABELS = (10, 50)  # evening out begins at the first count, and is whole at the second
_EVENING, _EVENING_RANGE = 1.5, (-0.75, 2.0)
_LEAST_FALLBACK_SHARE = 0.5  # of an even one


@dataclass(frozen=True)
class Footing:
    """What a model has learnt from."""

    task: Task
    form: str
    entails: bool  # whether every label's entailment is a channel
    compares: bool  # whether its likeness to the text is one
    by_words: bool  # whether keyword rules or people gave most labels their rows
    seen: Mask  # [labels]
    own_rows: int
    rows: int


def prior(footing: Footing) -> Calibration:
    task, count = footing.task, len(footing.task.classes)

    def kept(rows: int, each: int, least: float) -> float:
        return least + (1 - least) * each * count / (each * count + rows)

    weights, is_told = {"encoder": 1.0}, footing.entails or footing.compares
    if footing.form != "paper" or not footing.rows:
        by_task = kept(footing.own_rows, _ROWS_TO_OUTGROW_RULES, 0.3)
        weights |= {"similarity": 1.0, "shortlisted entailment": 1.0, "rules": by_task}
        if not task.multi_label:  # else the encoder learns what the descriptions leave out
            weights |= {
                "similarity": kept(footing.rows, _ROWS_TO_OUTGROW_SIMILARITY, 0.1),
                "shortlisted entailment": by_task,
                "neighbours": 0.5 if footing.by_words else 1.5,
                "encoder's best, for a label without rows": float(is_told),
            }
    mixing = []
    if footing.entails:
        # Of plain texts it is one witness among others. Of an aspect it is the best that there is.
        share = weights.get("similarity", 1) if footing.compares else 1
        if not footing.compares and footing.form != "paper":
            encoder = 1 - _ENTAILMENTS_LEAD * kept(footing.own_rows, _ROWS_TO_OUTGROW_ENTAILMENT, 0)
            learnt = ("encoder", "neighbours", "encoder's best, for a label without rows")
            weights |= {name: encoder * weights[name] for name in learnt}
        weights["entailment"] = share * entailment.ENTAILED
        weights["contradiction"] = share * entailment.CONTRADICTED
        rivals = share * entailment.rivalry(task)
        mixing = np.stack([0 * rivals, rivals], 1).reshape(-1, count).tolist()
    lift = _TAG_LIFT * (task.multi_label and footing.own_rows > 0)
    return Calibration(weights, [lift] * count, mixing, footing.seen.tolist())


def needs_pool(footing: Footing) -> bool:
    """Whether `centred` would change anything."""
    if footing.task.multi_label or (footing.form == "paper" and footing.rows):
        return False
    return footing.entails or bool(_evening(footing)) or _lone_fallback(footing) is not None


def centred(calibration: Calibration, footing: Footing, channels: Floats) -> Calibration:
    """With biases from a sample of unlabelled rows."""
    task = footing.task
    if footing.entails:
        described = np.isin(np.arange(len(task.classes)), list(hypotheses(task)))
        entailed = entailment.mirrored(task, channels[..., 2:4])
        share = calibration.weights["entailment"] / entailment.ENTAILED
        calibration = calibration.shifted(share * entailment.centring(entailed, described))
    if strength := _evening(footing):
        shares = np.log(softmax(calibration.logits(channels), axis=-1).mean(0))
        calibration = calibration.shifted(
            (strength * (shares.mean() - shares)).clip(*_EVENING_RANGE)
        )
    if (fallback := _lone_fallback(footing)) is not None:
        logits = calibration.logits(channels)
        behind = np.delete(logits, fallback, 1).max(-1) - logits[:, fallback]
        lift = np.quantile(behind, _LEAST_FALLBACK_SHARE / len(task.classes)).clip(0)
        calibration = calibration.shifted(lift * (np.arange(len(task.classes)) == fallback))
    return calibration


def _evening(footing: Footing) -> float:
    """Among many descriptions some are near synonyms, and one would take the other's rows."""
    if footing.by_words or not footing.rows:
        return 0
    return float(np.interp(len(footing.task.classes), _MANY_LABELS, (0, _EVENING)))


def _lone_fallback(footing: Footing) -> int | None:
    """The label for rows that fit no other, if none of the rows so far has it."""
    fallback = footing.task.index_of(footing.task.fallback)
    return None if fallback is None or footing.seen[fallback] else fallback
