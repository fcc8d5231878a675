"""Commands that put a classifier to work: serving it, and comparing two versions of it."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from tellwhy.cli.options import (
    AsJson,
    Input,
    ModelName,
    Open,
    Report,
    TaskFile,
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
    report: Report = None,
    task: Annotated[
        Path | None, Option(help="The task for OLD and NEW, if they are models.")
    ] = None,
    workers: Workers = None,
) -> None:
    """Show which labels change between two tasks or models, why, and whether for the better."""
    from tellwhy.pipelines.comparing import comparison
    from tellwhy.reports.comparison import of_comparison
    from tellwhy.reports.page import write_page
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
) -> None:
    """Label rows over HTTP, with no Ray."""
    if not (task or model):
        raise TellwhyError("Say what to serve, with --model or --task.")
    from tellwhy.config.serving import Serving
    from tellwhy.pipelines.serving import standalone

    limits = {"max_bytes": max_bytes, "max_rows": max_rows, "max_queue": max_queue}
    standalone.serve(Serving(model=model, task=str(task) if task else None, **limits), host, port)
