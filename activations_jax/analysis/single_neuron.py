"""Can a single neuron, f(w₁x₁ + w₂x₂ + b), learn XOR by gradient descent?"""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import optax

from activations_jax.analysis.analysis_device import on_analysis_device
from activations_jax.analysis.sampling import tracing
from activations_jax.errors import UsageError
from activations_jax.functions import Activation, get

INPUTS = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]], np.float32)
LABELS = np.array([-1, 1, 1, -1], np.float32)
STARTS = 100
STEPS = 1000
LEARNING_RATE = 0.05


@dataclass(frozen=True)
class XorFit:
    """The trained neurons of one activation, a row for each random start."""

    activation: Activation
    weights: np.ndarray  # w₁, w₂ and b
    outputs: np.ndarray  # for each of INPUTS

    @property
    def correct(self) -> np.ndarray:
        """How many of the four inputs each neuron classifies rightly, by output > 0."""
        return (np.isfinite(self.outputs) & ((self.outputs > 0) == (LABELS > 0))).sum(axis=1)

    @property
    def solved(self) -> float:
        """The share of starts that get all four right."""
        return float(np.mean(self.correct == len(LABELS)))

    @property
    def best(self) -> int:
        """The start with the most right answers, and among those the least squared error."""
        errors = np.square(self.outputs.astype(np.float64) - LABELS).mean(axis=1)
        return int(np.lexsort((errors, -self.correct))[0])


def fit_xor(spec: str | Activation, seed: int = 0) -> XorFit:
    """Trains from unit normal starts, the same for every activation, with Adam on the squared error.

    Only the weights and the bias are trained: the activation's own parameters stay at their starting values.
    """
    activation = get(spec)
    if not activation.elementwise:
        raise UsageError(
            f"{activation.spec} works over an axis, so a single neuron cannot use it. "
            "Choose an element-wise function, such as gcu."
        )
    optimizer = optax.adam(LEARNING_RATE)

    def neurons(weights: jax.Array) -> jax.Array:
        return activation(
            weights[:, :1] * INPUTS[None, :, 0] + weights[:, 1:2] * INPUTS[None, :, 1] + weights[:, 2:]
        )

    def loss(weights: jax.Array) -> jax.Array:
        # Adam treats each number apart, so a sum over the starts trains each as if it were alone.
        return jnp.square(neurons(weights) - LABELS[None]).mean(axis=1).sum()

    def step(_: int, carry: tuple) -> tuple:
        weights, state = carry
        updates, state = optimizer.update(jax.grad(loss)(weights), state)
        return optax.apply_updates(weights, updates), state

    @jax.jit
    def train(weights: jax.Array) -> tuple[jax.Array, jax.Array]:
        weights, _ = jax.lax.fori_loop(0, STEPS, step, (weights, optimizer.init(weights)))
        return weights, neurons(weights)

    with on_analysis_device(), tracing(activation):
        weights, outputs = train(np.random.default_rng(seed).standard_normal((STARTS, 3), np.float32))
    return XorFit(activation, np.asarray(weights), np.asarray(outputs))
