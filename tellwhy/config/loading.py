"""From a run file and overrides to checked settings."""

import copy
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tellwhy.config.elv import ElvRun
from tellwhy.config.quexent import QuexentRun
from tellwhy.data.io.yaml_files import SettingsT, parse_yaml, read_mapping, validate
from tellwhy.data.task.answer_log import answers_beside
from tellwhy.errors import TellwhyError, nearest, suggest

_METHODS: dict[str, Any] = {"quexent": QuexentRun, "elv": ElvRun, "elv-est": ElvRun}


def parse_overrides(pairs: Iterable[str]) -> dict[str, Any]:
    overrides = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not (key and equals):
            raise TellwhyError(f"'{pair}' is not a setting. Write key=value, as in workers=2.")
        overrides[key] = parse_yaml(value, f"the setting '{key}'")
    return overrides


def load_run(
    source: str | Path | Mapping[str, Any], overrides: Mapping[str, Any] | None = None
) -> QuexentRun | ElvRun:
    if isinstance(source, Mapping):
        content, origin, folder = _plain(source), "the run", Path.cwd()
    else:
        content, origin, folder = read_mapping(Path(source)), str(source), Path(source).parent
        content.setdefault("answers", answers_beside(Path(source)).name)
    _override(content, overrides or {})
    if "method" not in content:
        misspelt = nearest("method", map(str, content))
        raise TellwhyError(
            f"{origin}: unknown key '{misspelt}'. Did you mean 'method'?"
            if misspelt and misspelt != "model"
            else f"{origin}: the key 'method' is missing. Choose from: {', '.join(_METHODS)}."
        )
    method = str(content["method"])
    if method not in _METHODS:
        raise TellwhyError(f"{origin}: unknown method '{method}'. {suggest(method, _METHODS)}")
    return validate(_METHODS[method], content, origin, {"folder": folder.absolute()})


def load_settings(kind: type[SettingsT], overrides: Mapping[str, Any], origin: str) -> SettingsT:
    """For a command that has no run file."""
    content: dict[str, Any] = {}
    _override(content, overrides)
    return validate(kind, content, origin, {"folder": Path.cwd()})


def _override(content: dict[str, Any], overrides: Mapping[str, Any]) -> None:
    for key, value in overrides.items():
        # A path typed on the command line is relative to where it was typed.
        typed_path = isinstance(value, str) and ("/" in value or Path(value).suffix)
        if typed_path and Path(value).exists():
            value = Path(value).absolute()
        _set(content, key, _plain(value))


def _plain(value: Any) -> Any:
    """A copy with paths as text."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value


def _set(content: dict[str, Any], dotted: str, value: Any) -> None:
    *parents, last = dotted.split(".")
    place: Any = content
    try:
        for key in parents:
            slot: Any = int(key) if isinstance(place, list) else key
            child = place[slot] if isinstance(place, list) else place.get(slot) or {}
            place[slot] = copy.copy(child)  # a YAML alias may share it with another key
            place = place[slot]
        place[int(last) if isinstance(place, list) else last] = value
    except (AttributeError, IndexError, TypeError, ValueError):
        raise TellwhyError(
            f"Cannot set '{dotted}': the run has no such place. List items count from 0."
        ) from None
