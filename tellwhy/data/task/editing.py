"""Changes to a task file's text that leave its comments and all its other lines as they are.

A new value is spliced into the text, as even ruamel.yaml's round trip indents and wraps the file
anew, and drops the comments around an item that is removed.
"""

import json
import re
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from yaml import MappingNode, ScalarNode, SequenceNode

from tellwhy.data.io.decoding import read_text
from tellwhy.data.io.yaml_files import as_yaml, parse_nodes, parse_yaml, validate
from tellwhy.data.task.definition import Explanation, Label, Task, load_task
from tellwhy.errors import TellwhyError, suggest

Node = Any  # a scalar, a sequence or a mapping, whose attributes differ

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
    _, holder = _entry(text, "labels")
    item = holder.value[position]
    if isinstance(item, MappingNode):  # `- label: description`
        holder, item = item, item.value[0]
    if isinstance(item, SequenceNode):  # `- [label, description]`
        old = item.value[1]
        edited = _splice(text, old.start_mark.index, _end(text, old), _in_flow(wanted))
    else:
        key, value = item if isinstance(item, tuple) else (item, item)
        written = _in_flow(wanted) if holder.flow_style else _in_block([wanted]).removeprefix("- ")
        is_bare = not wanted and not holder.flow_style
        edited = _with_value(text, key, value, ":" if is_bare else f": {written}")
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
    key, items = _entry(text, "explanations")
    end = _end(text, items.value[position - 1] if position else key)
    if not items.flow_style:
        edited = _with_lines(text, end, _in_block([_content(new)]), items.start_mark.column)
    elif position:
        edited = _splice(text, end, end, f", {_in_flow(_content(new))}")
    else:
        start = items.value[0].start_mark.index
        edited = _splice(text, start, start, f"{_in_flow(_content(new))}, ")
    return _checked(edited, task, explanations=wanted)


def replace_explanation(text: str, position: int, explanation: str | Explanation) -> str:
    """The text with another explanation in place of the one at a position counted from 0."""
    task, new = task_of(text), _validated(explanation)
    wanted = list(task.explanations)
    items, item = _item(text, task, position)
    wanted[position] = new
    start, end = item.start_mark.index, _end(text, item)
    if items.flow_style:
        written = _in_flow(_content(new))
    else:
        style = item.style if isinstance(item, ScalarNode) and item.style in ("'", '"') else None
        lines = [*_comments(text, item), *_in_block([_content(new)], style).splitlines()]
        written = ("\n" + " " * items.start_mark.column).join(lines)
        start = text.rindex("-", 0, start)
    return _checked(_splice(text, start, end, written), task, explanations=wanted)


def remove_explanation(text: str, position: int) -> str:
    """The text without the explanation at a position counted from 0. Its comments stay."""
    task = task_of(text)
    wanted = list(task.explanations)
    items, item = _item(text, task, position)
    del wanted[position]
    start, end = item.start_mark.index, _end(text, item)
    if not items.flow_style:
        start, end = text.rindex("-", 0, start), _after(text, end, " *")
        kept = [*_comments(text, item), text[end : _after(text, end, r"[^\r\n]*")]]
        indent = items.start_mark.column
        lines = "".join(f"{' ' * indent}{line}\n" for line in kept if line)
        start, end = start - indent, _after(text, end, r".*\n?")
        return _checked(_splice(text, start, end, lines), task, explanations=wanted)
    if item is items.value[-1] and wanted:  # JSON allows no comma after the last item
        start = len(re.sub(r",\s*$", "", text[:start]))
    return _checked(
        text[:start] + text[_after(text, end, r"(\s*, *)?") :], task, explanations=wanted
    )


def _with_list(text: str, explanations: list[Explanation]) -> str:
    """The text with these explanations in place of a path, an empty list or no key at all."""
    root, content = parse_nodes(text), [_content(explanation) for explanation in explanations]
    if all(key.value != "explanations" for key, _ in root.value):
        if root.flow_style:
            end = _end(text, root.value[-1][1])
            return _splice(text, end, end, f', "explanations": {_in_flow(content)}')
        text = _with_lines(text, _end(text, root), "explanations:", root.start_mark.column)
    key, value = _entry(text, "explanations")
    if root.flow_style or not content:
        return _with_value(text, key, value, f": {_in_flow(content)}")
    text = _with_value(text, key, value, ":")
    return _with_lines(text, _end(text, key), _in_block(content), key.start_mark.column + 2)


def _with_value(text: str, key: Node, value: Node, written: str) -> str:
    """The text with `written` in place of a key's colon and value."""
    start = _end(text, key)
    end = _after(text, start, "( *:)?") if _is_empty(value) else _end(text, value)
    comments = re.findall(r" *#[^\r\n]*", text[start : min(end, value.start_mark.index)])
    return _splice(text, start, end, written + "".join(comments))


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


def _in_block(items: list[Any], style: str | None = None) -> str:
    """The items, each after a dash. A sentence is put in the quotes that `style` names."""
    style = style if isinstance(items[0], str) else None
    if style == '"':  # in which PyYAML writes an emoji as its number
        return f"- {_in_flow(items[0])}"
    return as_yaml(items, default_style=style).rstrip()


def _in_flow(content: Any) -> str:
    """JSON is YAML too, and so a task file that is JSON stays so."""
    return json.dumps(content, ensure_ascii=False)


def _entry(text: str, name: str) -> tuple[Node, Node]:
    for key, value in parse_nodes(text).value:
        if key.value == name:
            return key, value
    raise TellwhyError(f"The task takes its {name} from a YAML alias. Write them out.")


def _item(text: str, task: Task, position: int) -> tuple[Node, Node]:
    """The list of explanations, and the one at a position."""
    if position not in range(len(task.explanations)):
        raise TellwhyError(f"The task has no explanation {position + 1}.")
    _, items = _entry(text, "explanations")
    return items, items.value[position]


def _scalars(node: Node) -> Iterator[Node]:
    """The node's keys and values in the order of the text, without those that are left empty."""
    if isinstance(node, ScalarNode):
        yield from [] if _is_empty(node) else [node]
        return
    for child in node.value:
        for part in child if isinstance(child, tuple) else [child]:
            yield from _scalars(part)


def _end(text: str, node: Node) -> int:
    """Where a node's own text ends. Its mark may lie past the blank lines and comments after it."""
    if isinstance(node, ScalarNode) or node.flow_style:
        return len(text[: node.end_mark.index].rstrip())
    key, last = node.value[-1] if isinstance(node, MappingNode) else [node.value[-1]] * 2
    return _end(text, key if _is_empty(last) else last)


def _is_empty(node: Node) -> bool:
    return node.start_mark.index == node.end_mark.index


def _comments(text: str, node: Node) -> list[str]:
    """The comments between a node's keys and values."""
    scalars = list(_scalars(node))
    gaps = (text[a.end_mark.index : b.start_mark.index] for a, b in pairwise(scalars))
    return [comment for gap in gaps for comment in re.findall(r"#[^\r\n]*", gap)]


def _after(text: str, start: int, pattern: str) -> int:
    match = re.compile(pattern).match(text, start)
    return match.end() if match else start


def _with_lines(text: str, index: int, lines: str, indent: int) -> str:
    """The text with new lines under the one that holds `index`."""
    end = _after(text, index, r"[^\r\n]*")
    return _splice(text, end, end, "\n" + textwrap.indent(lines, " " * indent))


def _splice(text: str, start: int, end: int, new: str) -> str:
    return text[:start] + (new.replace("\n", "\r\n") if "\r\n" in text else new) + text[end:]
