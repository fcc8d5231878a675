"""Sending rows to a teacher. One row's failure skips it, and the failure of most rows stops all."""

import logging
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from tellwhy.config.common import Teacher
from tellwhy.data.task.answer_log import FAILED, Answer, AnswerLog, Cells
from tellwhy.errors import TellwhyError
from tellwhy.pipelines.teach.chat import Chat, Fault, Unreachable, Unusable
from tellwhy.pipelines.teach.prompt import Prompt
from tellwhy.progress import bars

logger = logging.getLogger(__name__)

_FIRST_FAULTS = 3  # so many before any reply are no row's doing
_MOST_LEAD = 16  # by which failures may outnumber labels, in any stretch of rows
_ADVICE = {
    "too long": "Shorten the task, or give the model a longer context.",
    "cut off": "Raise max_tokens in teacher.options, or have the model think less.",
}

Failure = Unusable | Fault


class Session:
    """Each label is kept before its thread sends another request.

    A failure is written only once most rows have not failed, so a broken teacher uses up nothing.
    """

    def __init__(self, teacher: Teacher, prompt: Prompt, log: AnswerLog, earlier: int) -> None:
        """`earlier` is how many rows this teacher has labelled before."""
        self._teacher, self._prompt, self._log, self._earlier = teacher, prompt, log, earlier
        self._chat, self._counting = Chat(teacher), threading.Lock()
        self._labelled, self._failed, self._lead = 0, 0, 0
        self._skipped: Counter[str] = Counter()
        self._has_replied = False
        self._stop: TellwhyError | None = None

    def ask(self, rows: Sequence[Cells], failed_before: Sequence[Cells]) -> None:
        """If the rows that failed in an earlier run fail again, that says nothing of the others."""
        failures = self._send(rows, may_stop=True)
        if self._failed + len(failures) > self._earlier + self._labelled and failures:
            raise self._stopped([failure for _, failure in failures])
        self._failed += len(failures)
        faulty = [row for row, failure in failures if isinstance(failure, Fault)]
        again = self._send([*faulty, *failed_before], may_stop=False)
        unusable = [pair for pair in failures + again if isinstance(pair[1], Unusable)]
        faults = [pair for pair in again if isinstance(pair[1], Fault)]
        skipped = [(row, str(failure)) for row, failure in unusable]
        self._skipped.update(why for _, why in skipped)
        skipped += [(row, FAILED) for row, _ in faults if row not in failed_before]
        self._log.add(
            Answer(row, None, by=self._teacher.model, skipped=why) for row, why in skipped
        )
        if faults:
            logger.warning(
                "The next run asks again about the rows whose requests failed: %d. %s",
                len(faults),
                faults[0][1],
            )

    def close(self) -> None:
        self._chat.close()
        if self._labelled:
            count, name = f"{self._labelled:,}", self._teacher.model
            logger.info(
                "%s rows were model-labelled by the teacher %s, in %s.", count, name, self._log.path
            )
        if tokens := self._chat.tokens:
            read, written = (f"{tokens[f'{kind}_tokens']:,}" for kind in ("prompt", "completion"))
            logger.info("The teacher read %s tokens, and wrote %s.", read, written)
        if self._skipped:
            logger.warning(
                "%d of the teacher's replies were skipped, and are not asked for again: %s.",
                self._skipped.total(),
                ", ".join(f"{count} {reason}" for reason, count in self._skipped.most_common()),
            )

    def _send(self, rows: Sequence[Cells], may_stop: bool) -> list[tuple[Cells, Failure]]:
        failures: list[tuple[Cells, Failure]] = []

        def send(row: Cells) -> None:
            if self._stop:
                return
            try:
                failure = self._answer(row)
            except TellwhyError as error:
                self._stop = error
                return
            with self._counting:
                self._has_replied |= not isinstance(failure, Fault)
                self._labelled += failure is None
                failures.extend([(row, failure)] if failure else [])
                if may_stop:
                    self._lead = max(0, self._lead + (1 if failure else -1))
                    is_unset = isinstance(failure, Unreachable) or len(failures) >= _FIRST_FAULTS
                    if self._lead >= _MOST_LEAD or (is_unset and not self._has_replied):
                        self._stop = self._stopped([each for _, each in failures])

        def sent() -> Iterator[None]:
            waiting = iter(rows)
            # Rows go alone until one has a reply, so that a wrong setting costs few requests.
            while may_stop and not self._has_replied and (row := next(waiting, None)):
                send(row)
                yield None
            threads = ThreadPoolExecutor(self._teacher.concurrency)
            try:
                for future in as_completed([threads.submit(send, row) for row in waiting]):
                    yield future.result()
            finally:  # after Ctrl-C, the replies that are on their way are still kept
                threads.shutdown(cancel_futures=True)

        with bars() as progress:
            for done, _ in enumerate(sent(), 1):
                progress.update("Asking the teacher", done, len(rows))
        if self._stop:
            raise self._stop
        return failures

    def _answer(self, row: Cells) -> Failure | None:
        prompt = self._prompt
        try:
            reply = self._chat.ask(prompt.messages(row), prompt.properties)
        except (Unusable, Fault) as failure:
            return failure
        if (label := prompt.label_in(reply.get("label"))) is None:
            return Unusable("not a label of the task")
        why = prompt.explanation_in(reply.get("explanation"))
        self._log.add([Answer(row, label, why, self._teacher.model)])
        return None

    def _stopped(self, failures: list[Failure]) -> TellwhyError:
        latest = failures[-_MOST_LEAD:]
        [(cause, _)] = Counter(map(str, latest)).most_common(1)
        if any(isinstance(each, Fault) and str(each) == cause for each in latest):
            return TellwhyError(cause)
        advice = _ADVICE.get(cause, "Check teacher.model and teacher.options, or reword the task.")
        return TellwhyError(
            f"The teacher at {self._teacher.host} gave no label for most rows, mostly as: {cause}. "
            f"They use up none of teacher.rows. {advice}"
        )
