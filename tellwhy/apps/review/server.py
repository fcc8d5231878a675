"""Serving the page, on loopback only."""

import gc
import logging
import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

import uvicorn

from tellwhy.apps.review.access import token_in, write_privately
from tellwhy.apps.review.app import create_app
from tellwhy.apps.review.review import Review
from tellwhy.data.storage.places import Place
from tellwhy.data.storage.staging import writing_to
from tellwhy.engine.locks import Held, hold
from tellwhy.errors import TellwhyError

_HOST = "127.0.0.1"


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, review: Review) -> None:
        super().__init__(config)
        self._review = review

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._review.models.close()  # first, as requests for guesses may be waiting for them
        await super().shutdown(sockets)


def serve(
    run_file: Path, port: int, name: str | None, announce: Callable[[str, Path], None]
) -> None:
    """Runs until it is interrupted.

    Once the page is there, `announce` is given its link, and a private file that leads to it.
    """
    review = Review(run_file, name)
    with ExitStack() as stack:
        try:
            with writing_to(review.home):
                stack.enter_context(hold(Place.at(review.home)))
                (review.home / ".gitignore").write_text("*\n")  # which `ray job submit` obeys too
                token = token_in(review.home)
        except Held:
            raise TellwhyError(
                f"{run_file} is open in another `tellwhy review`. Use that page, or stop it."
            ) from None
        listener = stack.enter_context(_listening(port))
        stack.callback(review.models.close)
        # Half-typed sentences would fill the terminal with warnings that the page shows anyway.
        for package in ("explanations", "models"):
            logging.getLogger(f"tellwhy.{package}").setLevel(logging.ERROR)
        threading.Thread(target=review.warm_up, daemon=True).start()
        config = uvicorn.Config(
            create_app(review, token),
            log_level="error",
            proxy_headers=False,
            server_header=False,
            ws="none",
        )
        gc.freeze()  # or each full collection stalls the page to walk all that was loaded
        link = f"http://{_HOST}:{listener.getsockname()[1]}/?token={quote(token, safe='')}"
        with writing_to(opener := review.home / "open.html"):
            write_privately(opener, f'<meta http-equiv="refresh" content="0;url={link}">')
        announce(link, opener)
        _Server(config, review).run([listener])


def _listening(port: int) -> socket.socket:
    try:
        listener = socket.create_server((_HOST, port))
    except OSError:
        raise TellwhyError(f"Port {port} is in use, or not allowed. Give another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
