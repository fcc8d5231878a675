"""The app in this process, with no Ray."""

import gc
import logging
import os
import socket

import uvicorn

from tellwhy.apps.serve.access import required_token, stated_token
from tellwhy.apps.serve.app import create_app
from tellwhy.config.serving import Serving
from tellwhy.errors import TellwhyError
from tellwhy.machine import is_loopback

logger = logging.getLogger(__name__)

_SECONDS_TO_FINISH = 30  # for the requests that are under way when it is stopped


def serve(serving: Serving, host: str, port: int) -> None:
    """Runs until it is interrupted. Port 0 takes a free one."""
    token = stated_token()
    if not is_loopback(host):
        token = required_token(f"On {host} other machines can reach the server")
    with _bound(host, port) as listener:
        app = create_app(serving, token)
        gc.freeze()  # or each full collection stalls the server to walk all that was loaded
        config = uvicorn.Config(
            app,
            access_log=False,
            log_level="error",
            proxy_headers=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        listener.listen(config.backlog)
        shown = f"[{host}]" if ":" in host else host
        url = f"http://{shown}:{listener.getsockname()[1]}"
        logger.info("Serving on %s. POST /predict, or open %s/docs. Ctrl-C stops it.", url, url)
        uvicorn.Server(config).run([listener])


def _bound(host: str, port: int) -> socket.socket:
    """Before the model loads, so that a port in use is told at once. It does not listen yet."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    if os.name == "posix":  # on Windows it would let two servers share the port
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise TellwhyError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Give another --host or --port."
        ) from None
    return listener
