import jax
import jax.numpy as jnp
from jax import Array


def sin_cos(x: Array) -> tuple[Array, Array]:
    return jnp.sin(x), jnp.cos(x)


def inverse_tangent(x: Array) -> Array:
    return jnp.arctan(x)


def normal_pdf(x: Array) -> Array:
    return jnp.exp(-0.5 * x * x) * 0.3989422804014327


def normal_cdf(x: Array) -> Array:
    return 0.5 * jax.lax.erfc(x * -(0.5**0.5))
