"""Changes to a YAML text that leave its comments and all its other lines as they are.

A new value is spliced into the text, as even ruamel.yaml's round trip indents and wraps the file
anew, and drops the comments around an item that is removed.
"""

import json
import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from yaml import MappingNode, ScalarNode, SequenceNode

from tellwhy.data.io.yaml_files import as_yaml, parse_nodes
from tellwhy.errors import TellwhyError

Node = Any  # a scalar, a sequence or a mapping, whose attributes differ


def in_block(items: list[Any], style: str | None = None) -> str:
    """The items, each after a dash. A sentence is put in the quotes that `style` names."""
    style = style if isinstance(items[0], str) else None
    if style == '"':  # in which PyYAML writes an emoji as its number
        return f"- {in_flow(items[0])}"
    return as_yaml(items, default_style=style).rstrip()


def in_flow(content: Any) -> str:
    """JSON is YAML too, and so a task file that is JSON stays so."""
    return json.dumps(content, ensure_ascii=False)


def entry(text: str, name: str) -> tuple[Node, Node]:
    for key, value in parse_nodes(text).value:
        if key.value == name:
            return key, value
    raise TellwhyError(f"The task takes its {name} from a YAML alias. Write them out.")


def _scalars(node: Node) -> Iterator[Node]:
    """The node's keys and values in the order of the text, without those that are left empty."""
    if isinstance(node, ScalarNode):
        yield from [] if is_empty(node) else [node]
        return
    for child in node.value:
        for part in child if isinstance(child, tuple) else [child]:
            yield from _scalars(part)


def end_of(text: str, node: Node) -> int:
    """Where a node's own text ends. Its mark may lie past the blank lines and comments after it."""
    if isinstance(node, ScalarNode) or node.flow_style:
        return len(text[: node.end_mark.index].rstrip())
    key, last = node.value[-1] if isinstance(node, MappingNode) else [node.value[-1]] * 2
    return end_of(text, key if is_empty(last) else last)


def is_empty(node: Node) -> bool:
    return node.start_mark.index == node.end_mark.index


def comments_in(text: str, node: Node) -> list[str]:
    """The comments between a node's keys and values."""
    scalars = list(_scalars(node))
    gaps = (text[a.end_mark.index : b.start_mark.index] for a, b in pairwise(scalars))
    return [comment for gap in gaps for comment in re.findall(r"#[^\r\n]*", gap)]


def after(text: str, start: int, pattern: str) -> int:
    match = re.compile(pattern).match(text, start)
    return match.end() if match else start


def with_lines(text: str, index: int, lines: str, indent: int) -> str:
    """The text with new lines under the one that holds `index`."""
    end = after(text, index, r"[^\r\n]*")
    return splice(text, end, end, "\n" + textwrap.indent(lines, " " * indent))


def splice(text: str, start: int, end: int, new: str) -> str:
    return text[:start] + (new.replace("\n", "\r\n") if "\r\n" in text else new) + text[end:]


def with_value(text: str, key: Node, value: Node, written: str) -> str:
    """The text with `written` in place of a key's colon and value."""
    start = end_of(text, key)
    end = after(text, start, "( *:)?") if is_empty(value) else end_of(text, value)
    comments = re.findall(r" *#[^\r\n]*", text[start : min(end, value.start_mark.index)])
    return splice(text, start, end, written + "".join(comments))


def without_item(text: str, holder: Node, item: Node) -> str:
    """The text without an item of a list, or an entry of a mapping. Its comments stay."""
    first, last = item if isinstance(item, tuple) else (item, item)
    start, end = first.start_mark.index, end_of(text, first if is_empty(last) else last)
    end = after(text, end, "( *:)?") if is_empty(last) else end
    if holder.flow_style:
        if item is holder.value[-1] and holder.value[1:]:  # JSON allows no comma after the last
            start = len(re.sub(r",\s*$", "", text[:start]))
        return text[:start] + text[after(text, end, r"(\s*, *)?") :]
    start, end = start if first is not last else text.rindex("-", 0, start), after(text, end, " *")
    kept = [*comments_in(text, last), text[end : after(text, end, r"[^\r\n]*")]]
    indent = holder.start_mark.column
    lines = "".join(f"{' ' * indent}{line}\n" for line in kept if line)
    return splice(text, start - indent, after(text, end, r".*\n?"), lines)


def with_entry(text: str, keys: Sequence[str], content: Any) -> str:
    """The text with `content` under these keys, of which any may be new."""
    holder, (name, *rest) = parse_nodes(text), keys
    write = in_flow if holder.flow_style else on_one_line
    while found := next((pair for pair in holder.value if pair[0].value == name), None):
        if not (rest and isinstance(found[1], MappingNode) and found[1].value):
            return with_value(text, found[0], found[1], f": {write(_under(rest, content))}")
        holder, (name, *rest) = found[1], rest
    return with_item(text, holder, f"{write(name)}: {write(_under(rest, content))}")


def with_item(text: str, holder: Node, written: str) -> str:
    """The text with one more item at the end of a list, or entry at the end of a mapping."""
    if holder.flow_style:
        end = len(text[: holder.end_mark.index - 1].rstrip().removesuffix(","))
        return splice(text, end, end, f", {written}")
    dash = "- " * isinstance(holder, SequenceNode)
    return with_lines(text, end_of(text, holder), dash + written, holder.start_mark.column)


def on_one_line(content: Any) -> str:
    return as_yaml([content], default_flow_style=True).strip()[1:-1]


def _under(keys: Sequence[str], content: Any) -> Any:
    return {keys[0]: _under(keys[1:], content)} if keys else content
