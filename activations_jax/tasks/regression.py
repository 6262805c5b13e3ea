"""Learning amounts, such as a price or a pixel's colour."""

from collections.abc import Sequence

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
        losses = (optax.huber_loss if self.loss_name == "huber" else optax.squared_error)(errors).mean(-1)
        if self.metric.name not in _POWERS:
            return Scored(losses, losses)
        # In units of the widest target, since a square in the user's units may be beyond float32.
        relative = (self._deviations / self._deviations.max()).astype(np.float32)
        return Scored(losses, (jnp.abs(errors * relative[None]) ** _POWERS[self.metric.name]).mean(-1))

    def in_users_units(self, scores: np.ndarray) -> np.ndarray:
        return scores.astype(float) * self._deviations.max() ** _POWERS.get(self.metric.name, 0)

    def constant(self) -> np.ndarray:
        targets = np.asarray(self.readout.standardise(self.dataset.train.targets))
        if self.metric.name == "mae":
            return np.median(targets, axis=0)
        centre = np.zeros(self.outputs, np.float32)
        if (self.metric.name, self.loss_name) == ("loss", "huber"):
            for _ in range(50):  # gradient descent, which a step of 1 keeps stable
                centre += np.clip(targets - centre, -1, 1).mean(axis=0)
        return centre

    def paint(self, model: Model) -> jax.Array:
        assert self.dataset.picture
        coordinates, pixels = self.dataset.picture
        mean = np.array([self.dataset.preprocessing.target_mean])
        colours = self.readout.predict(model, jnp.asarray(coordinates)) * self._deviations[None] + mean
        return colours.reshape(pixels.shape)

    @property
    def _deviations(self) -> np.ndarray:
        return np.array(self.dataset.preprocessing.target_scale)
