"""Having a run's teacher answer rows of its pool, each once."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import islice

from filelock import FileLock

from tellwhy.answers.runs import answers_of, open_store, pool_of, task_of
from tellwhy.answers.store import AnswerStore
from tellwhy.config.common import Teacher
from tellwhy.config.elv import ElvRun
from tellwhy.config.quexent import QuexentRun
from tellwhy.data.task.answer_log import Answer, AnswerLog, Cells
from tellwhy.engine.nodes import refuse_if_it_would_vanish
from tellwhy.errors import TellwhyError
from tellwhy.pipelines.teach.prompt import Prompt, text_columns
from tellwhy.progress import bars

logger = logging.getLogger(__name__)

REQUESTS_AT_ONCE = 8


def teach(run: ElvRun | QuexentRun) -> None:
    """Ask the run's teacher, if it has one, until it has been asked about `teacher.rows` rows."""
    if (teacher := run.teacher) is None:
        return
    task, log, pool = task_of(run), AnswerLog(answers_of(run)), pool_of(run)
    if sum(answer.by == teacher.model for answer in log.read()) >= teacher.rows:
        return
    refuse_if_it_would_vanish(log.path)
    log.add([])  # nothing is bought that could not be kept
    with FileLock(f"{log.path}.lock"):  # a second run waits, and then finds the rows answered
        store = open_store(run, task, pool)
        if problem := store.unknown_labels():
            raise TellwhyError(problem)
        columns = text_columns(task, next(pool.batches(100))) if store.pool.is_text else None
        # What a teacher learns from an example reaches the model, which that row then cannot test.
        examples = (each for key, each in store.persons.items() if not store.verdicts[key].blind)
        prompt = Prompt(task, columns, examples)
        rows = _rows_to_ask(store, teacher, prompt)
        if rows:
            logger.info(
                "Sending %s rows of %s to %s, for %s to label, with the task%s.",
                f"{len(rows):,}",
                pool.name,
                teacher.host,
                teacher.model,
                f" and {len(prompt.examples)} of your answers" * bool(prompt.examples),
            )
            _report(_ask(teacher, prompt, rows, log), teacher, log)


def _rows_to_ask(store: AnswerStore, teacher: Teacher, prompt: Prompt) -> list[Cells]:
    asked = {key for key, own in store.records.items() if any(a.by == teacher.model for a in own)}
    keys = [key for key in store.pool.positions if key not in asked and not store.is_answered(key)]
    return list(
        islice(filter(prompt.shown, store.pool.cells(keys)), max(teacher.rows - len(asked), 0))
    )


def _ask(teacher: Teacher, prompt: Prompt, rows: list[Cells], log: AnswerLog) -> list[Answer]:
    """Each reply is on the disk before its thread sends another request."""
    from tellwhy.pipelines.teach.chat import Chat, Rejected, Unusable  # openai is slow to load

    rejected: list[Answer] = []

    def answer(row: Cells) -> Answer:
        try:
            reply = chat.ask(prompt.messages(row), prompt.properties)
            if (label := prompt.label_in(reply.get("label"))) is None:
                raise Unusable("not a label of the task")
            given = Answer(
                row, label, prompt.explanation_in(reply.get("explanation")), teacher.model
            )
        except Unusable as fault:
            given = Answer(row, None, by=teacher.model, skipped=str(fault))
            if isinstance(fault, Rejected):
                rejected.append(given)
                return given
        log.add([given])
        return given

    answers = []
    with Chat(teacher) as chat, bars() as progress:
        for given in _first_alone(answer, rows):
            answers.append(given)
            progress.update("Asking the teacher", len(answers), len(rows))
    if all(each.by != teacher.model for each in log.read()):
        # The fault is then not the rows', and they must not be used up.
        raise TellwhyError(
            f"The teacher at {teacher.host} turned down every request as {rejected[0].skipped}. "
            "Shorten or reword the task, or give the model a longer context."
        )
    log.add(rejected)
    return answers


def _first_alone(answer: Callable[[Cells], Answer], rows: list[Cells]) -> Iterator[Answer]:
    """The first row goes alone, so that a wrong key, URL or model costs one request."""
    yield answer(rows[0])
    threads = ThreadPoolExecutor(REQUESTS_AT_ONCE)
    try:
        for future in as_completed([threads.submit(answer, row) for row in rows[1:]]):
            yield future.result()
    finally:  # after an error or Ctrl-C, the replies that are on their way are still kept
        threads.shutdown(cancel_futures=True)


def _report(answers: list[Answer], teacher: Teacher, log: AnswerLog) -> None:
    skipped = Counter(answer.skipped for answer in answers if answer.skipped)
    labelled = f"{len(answers) - skipped.total():,}"
    logger.info("%s rows were model-labelled by %s, in %s.", labelled, teacher.model, log.path)
    if skipped:
        logger.warning(
            "%d of the teacher's replies were skipped, and are not asked for again: %s.",
            skipped.total(),
            ", ".join(f"{count} {reason}" for reason, count in skipped.most_common()),
        )
