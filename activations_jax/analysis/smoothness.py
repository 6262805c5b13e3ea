"""How many derivatives an activation has, as autodiff sees them."""

import jax
import jax.numpy as jnp
import numpy as np

from activations_jax.analysis.analysis_device import in_float64
from activations_jax.analysis.gains import own_scale
from activations_jax.analysis.sampling import on_rows, remembered
from activations_jax.functions import Activation

_POINTS, _FEATURES = 8001, 12
_ORDINALS = ("value", "slope", "second derivative", "third derivative", "fourth derivative")
HIGHEST_ORDER = len(_ORDINALS) - 1


@remembered
def lack_of_smoothness(activation: Activation, order: int) -> str | None:
    """Why a network of this activation has no true derivative of that order, if it has none."""
    steps = np.linspace(-8, 8, _POINTS) + 1e-4
    sampled = _derivatives_along_a_line(activation, steps, order)
    if order > 1 and np.abs(sampled[2]).max() <= 1e-12 * np.abs(sampled[1]).max():
        return "its second derivative is zero"
    width = steps[1] - steps[0]
    for name, values, slopes in zip(_ORDINALS, sampled, sampled[1:], strict=False):
        # Where it is continuous, a step changes it by no more than the slopes at its ends account for.
        explained = 2 * width * np.maximum(np.abs(slopes[1:]), np.abs(slopes[:-1]))
        if (np.abs(np.diff(values)) > explained + width * np.abs(values).max(initial=0) / 4).any():
            return f"its {name} jumps"
    return None


def _derivatives_along_a_line(activation: Activation, steps: np.ndarray, order: int) -> np.ndarray:
    """(order + 1, steps). For a function over an axis, the line runs obliquely through its vectors."""
    random = np.random.default_rng(0)
    direction, offset = random.standard_normal((2, 1, _FEATURES))
    if activation.elementwise:
        direction, offset = np.full((1, 1), own_scale(activation)), np.zeros((1, 1))

    def value(step: jax.Array) -> jax.Array:
        outputs = on_rows(activation)(step * direction + offset).ravel()
        return outputs @ np.linspace(1, 2, outputs.size)

    derivatives = [value]
    for _ in range(order):
        derivatives.append(jax.grad(derivatives[-1]))
    with in_float64():
        return np.asarray(jax.jit(lambda x: jnp.stack([jax.vmap(each)(x) for each in derivatives]))(steps))
