"""Learning labels."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
import optax

from activations_jax.functions import identity
from activations_jax.tasks.supervised import Supervised
from activations_jax.tasks.task import Scored


class Classification(Supervised):
    def suitable_losses(self) -> Sequence[str]:
        return "softmax_cross_entropy", "sigmoid_cross_entropy", "squared_error"

    def suitable_metrics(self) -> Sequence[str]:
        metrics = "accuracy", "loss", "balanced_accuracy"
        return metrics[::-1] if self.dataset.imbalanced else metrics

    def judge(self, predictions: jax.Array, targets: jax.Array) -> Scored:
        wanted = jax.nn.one_hot(targets, self.outputs, dtype=predictions.dtype)
        match self.loss_name:
            case _ if self.own_loss:
                losses = self.own_loss(predictions, targets)
            case "softmax_cross_entropy":
                losses = -jnp.where(wanted == 1, jax.nn.log_softmax(predictions), 0).sum(-1)
            case "sigmoid_cross_entropy":
                losses = optax.sigmoid_binary_cross_entropy(predictions, wanted).sum(-1)
            case _:
                losses = optax.squared_error(predictions, wanted).sum(-1)
        return Scored(losses, predictions.argmax(-1) == targets if self.metric.is_share else losses)

    def constant(self) -> np.ndarray:
        counts = np.bincount(self.dataset.train.targets, minlength=self.outputs)
        shares = np.clip(counts / counts.sum(), 1e-7, 1 - 1e-7)
        by_loss = {
            "softmax_cross_entropy": np.log(shares),
            "sigmoid_cross_entropy": np.log(shares / (1 - shares)),
        }
        as_logits = self.own_loss and self.readout.output_activation == identity
        return by_loss.get(self.loss_name, np.log(shares) if as_logits else shares).astype(np.float32)

    def in_users_units(self, scores: np.ndarray) -> np.ndarray:
        return scores.astype(bool) if self.metric.is_share else scores

    def classes(self, split: str) -> np.ndarray:
        return getattr(self.dataset, split).targets
