"""What a model is trained to do, and how its predictions are scored."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import optax

from activations_jax.data import Dataset, Preprocessing
from activations_jax.errors import UsageError
from activations_jax.functions import Activation, identity
from activations_jax.training.settings import LOSSES, TrainSettings


def choose_loss_and_metric(settings: TrainSettings, dataset: Dataset) -> tuple[str, str]:
    """The settings' loss and metric, with `auto` decided by the data."""
    if dataset.task == "regression":
        losses, metrics = ["squared_error"], ["rmse", "loss"]
    else:
        losses = list(LOSSES)  # the first of each is the default
        metrics = ["balanced_accuracy" if dataset.imbalanced else "accuracy", "loss"]
        metrics.append("accuracy" if dataset.imbalanced else "balanced_accuracy")
    for key, value, suitable in (("loss", settings.loss, losses), ("metric", settings.metric, metrics)):
        if value not in ("auto", *suitable):
            raise UsageError(
                f"train.{key}={value} does not suit {dataset.task}. Choose {' or '.join(suitable)}."
            )
    loss = losses[0] if settings.loss == "auto" else settings.loss
    return loss, metrics[0] if settings.metric == "auto" else settings.metric


@dataclass(frozen=True)
class Objective:
    """Predictions are a score per class, or regression targets standardised by the training split."""

    loss: str
    metric: str
    output_activation: Activation
    preprocessing: Preprocessing

    def __post_init__(self) -> None:
        if self.output_activation != identity and self.loss != "squared_error":
            raise UsageError(
                f"{self.loss} applies its own output function. Set train.loss=squared_error to use "
                f"train.output_activation={self.output_activation.spec}."
            )

    def predictions(self, outputs: jax.Array) -> jax.Array:
        if self.output_activation == identity:
            return outputs
        # The activation's range is meant in the user's units: a sigmoid keeps predictions within (0, 1).
        outputs = self.output_activation(outputs)
        return outputs if self.preprocessing.classes else self._standardise(outputs)

    def losses(self, predictions: jax.Array, targets: jax.Array) -> jax.Array:
        """One loss per example."""
        if not self.preprocessing.classes:
            return optax.squared_error(predictions, self._standardise(targets)).mean(-1)
        wanted = jax.nn.one_hot(targets, predictions.shape[-1], dtype=predictions.dtype)
        match self.loss:
            case "softmax_cross_entropy":
                return -jnp.where(wanted == 1, jax.nn.log_softmax(predictions), 0).sum(-1)
            case "sigmoid_cross_entropy":
                return optax.sigmoid_binary_cross_entropy(predictions, wanted).sum(-1)
        return optax.squared_error(predictions, wanted).sum(-1)

    def constant(self, train_targets: np.ndarray) -> np.ndarray:
        """The best prediction that ignores the input."""
        if not self.preprocessing.classes:
            return np.zeros(train_targets.shape[1], np.float32)
        counts = np.bincount(train_targets, minlength=len(self.preprocessing.classes))
        shares = np.clip(counts / counts.sum(), 1e-7, 1 - 1e-7)
        by_loss = {
            "softmax_cross_entropy": np.log(shares),
            "sigmoid_cross_entropy": np.log(shares / (1 - shares)),
        }
        return by_loss.get(self.loss, shares).astype(np.float32)

    def example_scores(self, predictions: np.ndarray, losses: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """What each example adds to the metric: right or wrong, its loss, or its squared error."""
        if self.metric == "loss":
            return losses
        if self.metric == "rmse":
            return np.square(self.preprocessing.unscaled(predictions) - targets).mean(-1)
        return predictions.argmax(-1) == targets

    def score(self, example_scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The metric over the last axis."""
        weights = 1 / np.bincount(targets)[targets] if self.metric == "balanced_accuracy" else None
        mean = np.average(example_scores.astype(float), axis=-1, weights=weights)
        return np.sqrt(mean) if self.metric == "rmse" else mean

    def _standardise(self, values: jax.Array) -> jax.Array:
        mean = np.array([self.preprocessing.target_mean], np.float32)
        return (values - mean) / np.array([self.preprocessing.target_scale], np.float32)
