"""Labelling together the requests that came while the model was busy."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from tellwhy.apps.serve.answering import PredictRequest, ReplyOrError

_QUICK_SECONDS = 0.005  # the event loop may be held this long, to save the hand-over to a thread
_QUICK_BYTES = 16_384  # the time that earlier rows took says little about longer ones
_PATIENT_SECONDS = 1.0  # after a longer wait, the client may have gone


@dataclass(frozen=True)
class _Waiting:
    ask: PredictRequest
    has_left: Callable[[], Awaitable[bool]]
    outcome: asyncio.Future[ReplyOrError]
    since: float = field(default_factory=time.monotonic)


class Batcher:
    """Runs one batch at a time, and never delays a request to fill one."""

    def __init__(
        self,
        answer: Callable[[Sequence[PredictRequest]], list[ReplyOrError]],
        max_rows: int,
        max_queue: int,
    ) -> None:
        self._answer, self._max_rows, self._max_queue = answer, max_rows, max_queue
        self._waiting: deque[_Waiting] = deque()
        self._worker: asyncio.Task[None] | None = None
        self._seconds_per_row = _QUICK_SECONDS
        self.unanswered = 0

    @property
    def is_full(self) -> bool:
        return self.unanswered >= self._max_queue

    async def submit(
        self, ask: PredictRequest, has_left: Callable[[], Awaitable[bool]]
    ) -> ReplyOrError:
        waiting = _Waiting(ask, has_left, asyncio.get_running_loop().create_future())
        self._waiting.append(waiting)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        self.unanswered += 1
        try:
            return await waiting.outcome
        finally:
            self.unanswered -= 1

    async def _work(self) -> None:
        while self._waiting:
            if not (batch := await self._next_batch()):
                continue
            outcomes: Sequence[ReplyOrError]
            try:
                outcomes = await self._run([waiting.ask for waiting in batch])
            except Exception as error:
                outcomes = [error] * len(batch)
            for waiting, outcome in zip(batch, outcomes, strict=True):
                if not waiting.outcome.done():
                    waiting.outcome.set_result(outcome)

    async def _next_batch(self) -> list[_Waiting]:
        batch: list[_Waiting] = []
        rows, now = 0, time.monotonic()
        while self._waiting and rows < self._max_rows:
            waiting = self._waiting.popleft()
            is_unwanted = now - waiting.since > _PATIENT_SECONDS and await waiting.has_left()
            if waiting.outcome.done():  # cancelled
                continue
            if is_unwanted:
                waiting.outcome.set_result({})
            else:
                batch.append(waiting)
                rows += len(waiting.ask.rows)
        return batch

    async def _run(self, asks: list[PredictRequest]) -> list[ReplyOrError]:
        rows = sum(len(ask.rows) for ask in asks)
        is_short = sum(ask.size for ask in asks) <= _QUICK_BYTES
        if is_short and rows * self._seconds_per_row < _QUICK_SECONDS:
            return self._timed(asks, rows)
        return await asyncio.to_thread(self._timed, asks, rows)

    def _timed(self, asks: list[PredictRequest], rows: int) -> list[ReplyOrError]:
        began = time.process_time()  # not the clock, which also counts other programs' turns
        outcomes = self._answer(asks)
        self._seconds_per_row = (time.process_time() - began) / max(rows, 1)
        return outcomes
