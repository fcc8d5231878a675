"""Adding, renaming and merging the labels in a task file's text."""

from collections.abc import Sequence

from yaml import MappingNode, ScalarNode

from tellwhy.data.io.yaml_files import parse_nodes
from tellwhy.data.task import splicing
from tellwhy.data.task.definition import Task, label_key
from tellwhy.data.task.editing import set_description, task_of
from tellwhy.data.task.splicing import Node
from tellwhy.errors import TellwhyError


def add_label(text: str, name: str) -> str:
    task, (_, holder) = task_of(text), splicing.entry(text, "labels")
    if (taken := task.index_of(name)) is not None:
        is_old = label_key(name) in map(label_key, task.renamed)
        advice = (
            " To part them again, delete its entry under 'renamed' in the task's file." * is_old
        )
        raise TellwhyError(f"'{name}' already names the label '{task.classes[taken]}'.{advice}")
    written = _written(text, name)
    if isinstance(holder, MappingNode):
        written += ": null" if holder.flow_style else ":"
    return _checked(splicing.with_item(text, holder, written), [*task.classes, name])


def rename_label(text: str, old: str, new: str) -> str:
    """The text with a label under a new name, or merged into the label that has that name.

    `renamed` gains the old name, so that the answers follow.
    """
    task, (_, holder) = task_of(text), splicing.entry(text, "labels")
    if (at := task.index_of(old)) is None:
        raise TellwhyError(f"The task no longer has the label '{old}'.")
    wanted, item = list(task.classes), holder.value[at]
    into = task.index_of(new) if label_key(new) in map(label_key, wanted) else None
    if into in (None, at):
        node, wanted[at] = _name_in(item), new
        end = splicing.end_of(text, node)
        edited = splicing.splice(text, node.start_mark.index, end, _written(text, new))
    else:
        edited = splicing.without_item(text, holder, item)
        del wanted[at]
    if into != at:
        edited = _with_renamed(edited, task, str(task.classes[at]), new)
    edited, told = _checked(edited, wanted), list(task.labels.values())
    if into not in (None, at) and told[at]:
        return set_description(edited, new, f"{told[into or 0] or ''} {told[at]}")
    return edited


def _with_renamed(text: str, task: Task, old: str, new: str) -> str:
    if label_key(new) not in map(label_key, task.renamed):
        return splicing.with_entry(text, ["renamed", old], new)
    if task.index_of(new) != task.index_of(old):
        raise TellwhyError(f"'{new}' is an old name of another label. Choose a new one.")
    kept = {name: to for name, to in task.renamed.items() if label_key(name) != label_key(new)}
    return splicing.with_entry(text, ["renamed"], kept | {old: new})


def _name_in(item: Node) -> Node:
    """An item is a name, or has it first: `name: description` or `[name, description]`."""
    if isinstance(item, ScalarNode):
        return item
    return _name_in(item[0] if isinstance(item, tuple) else item.value[0])


def _written(text: str, name: str) -> str:
    return (splicing.in_flow if parse_nodes(text).flow_style else splicing.on_one_line)(name)


def _checked(text: str, labels: Sequence[object]) -> str:
    if list(map(str, task_of(text).classes)) != list(map(str, labels)):
        raise TellwhyError("The change was not made, as it would alter other labels.")
    return text
