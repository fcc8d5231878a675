"""Who may ask: this machine, or whoever has the token."""

import os
import secrets
from functools import lru_cache
from urllib.parse import urlsplit

from fastapi import HTTPException, Request

from tellwhy.errors import TellwhyError
from tellwhy.machine import is_loopback

TOKEN_VARIABLE = "TELLWHY_TOKEN"


def stated_token() -> str | None:
    """Reads the token from the environment, as other users can see a command's arguments."""
    return os.environ.get(TOKEN_VARIABLE, "").strip() or None


def required_token(reason: str) -> str:
    if token := stated_token():
        return token
    raise TellwhyError(
        f"{reason}, so it needs a token. Set {TOKEN_VARIABLE} to a long random text, "
        "and send it as the header 'Authorization: Bearer TOKEN'."
    )


def admit(request: Request, token: str | None) -> None:
    if token is None:
        # A web page can point its own name at 127.0.0.1, but cannot hide that name.
        if not _names_this_machine(request.headers.get("host", "localhost")):
            raise HTTPException(
                403, f"Ask for localhost or 127.0.0.1, or start the server with {TOKEN_VARIABLE}."
            )
        return
    scheme, _, sent = request.headers.get("authorization", "").partition(" ")
    is_right = secrets.compare_digest(sent.strip().encode("latin-1"), os.fsencode(token))
    if not (is_right and scheme.lower() == "bearer"):
        raise HTTPException(
            401,
            "Send the server's token, as the header 'Authorization: Bearer TOKEN'.",
            {"WWW-Authenticate": "Bearer"},
        )


@lru_cache(maxsize=16)
def _names_this_machine(host_header: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host_header}").hostname or "")
    except ValueError:
        return False
