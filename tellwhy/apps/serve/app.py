"""The FastAPI app: its routes, its limits and its OpenAPI description."""

from codecs import BOM_UTF8
from functools import partial
from typing import Any

import pydantic_core
from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tellwhy.apps.serve.access import admit
from tellwhy.apps.serve.answering import BadRows, PredictRequest, answer
from tellwhy.apps.serve.batching import Batcher
from tellwhy.apps.serve.bodies import EarlyRefusal, read_body
from tellwhy.apps.serve.metrics import Metrics
from tellwhy.apps.serve.served import Served
from tellwhy.config.serving import Serving
from tellwhy.data.io.columns import with_keys_spelt_alike
from tellwhy.data.rows import Row
from tellwhy.data.task.definition import Label
from tellwhy.loader.opening import open_model

_MOST_FAULTS_TOLD = 10


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    rows: list[Row] = Field(description="An object for each row. An empty cell is null.")
    explain: bool = Field(default=False, description="Add each row's reason.")


class Result(BaseModel):
    """The columns that `tellwhy predict` adds: these, and `p_<label>` for each label."""

    model_config = ConfigDict(extra="allow")

    prediction: Label | list[Label] | None = Field(
        description="A list if the task is multi-label; null if nothing covers the row."
    )
    confidence: float
    explanation: str | None = Field(default=None, description="Only with `explain`.")


class Results(BaseModel):
    results: list[Result] = Field(description="In the order of the rows.")
    warnings: list[str] = Field(
        default=[], description="Only if there are any: a word where a number belongs, say."
    )


def create_app(serving: Serving, token: str | None) -> FastAPI:
    """Loads the model, so that the app is ready as soon as it listens."""
    served = Served(open_model(serving.model, serving.task, None, strict=serving.strict))
    batcher = Batcher(partial(answer, served), serving.max_rows, serving.max_queue)
    app = FastAPI(title="tellwhy", summary="Labels rows, and tells why.", redoc_url=None)
    metrics = Metrics(served.task)

    def refuse_if_full() -> None:
        if batcher.is_full:
            detail = f"{serving.max_queue} requests are waiting already. Try again shortly."
            raise HTTPException(429, detail, {"Retry-After": "1"})

    @metrics.counting
    async def predict(request: Request) -> Response:
        """Label rows, as `tellwhy predict` would. Other requests never change the result."""
        try:
            admit(request, token)
            refuse_if_full()
            body = await read_body(request, serving.max_bytes)
        except HTTPException as refusal:
            return EarlyRefusal({"detail": refusal.detail}, refusal.status_code, refusal.headers)
        ask = _parse(body, serving.max_rows)
        refuse_if_full()
        outcome = await batcher.submit(ask, request.is_disconnected)
        if isinstance(outcome, BadRows):
            place = ("rows",) if outcome.position is None else ("rows", outcome.position)
            raise HTTPException(422, [_fault(place, str(outcome))])
        if isinstance(outcome, Exception):
            raise outcome
        metrics.add(outcome["results"])
        content = pydantic_core.to_json(outcome, inf_nan_mode="null")
        return Response(content, media_type="application/json")

    # The first route answers, as it skips FastAPI's work for each request. The second describes it.
    app.add_route("/predict", predict, ["POST"])
    app.post(
        "/predict",
        response_model=Results,
        responses=_refusals(serving),
        openapi_extra=_request_description(served.example, token),
    )(predict)

    @app.get("/health")
    async def health() -> dict[str, str | int]:
        """Answers once the model is loaded, with the length of the queue. Needs no token."""
        return {"status": "ok", "queue": batcher.unanswered}

    @app.get("/metrics", response_class=Response)
    async def scrape(request: Request) -> Response:
        """Requests, latency, labels and confidence, for Prometheus. It needs any token."""
        admit(request, token)
        return metrics.response()

    if token:
        schemes = {"token": {"type": "http", "scheme": "bearer"}}
        app.openapi()["components"]["securitySchemes"] = schemes
    return app


def _parse(body: bytearray, max_rows: int) -> PredictRequest:
    try:
        question = Question.model_validate_json(body.removeprefix(BOM_UTF8))
    except ValidationError as error:
        found = error.errors(include_input=False)[:_MOST_FAULTS_TOLD]
        faults = [_fault(each["loc"], each["msg"], each["type"]) for each in found]
        raise HTTPException(422, faults) from None
    if (count := len(question.rows)) > max_rows:
        raise HTTPException(413, f"A request may have {max_rows:,} rows, and this has {count:,}.")
    return PredictRequest(with_keys_spelt_alike(question.rows), question.explain, len(body))


def _fault(place: tuple[str | int, ...], message: str, kind: str = "bad_row") -> dict[str, Any]:
    """An error in FastAPI's own form, with the place in the message as well."""
    name = "".join(f"[{step}]" if isinstance(step, int) else step for step in place) or "body"
    return {"loc": ["body", *place], "msg": f"{name}: {message}", "type": kind}


def _refusals(serving: Serving) -> dict[int | str, dict[str, Any]]:
    reasons = {
        401: "The server has a token, and the request lacks it.",
        403: "The server has no token, and the Host header does not name this machine.",
        413: f"Over {serving.max_bytes:,} bytes or {serving.max_rows:,} rows.",
        422: "A bad body or row. `detail[].loc` names it, counting rows from 0.",
        429: f"{serving.max_queue:,} requests are waiting already.",
    }
    return {status: {"description": reason} for status, reason in reasons.items()}


def _request_description(example: Row, token: str | None) -> dict[str, Any]:
    """The route reads its own body, to hold the limits, so FastAPI cannot describe it.

    The description is open to all, so a server with a token keeps its columns out of it.
    """
    content = {
        "schema": Question.model_json_schema(),
        "example": {"rows": [{"column": "value"} if token else example], "explain": False},
    }
    return {
        "requestBody": {"required": True, "content": {"application/json": content}},
        **({"security": [{"token": []}]} if token else {}),
    }
