"""How good a model is, from answers for rows that were drawn at random.

The model's predictions for those rows must have been made without their labels.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Choices, Floats, Mask, label_space

Estimate = dict[str, Any]  # as JSON
Proportion = dict[str, float]  # value, low and high

WANTED_PRECISIONS = (0.8, 0.9, 0.95, 0.99)

_TAIL = 0.025  # the chance that the truth lies beyond one end of a 95% interval


def estimate(
    task: Task, truth: Choices, probabilities: Floats, choices: Choices | None = None
) -> Estimate | None:
    """Accuracy, and each label's precision, recall and share, with exact 95% intervals.

    `choices` are for a model that may leave a row unanswered, which then counts as wrong. Rows
    without a true answer are left out, and if that is all of them the result is None.
    """
    space = label_space(task)
    known = space.answered(truth)
    if not (rows := int(known.sum())):
        return None
    choices = space.decide(probabilities) if choices is None else choices
    truth, choices = truth[known], choices[known]
    right, given = space.same(truth, choices), space.answered(choices)
    # Rounded as in the output, where --min-confidence is compared with it.
    confidence = space.confidence(probabilities[known].astype(np.float64).round(6)).round(6)
    return {
        "rows": rows,
        "accuracy": _proportion(right.sum(), rows),
        "labels": [
            {
                "label": label,
                "rows": int(true),
                "precision": _proportion(found, predicted),
                "recall": _proportion(found, true),
                "share": _proportion(true, rows),
            }
            for label, found, predicted, true in zip(
                task.classes, *space.counts(truth, choices), strict=True
            )
        ],
        "thresholds": [
            {"precision": wanted, **_threshold(wanted, confidence[given], right[given], rows)}
            for wanted in WANTED_PRECISIONS
        ],
    }


def kept_among(found: Estimate, confidence: Floats) -> Estimate:
    """With what each threshold keeps of rows that have these confidences, such as the pool's."""
    thresholds = [
        each | {"kept": least and float(np.mean(confidence.round(6) >= least))}
        for each in found["thresholds"]
        for least in [each["min_confidence"]]
    ]
    return found | {"thresholds": thresholds}


def keeping_as_many(found: Estimate, confidence: Floats) -> Estimate:
    """With thresholds that keep the same shares of another model's rows, by its confidences."""
    thresholds = [
        each | {"min_confidence": kept and float(np.quantile(confidence, 1 - kept).round(6))}
        for each in found["thresholds"]
        for kept in [each["kept"]]
    ]
    return found | {"thresholds": thresholds}


def describe(metrics: Mapping[str, Any]) -> list[str]:
    """A run's estimate and its labels' shares, as lines for the terminal."""
    found, audit = metrics.get("estimate"), metrics.get("audit") or {}
    figures = {
        label: [f"share {share:.1%}"] for label, share in (metrics.get("shares") or {}).items()
    }
    for each in found["labels"] if found else ():
        own = [f"{name} {_percent(each[name])}" for name in ("precision", "recall")]
        figures.setdefault(str(each["label"]), []).extend(own)
    pool = audit.get("pool", "the pool")
    lines = [f"  {label}: {', '.join(own)}" for label, own in figures.items()]
    if metrics.get("shares"):
        lines.insert(0, f"Each label, with the share of {pool} that gets it:")
    if found:
        rows = f"{found['rows']:,} random row{'s' * (found['rows'] > 1)} of {pool}"
        first = f"Accuracy is {_percent(found['accuracy'])}, from {rows}. Ranges are 95% intervals."
        return [first, *lines, *_described_thresholds(found)]
    if audit.get("why_none"):
        return [f"Its quality is unknown, as {audit['why_none']}", *lines]
    if metrics.get("score") is not None and "scored_by" not in metrics:
        return lines  # it has been scored on labelled rows
    return [
        "Its quality is unknown, as no rows drawn at random have been labelled. Label about "
        "100 with `tellwhy review RUN`, or in a spreadsheet from `tellwhy suggest`.",
        *lines,
    ]


def _described_thresholds(estimate: Estimate) -> list[str]:
    reached = [each for each in estimate["thresholds"] if each["min_confidence"] is not None]
    lines = [
        f"For {each['precision']:.0%} precision, --min-confidence {each['min_confidence']:g} "
        f"keeps about {each['kept']:.0%} of rows."
        for each in reached
    ]
    if not reached:
        lines.append(f"These rows show no threshold for {WANTED_PRECISIONS[0]:.0%} precision.")
    return lines


def _lower_bound(hits: ArrayLike, rows: ArrayLike) -> Floats:
    """The low end of the Clopper-Pearson interval."""
    hits = np.asarray(hits)
    return np.where(hits > 0, betaincinv(np.maximum(hits, 1), rows - hits + 1, _TAIL), 0.0)


def _proportion(hits: Any, rows: Any) -> Proportion | None:
    if not rows:
        return None
    low, high = _lower_bound(hits, rows), 1 - _lower_bound(rows - hits, rows)
    return {"value": float(hits / rows), "low": float(low), "high": float(high)}


def _threshold(wanted: float, confidence: Floats, right: Mask, rows: int) -> dict[str, Any]:
    """The least confidence from which the whole interval of the kept rows reaches `wanted`."""
    levels, level, counts = np.unique(-confidence, return_inverse=True, return_counts=True)
    kept, hits = counts.cumsum(), np.bincount(level, right, len(levels)).cumsum()
    [enough] = np.nonzero(_lower_bound(hits, kept) >= wanted)
    if not len(enough):
        return {"min_confidence": None, "kept": None}
    return {"min_confidence": float(-levels[enough[-1]]), "kept": float(kept[enough[-1]] / rows)}


def _percent(proportion: Proportion | None) -> str:
    if proportion is None:
        return "unknown"
    value, low, high = (100 * proportion[key] for key in ("value", "low", "high"))
    return f"{value:.0f}% ({low:.0f}-{high:.0f})"
