"""How far a teacher's labels are believed, beside what the task says and what people have said."""

import logging

import numpy as np
from scipy.special import log_softmax

from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Choices, Floats, Mask, label_space

logger = logging.getLogger(__name__)

_FEWEST_GUESSES = 5  # of a label, to judge the teacher by
_FEWEST_CHECKS = 30  # rows that both people and the teacher have answered
_PRIOR_ROWS = 5  # for each label, that are taken as seen before people's answers are
_TEACHERS_LEAD, _TASKS_LEAD = 0.8, 0.5  # over chance, in those rows
_ODDS_TO_OVERRULE = 2


def weigh_teacher(task: Task, taught: Choices, logits: Floats, by_people: Choices) -> Choices:
    """The labels to learn in place of the teacher's. Where none is to be learnt, it is unanswered.

    Args:
        task: One with several labels a row keeps the teacher's.
        taught: The teacher's label for each row.
        logits: What the task makes of each row, with no answers.
        by_people: A person's label for each row, or unanswered.
    """
    if task.multi_label or not len(taught):
        return taught
    space, guesses = label_space(task), logits.argmax(-1)
    has_guess, is_checked = np.ptp(logits, axis=-1) > 0, space.answered(by_people)
    neglected = _neglected(taught[has_guess], logits[has_guess])
    # People may bear the teacher out, that a label is rarer than the task makes it.
    doubted = is_checked & (guesses != taught)
    for_task, for_teacher = (
        np.bincount(guesses[doubted & (by_people == side)], minlength=len(neglected))
        for side in (guesses, taught)
    )
    neglected &= for_teacher < _FEWEST_GUESSES + 2 * for_task
    is_overruled = neglected[guesses] & has_guess
    names = ", ".join(f"'{task.classes[at]}'" for at in np.flatnonzero(neglected))
    if (~neglected & (space.totals(taught) > 0)).sum() <= 1 and neglected.any():
        logger.warning(
            "The teacher hardly gives %s, even to the rows that the task is surest of. That "
            "leaves it one label, so its answers are set aside. Check the teacher and the task.",
            names,
        )
        return space.only(taught, np.zeros(len(taught), bool))
    labels = np.where(is_overruled, guesses, taught)
    if is_overruled.any():
        logger.warning(
            "The teacher hardly gives %s, even to the rows that the task is surest of. So %d rows "
            "get that label from the task.",
            names,
            is_overruled.sum(),
        )
    if is_checked.sum() >= _FEWEST_CHECKS:
        likelier = _by_peoples_answers(taught, guesses, by_people, is_checked, len(neglected))
        if count := int(((moves := likelier != taught) & ~is_checked).sum()):
            logger.info("Going by people's answers, %d of the teacher's labels are changed.", count)
        labels = np.where(moves, likelier, labels)
    return labels


def _neglected(taught: Choices, logits: Floats) -> Mask:
    """[labels]: those that the teacher gives far less than the task, and not to its surest rows.

    For a label that is only rarer than the task makes it, the teacher agrees on the surest rows.
    """
    labels = logits.shape[1]
    given, guessed = (np.bincount(each, minlength=labels) for each in (taught, logits.argmax(-1)))
    ranked = np.argsort(-log_softmax(logits, axis=-1), axis=0, kind="stable")
    neglected = (guessed >= _FEWEST_GUESSES) & (given < guessed / 2)
    for label in np.flatnonzero(neglected):
        surest = ranked[: max(given[label], _FEWEST_GUESSES), label]
        neglected[label] = (taught[surest] == label).mean() < 1 / 4
    return neglected | ((given == 0) & (guessed > 0))


def _by_peoples_answers(
    taught: Choices, guesses: Choices, truth: Choices, is_checked: Mask, labels: int
) -> Choices:
    """Dawid and Skene's model of two labellers, with confusions from the checked rows."""

    def log_chances(said: Choices, lead: float) -> Floats:
        counts = _PRIOR_ROWS * (lead * np.eye(labels) + (1 - lead) / labels)
        np.add.at(counts, (truth[is_checked], said[is_checked]), 1)
        return np.log(counts / counts.sum(1, keepdims=True)).T[said]

    prior = np.log(np.bincount(truth[is_checked], minlength=labels) + _PRIOR_ROWS)
    scores = prior + log_chances(taught, _TEACHERS_LEAD) + log_chances(guesses, _TASKS_LEAD)
    scores[np.arange(len(taught)), taught] += np.log(_ODDS_TO_OVERRULE)
    return scores.argmax(-1)
