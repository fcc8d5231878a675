"""What the server has done, for Prometheus."""

import time
from collections import Counter as Tally
from collections.abc import Awaitable, Callable, Sequence
from functools import wraps

from fastapi import HTTPException, Request, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Histogram,
    generate_latest,
)

from tellwhy.answers.tables import names_of
from tellwhy.data.rows import Row
from tellwhy.data.task.definition import Task

Route = Callable[[Request], Awaitable[Response]]

_SECONDS = (0.001, 0.0025, *Histogram.DEFAULT_BUCKETS)
_CONFIDENCES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


class Metrics:
    def __init__(self, task: Task) -> None:
        self._registry = own = CollectorRegistry()
        self._requests = Counter(
            "tellwhy_requests", "Requests to /predict.", ["status"], registry=own
        )
        self._seconds = Histogram(
            "tellwhy_request_seconds", "Their latency.", buckets=_SECONDS, registry=own
        )
        labels = Counter("tellwhy_labels", "Rows that got each label.", ["label"], registry=own)
        self._labels = {name: labels.labels(name) for name in ("", *map(str, task.classes))}
        self._confidence = Histogram(
            "tellwhy_confidence", "Each row's confidence.", buckets=_CONFIDENCES, registry=own
        )

    def counting(self, route: Route) -> Route:
        @wraps(route)
        async def counted(request: Request) -> Response:
            began, status = time.perf_counter(), 500
            try:
                status = (response := await route(request)).status_code
                return response
            except HTTPException as refusal:
                status = refusal.status_code
                raise
            finally:
                self._requests.labels(status).inc()
                self._seconds.observe(time.perf_counter() - began)

        return counted

    def add(self, results: Sequence[Row]) -> None:
        """A row that got no label counts under the empty name."""
        names = Tally(name for row in results for name in names_of(row["prediction"]) or ("",))
        for name, count in names.items():
            self._labels[name].inc(count)
        for row in results:
            self._confidence.observe(row["confidence"])

    def response(self) -> Response:
        return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)
