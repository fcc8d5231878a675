"""The arguments and options that commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from tellwhy.data.io.reading import Source


class ReadingKind(StrEnum):
    exact = "exact"
    neural = "neural"


def _checked_report(report: str | None) -> str | None:
    if report is not None:
        from tellwhy.apps.reports.page import check_destination

        check_destination(report)
    return report


Input = Annotated[str, Argument(metavar="INPUT", help="A file, folder, glob or URI of rows.")]
Person = Annotated[
    str | None, Option("--name", help="Who gives the answers. By default, your login name.")
]
RunFile = Annotated[Path, Argument(metavar="RUN.yaml")]
Overrides = Annotated[list[str] | None, Argument(metavar="[KEY=VALUE]...", show_default=False)]
Folder = Annotated[Path, Option("--output", "-o", help="The folder to write.")]
Store = Annotated[str, Option("--output", "-o", help="The folder or URI to write.")]
TaskFile = Annotated[Path | None, Option("--task", help="A task file: labels and explanations.")]
ModelName = Annotated[
    str | None, Option("--model", help="A trained model, or an NLI model: a folder, URI or name.")
]
ReadingChoice = Annotated[
    ReadingKind | None,
    Option(help="Read conditions exactly where possible, or by the NLI model alone."),
]
Strict = Annotated[
    bool | None,
    Option(
        "--strict/--no-strict",
        help="Stop if an explanation is unread, as a table does by default; or go on without it.",
        show_default=False,
    ),
]
Today = Annotated[
    str | None, Option(metavar="DATE", help="Count 'the last 30 days' from this day: 2025-06-30.")
]
Workers = Annotated[int | None, Option(min=1, help="Label on this many Ray workers.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
ReportFile = Annotated[
    str | None, Option(metavar="FILE.html", help="Write a report.", callback=_checked_report)
]


@dataclass(frozen=True)
class Open:
    """Opens an input with the options that were typed."""

    options: dict[str, Any]

    def __call__(self, location: str) -> "Source":
        from tellwhy.data.io.options import ReadOptions
        from tellwhy.data.io.reading import open_source

        return open_source(location, ReadOptions(**self.options))

    def as_overrides(self) -> dict[str, Any]:
        """The same, as the keys of a run file."""
        return {
            f"read.{name}": value.absolute() if isinstance(value, Path) else value
            for name, value in self.options.items()
        }


_READ_OPTIONS: dict[str, tuple[Any, ...]] = {
    "separator": (str, "What separates cells: ';', tab, ..."),
    "encoding": (str, "The text's encoding: windows-1252, ..."),
    "decimal": (str, "The decimal mark: ',' or '.'."),
    "dayfirst": (bool, "How to take 01/02/2024.", "--dayfirst/--monthfirst"),
    "header_line": (int, "The line that names the columns."),
    "sheet": (str, "The workbook's sheet."),
    "whole_files": (bool, "Each text file is one row, not one a line.", "--whole-files"),
    "rejects": (Path, "Set broken rows aside in this file, and go on."),
}


def _note_outputs(given: dict[str, Any]) -> None:
    """The outputs are noted first, so that opening one of them as an input is refused."""
    from tellwhy.data.io.guarding import note_output

    for option in ("output", "rejects", "report", "write"):
        if given.get(option):
            note_output(f"--{option}", given[option])


def reads_rows(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options that say how to read a file. The first argument opens one with them."""

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        typed = {name: value for name in _READ_OPTIONS if (value := given.pop(name)) is not None}
        from tellwhy.data.io.guarding import guarded

        with guarded():
            _note_outputs(given | typed)
            command(Open(typed), **given)

    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[
                kind | None, Option(*flags, help=text, rich_help_panel="If the input is misread")
            ],
        )
        for name, (kind, text, *flags) in _READ_OPTIONS.items()
    ]
    parameters = [*list(inspect.signature(command).parameters.values())[1:], *added]
    vars(with_options)["__signature__"] = inspect.Signature(parameters)
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options
