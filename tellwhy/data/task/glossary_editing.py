"""Changes to the glossary in a task file's text."""

import textwrap

from tellwhy.data.io.yaml_files import as_yaml, parse_nodes, parse_yaml, validate
from tellwhy.data.task import splicing
from tellwhy.data.task.editing import task_of
from tellwhy.data.task.glossary import Glossary
from tellwhy.errors import TellwhyError


def glossary_text(text: str) -> str:
    """What stands under `glossary:`, with its comments."""
    if span := _block(text):
        return textwrap.dedent(text[slice(*span)].replace("\r\n", "\n")).strip("\n")
    content = task_of(text).glossary.model_dump(exclude_defaults=True)
    return as_yaml(content).strip() if content else ""


def set_glossary(text: str, written: str) -> str:
    content = parse_yaml(written, "The glossary") or {}
    wanted = task_of(text).model_copy(
        update={"glossary": validate(Glossary, content, "The glossary")}
    )
    if parse_nodes(text).flow_style:
        edited = splicing.with_entry(text, ["glossary"], content)
    else:
        if not _block(text):
            text = splicing.with_entry(text, ["glossary"], None)
            text = splicing.with_value(text, *splicing.entry(text, "glossary"), ":")
        start, end = _block(text) or (0, 0)
        edited = splicing.splice(text, start, end, textwrap.indent(f"\n{written}".rstrip(), "  "))
    if task_of(edited).model_dump() != wanted.model_dump():
        raise TellwhyError("The change was not made, as it would alter other parts of the task.")
    return edited


def add_to_glossary(text: str, line: str) -> str:
    """`line` is one that `tellwhy check` offers, such as `words: {debt: debt ratio}`."""
    added = parse_yaml(line if line.startswith("{") else f"{{{line}}}", "The glossary")
    for section, own in (
        validate(Glossary, added, "The glossary").model_dump(exclude_defaults=True).items()
    ):
        if isinstance(own, list):
            known = getattr(task_of(text).glossary, section)
            text = splicing.with_entry(text, ["glossary", section], [*known, *own])
        else:
            for word, meaning in own.items():
                text = splicing.with_entry(text, ["glossary", section, word], meaning)
    return text


def _block(text: str) -> tuple[int, int] | None:
    """The indented lines under `glossary:`, if it is written in that way."""
    root = parse_nodes(text)
    for key, value in () if root.flow_style else root.value:
        if key.value == "glossary" and (
            splicing.is_empty(value) or value.start_mark.line > key.start_mark.line
        ):
            start = splicing.after(text, key.end_mark.index, r"[^\r\n]*")
            return start, splicing.after(text, start, r"((\r?\n)+[ \t]+[^\r\n]*)*")
    return None
