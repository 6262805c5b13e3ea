"""Learning amounts, such as a price or a pixel's colour."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from activations_jax.tasks.supervised import Supervised
from activations_jax.tasks.task import Model, Scored

_POWERS = {"rmse": 2, "mae": 1}  # of the error that each metric averages


class Regression(Supervised):
    def suitable_losses(self) -> Sequence[str]:
        return "squared_error", "huber"

    def suitable_metrics(self) -> Sequence[str]:
        return *_POWERS, "loss"

    def judge(self, predictions: jax.Array, targets: jax.Array) -> Scored:
        errors = predictions - self.readout.standardise(targets)
        if self.own_loss:
            origin = np.float32([self.dataset.preprocessing.target_origin or [0]])
            losses = self.own_loss(self._unstandardised(predictions) + origin, targets + origin)
        else:
            losses = (optax.huber_loss if self.loss_name == "huber" else optax.squared_error)(errors).mean(-1)
        if self.metric.name not in _POWERS:
            return Scored(losses, losses)
        # In units of the widest target, since a square in the user's units may be beyond float32.
        relative = (self._deviations / self._deviations.max()).astype(np.float32)
        return Scored(losses, (jnp.abs(errors * relative[None]) ** _POWERS[self.metric.name]).mean(-1))

    def in_users_units(self, scores: np.ndarray) -> np.ndarray:
        return scores.astype(float) * self._deviations.max() ** _POWERS.get(self.metric.name, 0)

    def constant(self) -> np.ndarray:
        if self.metric.name == "mae":
            return np.median(self.readout.standardise(self.dataset.train.targets), axis=0)
        return np.zeros(self.outputs, np.float32)

    def exhibit(self, model: Model) -> dict[str, np.ndarray]:
        if not self.dataset.picture:
            return {}
        coordinates, pixels = self.dataset.picture
        colours = self._unstandardised(np.asarray(self.readout.on_device(model, jnp.asarray(coordinates))))
        return {"picture": (255 * colours.clip(0, 1)).round().astype(np.uint8).reshape(pixels.shape)}

    def _unstandardised(self, predictions: Any) -> Any:
        mean = np.float32([self.dataset.preprocessing.target_mean])
        return predictions * np.float32(self._deviations[None]) + mean

    @property
    def _deviations(self) -> np.ndarray:
        return np.array(self.dataset.preprocessing.target_scale)
