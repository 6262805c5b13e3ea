import jax
import pytest


@pytest.fixture(autouse=True)
def strict_promotion():
    """Users who turn on JAX's strict modes must be able to use every function."""
    with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        yield
