"""Several hosts on one study. The first alone reads and writes the work folder, and tells the others."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from flax.serialization import msgpack_restore, msgpack_serialize
from jax.experimental.multihost_utils import broadcast_one_to_all

from activations_jax.errors import UsageError


def join(coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    """Join the hosts named, or with none named, the cluster that JAX detects (Slurm, a TPU pod)."""
    named = [value is not None for value in (coordinator, processes, process_id)]
    if any(named) and not all(named):
        raise UsageError("Give --coordinator, --processes and --process-id together.")
    if processes is not None and process_id not in range(processes):
        raise UsageError(f"--process-id is {process_id}, and must be from 0 to {processes - 1}.")
    try:
        jax.distributed.initialize(
            coordinator,
            processes,
            process_id,
            cluster_detection_method="deactivate" if coordinator else None,
            coordinator_bind_address=coordinator,  # JAX would listen on every interface
        )
    except ValueError as error:
        raise UsageError(
            f"Cannot join a cluster: {error} Give --coordinator, --processes and --process-id."
        ) from error


def is_first() -> bool:
    return jax.process_index() == 0


def from_first(work: Callable[[], Any]) -> Any:
    """Do `work` on the first host. Every host gets its UsageError, or its result with lists for tuples."""
    if jax.process_count() == 1:
        return work()
    content = np.zeros(0, np.uint8)
    if is_first():
        try:
            answer = {"result": _with_lists(work())}
        except UsageError as error:
            answer = {"error": str(error)}
        content = np.frombuffer(msgpack_serialize(answer), np.uint8)
    size = int(broadcast_one_to_all(np.uint32(content.size)))
    content = broadcast_one_to_all(content if is_first() else np.zeros(size, np.uint8))
    answer = msgpack_restore(np.asarray(content, np.uint8).tobytes())
    if "error" in answer:
        raise UsageError(answer["error"])
    return answer["result"]


def _with_lists(value: Any) -> Any:
    return list(map(_with_lists, value)) if isinstance(value, tuple | list) else value
