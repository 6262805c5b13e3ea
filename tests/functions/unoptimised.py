"""A fixture for modules that compile many programs to run each once. Importing it turns it on."""

import jax
import pytest


@pytest.fixture(scope="module", autouse=True)
def quick_compilation():
    """The tests of the numerical contract do without this, so the optimised code is tested there."""
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)
    jax.clear_caches()
