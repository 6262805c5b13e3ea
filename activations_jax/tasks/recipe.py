"""The `train.*` config keys as typed, checked arguments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from activations_jax.errors import UsageError, require, require_choice
from activations_jax.functions import Activation

MOST_DRAWN = 30_000_000  # examples in an epoch, whose batches are drawn at once


class Precision(NamedTuple):
    dtype: str  # of a model's weights and layers as it computes
    products: str  # as `jax.default_matmul_precision` names it


PRECISIONS = {
    "float32": Precision("float32", "highest"),
    "tensorfloat32": Precision("float32", "high"),
    "bfloat16": Precision("bfloat16", "default"),
}


@dataclass(frozen=True)
class TrainSettings:
    """docs/config.md describes each field. The task decides which losses and metrics there are."""

    epochs: int = 20
    batch_size: int = 64
    precision: str = "float32"
    loss: str | Callable = "auto"
    output_activation: str | Activation = "identity"
    metric: str = "auto"
    select: str = "best"
    diagnostics: bool = True
    checkpoint_seconds: float = 60.0
    steps_per_epoch: int = 100

    def __post_init__(self) -> None:
        require(self.epochs > 0, "train.epochs", self.epochs, "at least 1")
        require(
            self.batch_size >= 0, "train.batch_size", self.batch_size, "at least 1, or 0 for the full batch"
        )
        require(
            self.checkpoint_seconds >= 0, "train.checkpoint_seconds", self.checkpoint_seconds, "at least 0"
        )
        require(self.steps_per_epoch > 0, "train.steps_per_epoch", self.steps_per_epoch, "at least 1")
        require_choice("train.precision", self.precision, PRECISIONS)
        require_choice("train.select", self.select, ("best", "last"))

    def chosen(self, key: str, suitable: Sequence[str], task: str) -> str:
        """The loss or the metric. `auto` is the first that suits the task."""
        if (value := getattr(self, key)) not in ("auto", *suitable):
            choices = " or ".join([*suitable, *["FILE.py:name"] * (key == "loss")])
            raise UsageError(f"train.{key}={value} does not suit {task}. Choose {choices}.")
        return suitable[0] if value == "auto" else value

    def drawn_batch(self, task: str) -> int:
        """The batch size of a task that has no last example."""
        require(self.batch_size > 0, "train.batch_size", 0, f"at least 1, since {task} has no full batch")
        drawn = self.batch_size * self.steps_per_epoch
        key = "train.batch_size × train.steps_per_epoch"
        require(drawn <= MOST_DRAWN, key, drawn, f"at most {MOST_DRAWN:,}. Use more epochs")
        return self.batch_size
