"""Commands for getting started."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from tellwhy.cli.options import Folder, Input, Open, reads_rows

app = typer.Typer()


@app.command()
def demo() -> None:
    """Train on shipped examples, and label real rows with reasons."""
    from tellwhy.demo import run_demo

    run_demo()


@app.command()
@reads_rows
def init(
    open_rows: Open,
    rows: Input,
    output: Folder = Path(),
    target: Annotated[str | None, Option(help="The label column, if it is not found.")] = None,
) -> None:
    """Draft a task file and a run file from your rows."""
    from tellwhy.cli.drafting import draft
    from tellwhy.terminal import plain

    notes = draft(open_rows(rows), output, target, open_rows.options)
    print(plain(" ".join([f"Wrote {output / 'task.yaml'} and {output / 'run.yaml'}.", *notes])))


@app.command()
def doctor() -> None:
    """Report versions, devices, and what Ray, DeepSpeed and FAISS can use."""
    from tellwhy.cli.doctor import findings

    healthy = True
    for part, found, works in findings():
        print(f"{part:<10} {'' if works else 'BROKEN: '}{found}", flush=True)
        healthy &= works
    raise typer.Exit(int(not healthy))
