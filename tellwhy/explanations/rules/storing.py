"""Conditions, and dataclasses that hold them, to and from JSON.

The names of classes and fields are part of the saved format.
"""

from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from typing import Any, get_args

import numpy as np

from tellwhy.explanations.rules.conditions import Condition
from tellwhy.explanations.rules.terms import Term

_KINDS = {kind.__name__: kind for kind in get_args(Condition | Term) if kind not in (int, float)}


def to_json(value: Any) -> Any:
    if is_dataclass(value):
        own = ((field, getattr(value, field.name)) for field in fields(value))
        stated = {f.name: to_json(v) for f, v in own if f.default is MISSING or v != f.default}
        return {"is": type(value).__name__, **stated}
    if isinstance(value, tuple | list):
        return [to_json(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def from_json(content: Any, *others: type) -> Any:
    """Makes only conditions, terms and the `others`."""
    kinds: Mapping[str, Any] = _KINDS | {kind.__name__: kind for kind in others}

    def made(part: Any) -> Any:
        if isinstance(part, dict):
            return kinds[part["is"]](**{k: made(v) for k, v in part.items() if k != "is"})
        return tuple(map(made, part)) if isinstance(part, list) else part

    return made(content)
