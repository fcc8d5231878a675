"""Results and messages for the terminal. Users' text is never markup or a control code."""

import csv
import logging
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.markup import escape
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_DECIMAL = re.compile(r"\d+\.\d+(e-\d+)?")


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
    Console(width=None if sys.stdout.isatty() else 120).print(table)


def print_leaderboard(table: str) -> None:
    def shown(cell: str) -> str:
        return f"{float(cell):.3g}" if _DECIMAL.fullmatch(cell) else cell

    header, *rows = (row[:-1] for row in csv.reader(table.splitlines()))  # errors were told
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
