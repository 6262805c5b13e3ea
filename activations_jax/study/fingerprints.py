"""Numbers that change when a user's function or model does, and not when only its comments or its file do."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from activations_jax.functions import Activation, get
from activations_jax.models.build import ModelName, users_model
from activations_jax.models.initializers import Initializer, fixed_streams

_GRID = np.sinh(np.linspace(-7, 7, 200) + 0.0123).astype(np.float32)  # dense near 0, and out to ±550


def of_activation(activation: Activation) -> list[float]:
    """Values and gradients, at the parameters' starts and off them. Empty where the spec says it all."""
    if not activation.definition.from_user:
        return []

    def sample(x: jax.Array) -> list[jax.Array]:
        starts = {name: jnp.float32(learn.start) for name, learn in activation.learned.items()}
        moved = {name: start + 0.37 for name, start in starts.items()}
        y, pull_back = jax.vjp(lambda x, learned: activation(x, **learned), x, moved)
        return [y, *jax.tree.leaves(pull_back(jnp.cos(y))), *([activation(x)] if starts else [])]

    learning = [
        [learn.start, ("layer", "channel", "element").index(learn.per), learn.above is None, learn.above or 0]
        for learn in activation.learned.values()
    ]
    return _numbers([jax.jit(sample)(_GRID.reshape(20, 10)), learning])


def of_model(name: ModelName, input_shape: tuple[int, ...], outputs: int) -> list[float]:
    """What the model starts from, and what it computes in both modes from fixed weights and inputs."""
    model = users_model(name, get("prelu(alpha=learn(0.25, per='layer'))"), outputs)
    random = np.random.default_rng(0)
    variables = Initializer(model, input_shape, "lecun")(0)
    starts = [[leaf.size, np.abs(leaf).mean()] for leaf in jax.tree.leaves(variables)]
    # Moved off the start, where a zero weight could hide a whole branch.
    moved = jax.tree.map(
        lambda x: x + 0.02 * random.standard_normal(x.shape, np.float32), variables["params"]
    )

    def sample(variables: dict[str, Any], x: jax.Array) -> Any:
        trained, changed = model.apply(variables, x, True, mutable=True, rngs=fixed_streams())
        results = [trained, model.apply(variables, x, False), changed.get("batch_stats", {})]
        return jax.tree.map(lambda y: jnp.abs(y).reshape(len(y), -1).mean(-1)[:8], results)

    with jax.default_matmul_precision("highest"):
        x = random.standard_normal((8, *input_shape), np.float32)
        return _numbers([starts, jax.jit(sample)({**variables, "params": moved}, x)])


def _numbers(tree: Any) -> list[float]:
    values = np.concatenate([np.ravel(leaf).astype(np.float32) for leaf in jax.tree.leaves(tree)])
    return [float(f"{value:.7g}") for value in np.nan_to_num(values, nan=-1.2345e30)]  # JSON has no NaN
