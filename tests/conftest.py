import os
from pathlib import Path

import jax
import pytest

# Several devices, so that pmap is tested for real on any machine.
jax.config.update("jax_num_cpu_devices", 4)


@pytest.fixture(scope="session")
def real_data():
    """A folder with `mnist/`, `cifar10/`, `shakespeare/` and `burgers/`, as published."""
    if "ACTIVATIONS_JAX_TEST_DATA" not in os.environ:
        pytest.skip("set ACTIVATIONS_JAX_TEST_DATA to a folder with the published data")
    return Path(os.environ["ACTIVATIONS_JAX_TEST_DATA"])


@pytest.fixture(scope="session", autouse=True)
def compilation_cache(tmp_path_factory):
    """Shared by the tests and their subprocesses, and kept out of the user's own."""
    folder = str(tmp_path_factory.mktemp("compiled"))
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["JAX_COMPILATION_CACHE_DIR"] = folder
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.1"
    jax.config.update("jax_compilation_cache_dir", folder)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
