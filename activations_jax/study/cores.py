"""A CPU device for each core, so that each core can train whole runs."""

import contextlib
import os

import jax

from activations_jax.models.layers.feature_maps import cores


def use_cores(runs: int) -> None:
    """No more than there are `runs` to give them: a device without a run of its own would split a batch.

    A number of devices that the user chose stays, and so does that of a JAX that has already started.
    """
    is_chosen = jax.config.jax_num_cpu_devices > 0  # type: ignore[attr-defined]
    if is_chosen or "xla_force_host_platform_device_count" in os.environ.get("XLA_FLAGS", ""):
        return
    if jax.distributed.is_initialized():
        return  # every host must have equally many
    with contextlib.suppress(RuntimeError):
        jax.config.update("jax_num_cpu_devices", max(min(cores(), runs), 1))
