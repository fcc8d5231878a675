"""Results and messages for the terminal. Users' text is never markup or a control code."""

import csv
import logging
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import yaml
from rich import box
from rich.columns import Columns
from rich.console import Console
from rich.markup import escape
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_DECIMAL = re.compile(r"\d+\.\d+(e-\d+)?")
_MOST_COLUMNS = 7  # of a table that a terminal can show


def plain(value: object) -> str:
    text = "" if value is None else str(value)
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


class MessageHandler(logging.Handler):
    """Prints each distinct warning once, to whatever stderr is now: a progress bar replaces it."""

    def __init__(self) -> None:
        super().__init__()
        self._warned: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = plain(record.getMessage())
        if record.levelno >= logging.WARNING:
            if message in self._warned:
                return
            self._warned.add(message)
            message = f"Warning: {message}"
        print(message, file=sys.stderr, flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*map(escape, map(plain, header)), box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    _console().print(table)


def _console() -> Console:
    return Console(width=None if sys.stdout.isatty() else 120)


def print_rows(rows: Sequence[Mapping[str, object]]) -> None:
    """A table of the filled columns or, if they are too many for one, a block for each row."""
    names = [name for name in rows[0] if any(plain(row[name]) for row in rows)]
    if len(names) <= _MOST_COLUMNS:
        print_table(names, ([row[name] for name in names] for row in rows))
        return
    for row in rows:
        cells = [Text.assemble((f"{plain(name)}: ", "dim"), plain(row[name])) for name in names]
        _console().print(Padding(Columns(cells, padding=(0, 3), column_first=True), (0, 0, 1, 0)))


def print_drafts(drafts: Sequence[Mapping[str, Any]]) -> None:
    if drafts:
        print("\nThe teacher's drafts have no effect. Copy into the task those that are right.")
    for draft in drafts:
        print(plain(f"\n{draft['number']}. {draft['text']}"))
        if draft["when"]:
            line = yaml.safe_dump({"when": draft["when"]}, allow_unicode=True, width=sys.maxsize)
            print(plain(f"   {line.strip()}"))
        if draft["problem"]:
            print(plain(f"   not usable: {draft['problem']}"))
            continue
        print(f"   selects {draft['count']:,} rows")
        if examples := draft["examples"]:
            numbered = zip(draft["rows"], examples, strict=False)
            print_table(["row", *examples[0]], ([n, *cells.values()] for n, cells in numbered))


def print_leaderboard(table: str) -> None:
    def shown(cell: str) -> str:
        return f"{float(cell):.3g}" if _DECIMAL.fullmatch(cell) else cell

    header, *rows = (row[:-1] for row in csv.reader(table.splitlines()))  # errors were told
    if header[-1] == "measure":  # it is the same in every row, and names the score
        header[header.index("score")] = rows[0][-1]
        header, *rows = (row[:-1] for row in (header, *rows))
    print_table(header, ([*map(shown, row)] for row in rows))


def headline(scores: dict[str, Any]) -> str:
    if scores.get("multi_label"):
        return (
            f"Micro-F1 {scores['micro_f1']:.1%} and macro-F1 {scores['macro_f1']:.1%} on "
            f"{scores['rows']:,} rows. {scores['accuracy']:.1%} of them have every label right "
            f"(the commonest set of labels: {scores['majority_accuracy']:.1%})."
        )
    return (
        f"Accuracy {scores['accuracy']:.1%} on {scores['rows']:,} rows "
        f"(majority label {scores['majority_accuracy']:.1%}). "
        f"Macro-F1 {scores['macro_f1']:.1%}, micro-F1 {scores['micro_f1']:.1%}."
    )


def print_scores(scores: dict[str, Any]) -> None:
    print(headline(scores))
    if scores["coverage"] < 1:
        print(f"{1 - scores['coverage']:.1%} of the rows got no label, and count as wrong.")
    print_table(
        ["label", "rows", "precision", "recall", "F1"],
        (
            [label, of["rows"], *(f"{of[key]:.1%}" for key in ("precision", "recall", "f1"))]
            for label, of in scores["labels"].items()
        ),
    )
