"""Reading a request's body within its limit, and refusing a request before its body has come."""

import asyncio
from contextlib import suppress

from fastapi import HTTPException, Request
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

_SECONDS_TO_FINISH_SENDING = 5


async def read_body(request: Request, max_bytes: int) -> bytearray:
    """Stops at the limit, whether or not the client stated a length."""
    body, stated = bytearray(), request.headers.get("content-length", "0")
    if not stated.isdecimal() or int(stated) <= max_bytes:
        try:
            async for piece in request.stream():
                body += piece
                if len(body) > max_bytes:
                    break
            else:
                return body
        except ClientDisconnect:
            raise HTTPException(400, "The body ended early.") from None
    raise HTTPException(413, f"A body may have {max_bytes:,} bytes. Send fewer rows at a time.")


class EarlyRefusal(JSONResponse):
    """Sent at once, with the connection then held open while the rest of the body is dropped.

    A client that asked for the connection to be closed would otherwise see it reset while it is
    still sending, and never read the answer.
    """

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = {"status": self.status_code, "headers": self.raw_headers}
        await send({"type": "http.response.start", **start})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        if Request(scope).headers.get("connection", "").lower() == "close":
            with suppress(TimeoutError):
                async with asyncio.timeout(_SECONDS_TO_FINISH_SENDING):
                    while (await receive()).get("more_body"):
                        pass
        await send({"type": "http.response.body"})
