"""A seed as a key of JAX's."""

from typing import Any

import jax
import numpy as np


def seed_words(seed: int) -> np.ndarray:
    """What a seed's key holds, as a checkpoint can keep it."""
    return np.array([0, seed], np.uint32)


def as_key(words: Any) -> jax.Array:
    """Of one generator, so that JAX's choice of a default changes no result."""
    return jax.random.wrap_key_data(words, impl="threefry2x32")


def seed_key(seed: int) -> jax.Array:
    return as_key(seed_words(seed))


def fixed_streams() -> dict[str, Any]:
    """Random numbers for a pass in training mode that trains nothing."""
    return {"dropout": seed_key(0)}
