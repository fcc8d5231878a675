"""The command that watches a model at work."""

import json
from typing import Annotated

import typer
from typer import Option

from tellwhy.cli.options import AsJson, Input, Open, ReportFile, Workers, reads_rows

app = typer.Typer()


@app.command()
@reads_rows
def monitor(
    open_rows: Open,
    rows: Input,
    model: Annotated[str, Option("--model", help="A trained or fitted model.")],
    as_json: AsJson = False,
    report: ReportFile = None,
    workers: Workers = None,
) -> None:
    """Show whether rows have drifted, their new topics, and each label's share."""
    from tellwhy.apps.monitor import monitoring
    from tellwhy.apps.reports.monitoring import of_monitoring
    from tellwhy.apps.reports.page import write_page
    from tellwhy.loader.opening import open_model
    from tellwhy.terminal import print_table

    found = monitoring.monitor(open_model(model, None, None), open_rows(rows), workers)
    if report:
        write_page(report, f"{model} on {rows}", of_monitoring(found))
    if as_json:
        print(json.dumps(found, indent=2))
        return
    for section in of_monitoring(found, brief=True):
        print(section.note)
        if section.rows:
            print_table([*map(str, section.header)], section.rows)
