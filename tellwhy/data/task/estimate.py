"""How good a model is, from answers for rows that were drawn at random.

The model's predictions for those rows must have been made without their labels.
"""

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
_LABELS_DESCRIBED = 6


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


def describe(estimate: Estimate | None) -> list[str]:
    """A few lines for the terminal."""
    if estimate is None:
        return [
            "Its quality is unknown, as no rows drawn at random have been labelled. Label about "
            "100 with `tellwhy review RUN`, or in a spreadsheet from `tellwhy suggest`."
        ]
    rows = f"{estimate['rows']:,} random row{'s' * (estimate['rows'] > 1)}"
    lines = [
        f"Accuracy is {_percent(estimate['accuracy'])}, from {rows}. Ranges are 95% intervals."
    ]
    labels = sorted(estimate["labels"], key=lambda each: -each["rows"])
    lines += [
        f"  {each['label']}: precision {_percent(each['precision'])}, "
        f"recall {_percent(each['recall'])}, share {_percent(each['share'])}"
        for each in labels[:_LABELS_DESCRIBED]
    ]
    if rest := len(labels[_LABELS_DESCRIBED:]):
        lines.append(f"  and {rest} more in run/metrics.json")
    reached = [each for each in estimate["thresholds"] if each["min_confidence"] is not None]
    lines += [
        f"For {each['precision']:.0%} precision, --min-confidence {each['min_confidence']:g} "
        f"keeps {each['kept']:.0%} of rows."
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
