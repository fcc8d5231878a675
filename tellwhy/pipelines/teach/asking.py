"""Having a run's teacher answer rows, each once."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING

from tellwhy.answers.runs import answers_of, open_store, pool_of, task_of
from tellwhy.answers.store import AnswerStore
from tellwhy.config.common import Teacher
from tellwhy.config.elv import ElvRun
from tellwhy.config.quexent import QuexentRun
from tellwhy.data.io.reading import Source
from tellwhy.data.storage.places import Place
from tellwhy.data.task.answer_log import FAILED, Answer, AnswerLog, Cells
from tellwhy.engine.locks import hold_by
from tellwhy.engine.nodes import refuse_if_it_would_vanish
from tellwhy.errors import TellwhyError
from tellwhy.pipelines.teach.prompt import Prompt, text_columns

if TYPE_CHECKING:
    from tellwhy.pipelines.teach.session import Session

logger = logging.getLogger(__name__)


def teach(run: ElvRun | QuexentRun) -> None:
    """Ask the run's teacher, if it has one, until it has been asked about `teacher.rows` rows."""
    if (teacher := run.teacher) is None:
        return
    log, pool = AnswerLog(answers_of(run)), pool_of(run)
    if sum(_is_reply(answer, teacher) for answer in log.read()) >= teacher.rows:
        return
    with questioning(run, teacher, pool) as questions:
        store = questions.store
        asked = questions.asked
        keys = [k for k in store.pool.positions if k not in asked and not store.is_answered(k)]
        if rows := dict(islice(questions.rows(keys), questions.rows_left)):
            questions.announce(f"Sending {len(rows):,} rows")
            questions.ask(rows)


@contextmanager
def questioning(run: ElvRun | QuexentRun, teacher: Teacher, rows: Source) -> Iterator["Questions"]:
    """Holds the run's answers while the teacher is asked about some of these rows."""
    task, log = task_of(run), AnswerLog(answers_of(run))
    refuse_if_it_would_vanish(answers_of(run))
    log.add([])  # nothing is bought that could not be kept
    file = Place.at(log.path)
    # A second run waits, and then finds the rows answered.
    with hold_by(file.parent / f"{file.name}.lock", wait=True):
        store = open_store(run, task, rows)
        if problem := store.unknown_labels():
            raise TellwhyError(problem)
        questions = Questions(teacher, store)
        try:
            yield questions
        finally:
            questions.close()


class Questions:
    """What a teacher has been asked, and the way to ask it more. Rows go by the store's keys."""

    def __init__(self, teacher: Teacher, store: AnswerStore) -> None:
        self.teacher, self.store, pool = teacher, store, store.pool
        first = next(pool.source.batches(100))
        # What a teacher learns from an example reaches the model, which that row then cannot test.
        examples = (each for key, each in store.persons.items() if not store.verdicts[key].blind)
        columns = text_columns(store.task, first) if pool.is_text else None
        self._prompt = Prompt(store.task, columns, examples)
        self._session: Session | None = None

    @property
    def asked(self) -> dict[str, Answer]:
        """This teacher's latest reply for each row. One that was skipped has no label."""
        records = ((key, each) for key, own in self.store.records.items() for each in own)
        return {key: each for key, each in records if _is_reply(each, self.teacher)}

    @property
    def rows_left(self) -> int:
        return max(self.teacher.rows - len(self.asked), 0)

    def rows(self, keys: Sequence[str]) -> Iterator[tuple[str, Cells]]:
        """Those that have anything to send."""
        rows = zip(keys, self.store.pool.cells(keys), strict=True)
        return ((key, row) for key, row in rows if self._prompt.shown(row))

    def announce(self, opening: str) -> None:
        examples = len(self._prompt.examples)
        logger.info(
            "%s of %s to %s, for %s to label, with the task%s.",
            opening,
            self.store.pool.name,
            self.teacher.host,
            self.teacher.model,
            f" and {examples} of your answers" * bool(examples),
        )

    def ask(self, rows: dict[str, Cells]) -> None:
        from tellwhy.pipelines.teach.session import Session  # openai is slow to load

        if not self._session:
            labelled = sum(each.label is not None for each in self.asked.values())
            self._session = Session(self.teacher, self._prompt, self.store.log, labelled)
        failed = {
            key
            for key in rows
            for each in self.store.records.get(key, ())
            if (each.by, each.skipped) == (self.teacher.model, FAILED)
        }
        self._session.ask(
            [row for key, row in rows.items() if key not in failed],
            [row for key, row in rows.items() if key in failed],
        )
        self.store.refresh()

    def close(self) -> None:
        if self._session:
            self._session.close()


def _is_reply(answer: Answer, teacher: Teacher) -> bool:
    return answer.by == teacher.model and answer.skipped != FAILED
