"""`tellwhy check`: how each explanation was read, and how it fares on a table."""

from dataclasses import asdict, dataclass, field
from datetime import date
from functools import cache, partial
from pathlib import Path
from typing import Any

from tellwhy.apps.check.outcomes import by_exact_rules, by_meaning, by_rules
from tellwhy.apps.check.tallying import Tally, numbered, only
from tellwhy.data.io.reading import Source
from tellwhy.data.storage.staging import staged, writing_to
from tellwhy.data.task.definition import Explanation, Label, Task, save_task
from tellwhy.data.task.splits import spread
from tellwhy.engine.inference import log_row_warnings
from tellwhy.errors import TellwhyError
from tellwhy.explanations.choices import Choice, choices_for
from tellwhy.explanations.readings import Reading, problems
from tellwhy.explanations.rulebook import Rulebook
from tellwhy.explanations.rules.conditions import (
    Vague,
    is_exact,
    leaves,
)
from tellwhy.explanations.rules.printing import as_when, in_words
from tellwhy.explanations.settling import TOO_FEW_ROWS, fit_rulebook
from tellwhy.explanations.table.profile import profile_table
from tellwhy.loader.opening import OpenModel
from tellwhy.models.model import Model
from tellwhy.models.quexent.model import QuexentWeights
from tellwhy.models.rules.model import RuleModel
from tellwhy.models.text.evidence.evidence import Evidence
from tellwhy.models.text.model import TextModel

MOST_PASSES = 2000  # through an encoder, that a check waits for
LEAST_NEURAL_ROWS = 50


@dataclass(frozen=True)
class RuleCheck:
    """One explanation, or one of the rules in a sentence that has several."""

    number: int  # of the explanation, from 1
    text: str
    reading: str
    method: str  # exact, neural, mixed, share, or none if it gives no evidence
    labels: list[Label]
    negated: bool
    quantifier: str | None
    strength: float
    when: str | None
    ignored_words: list[str]
    warnings: list[str]
    unread_words: list[str] = field(default_factory=list)  # those that stopped it from being read
    choices: list[Choice] = field(default_factory=list)  # the ways to read an unread one
    suggested_when: str | None = None  # for an unread one: the tests that were understood
    suggested_when_is_partial: bool = False  # it leaves out the unread words
    share: float | None = None  # of all rows, if it only says how common its labels are
    weight: float = 0.0
    rows: int = 0  # that it was tried on
    coverage: float | None = None  # the share of those rows for which it holds
    conflicts: float | None = None  # the share for which one that disagrees with it holds too
    overruled: float | None = None  # the share for which it holds, but gives way to another
    accuracy: float | None = None  # on the labelled rows for which it holds
    words_met: dict[str, dict[str, int]] = field(default_factory=dict)  # rows, by keyword and word

    @property
    def keywords(self) -> list[str]:
        """The words that each keyword met, in sentences."""
        return [
            f'"{keyword}" met ' + ", ".join(f"{word} ({rows:,})" for word, rows in words.items())
            for keyword, words in self.words_met.items()
        ]

    @property
    def advice(self) -> list[str]:
        """How to get an unread explanation read, in sentences."""
        lines = []
        for choice in self.choices:
            said = [f"It could mean: {choice.when}" if choice.when else None, choice.note]
            lines += [". ".join(filter(None, said)), f"  glossary line:  {choice.glossary}"]
        if self.suggested_when and not self.choices:
            lacks = ", ".join(f"'{word}'" for word in self.unread_words)
            lead = (
                f"A partial reading, without {lacks}"
                if self.suggested_when_is_partial
                else "Stated"
            )
            lines.append(f"{lead}:  when: {self.suggested_when}")
        return lines


@dataclass(frozen=True)
class CheckResult:
    rulebook: Rulebook
    rows: int
    examined: int  # fewer than `rows` if a model was only run on a sample
    explanations: list[RuleCheck]
    uncovered: int  # examined rows for which no explanation holds
    uncovered_rows: list[int]  # the first of them, from 1
    uncovered_examples: list[dict[str, Any]]
    undecided: int  # examined rows with no evidence at all: they get the default, or nothing
    tied: int  # examined rows whose evidence is equal for two labels
    labelled: int
    accuracy: float | None
    goes_by_meaning: bool = False  # whether a text's likeness to the statements is evidence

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
            "tied_rows": self.tied,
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

    def write_task(self, path: Path, today: date | None) -> None:
        """`today` is the task's own, so that a day given for one check is not kept."""
        if path.is_dir():
            raise TellwhyError(f"{path} is a folder. Give a file for the task, such as task.yaml.")
        with staged(path) as new, writing_to(path):
            save_task(self.stated_task().model_copy(update={"today": today}), new)


