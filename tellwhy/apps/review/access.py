"""Who may use the page: whoever has its token, from the page itself, on this machine."""

import os
import secrets
from pathlib import Path

from fastapi import HTTPException, Request, Response
from fastapi.responses import JSONResponse

from tellwhy.apps.serve.access import admit, stated_token


def token_in(home: Path) -> str:
    """It is kept between runs, so that an open tab carries on after a restart."""
    if token := stated_token():
        return token
    file = home / "token"
    if not (file.exists() and file.stat().st_size and _is_private(file)):
        write_privately(file, secrets.token_hex(24))
    return file.read_text()


def _is_private(file: Path) -> bool:
    status = file.stat()
    return os.name == "nt" or (status.st_uid == os.getuid() and not status.st_mode & 0o077)


def write_privately(file: Path, text: str) -> None:
    file.unlink(missing_ok=True)
    file.touch(0o600, exist_ok=False)
    file.write_text(text)


def refusal(request: Request, token: str) -> Response | None:
    try:
        admit(request, None)
    except HTTPException:
        return JSONResponse({"detail": "Open the page at localhost or 127.0.0.1."}, 403)
    own = f"http://{request.headers.get('host')}"
    if request.headers.get("origin", own) != own:
        return JSONResponse({"detail": "Only the review page itself may ask for this."}, 403)
    sent = (
        request.query_params.get("token", ""),
        request.cookies.get(_cookie(request), ""),
        request.headers.get("authorization", "").partition(" ")[2],
    )
    if not any(secrets.compare_digest(each.encode(), token.encode()) for each in sent):
        return JSONResponse(
            {"detail": "Open the link that tellwhy review printed, with its token."}, 401
        )
    # A browser lets no other site send JSON without asking first, and nothing here says yes.
    is_json = request.headers.get("content-type", "").startswith("application/json")
    if request.method not in ("GET", "HEAD") and not is_json:
        return JSONResponse({"detail": "Send JSON."}, 415)
    return None


def remember(request: Request, response: Response, token: str) -> None:
    """A browser that has opened the link needs it no more."""
    if "token" in request.query_params:
        response.set_cookie(_cookie(request), token, httponly=True, samesite="strict")


def _cookie(request: Request) -> str:
    """Cookies do not tell ports apart, and two pages may be open."""
    return f"tellwhy-{request.url.port}"
