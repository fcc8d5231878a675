"""The page's routes, and who may use them: only the page itself, on this machine."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

from tellwhy.apps.review.conflicts import Conflict
from tellwhy.apps.review.review import Listing, Review
from tellwhy.apps.review.task_file import position_of
from tellwhy.apps.serve.access import admit
from tellwhy.data.io.yaml_files import validate
from tellwhy.data.task.definition import MAX_EXPLANATION_LENGTH, Explanation, Task
from tellwhy.errors import TellwhyError, WorkerError

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

Sentence = Annotated[str, Field(max_length=MAX_EXPLANATION_LENGTH)]


class Undo(BaseModel):
    key: str
    seen: str  # the version of the row's answer that the tab shows


class NewAnswer(Undo):
    labels: list[str]
    why: Sentence = ""
    random: bool = False


class DescriptionEdit(BaseModel):
    label: str
    before: str = ""
    after: Sentence


class ExplanationEdit(BaseModel):
    before: Explanation | None = None  # None adds one
    after: Explanation | None = None  # None removes it


class Acceptance(BaseModel):
    search: str
    number: int


class Export(BaseModel):
    format: Literal["csv", "jsonl", "parquet", "xlsx"]


def create_app(review: Review) -> FastAPI:
    app = FastAPI(openapi_url=None)
    _guard(app)
    _add_labelling(app, review)
    _add_editing(app, review)
    _add_jobs(app, review)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def _guard(app: FastAPI) -> None:
    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        response = _refusal(request) or await answer(request)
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


def _refusal(request: Request) -> Response | None:
    try:
        admit(request, None)
    except HTTPException:
        return JSONResponse({"detail": "Open the page at localhost or 127.0.0.1."}, 403)
    own = f"http://{request.headers.get('host')}"
    if request.headers.get("origin", own) != own:
        return JSONResponse({"detail": "Only the review page itself may ask for this."}, 403)
    # A browser lets no other site send JSON without asking first, and nothing here says yes.
    is_json = request.headers.get("content-type", "").startswith("application/json")
    if request.method not in ("GET", "HEAD") and not is_json:
        return JSONResponse({"detail": "Send JSON."}, 415)
    return None


def _add_labelling(app: FastAPI, review: Review) -> None:
    @app.get("/api/state")
    def state() -> Any:
        return review.state()

    @app.get("/api/next")
    def next_row(after: str = "") -> Any:
        return review.next_row(after)

    @app.get("/api/rows")
    def rows(
        which: Listing = "all",
        query: str = "",
        label: str | None = None,
        start: Annotated[int, Query(ge=0)] = 0,
    ) -> Any:
        return review.listing(which, query, label, start)

    @app.get("/api/rows/{key}")
    def row(key: str) -> Any:
        return review.rows([key])[0]

    @app.get("/api/rows/{key}/guess")
    def guess(key: str) -> Any:
        return review.guess(key)

    @app.post("/api/answer")
    def answer(new: NewAnswer) -> Any:
        """The next row comes with the confirmation, which saves the page a request."""
        review.answer(new.key, new.labels, new.why, new.random, new.seen)
        return {"saved": row(new.key), "next": review.next_row(new.key) if new.random else None}

    @app.post("/api/undo")
    def undo(last: Undo) -> Any:
        review.undo(last.key, last.seen)
        return row(last.key)


def _add_editing(app: FastAPI, review: Review) -> None:
    previews, task_file = review.previews, review.task_file

    @app.get("/api/explanations")
    def explanations() -> Any:
        task, problem = task_file.task, None
        try:
            rules = previews.of_explanations(task, list(review.persons().values()))
        except TellwhyError as error:  # a mistake in a `when`, which must stay there to be mended
            rules, problem = [[] for _ in task.explanations], str(error)
        written = (each.model_dump(exclude_defaults=True) for each in task.explanations)
        listed = [{"written": each, "rules": own} for each, own in zip(written, rules, strict=True)]
        return {"explanations": listed, "problem": problem, "file": task_file.explanations_file}

    @app.post("/api/explanation/preview")
    def preview_explanation(edit: ExplanationEdit) -> Any:
        if edit.after is None:
            return []
        task, listed = task_file.task, list(task_file.task.explanations)
        at = position_of(edit.before, task) if edit.before else previews.place_for_new(task)
        listed[at : at + bool(edit.before)] = [edit.after]
        draft = validate(Task, task.to_json() | {"explanations": listed}, "The task")
        return previews.of_explanations(draft, list(review.persons().values()), at)[0]

    @app.post("/api/explanation")
    def save_explanation(edit: ExplanationEdit) -> None:
        preview_explanation(edit)  # refuses a `when` with a mistake in it
        place = 0 if edit.before else previews.place_for_new(task_file.task)
        task_file.explain(edit.before, edit.after, place)

    @app.post("/api/description/preview")
    def preview_description(edit: DescriptionEdit) -> Any:
        task = task_file.task
        if (label := task.index_of(edit.label)) is None:
            raise Conflict(f"The task no longer has the label '{edit.label}'.")
        return [previews.of_description(task, list(review.persons().values()), label, edit.after)]

    @app.post("/api/description")
    def save_description(edit: DescriptionEdit) -> None:
        task_file.describe(edit.label, edit.before, edit.after)


def _add_jobs(app: FastAPI, review: Review) -> None:
    models = review.models

    @app.post("/api/train")
    def train() -> Any:
        models.train(review.trained_on())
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
        review.proposals.search(list(review.persons().values()))
        return review.state()

    @app.get("/api/proposals")
    def proposals() -> Any:
        return review.proposals.to_json()

    @app.post("/api/proposals/accept")
    def accept(accepted: Acceptance) -> None:
        review.proposals.accept(accepted.search, accepted.number)

    @app.post("/api/export")
    def export(wanted: Export) -> Any:
        models.export(review.task_file.task, wanted.format)
        return review.state()

    @app.get("/api/download")
    def download() -> FileResponse:
        if not ((job := models.job) and job.kind == "export" and job.state == "done"):
            raise Conflict("There is no file to download. Ask for one again.")
        return FileResponse(job.result, filename=job.result.name)
