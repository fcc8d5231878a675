"""Commands that put a classifier to work: serving it, exporting it, and comparing versions."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from tellwhy.cli.options import (
    AsJson,
    Input,
    ModelName,
    Open,
    ReportFile,
    Strict,
    TaskFile,
    Today,
    Workers,
    reads_rows,
)
from tellwhy.errors import TellwhyError

app = typer.Typer()


@app.command()
@reads_rows
def compare(
    open_rows: Open,
    rows: Input,
    old: Annotated[str, Argument(metavar="OLD", help="A task file or a model.")],
    new: Annotated[str, Argument(metavar="NEW", help="Another.")],
    as_json: AsJson = False,
    report: ReportFile = None,
    task: Annotated[
        Path | None, Option(help="The task for OLD and NEW, if they are models.")
    ] = None,
    workers: Workers = None,
) -> None:
    """Show which labels change between two tasks or models, why, and whether for the better."""
    from tellwhy.apps.compare import comparison
    from tellwhy.apps.reports.comparison import of_comparison
    from tellwhy.apps.reports.page import write_page
    from tellwhy.terminal import print_table

    found = comparison.compare(open_rows(rows), old, new, task, workers)
    if report:
        write_page(report, f"From {old} to {new}, on {rows}", of_comparison(found))
    if as_json:
        print(json.dumps(found, indent=2))
        return
    for section in of_comparison(found, brief=True):
        print(section.note or f"{section.heading}:")
        if section.rows:
            print_table([*map(str, section.header)], section.rows)


@app.command()
@reads_rows
def sql(
    open_rows: Open,
    dialect: Annotated[
        str, Option(metavar="NAME", help="sqlite, duckdb, postgres, bigquery, snowflake or spark.")
    ],
    rows: Annotated[
        str | None,
        Argument(metavar="INPUT", help="The rows to read the task on. A fitted model needs none."),
    ] = None,
    task: TaskFile = None,
    model: ModelName = None,
    strict: Strict = None,
    today: Today = None,
) -> None:
    """Print the rules as one SQL expression that gives the label."""
    from tellwhy.apps.sql import sql_for
    from tellwhy.loader.opening import open_model

    opened = open_model(model, task, None, strict=strict, today=today)
    expression = sql_for(opened, open_rows(rows) if rows else None, dialect)
    sys.stdout.buffer.write(f"{expression}\n".encode())  # UTF-8, whatever the console's encoding


@app.command()
def serve(
    task: TaskFile = None,
    model: ModelName = None,
    host: Annotated[
        str, Option(help="Any address but loopback needs a token, in TELLWHY_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    max_bytes: Annotated[int, Option(min=1, help="In a body. More gets a 413.")] = 2**20,
    max_rows: Annotated[int, Option(min=1, help="In a request. More get a 413.")] = 1000,
    max_queue: Annotated[int, Option(min=1, help="Requests waiting. More get a 429.")] = 256,
    strict: Strict = None,
) -> None:
    """Label rows over HTTP, with no Ray."""
    if not (task or model):
        raise TellwhyError("Say what to serve, with --model or --task.")
    from tellwhy.apps.serve import standalone
    from tellwhy.config.serving import Serving

    limits = {"max_bytes": max_bytes, "max_rows": max_rows, "max_queue": max_queue}
    serving = Serving(model=model, task=str(task) if task else None, strict=strict, **limits)
    standalone.serve(serving, host, port)
