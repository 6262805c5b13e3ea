"""Several hosts on one study. The first alone reads and writes the work folder, and tells the others."""

import ipaddress
import logging
import re
import socket
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from flax.serialization import msgpack_restore, msgpack_serialize
from jax.experimental.multihost_utils import broadcast_one_to_all, process_allgather

from activations_jax.errors import UsageError

PIECE_BYTES = 2**26


def join(coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    """Join the hosts named, or with none named, the cluster that JAX detects (Slurm, a TPU pod)."""
    named = [value is not None for value in (coordinator, processes, process_id)]
    if any(named) and not all(named):
        raise UsageError("Give --coordinator, --processes and --process-id together.")
    if coordinator is not None and not re.fullmatch(r".+:\d+", coordinator):
        raise UsageError(f"--coordinator is {coordinator!r}, and must be HOST:PORT.")
    if processes is not None and process_id not in range(processes):
        raise UsageError(f"--process-id is {process_id}, and must be from 0 to {processes - 1}.")
    bind_address = _bind_address(coordinator) if coordinator and process_id == 0 else None
    # That service would swallow a SIGTERM that comes before the study listens for it.
    jax.config.update("jax_enable_preemption_service", False)
    try:
        jax.distributed.initialize(
            coordinator,
            processes,
            process_id,
            cluster_detection_method="deactivate" if coordinator else None,
            coordinator_bind_address=bind_address,
        )
    except ValueError as error:
        raise UsageError(
            f"Cannot join a cluster: {error} Give --coordinator, --processes and --process-id."
        ) from error


def _bind_address(coordinator: str) -> str | None:
    """Where the first host listens: only at the address given, if the others mean the same one by it."""
    host = coordinator.rpartition(":")[0].strip("[]")
    try:
        addresses = [ipaddress.ip_address(found[4][0]) for found in socket.getaddrinfo(host, None)]
    except socket.gaierror as error:
        raise UsageError(f"Cannot find {host}, which --coordinator names: {error.strerror}.") from error
    # Debian and Ubuntu give a machine's own name the address 127.0.1.1, which no other machine can reach.
    is_named = host.lower() not in ("localhost", *map(str, addresses))
    if is_named and any(address.is_loopback for address in addresses):
        logging.getLogger(__name__).warning(
            "Listening on every interface, since %s is a loopback address here. "
            "To listen on one, give its IP address as --coordinator.",
            host,
        )
        return None  # JAX's default
    return coordinator


def is_first() -> bool:
    return jax.process_index() == 0


def on_any(*conditions: bool) -> list[bool]:
    """Whether each holds on any host. All hosts must ask at the same point, and so all act alike."""
    if jax.process_count() == 1:
        return list(conditions)
    return process_allgather(np.array(conditions, np.int32)).any(axis=0).tolist()


def from_first(work: Callable[[], Any]) -> Any:
    """Do `work` on the first host. Every host gets its UsageError or OSError, or its result.

    The others get lists for its tuples.
    """
    if jax.process_count() == 1:
        return work()
    if is_first():
        try:
            result = work()
        except (UsageError, OSError) as error:
            _send({"error": str(error), "is_usage": isinstance(error, UsageError)})
            raise
        _send({"result": _with_lists(result)})
        return result
    answer = _receive()
    if "error" in answer:
        raise (UsageError if answer["is_usage"] else OSError)(answer["error"])
    return answer["result"]


def _send(answer: dict[str, Any]) -> None:
    """In pieces, the last one short. A checkpoint may outgrow a device, and its size JAX's integers."""
    content = np.frombuffer(msgpack_serialize(answer), np.uint8)
    for first in range(0, content.size + 1, PIECE_BYTES):
        piece = content[first : first + PIECE_BYTES]
        broadcast_one_to_all(np.int32(piece.size))
        if piece.size:
            broadcast_one_to_all(piece)


def _receive() -> dict[str, Any]:
    content, size = bytearray(), PIECE_BYTES
    while size == PIECE_BYTES:
        if size := int(broadcast_one_to_all(np.int32(0))):
            content += np.asarray(broadcast_one_to_all(np.zeros(size, np.uint8)), np.uint8).data
    return msgpack_restore(content)  # type: ignore[arg-type]  # bytes would be one more copy


def _with_lists(value: Any) -> Any:
    return list(map(_with_lists, value)) if isinstance(value, tuple | list) else value
