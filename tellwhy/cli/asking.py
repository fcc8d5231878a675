"""`check --write` in a terminal: the user picks among the readings of each unread sentence."""

from dataclasses import replace

from rich.prompt import IntPrompt

from tellwhy.apps.check.checking import CheckResult, RuleCheck, check
from tellwhy.data.io.reading import Source
from tellwhy.data.io.yaml_files import as_yaml
from tellwhy.data.task.editing import task_of
from tellwhy.data.task.glossary_editing import add_to_glossary
from tellwhy.explanations.settling import reading_quietly
from tellwhy.loader.opening import OpenModel
from tellwhy.terminal import plain


def settled_by_asking(
    opened: OpenModel, source: Source, result: CheckResult
) -> tuple[OpenModel, CheckResult]:
    """The task is checked again after each pick, as one line may settle several sentences."""
    for number in range(1, len(opened.task.explanations) + 1):
        rule = next(rule for rule in result.explanations if rule.number == number)
        if line := _picked_line(rule):
            task = task_of(add_to_glossary(as_yaml(opened.task.to_json()), line))
            opened = replace(opened, known_task=task)
            with reading_quietly():
                result = check(opened, source)
    return opened, result


def _picked_line(rule: RuleCheck) -> str | None:
    if not (choices := [choice for choice in rule.choices if choice.when]):
        return None
    print(plain(f"{rule.number}. {rule.text}"))
    for number, choice in enumerate(choices, 1):
        print(plain(f"   {number}) {choice.when}   [{choice.glossary}] {choice.note or ''}"))
    numbers = [str(number) for number in range(len(choices) + 1)]
    picked = IntPrompt.ask("   Which is meant? 0 is none of them", choices=numbers, default=0)
    return choices[picked - 1].glossary if picked else None
