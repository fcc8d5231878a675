"""The command that opens the review page."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from tellwhy.cli.options import Person, RunFile

app = typer.Typer()


@app.command()
def review(
    run: RunFile,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8642,
    name: Person = None,
) -> None:
    """Open a page to label rows, edit the task, retrain and see how good the model is."""
    from tellwhy.apps.review.server import serve

    serve(run, port, name and name.strip(), _announce)


def _announce(address: str, opener: Path) -> None:
    print(f"The page is at {address} (Ctrl-C stops it)", flush=True)
    # Without a desktop, a text browser would take the terminal over.
    if sys.stdout.isatty() and (sys.platform != "linux" or "DISPLAY" in os.environ):
        typer.launch(str(opener))  # other accounts could read the link among its arguments
