"""The command line. Each command imports what it needs, so that `--help` is quick."""

import atexit
import gc
import io
import logging
import os
import signal
import sys

import typer

from tellwhy.cli import improving, labelling, monitoring, reviewing, shipping, starting, training
from tellwhy.cli.help import SectionedCommand
from tellwhy.errors import TellwhyError, WorkerError

logger = logging.getLogger("tellwhy")

app = typer.Typer(
    help="Tell it why, and it labels the rest and tells you why.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (starting, labelling, reviewing, improving, shipping, monitoring, training):
    for command in module.app.registered_commands:
        command.cls = SectionedCommand
    app.add_typer(module.app)


def main() -> None:
    from tellwhy.terminal import MessageHandler, plain

    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a label's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    logger.handlers, logger.propagate = [MessageHandler()], False
    logger.setLevel(logging.INFO)
    # Unwind on `kill` as on Ctrl-C, so that Ray is ended and drafts are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    gc.set_threshold(100_000)  # imports make many objects, and hardly any garbage
    atexit.register(gc.freeze)  # or Python spends 0.3 s on collecting garbage as it ends
    try:
        app(prog_name="tellwhy")
    except (TellwhyError, WorkerError) as error:
        print(f"Error: {plain(error)}", file=sys.stderr)
        sys.exit(2 if isinstance(error, TellwhyError) else 1)
