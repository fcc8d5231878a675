"""Train classifiers from natural-language explanations.

These names are the whole public interface; modules below this one may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tellwhy.errors import TellwhyError

if TYPE_CHECKING:
    from tellwhy.api.classifier import Classifier
    from tellwhy.api.model import Model, check, evaluate, load, predict
    from tellwhy.api.runs import distill, train, tune
    from tellwhy.apps.serve.deployment import deployment

__all__ = [
    "Classifier",
    "Model",
    "TellwhyError",
    "check",
    "deployment",
    "distill",
    "evaluate",
    "load",
    "predict",
    "train",
    "tune",
]

_MODULES = {
    "Classifier": "api.classifier",
    "deployment": "apps.serve.deployment",
    **dict.fromkeys(("distill", "train", "tune"), "api.runs"),
}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    """Import on first use, so that `tellwhy --help` need not."""
    if name not in __all__:
        raise AttributeError(f"module 'tellwhy' has no attribute '{name}'")
    module = _MODULES.get(name, "api.model")
    return getattr(import_module(f"tellwhy.{module}"), name)
