"""The functions of JAX itself that compute the same as one of ours."""

from functools import partial

import jax
import jax.numpy as jnp

from activations_jax import functions

PEERS = {name: getattr(jax.nn, name) for name in functions.names() if hasattr(jax.nn, name)} | {
    "gelu": partial(jax.nn.gelu, approximate=False),
    "gelu_tanh": partial(jax.nn.gelu, approximate=True),
    "softsign": jax.nn.soft_sign,
    "arctan": jnp.arctan,
}
