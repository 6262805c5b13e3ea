"""A refusal before reading, in place of a machine that swaps or a process that is killed."""

import contextlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from activations_jax.errors import UsageError

PROCESS = Path("/proc/self")
_EXHAUSTED = re.compile("RESOURCE_EXHAUSTED|Out of memory")  # XLA has no class for it
# For each version of cgroups: the files of its limit and its use, and how memory.stat names a subtree's sums.
_CGROUP_FILES = {
    "cgroup": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
    "cgroup2": ("memory.max", "memory.current", ""),
}


class Limit(NamedTuple):
    total: int
    free: int


def total_memory() -> int:
    """The most bytes that this process may have, whatever is in use just now."""
    return min(limit.total for limit in _limits())


def free_memory() -> int:
    return max(min(limit.free for limit in _limits()), 0)


def require_memory(needed: int, what: str, fix: str) -> None:
    available = free_memory()
    if needed > available:
        raise UsageError(
            f"Reading {what} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and {available / 1e9:,.1f} GB is free. {fix}"
        )


@contextlib.contextmanager
def refusing_exhaustion() -> Iterator[None]:
    """For what no estimate foresaw: estimates leave out the libraries themselves, and other programs."""
    try:
        yield
    except UsageError:
        raise
    except Exception as error:
        if not (isinstance(error, MemoryError) or _EXHAUSTED.search(str(error))):
            raise
        cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise UsageError(
            f"The study needs more memory than it can have ({cause}). "
            "Lower model.hidden, model.width, model.size, train.batch_size or data.train_size."
        ) from error


def _limits() -> Iterator[Limit]:
    machine = psutil.virtual_memory()
    yield Limit(machine.total, machine.available)
    if sys.platform == "linux":
        yield from _ulimits()
        for version, folder in _cgroups():
            # A cgroup without a limit has no such files, or the word "max" in them.
            with contextlib.suppress(OSError, ValueError):
                yield _cgroup_limit(folder, *_CGROUP_FILES[version])


def _ulimits() -> Iterator[Limit]:
    """Those of `ulimit -v` and `ulimit -d`, which count what is mapped even if it is never touched."""
    process = psutil.Process()
    mapped = process.memory_info()
    for kind, used in [(psutil.RLIMIT_AS, mapped.vms), (psutil.RLIMIT_DATA, mapped.data)]:
        if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
            yield Limit(limit, limit - used)


def _cgroups() -> Iterator[tuple[str, Path]]:
    """This process's cgroups and all above them: Slurm limits a job, and runs a task some levels below."""
    paths = {}
    for line in _lines(PROCESS / "cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            paths["cgroup" if controllers else "cgroup2"] = Path(path)
    for line in _lines(PROCESS / "mountinfo"):
        (root, mounted_at), version = line.split()[3:5], line.partition(" - ")[2].split()[0]
        # A container mounts only its own part of the tree, from `root` down.
        if version in paths and paths[version].is_relative_to(root):
            own = paths[version].relative_to(root)
            yield from ((version, mounted_at / level) for level in (own, *own.parents))


def _cgroup_limit(folder: Path, limit_file: str, usage_file: str, prefix: str) -> Limit:
    limit, used = (int((folder / name).read_bytes()) for name in (limit_file, usage_file))
    counts = {name: int(count) for name, count in map(str.split, _lines(folder / "memory.stat"))}
    limit = min(limit, counts.get("hierarchical_memory_limit", limit))  # that of levels out of sight
    # Cached files count as used, but the kernel drops them before it kills.
    cached = sum(counts.get(f"{prefix}{state}_file", 0) for state in ("active", "inactive"))
    return Limit(limit, limit - used + cached)


def _lines(path: Path) -> list[str]:
    return path.read_text("utf-8", "surrogateescape").splitlines() if path.exists() else []
