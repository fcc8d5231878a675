"""The page's routes for labelling and for its jobs."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from tellwhy.apps.review.access import refusal, remember
from tellwhy.apps.review.answering import Queue
from tellwhy.apps.review.conflicts import Conflict
from tellwhy.apps.review.review import Review
from tellwhy.apps.review.rows import Listing
from tellwhy.apps.review.task_routes import (
    Sentence,
    add_explanation_routes,
    add_glossary_routes,
    add_label_routes,
)
from tellwhy.errors import TellwhyError, WorkerError

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Undo(BaseModel):
    key: str
    seen: str  # the version of the row's answer that the tab shows
    random: bool = False  # whether the row came in its turn, and was not opened from a list


class NewAnswer(Undo):
    labels: list[str]
    why: Sentence = ""
    queue: Queue = "random"
    cursor: str | None = None


class Proposed(BaseModel):
    search: str
    number: int


class Export(BaseModel):
    format: Literal["csv", "jsonl", "parquet", "xlsx"]


def create_app(review: Review, token: str) -> FastAPI:
    app = FastAPI(openapi_url=None)
    _guard(app, token)
    _add_labelling(app, review)
    for add in (add_explanation_routes, add_label_routes, add_glossary_routes):
        add(app, review.project)
    _add_jobs(app, review)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def _guard(app: FastAPI, token: str) -> None:
    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        if (response := refusal(request, token)) is None:
            remember(request, response := await answer(request), token)
        response.headers.update(_HEADERS)
        return response

    @app.exception_handler(TellwhyError)
    @app.exception_handler(WorkerError)
    def refuse(_: Request, error: Exception) -> Response:
        return JSONResponse({"detail": str(error)}, 409 if isinstance(error, Conflict) else 422)

    @app.exception_handler(RequestValidationError)
    def refuse_body(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return JSONResponse({"detail": f"{first['loc'][-1]}: {first['msg']}."}, 422)


def _add_labelling(app: FastAPI, review: Review) -> None:
    answering, now = review.answering, review.project.now

    @app.get("/api/state")
    def state() -> Any:
        return review.state()

    @app.get("/api/next")
    def next_row(after: str = "", queue: Queue = "random") -> Any:
        return answering.next_row(queue, after)

    @app.get("/api/recent")
    def recent(count: Annotated[int, Query(ge=1)] = 5) -> Any:
        return review.rows.by_keys(now(), answering.recent()[:count])

    @app.get("/api/rows")
    def rows(
        which: Listing = "all",
        query: str = "",
        label: str | None = None,
        start: Annotated[int, Query(ge=0)] = 0,
    ) -> Any:
        return review.rows.listing(now(), which, query, label, start)

    @app.get("/api/rows/{key}")
    def row(key: str) -> Any:
        return review.rows.by_keys(now(), [key])[0]

    @app.get("/api/rows/{key}/offered")
    def offered(key: str) -> Any:
        return answering.offered(key)

    @app.get("/api/rows/{key}/guess")
    def guess(key: str) -> Any:
        return review.rows.guess(now(), key)

    @app.post("/api/answer")
    def answer(new: NewAnswer) -> Any:
        """The next row comes with the confirmation, which saves the page a request."""
        answering.answer(new.key, new.labels, new.why, new.random, new.seen)
        following = answering.next_row(new.queue, new.cursor or new.key) if new.random else None
        return {"saved": row(new.key), "next": following}

    @app.post("/api/undo")
    def undo(last: Undo) -> Any:
        answering.undo(last.key, last.random, last.seen)
        return offered(last.key) if last.random else row(last.key)


def _add_jobs(app: FastAPI, review: Review) -> None:
    models = review.models

    @app.post("/api/train")
    def train() -> Any:
        review.train()
        return review.state()

    @app.post("/api/stop")
    def stop() -> Any:
        models.stop()
        return review.state()

    @app.get("/api/results")
    def results() -> Any:
        return review.results()

    @app.post("/api/proposals")
    def search() -> Any:
        review.proposals.search()
        return review.state()

    @app.get("/api/proposals")
    def proposals() -> Any:
        return review.proposals.to_json()

    @app.post("/api/proposals/accept")
    def accept(accepted: Proposed) -> None:
        review.proposals.accept(accepted.search, accepted.number)

    @app.post("/api/proposals/dismiss")
    def dismiss(dismissed: Proposed) -> None:
        review.proposals.dismiss(dismissed.search, dismissed.number)

    @app.post("/api/export")
    def export(wanted: Export) -> Any:
        models.export(review.project.now(check_pool=True), wanted.format)
        return review.state()

    @app.get("/api/download")
    def download() -> FileResponse:
        if not ((job := models.job) and job.kind == "export" and job.state == "done"):
            raise Conflict("There is no file to download. Ask for one again.")
        return FileResponse(job.result, filename=job.result.name)
