"""How a model fares on labelled rows, and where it goes wrong."""

from collections.abc import Iterator

import numpy as np

from tellwhy.apps.reports.charts import Panel, chart
from tellwhy.apps.reports.page import Section, Shaded, percent
from tellwhy.data.task.definition import Label
from tellwhy.data.task.label_space import Choices, Floats, LabelSpace, Mask
from tellwhy.data.task.splits import rows_at, spread
from tellwhy.data.task.targets import without_target
from tellwhy.models.quexent.model import NeuralModel
from tellwhy.models.rules.model import RuleModel
from tellwhy.pipelines.predict.evaluating import Evaluation
from tellwhy.terminal import headline

_MISTAKES = 20
_MIX_UPS = 20
_ATTENDED_ROWS = 200
_LONGEST_CELL = 300
_THRESHOLDS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def of_evaluation(done: Evaluation) -> Iterator[Section]:
    scores, space = done.summary(), done.space
    yield Section(
        "Scores",
        headline(scores),
        header=["Label", "Rows", "Precision", "Recall", "F1"],
        rows=[
            [label, of["rows"], *(percent(of[key]) for key in ("precision", "recall", "f1"))]
            for label, of in scores["labels"].items()
        ],
    )
    known, right = space.answered(done.truth), space.same(done.truth, done.choices)
    answered = known & space.answered(done.choices)
    if done.probabilities is not None:
        truth = space.members(done.truth[known])
        yield from _mix_ups(space.task.classes, truth, space.members(done.choices[known]))
        chances = done.probabilities[known].ravel()
        yield _calibration(chances, truth.ravel(), "a label's probability", "how often it applies")
    else:
        yield _confusion(space.task.classes, done.truth[known], done.choices[known])
        if answered.any():
            yield _calibration(done.confidence[answered], right[answered], "confidence", "accuracy")
    if answered.any():
        yield _precision_by_coverage(done.confidence[answered], right[answered], scores["rows"])
    if isinstance(done.model, RuleModel | NeuralModel) and done.model.rulebook.active:
        yield from _attention(done, done.model)
    yield from _mistakes(done, np.flatnonzero(answered & ~right))


def _confusion(classes: list[Label], truth: Choices, choices: Choices) -> Section:
    counts = np.zeros((len(classes), len(classes) + 1), int)
    np.add.at(counts, (truth, choices), 1)  # the unanswered rows fall in the last column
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


def _mix_ups(classes: list[Label], truth: Mask, given: Mask) -> Iterator[Section]:
    """Which labels are taken for which. Several labels a row have no confusion matrix."""
    missed, extra = (
        np.column_stack([wrong, ~wrong.any(-1)]).astype(np.float32)
        for wrong in (truth & ~given, given & ~truth)
    )
    counts = (missed.T @ extra).astype(int)
    counts[-1, -1] = 0
    commonest = np.argsort(-counts, axis=None, kind="stable")[:_MIX_UPS]
    pairs = zip(*np.unravel_index(commonest, counts.shape), strict=True)
    names = [*classes, "(none)"]
    if counts.any():
        yield Section(
            "The commonest mix-ups",
            "Rows in which the first label was missed, and the second was wrongly given.",
            header=["Missed", "Wrongly given", "Rows"],
            rows=[[names[a], names[b], counts[a, b]] for a, b in pairs if counts[a, b]],
        )


def _calibration(confidence: Floats, right: Mask, x: str, y: str) -> Section:
    bins = np.minimum((confidence * 10).astype(int), 9)
    members = [bins == number for number in np.unique(bins)]
    points = [confidence[m].mean() for m in members], [right[m].mean() for m in members]
    error = np.average(np.abs(np.subtract(*points)), weights=[m.sum() for m in members])
    return Section(
        "Calibration",
        f"On the dotted line, {x} means what it says. The mean gap is {percent(error)}.",
        chart([Panel({"": points}, x, y, "", "o-", "xy", diagonal=True)]),
    )


def _precision_by_coverage(confidence: Floats, right: Mask, rows: int) -> Section:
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


def _attention(done: Evaluation, model: RuleModel | NeuralModel) -> Iterator[Section]:
    rows = rows_at(done.source, spread(done.source.num_rows, _ATTENDED_ROWS))
    weights, pulls = model.attention(without_target(rows, model.task))
    if pulls is None:  # the baselines do not read explanations one by one
        return
    parts = np.broadcast_to(weights, pulls.shape), np.abs(pulls)
    shares = [part.sum(0) / max(part.sum(), 1e-9) for part in parts]
    yield Section(
        "Attention by explanation",
        f"Over {len(rows)} rows: each one's share of the weight, and of the evidence that it gave.",
        header=["Explanation", "Weight", "Evidence"],
        rows=[
            [reading.text, *(Shaded(percent(s[at]), s[at] / max(s.max(), 1e-9)) for s in shares)]
            for at, reading in enumerate(model.rulebook.active)
        ],
    )


def _mistakes(done: Evaluation, wrong: np.ndarray) -> Iterator[Section]:
    if not len(wrong):
        return
    task = done.model.task
    worst = np.sort(wrong[np.argsort(-done.confidence[wrong], kind="stable")[:_MISTAKES]])
    rows = without_target(rows_at(done.source, worst), task)
    reasons = done.model.label(rows, explain=True).reasons["explanation"].to_pylist()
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
                _in_words(done.space, done.truth, at),
                _in_words(done.space, done.choices, at),
                percent(done.confidence[at]),
                reason,
                "; ".join(f"{name}: {cell}" for name, cell in row.items())[:_LONGEST_CELL],
            ]
            for at, row, reason in listed
        ],
    )


def _in_words(space: LabelSpace, choices: Choices, row: int) -> str:
    [answer] = space.decode(choices[row : row + 1])
    return ("; ".join(map(str, answer)) or "(none)") if isinstance(answer, list) else str(answer)
