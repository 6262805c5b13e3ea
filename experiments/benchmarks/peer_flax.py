"""Plain Flax, as in its examples: stock layers, and a jitted step in a Python loop."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from cases import MOMENTUM, RATE, chosen_case
from timing import time_peer

case = chosen_case()
images, labels = map(jnp.asarray, case.data(case.steps * case.batch))
activation = {"relu": nn.relu, "mish": jax.nn.mish, "gcu": lambda x: x * jnp.cos(x)}[case.activation]
optimizer = optax.adam(RATE) if case.whole_study else optax.sgd(RATE, MOMENTUM)


def conv(x, channels, size, stride):
    padding = "VALID" if size == 11 else "SAME"
    return nn.Conv(channels, (size, size), stride, padding, use_bias=not case.norm, dtype=case.precision)(x)


def norm(x):
    return nn.BatchNorm(use_running_average=False, dtype=case.precision)(x)


def block(x, channels, stride):
    residual = norm(conv(activation(norm(conv(x, channels, 3, stride))), channels, 3, 1))
    shortcut = x if stride == 1 else jnp.pad(x[:, ::2, ::2], [(0, 0)] * 3 + [(0, x.shape[-1])])
    return activation(residual + shortcut)


LAYERS = {
    "conv": conv,
    "block": block,
    "activation": activation,
    "norm": norm,
    "pool": lambda x, size: nn.max_pool(x, (size, size), (2, 2)),
    "resize": lambda x, side: jax.image.resize(x, (len(x), side, side, x.shape[-1]), "bilinear"),
    "average": lambda x: x.mean((1, 2)),
    "flatten": lambda x: x.reshape(len(x), -1),
    "dense": lambda x, size: nn.Dense(size, dtype=case.precision)(x),
    "dropout": lambda x, rate: nn.Dropout(rate, deterministic=False)(x),
}


class Network(nn.Module):
    @nn.compact
    def __call__(self, x):
        for kind, *sizes in case.layers():
            x = LAYERS[kind](x, *sizes)
        return x


def augment(image, key):
    margin = case.side // 8
    row, column, flip = jax.random.randint(key, (3,), 0, np.array([2 * margin + 1, 2 * margin + 1, 2]))
    padded = jnp.pad(jnp.where(flip, image[:, ::-1], image), [(margin, margin), (margin, margin), (0, 0)])
    return jax.lax.dynamic_slice(padded, (row, column, 0), image.shape)


@jax.jit
def start(key):
    statistics = Network().init({"params": key, "dropout": key}, images[:1] / 255)
    parameters = statistics.pop("params")
    return parameters, statistics, optimizer.init(parameters), key


@functools.partial(jax.jit, donate_argnums=0)
def step(state, images, labels, rows):
    parameters, statistics, optimizer_state, key = state
    key, dropout_key, augment_key = jax.random.split(key, 3)
    x = (
        jax.vmap(augment)(images[rows], jax.random.split(augment_key, len(rows)))
        if case.augment
        else images[rows]
    )

    def loss(parameters):
        variables = {"params": parameters, **statistics}
        logits, changed = Network().apply(
            variables, x / 255, mutable=list(statistics), rngs={"dropout": dropout_key}
        )
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels[rows]).mean(), changed

    gradients, statistics = jax.grad(loss, has_aux=True)(parameters)
    updates, optimizer_state = optimizer.update(gradients, optimizer_state)
    return optax.apply_updates(parameters, updates), statistics, optimizer_state, key


def new_run(seed):
    state, random = start(jax.random.key(seed)), np.random.default_rng(seed)

    def take_steps(first, last):
        nonlocal state
        for rows in random.permutation(len(images)).reshape(-1, case.batch)[first:last]:
            state = step(state, images, labels, rows)
        jax.block_until_ready(state)

    return take_steps


time_peer(case, new_run)
