"""Train classifiers from natural-language explanations.

These names are the whole public interface; modules below this one may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tellwhy.errors import TellwhyError

if TYPE_CHECKING:
    from tellwhy.pipelines.distill.training import distill
    from tellwhy.pipelines.estimator.classifier import Classifier
    from tellwhy.pipelines.model import Model, check, evaluate, load, predict
    from tellwhy.pipelines.serving.deployment import deployment
    from tellwhy.pipelines.training import train
    from tellwhy.pipelines.tuning.searching import tune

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
    "Classifier": "estimator.classifier",
    "deployment": "serving.deployment",
    "distill": "distill.training",
    "train": "training",
    "tune": "tuning.searching",
}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    """Import on first use, so that `tellwhy --help` need not."""
    if name not in __all__:
        raise AttributeError(f"module 'tellwhy' has no attribute '{name}'")
    module = _MODULES.get(name, "model")
    return getattr(import_module(f"tellwhy.pipelines.{module}"), name)
