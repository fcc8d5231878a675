"""Commands that put a classifier to work: serving it, and comparing two versions of it."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from tellwhy.cli.options import (
    AsJson,
    Input,
    Open,
    Report,
    Workers,
    reads_rows,
)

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
