"""activations_jax: exact activation functions, fast training and fair comparisons, in JAX."""

import importlib
from typing import TYPE_CHECKING, Any

from activations_jax import functions
from activations_jax.errors import UsageError
from activations_jax.functions import *  # noqa: F403

if TYPE_CHECKING:
    from activations_jax.analysis.check import check as check
    from activations_jax.analysis.describe import describe as describe
    from activations_jax.api import load_study as load_study
    from activations_jax.api import run_study as run_study
    from activations_jax.api import search as search
    from activations_jax.data.equations import Equation as Equation
    from activations_jax.models.activation_layer import Layer as Layer
    from activations_jax.report.curves import plot as plot
    from activations_jax.report.xor import xor as xor
    from activations_jax.study.config import default_config as default_config
    from activations_jax.study.config_files import load_config as load_config
    from activations_jax.study.statistics import compare as compare

# These load on first use, so that importing the functions costs no more than importing JAX.
_LAZY = {
    "Equation": "data.equations",
    "Layer": "models.activation_layer",
    "check": "analysis.check",
    "compare": "study.statistics",
    "default_config": "study.config",
    "describe": "analysis.describe",
    "load_config": "study.config_files",
    "load_study": "api",
    "plot": "report.curves",
    "run_study": "api",
    "search": "api",
    "xor": "report.xor",
}
__all__ = ["UsageError", *functions.__all__, *_LAZY]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__
