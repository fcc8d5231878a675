"""The parts of a run that answering needs, each with an error for a run that lacks it."""

from pathlib import Path

from tellwhy.answers.pool import Pool
from tellwhy.answers.store import AnswerStore
from tellwhy.config.elv import ElvRun
from tellwhy.config.quexent import QuexentRun
from tellwhy.data.io.reading import Source, open_source
from tellwhy.data.storage.places import is_uri
from tellwhy.data.task.answer_log import AnswerLog
from tellwhy.data.task.definition import Task, load_task
from tellwhy.errors import TellwhyError

CACHE = ".tellwhy-cache"


def task_of(run: ElvRun | QuexentRun) -> Task:
    if not run.task:
        raise TellwhyError("The run has no 'task' for its rows to be answered by. Add one.")
    return load_task(run.task)


def pool_of(run: ElvRun | QuexentRun) -> Source:
    if not run.pool:
        raise TellwhyError("The run has no 'pool' of rows to answer. Add one.")
    return open_source(run.pool, run.read)


def answers_of(run: ElvRun | QuexentRun) -> str:
    if not run.answers:
        raise TellwhyError(
            "The run has no file to keep its answers in. Name one, as in 'answers: answers.jsonl'."
        )
    return run.answers


def cache_beside(answers: str | None) -> Path | None:
    """The folder for a project's embeddings and NLI scores, if its answers are on a disk."""
    return Path(answers).with_name(CACHE) if answers and not is_uri(answers) else None


def open_store(run: ElvRun | QuexentRun, task: Task, rows: Source) -> AnswerStore:
    """The run's answers, for these rows."""
    return AnswerStore(answers_of(run), Pool(rows, task, isinstance(run, ElvRun)))


def store_if_any(run: ElvRun | QuexentRun, task: Task, rows: Source) -> AnswerStore | None:
    has_file = run.answers and AnswerLog(run.answers).stamp()
    return open_store(run, task, rows) if has_file else None
