"""The result of `tellwhy check`, as the terminal shows it."""

import sys

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from tellwhy.apps.check.checking import CheckResult, RuleCheck
from tellwhy.terminal import plain, print_table

_STYLES = {"exact": "green", "share": "green", "mixed": "yellow", "neural": "yellow", "none": "red"}
_SHOWN_ROWS = 5
_SHOWN_COLUMNS = 8
_LONGEST_CELL = 30


def print_check(result: CheckResult) -> None:
    console = Console(width=None if sys.stdout.isatty() else 120)
    for rule in result.explanations:
        console.print(Text(f"{rule.number}. {plain(rule.text)}", "bold"))
        for line in _lines(rule):
            console.print(Padding(line, (0, 0, 0, 3), expand=False))
        console.print()
    for sentence in _summary(result):
        console.print(Text(plain(sentence)))
    if examples := result.uncovered_examples[:_SHOWN_ROWS]:
        columns = list(examples[0])[:_SHOWN_COLUMNS]
        print_table(
            ["row", *columns],
            (
                [number, *(plain(row[name])[:_LONGEST_CELL] for name in columns)]
                for number, row in zip(result.uncovered_rows, examples, strict=False)
            ),
        )


def _lines(rule: RuleCheck) -> list[Text]:
    lines = [Text.assemble((f"{rule.method}: ", _STYLES[rule.method]), plain(rule.reading))]
    if rule.coverage is not None:
        figures = [
            f"covers {rule.coverage:.1%} of {rule.rows:,} rows",
            f"conflicts {rule.conflicts:.1%}",
        ]
        figures += [f"overruled {rule.overruled:.1%}"] if rule.overruled else []
        figures += [] if rule.accuracy is None else [f"accuracy {rule.accuracy:.1%}"]
        figures += [f"weight {rule.weight:.2f}"] * (abs(rule.weight - 1) > 0.05)
        lines.append(Text(", ".join(figures)))
    lines += [Text(plain(line), "dim") for line in rule.keywords]
    if rule.ignored_words:
        lines.append(Text(plain(f"passed over: {', '.join(rule.ignored_words)}"), "dim"))
    lines += [Text(plain(warning), "red") for warning in rule.warnings]
    if rule.unread_words:
        lines.append(Text(plain(f"stopped by: {', '.join(rule.unread_words)}"), "red"))
    return lines + [Text(plain(line)) for line in rule.advice]


def _get(rows: int) -> str:
    return "1 gets" if rows == 1 else f"{rows:,} get"


def _summary(result: CheckResult) -> list[str]:
    sentences = []
    if result.examined < result.rows:
        sentences.append(
            f"The {'encoder' if result.goes_by_meaning else 'NLI model'} was run on "
            f"{result.examined:,} of the {result.rows:,} rows, "
            "and the figures below are for those."
        )
    sentences += [
        f"Cells of '{column.name}' that are not {column.kind}s, and count as unknown: "
        f"{column.unreadable:,}."
        for column in result.rulebook.profile.columns.values()
        if column.unreadable and result.rulebook.profile.rows == result.rows  # not fitted on others
    ]
    if result.accuracy is not None:
        sentences.append(f"Accuracy {result.accuracy:.1%} on {result.labelled:,} labelled rows.")
    if not result.uncovered:
        return [*sentences, "Every row is covered by an explanation."]
    if result.goes_by_meaning:
        sentence = f"No explanation holds for {result.uncovered:,} of {result.examined:,} rows."
        return [*sentences, f"{sentence} They go by what the task says of each label."]
    default = result.rulebook.task.default
    fate = "no label" if default is None else f"the default, {default}"
    if result.rulebook.task.multi_label:
        return [*sentences, f"No explanation holds for {result.uncovered:,} rows. They get {fate}."]
    decided = result.uncovered - result.undecided
    sentence = f"No explanation holds for {result.uncovered:,} of {result.examined:,} rows"
    sentence += f" ({result.uncovered / result.examined:.1%})."
    sentence += f" {_get(decided)} only the evidence of explanations that fail." * (decided > 0)
    sentence += f" {_get(result.undecided)} {fate}." * (result.undecided > 0)
    return [*sentences, sentence]
