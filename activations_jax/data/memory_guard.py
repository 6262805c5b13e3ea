"""A refusal before reading, in place of a machine that swaps or a process that is killed."""

import psutil

from activations_jax.errors import UsageError


def free_memory() -> int:
    return psutil.virtual_memory().available


def require_memory(needed: int, what: str, fix: str) -> None:
    available = free_memory()
    if needed > available:
        raise UsageError(
            f"Reading {what} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and {available / 1e9:,.1f} GB is free. {fix}"
        )
