import os
from pathlib import Path

import jax
import pytest

# Several devices, so that pmap is tested for real on any machine.
jax.config.update("jax_num_cpu_devices", 4)


@pytest.fixture(scope="session")
def real_data():
    """A folder with `mnist/` and `cifar10/` as their publishers distribute them."""
    if "ACTIVATIONS_JAX_TEST_DATA" not in os.environ:
        pytest.skip("set ACTIVATIONS_JAX_TEST_DATA to a folder with mnist/ and cifar10/")
    return Path(os.environ["ACTIVATIONS_JAX_TEST_DATA"])
