"""Reading YAML into pydantic models, with errors that name the file and the key."""

import re
import typing
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from tellwhy.data.io.decoding import read_text
from tellwhy.errors import TellwhyError, suggest

MAX_BYTES = 10_000_000
MAX_NODES = 1_000_000  # counted with aliases expanded
MAX_DEPTH = 50

Lines = Mapping[tuple[str, ...], int]  # by the keys and list positions that lead to an entry


class Settings(BaseModel):
    """A mapping in one of our files: unknown keys are mistakes."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


SettingsT = TypeVar("SettingsT", bound=BaseModel)


class _Loader(yaml.SafeLoader):
    """Keeps `yes`, `no`, `007`, `1:30` and dates as the text that they are in a data file.

    It is PyYAML's, as ruamel.yaml takes `{a:, b:}` for the labels `a:` and `b:`.
    """

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"the key '{key.value}' appears twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


class _Dumper(yaml.SafeDumper):
    """Quotes what either our loader or a standard one would take for something other than text."""


for _tag, _pattern in {
    "null": r"~|null|",
    "bool": r"true|false|True|False",
    "int": r"0|-?[1-9]\d*",
    "float": r"-?(0|[1-9]\d*)?(\.\d+([eE][-+]?\d+)?|(?<=\d)[eE][-+]?\d+)",
    "merge": r"<<",
}.items():
    for _kind in (_Loader, _Dumper):
        _kind.add_implicit_resolver(
            f"tag:yaml.org,2002:{_tag}", re.compile(f"^(?:{_pattern})$"), None
        )


def parse_nodes(text: str) -> Any:
    """The tree of a text that `parse_yaml` accepts. Each node knows where it stands."""
    return yaml.compose(text, _Loader)


def parse_yaml(text: str, origin: str) -> Any:
    try:
        loader = _Loader(text)
        node = loader.get_single_node()
        if node is None:
            return None
        _check_size(node, origin)
        return loader.construct_document(node)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise TellwhyError(
            f"{origin}{line}: not valid YAML: {error.problem}. "
            "Check the indentation, and quote text that holds ': ' or starts with a symbol."
        ) from None
    except yaml.YAMLError:
        raise TellwhyError(f"{origin} holds control characters. Is it the right file?") from None
    except RecursionError:
        raise TellwhyError(f"{origin} is nested more than {MAX_DEPTH} levels deep.") from None


def _check_size(root: yaml.Node, origin: str) -> None:
    pending = [(root, 1)]
    for _ in range(MAX_NODES):
        if not pending:
            return
        node, depth = pending.pop()
        if depth > MAX_DEPTH:
            raise RecursionError
        if isinstance(node, yaml.SequenceNode):
            pending += [(child, depth + 1) for child in node.value]
        elif isinstance(node, yaml.MappingNode):
            pending += [(child, depth + 1) for _, child in node.value]
    raise TellwhyError(f"{origin} expands to over {MAX_NODES:,} values. Use fewer aliases.")


def read_mapping(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TellwhyError(f"{path} is over {MAX_BYTES:,} bytes. Is it the right file?")
        content = parse_yaml(read_text(path), str(path))
    except OSError as error:
        raise TellwhyError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if content is None:
        raise TellwhyError(f"{path} is empty. See docs/reference.md for its keys.")
    if not isinstance(content, dict):
        raise TellwhyError(f"{path} must hold 'key: value' lines. See docs/reference.md.")
    return content


def lines_under(path: Path, key: str) -> Lines:
    """The line of each entry under a key, in a file that `read_mapping` has accepted."""

    def within(node: yaml.Node | None, keys: tuple[str, ...]) -> Iterator[tuple[Any, int]]:
        if isinstance(node, yaml.CollectionNode):
            for at, item in enumerate(node.value):
                first, value = item if isinstance(item, tuple) else (item, item)
                own = (*keys, str(first.value if isinstance(item, tuple) else at).strip())
                if own[0] == key:
                    yield own, first.start_mark.line + 1
                    yield from within(value, own)

    return dict(within(parse_nodes(read_text(path)), ()))


def as_yaml(content: Any, **style: Any) -> str:
    """A list or a mapping, in its own order and with no line wrapped."""
    return yaml.dump(
        content, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=MAX_BYTES, **style
    )


def write_mapping(content: dict[str, Any], path: Path) -> None:
    path.write_text(as_yaml(content), encoding="utf-8")


def one_line(content: Any) -> str:
    """A value as YAML on one line. A mapping of one key needs no braces around it."""
    text = as_yaml(content, default_flow_style=True).strip()
    return text[1:-1] if isinstance(content, dict) and len(content) == 1 else text


def validate(
    kind: type[SettingsT],
    content: Any,
    origin: str,
    context: Any = None,
    *,
    lines: Lines | None = None,
) -> SettingsT:
    try:
        return kind.model_validate(content, context=context)
    except ValidationError as error:
        problems = error.errors()
    # A misspelt key also makes the right one missing: name the misspelling.
    problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
    keys, siblings = _locate(kind, problem["loc"])
    key = ".".join(keys)
    steps = tuple(map(str, problem["loc"]))
    if line := max((n for at, n in (lines or {}).items() if steps[: len(at)] == at), default=0):
        origin += f", line {line}"
    if problem["type"] == "extra_forbidden":
        raise TellwhyError(f"{origin}: unknown key '{key}'. {suggest(keys[-1], siblings)}")
    if problem["type"] == "missing":
        raise TellwhyError(f"{origin}: the key '{key}' is missing. Add it.")
    if problem["type"] == "value_error":
        where = f"{origin}, key '{key}'" if key else origin
        raise TellwhyError(f"{where}: {problem['msg'].removeprefix('Value error, ')}")
    given = repr(problem["input"])[:80]
    raise TellwhyError(f"{origin}, key '{key}': {problem['msg']}, not {given}.")


def _locate(kind: type[BaseModel], location: Sequence[str | int]) -> tuple[list[str], list[str]]:
    """The keys in an error's location, and the keys allowed beside the last of them."""
    keys: list[str] = []
    siblings: list[str] = []
    current: type[BaseModel] | None = kind
    for step in location:
        if isinstance(step, int):
            keys.append(str(step))
        elif current is not None:  # below a leaf, steps name the members of a union
            keys.append(step)
            siblings = list(current.model_fields)
            field = current.model_fields.get(step)
            current = next(_models_in(field.annotation), None) if field else None
    return keys, siblings


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if arguments := typing.get_args(annotation):
        for argument in arguments:
            yield from _models_in(argument)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
