"""The `data.*` config keys as typed, checked arguments."""

import dataclasses
from pathlib import Path
from typing import Any

import pandas as pd

from activations_jax.data.equations import Equation
from activations_jax.errors import UsageError, require, require_choice

EMBEDDED = ("digits", "photograph")
PUBLISHED = ("mnist", "fashion_mnist", "cifar10", "cifar100")
_CHOICES = {
    "task": ("auto", "classification", "regression"),
    "validation_from": ("random", "first", "last"),
    "normalize": ("standard", "unit", "symmetric", "per_image", "none"),
}


@dataclasses.dataclass(frozen=True)
class DataSettings:
    """Which data to read, and how to split and scale it. docs/data.md describes each field."""

    name: str | Equation = "digits"
    path: str | pd.DataFrame = ""
    target: str = ""
    ignore: tuple[str, ...] = ()
    task: str = "auto"
    train_size: int = 0
    validation_size: int = 0
    validation_from: str = "random"
    normalize: str = "standard"
    image_size: int = 0
    augment: bool = False  # applied by the training loop
    group: str = "auto"
    order: str = "auto"
    categorical: tuple[str, ...] = ()
    context: int = 64

    def __post_init__(self) -> None:
        for key, choices in _CHOICES.items():
            require_choice(f"data.{key}", getattr(self, key), choices)
        for key in ("train_size", "validation_size", "image_size"):
            value = getattr(self, key)
            if not isinstance(value, int) or value < 0:
                raise UsageError(f"data.{key} is {value!r}. Give a whole number, or 0 for the default.")
        require(self.context > 0, "data.context", self.context, "at least 1")
        if isinstance(self.path, pd.DataFrame):
            require(self.name == "file", "data.name", self.name, "file when data.path is a DataFrame")
        elif self.name in EMBEDDED and self.path:
            raise UsageError(
                f"data.path is set, but {self.name} is built in and reads no file. "
                f"Set data.name to file, or to one of {', '.join(PUBLISHED)}."
            )

    @property
    def path_text(self) -> str:
        return "DataFrame" if isinstance(self.path, pd.DataFrame) else str(self.path)

    def existing_path(self) -> Path:
        if not (path := Path(self.path_text).expanduser()).exists():
            raise UsageError(f"data.path is {path}, which does not exist.")
        return path

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DataSettings) and self._comparable() == other._comparable()

    def __hash__(self) -> int:
        return hash(self._comparable())

    def _comparable(self) -> tuple[Any, ...]:
        """A DataFrame's == gives a DataFrame, so here it equals only itself."""
        return tuple(id(value) if isinstance(value, pd.DataFrame) else value for value in vars(self).values())
