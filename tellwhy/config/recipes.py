"""Recipes: named sets of defaults for ELV and ELV-EST. A key that the run sets always wins."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel

Defaults = Mapping[str, Any]  # nested, as in a run file
Some = TypeVar("Some", bound=BaseModel)

# Where rows are cheap to train on, or are all there is, each round chooses most of the pool anew.
BY_SHARE: Defaults = {
    "self_training": {
        "threshold": 0.0,
        "share": 0.8,
        "relabel": True,
        "rounds": 3,
        "cap": 50_000,
        "soft": False,
    }
}
# With several labels a row, the surest rows would be those with none.
BY_SHARE_OF_TAGS: Defaults = {
    "self_training": {**BY_SHARE["self_training"], "share": 1.0, "rounds": 2}
}

# `quick` for plain text. For an aspect or entities it is the keys' own defaults.
LINEAR: Defaults = {
    "predictor": {"form": "linear"},
    "em": {"iterations": 1},
}

# `thorough` for an aspect or entities is `quick` with this encoder.
BASE_ENCODER: Defaults = {
    "predictor": {
        "model": "FacebookAI/roberta-base",
        "training": {
            "learning_rate": 4e-5,
            "head_learning_rate": 1e-3,
            "accumulation": 1,
            "epochs": 3,
            "max_steps": 30_000,
        },
    }
}
# For plain text it goes through `quick`'s rounds, and then fine-tunes the encoder on their labels.
THOROUGH: Defaults = {
    "predictor": {"form": "stacked", "reads_explanations": False},
    "em": {"iterations": 1},
    "self_training": {"soft": True},
}
THOROUGH_IN_OTHER_LANGUAGES: Defaults = {"predictor": {"model": "FacebookAI/xlm-roberta-base"}}

_WHOLE = {"batch_size": 32, "frozen_layers": None}
PAPER: Defaults = {
    "predictor": {
        "model": "google-bert/bert-base-uncased",
        "form": "paper",
        "calibrate": False,
        "training": {"learning_rate": 2e-5, "head_learning_rate": 2e-5, "epochs": 3, **_WHOLE},
    },
    "generator": {
        "model": "google/flan-t5-base",
        "grounded": False,
        "training": {"learning_rate": 3e-5, "epochs": 5, **_WHOLE},
    },
    "retrieval": {"by": "text"},
    "em": {"iterations": 10, "patience": 2, "e_step_rows": None, "drop_generated": 0},
    "self_training": {
        "threshold": 0.9,
        "rounds": 10,
        "iterations": 3,
        "cap": None,
        "balance": False,
        "soft": False,
    },
}


def with_defaults(settings: Some, defaults: Defaults) -> Some:
    """The keys that were set stay, and so do those that an earlier call filled in."""
    changes = {}
    for key in defaults.keys() & type(settings).model_fields.keys():
        value = defaults[key]
        if isinstance(value, Mapping):
            changes[key] = with_defaults(getattr(settings, key), value)
        elif key not in settings.model_fields_set:
            changes[key] = value
    return settings.model_copy(update=changes)


def left_open(settings: Defaults, given: Defaults) -> dict[str, Any]:
    """The part of nested `settings` that `given` does not state."""
    found = {}
    for key, value in settings.items():
        if isinstance(value, Mapping) and isinstance(own := given.get(key, {}), Mapping):
            found[key] = left_open(value, own)
        elif key not in given:
            found[key] = value
    return {key: value for key, value in found.items() if value != {}}
