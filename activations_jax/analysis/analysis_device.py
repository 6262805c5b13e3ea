"""Where a function is analysed: on the CPU, since a TPU's float64 has only the range of float32."""

import contextlib
from collections.abc import Iterator
from typing import Any

import jax

from activations_jax.errors import UsageError


def analysis_devices() -> list[Any]:
    """This host's CPU devices. Where JAX_PLATFORMS has ruled those out, a GPU's float64 is as good."""
    with contextlib.suppress(RuntimeError):
        return jax.local_devices(backend="cpu")
    if jax.default_backend() != "gpu":
        raise UsageError(
            "Activations are analysed in float64 on the CPU, which JAX_PLATFORMS leaves out. "
            f"Set JAX_PLATFORMS={jax.default_backend()},cpu."
        )
    return jax.local_devices()


@contextlib.contextmanager
def on_analysis_device() -> Iterator[None]:
    with jax.default_device(analysis_devices()[0]):
        yield


@contextlib.contextmanager
def in_float64() -> Iterator[None]:
    with on_analysis_device(), jax.enable_x64(True):
        yield
