"""The ways in which an unread sentence could be read, each with the glossary line that picks it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product

from tellwhy.data.io.yaml_files import one_line
from tellwhy.data.task.definition import Task
from tellwhy.data.task.glossary import Glossary
from tellwhy.errors import TellwhyError
from tellwhy.explanations.english.condition.ambiguity import Entry
from tellwhy.explanations.readings import Reading, read_one
from tellwhy.explanations.rules.printing import as_when
from tellwhy.explanations.table.profile import TableProfile

MAX_CHOICES = 8  # for one sentence
_LISTED_VALUES = 12
_STILL_UNREAD = "This is one sense of the word, but other words stop the sentence too."


@dataclass(frozen=True)
class Choice:
    when: str | None  # what the sentence's rule then is; None if the line alone is not enough
    glossary: str  # YAML, to go under `glossary:`
    note: str | None = None


def choices_for(rule: Reading, at: int, task: Task, profile: TableProfile) -> list[Choice]:
    """`rule` is the sentence's rule number `at`. Each choice is tried, so it gives what it says."""
    by_word: dict[tuple[str, str], list[Entry]] = {}
    for entry in rule.entries:
        by_word.setdefault(entry[:2], []).append(entry)
    orders = [by_word.pop(key)[0][1] for key in list(by_word) if key[0] == "order"]
    found: dict[str, Choice] = {}
    for entries in islice(product(*by_word.values()), MAX_CHOICES) if by_word else ():
        if when := _read_with(entries, rule.index, at, task, profile):
            nouns = [key for section, key, _ in entries if section == "rows"]
            note = f"Only if '{nouns[0]}' is what every row is called." if nouns else None
            found.setdefault(when, Choice(when, one_line(_sections(entries)), note))
    rivals = [entry for own in by_word.values() if own[1:] and not found for entry in own]
    untried = (Choice(None, one_line(_sections([entry])), _STILL_UNREAD) for entry in rivals)
    return [*found.values(), *islice(untried, MAX_CHOICES), *_to_put_in_order(orders, profile)]


def _sections(entries: Sequence[Entry]) -> dict[str, list[str] | dict[str, str]]:
    sections: dict[str, dict[str, str]] = {}
    for section, key, value in entries:
        sections.setdefault(section, {})[key] = value
    return {name: list(own) if name == "rows" else own for name, own in sections.items()}


def _read_with(
    entries: Sequence[Entry], index: int, at: int, task: Task, profile: TableProfile
) -> str | None:
    content = task.glossary.model_dump()
    for section, added in _sections(entries).items():
        content[section] = (
            content[section] + added if section == "rows" else content[section] | added
        )
    tried = task.model_copy(update={"glossary": Glossary.model_validate(content)})
    try:
        rules = read_one(tried, profile, index).rules
    except TellwhyError:  # the word is another column's name, and cannot be defined
        return None
    condition = rules[at].condition if at < len(rules) and rules[at].is_active else None
    return as_when(condition, profile) if condition else None


def _to_put_in_order(names: Sequence[str], profile: TableProfile) -> Iterator[Choice]:
    for name in names:
        values = sorted(profile.columns[name].values[:_LISTED_VALUES])
        line = one_line({"order": {name: values}})
        yield Choice(None, line, "It needs an order. Put these values from least to most.")
