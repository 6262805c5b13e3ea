"""Numbers that change when a user's function, model, loss or equation does.

Comments and the hardware leave them alone. Values and gradients are sampled densely, in float64 on the CPU.
Only means over stretches of them are kept.
"""

import contextlib
import math
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from activations_jax.analysis.analysis_device import in_float64
from activations_jax.functions import Activation, get
from activations_jax.models.build import LayerMaker, ModelName, users_model
from activations_jax.models.initializers import Variables
from activations_jax.models.seeds import fixed_streams, seed_key
from activations_jax.study.record import Fingerprint
from activations_jax.tasks import Task

POINTS, STRETCHES = 2**18, 64
_PROBE = "prelu(alpha=learn(0.25, per='layer'))"  # the activation with which a model is sampled


def of_activation(activation: Activation) -> Fingerprint:
    """At the parameters' starts and off them, from −11,000 to 11,000, in steps of 10⁻⁴ near 0."""
    if not activation.definition.from_user and ".py:" not in activation.spec:
        return Fingerprint()
    x = np.sinh(np.linspace(-10, 10, POINTS) + 0.0123)
    if not activation.elementwise:  # its vectors should not be of all but equal numbers
        x = x.reshape(16, -1).T.ravel()

    def sample(x: jax.Array) -> list[jax.Array]:
        moved = {name: jnp.full_like(x, learn.start + 0.37) for name, learn in activation.learned.items()}
        y, pull_back = jax.vjp(lambda x, learned: activation(x, **learned), x, moved)
        others = [activation(x)] * bool(moved) + (
            [activation(x, key=seed_key(0))] if activation.random else []
        )
        return [y, *jax.tree.leaves(pull_back(_weights(y))), *others]

    with in_float64():
        sampled = jax.jit(sample)(x.reshape(-1, 16))
    return _fingerprint([*(_means(each, STRETCHES) for each in sampled), learning(activation)])


def learning(activation: Activation) -> list[list[float]]:
    return [
        [learn.start, ("layer", "channel", "element").index(learn.per), learn.above is None, learn.above or 0]
        for learn in activation.learned.values()
    ]


def of_model(name: ModelName, one_input: np.ndarray, outputs: int) -> Fingerprint:
    """What the model starts from, and its outputs and gradients in both modes from fixed arguments."""
    model = probed_model(name, outputs)

    def sample(variables: Variables, x: jax.Array) -> Any:
        def trained(parameters: Variables) -> Any:
            y, changed = model.apply(variables | parameters, x, True, mutable=True, rngs=fixed_streams())
            return (y * _weights(y)).sum(), (y, changed.get("batch_stats", {}))

        return jax.grad(trained, has_aux=True)({"params": variables["params"]}), model.apply(
            variables, x, False
        )

    with in_float64():
        starts = jax.device_get(jax.jit(lambda key: model.init(key, one_input, False))(seed_key(0)))
        try:
            sampled = jax.jit(sample)(*fixed_arguments(starts, one_input, np.float64))
        except TypeError:  # a scan whose carry the model starts in float32
            sampled = jax.jit(sample)(*fixed_arguments(starts, one_input, np.float32))
    sizes = [leaf.size for leaf in jax.tree.leaves(starts)]
    summaries = [[_means(np.abs(leaf), 1), _means(leaf, 1)] for leaf in jax.tree.leaves((starts, sampled))]
    return _fingerprint([sizes, summaries])


def of_task(task: Task) -> Fingerprint:
    with in_float64():
        return _fingerprint([_means(each, STRETCHES) for each in jax.tree.leaves(task.sample_code())])


def takes_indices(name: ModelName, shape: tuple[int, ...], outputs: int) -> bool:
    """Whether a model looks its inputs up, as token ids: it refuses fractions, or has no slope in them."""
    model = probed_model(name, outputs)

    def total(variables: Variables, x: jax.Array) -> jax.Array:
        return jnp.sin(jnp.asarray(model.apply(variables, x, False))).sum()

    def slopes(dtype: type) -> jax.Array:
        one_input: np.ndarray = np.zeros((1, *shape), dtype)
        starts = jax.device_get(jax.jit(lambda key: model.init(key, one_input, False))(seed_key(0)))
        variables, x = fixed_arguments(starts, one_input, np.float32)
        return jax.jit(jax.grad(lambda x: total(variables, x.astype(dtype))))(x.astype(np.float32))

    for dtype in (np.float32, np.int32):
        with contextlib.suppress(Exception):  # a model that fails on both is refused when it is built
            return not slopes(dtype).any()
    return False


def probed_model(name: ModelName, outputs: int) -> nn.Module:
    return users_model(name, LayerMaker(get(_PROBE)), outputs)


def fixed_arguments(starts: Variables, one_input: np.ndarray, dtype: type) -> tuple[Variables, np.ndarray]:
    """Weights off the start, where a zero could hide a whole branch, and eight inputs."""
    random = np.random.RandomState(0)  # which promises the same stream in every NumPy version

    def weights(leaf: np.ndarray) -> np.ndarray:
        draws = random.standard_normal(leaf.shape)
        return (draws / math.sqrt(leaf.size / leaf.shape[-1]) if leaf.ndim > 1 else 0.5 + draws / 8).astype(
            dtype
        )

    x = random.standard_normal((8, *one_input.shape[1:]))
    x = x.astype(dtype) if one_input.dtype.kind == "f" else (x > 0).astype(one_input.dtype)
    return {**starts, "params": jax.tree.map(weights, starts["params"])}, x


def _weights(y: jax.Array) -> np.ndarray:
    """Uneven, so that a gradient through softmax does not vanish."""
    return (1 + np.sin(np.arange(y.size)) / 2).reshape(y.shape).astype(y.dtype)


def _means(values: Any, stretches: int) -> np.ndarray:
    """Large values are compressed first, so that they drown no change among small ones."""
    values = np.nan_to_num(np.arcsinh(np.asarray(values, float).ravel()), nan=-1234, posinf=999, neginf=-999)
    return np.array([stretch.mean() for stretch in np.array_split(values, min(stretches, values.size) or 1)])


def _fingerprint(tree: Any) -> Fingerprint:
    return Fingerprint(
        tuple(float(f"{value:.9g}") for leaf in jax.tree.leaves(tree) for value in np.ravel(leaf))
    )
