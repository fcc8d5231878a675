"""How common the labels are said to be, by `shares` and by sentences such as `Spam is rare`."""

from collections.abc import Iterable

from tellwhy.data.task.definition import Task
from tellwhy.errors import TellwhyError
from tellwhy.explanations.language.quantifiers import scale_for
from tellwhy.explanations.readings import Reading


def stated_shares(task: Task, readings: Iterable[Reading]) -> dict[int, float]:
    """The share of each label that has one, by the label's position. `shares` wins over sentences.

    Figures are kept as they are. Words such as `most` are rough, so where a row has one label
    they are scaled down to the room that the figures leave.
    """
    figures: dict[int, float] = {}
    words: dict[int, float] = {}
    for rule in (rule for reading in readings for rule in reading.rules):
        if rule.share is not None:
            each = rule.share / (1 if task.multi_label else len(rule.labels))
            (words if rule.quantifier else figures).update(dict.fromkeys(rule.labels, each))
    for label, share in task.shares.items():
        if (position := task.index_of(label)) is not None:
            figures[position] = share
    words = {label: share for label, share in words.items() if label not in figures}
    if task.multi_label:
        return figures | words
    room = round(1 - sum(figures.values()), 6)
    if room < 0:
        listed = ", ".join(f"{task.classes[label]}: {share:g}" for label, share in figures.items())
        raise TellwhyError(
            f"The shares in the task and its explanations add up to {1 - room:g}, which is over 1 "
            f"({listed})."
        )
    if words and (total := sum(words.values())) >= room:
        if len(figures) + len(words) < len(task.classes):
            total += scale_for(task)["rarely"]  # the labels that nothing mentions still occur
        words = {label: share * room / total for label, share in words.items() if room}
    return figures | words
