"""Commands that train, and those that make data to train on."""

from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from tellwhy.cli.options import (
    Folder,
    Open,
    Overrides,
    ReportFile,
    RunFile,
    Store,
    TaskFile,
    reads_rows,
)

app = typer.Typer()


class Benchmark(StrEnum):
    clues = "clues"
    elv = "elv"
    tacred = "tacred"


@app.command()
@reads_rows
def train(
    open_rows: Open,
    run: RunFile,
    output: Store,
    settings: Overrides = None,
    report: ReportFile = None,
) -> None:
    """Train a model. Run it again to resume."""
    from tellwhy.api import runs
    from tellwhy.config.loading import parse_overrides
    from tellwhy.data.storage.places import Place

    runs.train(run, output, parse_overrides(settings or []) | open_rows.as_overrides())
    if report:
        from tellwhy.apps.reports.page import write_page
        from tellwhy.apps.reports.runs import of_run

        write_page(report, f"Training of {output}", of_run(Place.at(output)))
    print(f"The model is in {output}")


@app.command()
@reads_rows
def tune(
    open_rows: Open,
    run: RunFile,
    output: Store,
    settings: Overrides = None,
    report: ReportFile = None,
) -> None:
    """Search a run's settings, as in: tune.trials=8. Run it again to resume."""
    from tellwhy.api import runs
    from tellwhy.config.loading import parse_overrides
    from tellwhy.data.storage.places import Place
    from tellwhy.terminal import print_leaderboard

    runs.tune(run, output, parse_overrides(settings or []) | open_rows.as_overrides())
    folder = Place.at(output)
    if report:
        from tellwhy.apps.reports.page import write_page
        from tellwhy.apps.reports.runs import of_search

        write_page(report, f"Search in {output}", of_search(folder))
    print_leaderboard((folder / "leaderboard.csv").read().decode())
    print(f"The best model is in {folder / 'best'}, and its run file is {folder / 'best.yaml'}")


@app.command()
@reads_rows
def distill(
    open_rows: Open,
    model: Annotated[str, Argument(metavar="MODEL", help="The teacher.")],
    rows: Annotated[str, Argument(metavar="POOL", help="Rows like those to be labelled.")],
    output: Store,
    settings: Overrides = None,
    task: TaskFile = None,
) -> None:
    """Train a fast student on a model's soft labels. Run it again to resume."""
    from tellwhy.api import runs
    from tellwhy.config.loading import parse_overrides
    from tellwhy.data.storage.places import Place
    from tellwhy.models.student_card import agreement_lines

    runs.distill(model, open_rows(rows), output, parse_overrides(settings or []), task=task)
    metrics = (Place.at(output) / "run/metrics.json").read_json()
    print(f"The student is in {output}.", "\n  ".join(agreement_lines(metrics)))


@app.command("import")
def import_(
    benchmark: Benchmark,
    source: Annotated[Path, Argument(help="The benchmark's data folder.")],
    output: Folder,
) -> None:
    """Turn a benchmark's data into task, row and run files."""
    importer = import_module(f"tellwhy.data.datasets.importers.{benchmark.value}")
    getattr(importer, f"import_{benchmark.value}")(source, output)
    print(f"Wrote {output}")


@app.command()
def synth(output: Folder, settings: Overrides = None) -> None:
    """Write synthetic tasks for pre-training, as in: seed=1 tasks=2 rows=500 coverage=[0.3,0.4]"""
    from tellwhy.config.loading import parse_overrides
    from tellwhy.data.datasets.synthetic import SyntheticSettings, write_tasks
    from tellwhy.data.io.yaml_files import validate

    write_tasks(validate(SyntheticSettings, parse_overrides(settings or []), "synth"), output)
    print(f"Wrote {output}")
