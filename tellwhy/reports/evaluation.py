"""How a model fares on labelled rows, and where it goes wrong."""

from collections.abc import Iterator

import numpy as np

from tellwhy.data.task.splits import rows_at, spread
from tellwhy.data.task.targets import without_target
from tellwhy.models.quexent.table_labeller import TableLabeller
from tellwhy.pipelines.labelling.predicting import Evaluation
from tellwhy.reports.charts import Panel, chart
from tellwhy.reports.page import Section, Shaded, percent

_MISTAKES = 20
_ATTENDED_ROWS = 200
_LONGEST_CELL = 300
_THRESHOLDS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def of_evaluation(done: Evaluation) -> Iterator[Section]:
    scores = done.summary()
    yield Section(
        "Scores",
        f"Accuracy {percent(scores['accuracy'])} on {scores['rows']:,} rows, where the majority "
        f"label has {percent(scores['majority_accuracy'])}. "
        f"Macro-F1 {percent(scores['macro_f1'])}.",
        header=["Label", "Rows", "Precision", "Recall", "F1"],
        rows=[
            [label, of["rows"], *(percent(of[key]) for key in ("precision", "recall", "f1"))]
            for label, of in scores["labels"].items()
        ],
    )
    yield _confusion(done)
    if (answered := (done.truth >= 0) & (done.choices >= 0)).any():
        confidence, right = done.confidence[answered], (done.truth == done.choices)[answered]
        yield _calibration(confidence, right)
        yield _precision_by_coverage(confidence, right, scores["rows"])
    if isinstance(done.labeller, TableLabeller):
        yield from _attention(done, done.labeller)
    yield from _mistakes(done, np.flatnonzero(answered & (done.truth != done.choices)))


def _confusion(done: Evaluation) -> Section:
    classes, known = done.labeller.task.classes, done.truth >= 0
    counts = np.zeros((len(classes), len(classes) + 1), int)
    np.add.at(counts, (done.truth[known], done.choices[known]), 1)  # -1 is the last column
    shown = len(classes) + counts[:, -1].any()
    return Section(
        "Confusion matrix",
        "A row for each true label, and a column for each prediction.",
        header=["", *classes, "no label"][: shown + 1],
        rows=[
            [label, *(Shaded(str(n), n / max(1, row.sum())) for n in row[:shown])]
            for label, row in zip(classes, counts, strict=True)
        ],
    )


def _calibration(confidence: np.ndarray, right: np.ndarray) -> Section:
    bins = np.minimum((confidence * 10).astype(int), 9)
    members = [bins == number for number in np.unique(bins)]
    points = [confidence[m].mean() for m in members], [right[m].mean() for m in members]
    error = np.average(np.abs(np.subtract(*points)), weights=[m.sum() for m in members])
    return Section(
        "Calibration",
        f"On the dotted line, confidence means what it says. The mean gap is {percent(error)}.",
        chart([Panel({"": points}, "confidence", "accuracy", "", "o-", "xy", diagonal=True)]),
    )


def _precision_by_coverage(confidence: np.ndarray, right: np.ndarray, rows: int) -> Section:
    def at(threshold: float) -> tuple[float, float]:
        kept = confidence >= threshold
        return kept.sum() / rows, right[kept].mean()

    cuts = np.unique(np.quantile(confidence, np.linspace(0, 1, 50), method="lower"))
    coverage, precision = zip(*map(at, cuts), strict=True)
    return Section(
        "Precision against coverage",
        "What predict --min-confidence would give. Choose it on other rows than your test rows.",
        chart([Panel({"": (coverage, precision)}, "coverage", "precision", "", "o-", "xy")]),
        ["Threshold", "Coverage", "Precision"],
        [[t, *map(percent, at(t))] for t in _THRESHOLDS if t <= confidence.max()],
    )


def _attention(done: Evaluation, labeller: TableLabeller) -> Iterator[Section]:
    read = labeller.table_task
    if not (read.form.entails and read.rulebook.active):
        return
    rows = rows_at(done.source, spread(done.source.num_rows, _ATTENDED_ROWS))
    verdict = labeller.verdict(without_target(rows, labeller.task))
    weights = np.broadcast_to(verdict.weights, verdict.pulls.shape)
    shares = [part.sum(0) / max(part.sum(), 1e-9) for part in (weights, np.abs(verdict.pulls))]
    yield Section(
        "Attention by explanation",
        f"Over {len(rows)} rows: each one's share of the weight, and of the evidence that it gave.",
        header=["Explanation", "Weight", "Evidence"],
        rows=[
            [reading.text, *(Shaded(percent(s[at]), s[at] / max(s.max(), 1e-9)) for s in shares)]
            for at, reading in enumerate(read.rulebook.active)
        ],
    )


def _mistakes(done: Evaluation, wrong: np.ndarray) -> Iterator[Section]:
    if not len(wrong):
        return
    task = done.labeller.task
    worst = np.sort(wrong[np.argsort(-done.confidence[wrong], kind="stable")[:_MISTAKES]])
    rows = without_target(rows_at(done.source, worst), task)
    reasons = done.labeller.label(rows, explain=True).reasons["explanation"].to_pylist()
    listed = sorted(
        zip(worst, rows.to_pylist(), reasons, strict=True),
        key=lambda item: -done.confidence[item[0]],
    )
    yield Section(
        "The most confident mistakes",
        "Some may be mistakes in the labels.",
        header=["Row", "True", "Predicted", "Confidence", "Reason", "Cells"],
        rows=[
            [
                at + 1,
                task.classes[done.truth[at]],
                task.classes[done.choices[at]],
                percent(done.confidence[at]),
                reason,
                "; ".join(f"{name}: {cell}" for name, cell in row.items())[:_LONGEST_CELL],
            ]
            for at, row, reason in listed
        ],
    )
