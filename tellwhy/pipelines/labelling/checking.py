"""`tellwhy check`: how each explanation was read, and how it fares on a table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellwhy.config.quexent import Form
from tellwhy.data.io.columns import find_column
from tellwhy.data.io.reading import Source
from tellwhy.data.storage.staging import staged, writing_to
from tellwhy.data.task.definition import Explanation, Label, Task, save_task
from tellwhy.data.task.splits import spread
from tellwhy.data.task.targets import without_target
from tellwhy.errors import TellwhyError
from tellwhy.explanations.readings import Reading, problems
from tellwhy.explanations.rulebook import HOLDING, SURELY_HOLDS, Clause, Rulebook
from tellwhy.explanations.rules.conditions import Vague, is_exact, leaves
from tellwhy.explanations.rules.printing import as_when, in_words
from tellwhy.explanations.rules.votes import label_scores, softmax
from tellwhy.models.labeller import choose
from tellwhy.models.quexent.saved import read_against

Neural = Callable[[pa.Table, Sequence[Clause]], NDArray[np.floating]]

NEURAL_PAIRS = 2000  # the most pairs of a row and a clause that a check waits for
LEAST_NEURAL_ROWS = 50
LISTED_ROWS = 20


@dataclass(frozen=True)
class RuleCheck:
    """One explanation, or one of the rules in a sentence that has several."""

    number: int  # of the explanation, from 1
    text: str
    reading: str
    method: str  # exact, neural, mixed, or none if it gives no evidence
    labels: list[Label]
    negated: bool
    quantifier: str | None
    strength: float
    when: str | None
    ignored_words: list[str]
    warnings: list[str]
    weight: float = 0.0
    rows: int = 0  # that it was tried on
    coverage: float | None = None  # the share of those rows for which it holds
    conflicts: float | None = None  # the share for which one that disagrees with it holds too
    accuracy: float | None = None  # on the labelled rows for which it holds


@dataclass(frozen=True)
class CheckResult:
    rulebook: Rulebook
    rows: int
    examined: int  # fewer than `rows` if the NLI model was only run on a sample
    explanations: list[RuleCheck]
    uncovered: int  # examined rows for which no explanation holds
    uncovered_rows: list[int]  # the first of them, from 1
    uncovered_examples: list[dict[str, Any]]
    undecided: int  # examined rows with no evidence at all: they get the default, or nothing
    labelled: int
    accuracy: float | None

    def to_json(self) -> dict[str, Any]:
        columns = self.rulebook.profile.columns.values()
        return {
            "rows": self.rows,
            "examined_rows": self.examined,
            "labelled_rows": self.labelled,
            "accuracy": self.accuracy,
            "explanations": [asdict(rule) for rule in self.explanations],
            "uncovered": {
                "count": self.uncovered,
                "share": self.uncovered / max(self.examined, 1),
                "rows": self.uncovered_rows,
                "without_evidence": self.undecided,
            },
            "columns": [
                {"name": c.name, "kind": c.kind, "unit": c.unit, "unreadable_cells": c.unreadable}
                for c in columns
            ],
        }

    def stated_task(self) -> Task:
        """The task with every reading spelt out, for the user to correct."""
        task = self.rulebook.task
        explanations = [
            _stated(written, rule, self.rulebook, several=bool(reading.further))
            for written, reading in zip(task.explanations, self.rulebook.readings, strict=True)
            for rule in [rule for rule in reading.rules if rule.is_active] or [reading]
        ]
        return task.model_copy(update={"explanations": explanations})

    def write_task(self, path: Path) -> None:
        if path.is_dir():
            raise TellwhyError(f"{path} is a folder. Give a file for the task, such as task.yaml.")
        with staged(path) as new, writing_to(path):
            save_task(self.stated_task(), new)


def check(source: Source, task: Task, neural: Neural | None) -> CheckResult:
    """Without `neural`, the clauses that need the NLI model count as unknown."""
    if not task.explanations:
        raise TellwhyError("The task has no explanations. Add some under 'explanations:'.")
    rulebook = read_against(task, source.batches, Form()).rulebook
    most = max(NEURAL_PAIRS // max(len(rulebook.clauses), 1), LEAST_NEURAL_ROWS)
    is_sampled = bool(neural and rulebook.clauses) and source.num_rows > most
    whole = examined = _Tally(rulebook, _numbered(source, task), None if is_sampled else neural)
    if is_sampled:
        chosen = spread(source.num_rows, most)
        examined = _Tally(rulebook, _only(chosen, _numbered(source, task)), neural)
    positions = iter(range(len(rulebook.active)))
    rules = []
    for rule in (rule for reading in rulebook.readings for rule in reading.rules):
        tally = whole if _method(rule) == "exact" else examined
        figures = tally.figures(next(positions)) if rule.is_active else {}
        rules.append(RuleCheck(**_described(rule, rulebook), **figures))
    return CheckResult(
        rulebook,
        source.num_rows,
        examined.rows,
        rules,
        examined.uncovered,
        examined.uncovered_rows,
        examined.uncovered_examples,
        examined.undecided,
        examined.labelled,
        examined.right / examined.labelled if examined.labelled else None,
    )


# Rows without their target, their positions in the source, and their labels (-1 for none).
Batch = tuple[pa.Table, NDArray[np.integer], NDArray[np.integer]]


def _numbered(source: Source, task: Task) -> Iterator[Batch]:
    target, first = find_column(source.schema, task.target), 0
    for batch in source.batches():
        cells = batch[target].to_pylist() if target else []
        labels = task.encode(cells, source.name, first + 1) or [-1] * len(batch)
        yield without_target(batch, task), first + np.arange(len(batch)), np.array(labels)
        first += len(batch)


def _only(chosen: NDArray[np.integer], batches: Iterable[Batch]) -> Iterator[Batch]:
    for table, positions, labels in batches:
        if len(kept := np.flatnonzero(np.isin(positions, chosen))):
            yield table.take(kept), positions[kept], labels[kept]


class _Tally:
    """Counts over a stream of rows, for each active explanation and for the table."""

    def __init__(self, rulebook: Rulebook, batches: Iterable[Batch], neural: Neural | None) -> None:
        self._rulebook = rulebook
        self._favours = (rulebook.sides > 0).astype(np.float32)
        self._disagree = (self._favours @ self._favours.T == 0).astype(np.float32)
        self.rows = self.labelled = self.right = self.uncovered = self.undecided = 0
        self.uncovered_rows: list[int] = []
        self.uncovered_examples: list[dict[str, Any]] = []
        self._held, self._opposed, self._tested, self._borne_out = np.zeros(
            (4, len(rulebook.active))
        )
        for table, positions, labels in batches:
            truth = np.zeros((len(table), len(rulebook.clauses)), np.float32)
            if neural and rulebook.clauses:
                truth[:] = neural(table, rulebook.clauses)
            evidence = rulebook.evidence(rulebook.exact_truth(table).astype(np.float32), truth)
            holds = evidence[0] > HOLDING * SURELY_HOLDS
            self._count_explanations(holds, labels)
            self._count_predictions(*evidence, labels)
            self._count_uncovered(table, positions, np.flatnonzero(~holds.any(axis=1)))

    def _count_explanations(self, holds: NDArray[np.bool_], labels: NDArray[np.integer]) -> None:
        self._held += holds.sum(axis=0)
        self._opposed += (holds & (holds @ self._disagree > 0)).sum(axis=0)
        known = labels >= 0
        self._tested += holds[known].sum(axis=0)
        self._borne_out += (holds[known] * self._favours.T[labels[known]]).sum(axis=0)

    def _count_predictions(
        self,
        entail: NDArray[np.floating],
        contradict: NDArray[np.floating],
        labels: NDArray[np.integer],
    ) -> None:
        book = self._rulebook
        scores = label_scores(entail, contradict, book.strengths, book.directions, book.weights)
        covered = book.covered(entail, contradict)
        _, choices = choose(book.task, softmax(scores), covered)
        self.rows += len(labels)
        self.undecided += int((~covered).sum())
        self.labelled += int((labels >= 0).sum())
        self.right += int(((labels >= 0) & (choices == labels)).sum())

    def _count_uncovered(
        self, table: pa.Table, positions: NDArray[np.integer], uncovered: NDArray[np.integer]
    ) -> None:
        self.uncovered += len(uncovered)
        listed = uncovered[: LISTED_ROWS - len(self.uncovered_rows)]
        self.uncovered_rows += (positions[listed] + 1).tolist()
        self.uncovered_examples += table.take(listed).to_pylist()

    def figures(self, at: int) -> dict[str, Any]:
        return {
            "weight": round(float(self._rulebook.weights[at]), 4),
            "rows": self.rows,
            "coverage": float(self._held[at] / max(self.rows, 1)),
            "conflicts": float(self._opposed[at] / max(self.rows, 1)),
            "accuracy": float(self._borne_out[at] / self._tested[at]) if self._tested[at] else None,
        }


def _method(rule: Reading) -> str:
    if rule.condition is None or not rule.labels:
        return "none"
    if is_exact(rule.condition):
        return "exact"
    return "neural" if all(isinstance(leaf, Vague) for leaf in leaves(rule.condition)) else "mixed"


def _described(rule: Reading, rulebook: Rulebook) -> dict[str, Any]:
    labels = [rulebook.task.classes[label] for label in rule.labels]
    outcome = "not " * rule.negated + " or ".join(map(str, labels)) if labels else "no label"
    if rule.negated and len(labels) == 1 and len(rulebook.task.classes) == 2:
        outcome = str(rulebook.task.classes[1 - rule.labels[0]])
    if rule.quantifier or rule.strength != 1:
        outcome += f" ({rule.quantifier + ', ' if rule.quantifier else ''}{rule.strength:.0%})"
    condition = in_words(rule.condition, rulebook.profile) if rule.condition else None
    return {
        "number": rule.index + 1,
        "text": rule.text,
        "reading": f"if {condition}: {outcome}" if condition else f"no usable condition: {outcome}",
        "method": _method(rule),
        "labels": labels,
        "negated": rule.negated,
        "quantifier": rule.quantifier,
        "strength": rule.strength,
        "when": as_when(rule.condition, rulebook.profile) if rule.condition else None,
        "ignored_words": list(rule.ignored),
        "warnings": [f"It {problem}" for problem in problems(rule)],
    }


def _stated(
    written: Explanation, rule: Reading, rulebook: Rulebook, *, several: bool
) -> Explanation:
    """Where a sentence has several rules, each states everything, as the text reads as only one."""
    if not rule.is_active or rule.condition is None:
        return written
    labels = [rulebook.task.classes[label] for label in rule.labels]
    states_all = several or written.negated is not None or written.quantifier is not None
    return Explanation(
        text=rule.text,
        label=labels if len(labels) > 1 else labels[0],
        negated=rule.negated if rule.negated or states_all else None,
        quantifier=rule.quantifier or (rule.strength if rule.strength != 1 or states_all else None),
        when=None if rule.remainder else as_when(rule.condition, rulebook.profile),
    )
