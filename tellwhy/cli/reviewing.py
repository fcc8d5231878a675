"""The command that opens the review page."""

import typer

app = typer.Typer()
