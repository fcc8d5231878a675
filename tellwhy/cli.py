"""The command line. Each command imports what it needs, so that `--help` is quick."""

import json
import logging
import os
import signal
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from tellwhy.errors import TellwhyError, WorkerError

if TYPE_CHECKING:
    from tellwhy.data.reading import Source

app = typer.Typer(
    help="Tell it why, and it labels the rest and tells you why.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
logger = logging.getLogger("tellwhy")


class Reading(StrEnum):
    exact = "exact"
    neural = "neural"


class Benchmark(StrEnum):
    clues = "clues"
    elv = "elv"
    tacred = "tacred"


def _file_option(text: str, *names: str) -> Any:
    return Option(*names, help=text, rich_help_panel="If the input is misread")


Input = Annotated[str, Argument(metavar="INPUT", help="A file, folder, glob or URI of rows.")]
Folder = Annotated[Path, Option("--output", "-o", help="The folder to write.")]
Overrides = Annotated[list[str] | None, Argument(metavar="[KEY=VALUE]...", show_default=False)]
TaskFile = Annotated[Path | None, Option("--task", help="A task file: labels and explanations.")]
ModelName = Annotated[
    str | None, Option("--model", help="A trained model's folder, or an NLI model's name.")
]
ReadingChoice = Annotated[
    Reading | None,
    Option(help="Read conditions exactly where possible, or by the NLI model alone."),
]
Workers = Annotated[int | None, Option(min=1, help="Label on this many Ray workers.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Separator = Annotated[str | None, _file_option("What separates cells: ';', tab, ...")]
Encoding = Annotated[str | None, _file_option("The text's encoding: windows-1252, ...")]
Decimal = Annotated[str | None, _file_option("The decimal mark: ',' or '.'.")]
DayFirst = Annotated[
    bool | None, _file_option("How to take 01/02/2024.", "--dayfirst/--monthfirst")
]
HeaderLine = Annotated[int | None, _file_option("The line that names the columns.")]
Sheet = Annotated[str | None, _file_option("The workbook's sheet.")]
Rejects = Annotated[Path | None, _file_option("Set broken rows aside in this file, and go on.")]


def _open(context: typer.Context) -> "Source":
    """The command's INPUT, read with those of its options that say how."""
    from dataclasses import fields

    from tellwhy.data.reading import ReadOptions, open_source

    options = {field.name: context.params[field.name] for field in fields(ReadOptions)}
    return open_source(context.params["rows"], ReadOptions(**options))


@app.command()
def demo() -> None:
    """Train on shipped examples, and label real rows with reasons."""
    from tellwhy.demo import run_demo

    run_demo()


@app.command()
def train(
    run: Annotated[Path, Argument(metavar="RUN.yaml")], output: Folder, settings: Overrides = None
) -> None:
    """Train a model. Run it again to resume."""
    from tellwhy.config.loading import parse_overrides
    from tellwhy.pipelines import training

    training.train(run, output, parse_overrides(settings or []))
    print(f"The model is in {output}")


@app.command()
def predict(
    context: typer.Context,
    rows: Input,
    output: Annotated[
        str, Option("--output", "-o", help=".csv, .jsonl, .parquet, or no ending for a folder.")
    ],
    task: TaskFile = None,
    model: ModelName = None,
    explain: Annotated[bool, Option("--explain", help="Add each row's reason.")] = False,
    reading: ReadingChoice = None,
    workers: Workers = None,
    escape_formulas: Annotated[
        bool, Option(help="In CSV, keep a spreadsheet from running text as a formula.")
    ] = True,
    separator: Separator = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    dayfirst: DayFirst = None,
    header_line: HeaderLine = None,
    sheet: Sheet = None,
    rejects: Rejects = None,
) -> None:
    """Label rows, from a task's explanations or with a trained model."""
    from tellwhy.pipelines.labelling import predict_to
    from tellwhy.pipelines.opening import open_model

    opened = open_model(model, task, reading and reading.value)
    count = predict_to(opened, _open(context), output, explain, workers, escape_formulas)
    print(f"Wrote {count:,} rows to {output}")


@app.command()
def evaluate(
    context: typer.Context,
    rows: Input,
    task: TaskFile = None,
    model: ModelName = None,
    as_json: AsJson = False,
    reading: ReadingChoice = None,
    workers: Workers = None,
    separator: Separator = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    dayfirst: DayFirst = None,
    header_line: HeaderLine = None,
    sheet: Sheet = None,
    rejects: Rejects = None,
) -> None:
    """Score predictions against the rows' own labels."""
    from tellwhy.pipelines import labelling
    from tellwhy.pipelines.opening import open_model
    from tellwhy.terminal import print_scores

    opened = open_model(model, task, reading and reading.value)
    scores = labelling.evaluate(opened, _open(context), workers)
    if as_json:
        print(json.dumps(scores, indent=2))
    else:
        print_scores(scores)


@app.command()
def check(
    context: typer.Context,
    rows: Input,
    task: Annotated[Path, Option(help="A task file: labels and explanations.")],
    model: ModelName = None,
    as_json: AsJson = False,
    write: Annotated[
        Path | None, Option(help="Write the task here with every reading stated, to correct.")
    ] = None,
    separator: Separator = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    dayfirst: DayFirst = None,
    header_line: HeaderLine = None,
    sheet: Sheet = None,
    rejects: Rejects = None,
) -> None:
    """Show how each explanation was read, and how it fares."""
    from tellwhy.check_output import print_check
    from tellwhy.pipelines import labelling
    from tellwhy.pipelines.opening import open_model

    opened, source = open_model(model, task, None), _open(context)
    if write and any(write.resolve() == Path(file.path).resolve() for file in source.files):
        raise TellwhyError(f"--write {write} would overwrite the input. Give another path.")
    result = labelling.check(opened, source)
    if write:
        result.write_task(write)
        logger.info("Wrote the readings to %s", write)
    if as_json:
        print(json.dumps(result.to_json(), indent=2))
    else:
        print_check(result)


@app.command("import")
def import_(
    benchmark: Benchmark,
    source: Annotated[Path, Argument(help="The benchmark's data folder.")],
    output: Folder,
) -> None:
    """Turn a benchmark's data into task, row and run files."""
    from importlib import import_module

    importer = import_module(f"tellwhy.data.importers.{benchmark.value}")
    getattr(importer, f"import_{benchmark.value}")(source, output)
    print(f"Wrote {output}")


@app.command()
def synth(output: Folder, settings: Overrides = None) -> None:
    """Write synthetic tasks for pre-training, as in: seed=1 tasks=2 rows=500 coverage=[0.3,0.4]"""
    from tellwhy.config.loading import parse_overrides
    from tellwhy.data.synthetic import SyntheticSettings, write_tasks
    from tellwhy.data.yaml_files import validate

    write_tasks(validate(SyntheticSettings, parse_overrides(settings or []), "synth"), output)
    print(f"Wrote {output}")


def main() -> None:
    from tellwhy.terminal import MessageHandler, plain

    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    logger.handlers, logger.propagate = [MessageHandler()], False
    logger.setLevel(logging.INFO)
    # Unwind on `kill` as on Ctrl-C, so that Ray is ended and drafts are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="tellwhy")
    except (TellwhyError, WorkerError) as error:
        print(f"Error: {plain(error)}", file=sys.stderr)
        sys.exit(2 if isinstance(error, TellwhyError) else 1)
