"""Changes to a task file's descriptions and explanations, which keep its comments."""

from pathlib import Path
from typing import Any

from yaml import MappingNode, ScalarNode, SequenceNode

from tellwhy.data.io.decoding import read_text
from tellwhy.data.io.yaml_files import parse_nodes, parse_yaml, validate
from tellwhy.data.task.definition import Explanation, Label, Task, load_task
from tellwhy.data.task.splicing import (
    Node,
    after,
    comments_in,
    end_of,
    entry,
    in_block,
    in_flow,
    splice,
    with_lines,
    with_value,
    without_item,
)
from tellwhy.errors import TellwhyError, suggest

_ORIGIN = "the task"


def editable_text(path: Path) -> str:
    """A task file's text. Explanations that it keeps in another file are copied into it."""
    task = load_task(path)
    text = read_text(path)
    if not isinstance(parse_yaml(text, str(path)).get("explanations"), str):
        return text
    return _checked(_with_list(text, task.explanations), task)


def task_of(text: str) -> Task:
    """The task that a text states, which must hold its own explanations."""
    content = parse_yaml(text, _ORIGIN)
    if not isinstance(content, dict):
        raise TellwhyError("A task must hold 'key: value' lines. See docs/reference.md.")
    if isinstance(path := content.get("explanations"), str):
        raise TellwhyError(f"The task's explanations are in {path}. Change them there.")
    return validate(Task, content | {"explanations": content.get("explanations") or []}, _ORIGIN)


def set_description(text: str, label: Label, description: str) -> str:
    """The text with a new description for a label. An empty one leaves it without any."""
    task = task_of(text)
    if (position := task.index_of(label)) is None:
        advice = suggest(str(label), map(str, task.labels))
        raise TellwhyError(f"'{label}' is not a label of the task. {advice}")
    wanted = " ".join(description.split()) or None
    _, holder = entry(text, "labels")
    item = holder.value[position]
    if isinstance(item, MappingNode):  # `- label: description`
        holder, item = item, item.value[0]
    if isinstance(item, SequenceNode):  # `- [label, description]`
        old = item.value[1]
        edited = splice(text, old.start_mark.index, end_of(text, old), in_flow(wanted))
    else:
        key, value = item if isinstance(item, tuple) else (item, item)
        written = in_flow(wanted) if holder.flow_style else in_block([wanted]).removeprefix("- ")
        is_bare = not wanted and not holder.flow_style
        edited = with_value(text, key, value, ":" if is_bare else f": {written}")
    labels = task.labels | {task.classes[position]: wanted}
    return _checked(edited, task, labels=labels)


def add_explanation(text: str, explanation: str | Explanation, position: int | None = None) -> str:
    """The text with one more explanation, at a position counted from 0, or else at the end."""
    task, new = task_of(text), _validated(explanation)
    wanted = list(task.explanations)
    position = len(wanted) if position is None else min(position, len(wanted))
    wanted.insert(position, new)
    if not task.explanations:
        return _checked(_with_list(text, wanted), task, explanations=wanted)
    key, items = entry(text, "explanations")
    end = end_of(text, items.value[position - 1] if position else key)
    if not items.flow_style:
        edited = with_lines(text, end, in_block([_content(new)]), items.start_mark.column)
    elif position:
        edited = splice(text, end, end, f", {in_flow(_content(new))}")
    else:
        start = items.value[0].start_mark.index
        edited = splice(text, start, start, f"{in_flow(_content(new))}, ")
    return _checked(edited, task, explanations=wanted)


def replace_explanation(text: str, position: int, explanation: str | Explanation) -> str:
    """The text with another explanation in place of the one at a position counted from 0."""
    task, new = task_of(text), _validated(explanation)
    wanted = list(task.explanations)
    items, item = _item(text, task, position)
    wanted[position] = new
    start, end = item.start_mark.index, end_of(text, item)
    if items.flow_style:
        written = in_flow(_content(new))
    else:
        style = item.style if isinstance(item, ScalarNode) and item.style in ("'", '"') else None
        lines = [*comments_in(text, item), *in_block([_content(new)], style).splitlines()]
        written = ("\n" + " " * items.start_mark.column).join(lines)
        start = text.rindex("-", 0, start)
    return _checked(splice(text, start, end, written), task, explanations=wanted)


def remove_explanation(text: str, position: int) -> str:
    """The text without the explanation at a position counted from 0. Its comments stay."""
    task = task_of(text)
    wanted = list(task.explanations)
    items, item = _item(text, task, position)
    del wanted[position]
    return _checked(without_item(text, items, item), task, explanations=wanted)


def move_explanation(text: str, position: int, to: int) -> str:
    """The text with an explanation at another position. The comments on its own lines go along."""
    task = task_of(text)
    items, item = _item(text, task, position)
    other, wanted = _item(text, task, to)[1], list(task.explanations)
    wanted.insert(to, wanted.pop(position))
    if items.flow_style:
        return add_explanation(remove_explanation(text, position), wanted[to], to)
    (start, end), (above, below) = (_lines_of(text, each) for each in (item, other))
    edited = text if text.endswith("\n") else splice(text, len(text), len(text), "\n")
    end, below = (after(edited, at, r".*\n") for at in (end, below))
    if to < position:
        edited = edited[:above] + edited[start:end] + edited[above:start] + edited[end:]
    else:
        edited = edited[:start] + edited[end:below] + edited[start:end] + edited[below:]
    return _checked(edited, task, explanations=wanted)


def _lines_of(text: str, item: Node) -> tuple[int, int]:
    """Where the first line of a block list's item starts, and where its own text ends."""
    return text.rfind("\n", 0, text.rindex("-", 0, item.start_mark.index)) + 1, end_of(text, item)


def _with_list(text: str, explanations: list[Explanation]) -> str:
    """The text with these explanations in place of a path, an empty list or no key at all."""
    root, content = parse_nodes(text), [_content(explanation) for explanation in explanations]
    if all(key.value != "explanations" for key, _ in root.value):
        if root.flow_style:
            end = end_of(text, root.value[-1][1])
            return splice(text, end, end, f', "explanations": {in_flow(content)}')
        text = with_lines(text, end_of(text, root), "explanations:", root.start_mark.column)
    key, value = entry(text, "explanations")
    if root.flow_style or not content:
        return with_value(text, key, value, f": {in_flow(content)}")
    text = with_value(text, key, value, ":")
    return with_lines(text, end_of(text, key), in_block(content), key.start_mark.column + 2)


def _checked(text: str, before: Task, **changes: Any) -> str:
    """The edited text, once it is known to say what was meant and nothing else."""
    try:
        if task_of(text).model_dump() == before.model_copy(update=changes).model_dump():
            return text
    except TellwhyError as error:
        raise TellwhyError(f"The change was not made, as it would spoil {error}") from None
    raise TellwhyError(
        "The change was not made, as it would alter other parts of the task. If the file has "
        "YAML aliases (&name, *name), write them out."
    )


def _validated(explanation: str | Explanation) -> Explanation:
    if isinstance(explanation, str):
        return validate(Explanation, " ".join(explanation.split()), "the explanation")
    return explanation


def _content(explanation: Explanation) -> Any:
    content = explanation.model_dump(exclude_defaults=True)
    return content if len(content) > 1 else explanation.text


def _item(text: str, task: Task, position: int) -> tuple[Node, Node]:
    """The list of explanations, and the one at a position."""
    if position not in range(len(task.explanations)):
        raise TellwhyError(f"The task has no explanation {position + 1}.")
    _, items = entry(text, "explanations")
    return items, items.value[position]
