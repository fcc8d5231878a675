"""Train classifiers from natural-language explanations.

These names are the whole public interface; modules below this one may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tellwhy.errors import TellwhyError

if TYPE_CHECKING:
    from tellwhy.pipelines.model import Model, check, evaluate, load, predict
    from tellwhy.pipelines.training import train

__all__ = ["Model", "TellwhyError", "check", "evaluate", "load", "predict", "train"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that `tellwhy --help` need not."""
    if name not in __all__:
        raise AttributeError(f"module 'tellwhy' has no attribute '{name}'")
    module = "training" if name == "train" else "model"
    return getattr(import_module(f"tellwhy.pipelines.{module}"), name)
