"""The command that mends a task's rules from labels."""

import typer

app = typer.Typer()