def check(opened: OpenModel, source: Source) -> CheckResult:
    model = _as_written(opened, source)
    evidence = None
    if isinstance(model, TextModel) and (evidence := model.evidence):
        rulebook, (whole, examined) = (
            evidence.rules.rulebook,
            _text_tallies(model, evidence, source),
        )
    elif isinstance(model, RuleModel):
        rulebook, (whole, examined) = model.rulebook, _tallies(model, source)
    else:
        raise TellwhyError("The task has no explanations. Add some under 'explanations:'.")
    log_row_warnings(examined.row_warnings)
    positions = iter(range(len(rulebook.active)))
    rules = []
    # A fitted model has forgotten the columns that its rules do not read.
    profile = cache(lambda: profile_table(source.batches, rulebook.task))
    for at, rule in (each for reading in rulebook.readings for each in enumerate(reading.rules)):
        tally = (
            whole if _method(rule) == "exact" and not (evidence and rule.remainder) else examined
        )
        figures = tally.figures(next(positions)) if rule.is_active else {}
        choices = choices_for(rule, at, rulebook.task, profile()) if rule.entries else []
        rules.append(RuleCheck(**_described(rule, rulebook), choices=choices, **figures))
    return CheckResult(
        rulebook,
        source.num_rows,
        examined.rows,
        rules,
        examined.uncovered,
        examined.uncovered_rows,
        examined.uncovered_examples,
        examined.undecided,
        examined.tied,
        examined.labelled,
        examined.right / examined.labelled if examined.labelled else None,
        goes_by_meaning=bool(evidence and evidence.goes_by_meaning),
    )


def _text_tallies(model: TextModel, evidence: Evidence, source: Source) -> tuple[Tally, Tally]:
    """The exact rules are tried on all rows, and the models on a sample."""
    book, rows = evidence.rules.rulebook, partial(numbered, source, model.task)
    most = _most_rows(model.passes_per_row) if model.passes_per_row else source.num_rows
    chosen = only(spread(source.num_rows, most), rows())
    sample = Tally(book, partial(by_meaning, model, evidence), chosen)
    if source.num_rows <= most:
        return sample, sample
    return Tally(book, partial(by_exact_rules, evidence), rows()), sample


def _most_rows(passes_per_row: int) -> int:
    return max(MOST_PASSES // max(passes_per_row, 1), LEAST_NEURAL_ROWS)


def _tallies(model: RuleModel, source: Source) -> tuple[Tally, Tally]:
    """Returns the tallies of all rows, and of the sample that the NLI model is run on."""
    book = model.rulebook
    rows = partial(numbered, source, model.task, model.rows_at_once)
    with_nli = partial(by_rules, model, uses_nli=True)
    most = _most_rows(len(book.clauses))
    if not book.clauses or source.num_rows <= most:
        whole = Tally(book, with_nli, rows())
        return whole, whole
    whole = Tally(book, partial(by_rules, model, uses_nli=False), rows())
    return whole, Tally(book, with_nli, only(spread(source.num_rows, most), rows()))


def _as_written(opened: OpenModel, source: Source) -> Model:
    """Of a QuExEnt model only the NLI encoder is used: readings and strengths are the task's."""
    fitter, task = opened.fitter, opened.task
    if isinstance(opened.model, TextModel) and opened.model.evidence:
        return opened.model
    if fitter is None or (isinstance(fitter, QuexentWeights) and not fitter.form.entails):
        raise TellwhyError("This model does not read a task's explanations. Leave out --model.")
    if isinstance(fitter, QuexentWeights) and task.explanations:
        rulebook = fit_rulebook(task, source.batches, nli=fitter.nli)
        return RuleModel(rulebook, fitter.encoder.for_task(task))
    return opened.model or fitter.fit(task, source.batches)


def _method(rule: Reading) -> str:
    if rule.share is not None:
        return "share"
    if rule.condition is None or not rule.labels:
        return "none"
    if is_exact(rule.condition):
        return "exact"
    return "neural" if all(isinstance(leaf, Vague) for leaf in leaves(rule.condition)) else "mixed"


def _described(rule: Reading, rulebook: Rulebook) -> dict[str, Any]:
    labels = [rulebook.task.classes[label] for label in rule.labels]
    is_multi = rulebook.task.multi_label
    link = " and " if is_multi and not rule.negated else " or "
    outcome = "not " * rule.negated + link.join(map(str, labels)) if labels else "no label"
    if rule.negated and len(labels) == 1 and len(rulebook.task.classes) == 2 and not is_multi:
        outcome = str(rulebook.task.classes[1 - rule.labels[0]])
    if rule.quantifier or rule.strength != 1:
        outcome += f" ({rule.quantifier + ', ' if rule.quantifier else ''}{rule.strength:.0%})"
    condition = in_words(rule.condition, rulebook.profile) if rule.condition else None
    if rule.remainder and condition:
        condition = "no other explanation holds"
    reading = f"if {condition}: {outcome}" if condition else f"no usable condition: {outcome}"
    reading += ", whatever the others say" * (rule.overrides and bool(condition))
    if rule.share is not None:
        reading = f"about {100 * rule.share:.3g}% of the rows are {' or '.join(map(str, labels))}"
    start = None if rule.condition else rule.partial
    return {
        "number": rule.index + 1,
        "text": rule.text,
        "reading": reading,
        "share": rule.share,
        "method": _method(rule),
        "labels": labels,
        "negated": rule.negated,
        "quantifier": rule.quantifier,
        "strength": rule.strength,
        "when": as_when(rule.condition, rulebook.profile) if rule.condition else None,
        "ignored_words": list(rule.ignored),
        "warnings": [f"It {problem}" for problem in problems(rule)],
        "unread_words": list(rule.unread or rule.absent),
        "suggested_when": start and as_when(start, rulebook.profile),
        "suggested_when_is_partial": bool(start) and rule.unread != (TOO_FEW_ROWS,),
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
