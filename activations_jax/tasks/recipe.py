"""The `train.*` config keys as typed, checked arguments."""

from dataclasses import dataclass

from activations_jax.errors import require, require_choice
from activations_jax.functions import Activation


@dataclass(frozen=True)
class TrainSettings:
    """docs/config.md describes each field. The task decides which losses and metrics there are."""

    epochs: int = 20
    batch_size: int = 64
    precision: str = "float32"
    loss: str = "auto"
    output_activation: str | Activation = "identity"
    metric: str = "auto"
    select: str = "best"
    diagnostics: bool = True
    checkpoint_seconds: float = 60.0

    def __post_init__(self) -> None:
        require(self.epochs > 0, "train.epochs", self.epochs, "at least 1")
        require(
            self.batch_size >= 0, "train.batch_size", self.batch_size, "at least 1, or 0 for the full batch"
        )
        require(
            self.checkpoint_seconds >= 0, "train.checkpoint_seconds", self.checkpoint_seconds, "at least 0"
        )
        require_choice("train.precision", self.precision, ("float32", "bfloat16"))
        require_choice("train.select", self.select, ("best", "last"))
