"""Whether a step fits in a device's memory."""

from typing import Any

import jax
import jax.extend.core
import psutil

from activations_jax.errors import UsageError
from activations_jax.training.task import Task


def tree_bytes(tree: Any) -> int:
    return sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(tree))


def device_memory() -> int:
    statistics = jax.local_devices()[0].memory_stats()
    return (
        statistics["bytes_limit"] if statistics else psutil.virtual_memory().total // jax.local_device_count()
    )


def require_memory(weights: int, scratch: int, data: int, task: Task) -> None:
    """Refuse a step that needs more bytes than a device has, naming what takes the most."""
    if weights + scratch + data <= device_memory():
        return
    if data > max(weights, scratch):
        fix = "data.train_size"
    elif weights > scratch:
        fix = "model.hidden or model.width"
    else:
        fix = f"train.batch_size (now {task.batch_size})"
    raise UsageError(
        f"Training needs {(weights + scratch + data) / 1e9:,.1f} GB on each device ({weights / 1e9:,.1f} for "
        f"weights, {scratch / 1e9:,.1f} for a step, {data / 1e9:,.1f} for data), and a device has "
        f"{device_memory() / 1e9:,.1f} GB. Lower {fix}."
    )
