"""Large data that is unpacked or decoded once, into files that can be mapped."""

import contextlib
import hashlib
import logging
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock

from activations_jax.errors import UsageError

_ELSEWHERE = "Make room, or set XDG_CACHE_HOME to a folder on a larger disk."


def cached(source: Any, state: Any, fill: Callable[[Path], None]) -> Path:
    """The folder that `fill` made from `source`. It is replaced once the source's `state` has changed."""
    home = platformdirs.user_cache_path("activations_jax_data") / _digest(source)
    whole, partial = home / _digest(state), home / "partial"
    try:
        home.mkdir(parents=True, exist_ok=True)
        # Of several jobs that start together, one fills it and the others wait.
        with contextlib.nullcontext() if whole.exists() else FileLock(home / ".lock"):
            if not whole.exists():
                logging.getLogger(__name__).warning("The data is large, and is unpacked once into %s.", home)
                for earlier in filter(Path.is_dir, home.iterdir()):
                    shutil.rmtree(earlier)
                partial.mkdir()
                fill(partial)
                partial.rename(whole)
    except OSError as error:
        raise UsageError(f"Cannot keep the data in {home}: {error}. {_ELSEWHERE}") from error
    return whole


def require_disk(needed: int, what: str, folder: Path) -> None:
    """A full disk would kill a process that writes to a mapped file, with no message."""
    if needed > (free := shutil.disk_usage(folder).free):
        raise UsageError(
            f"Keeping {what} needs {needed / 1e9:,.1f} GB in {folder.parent}, and {free / 1e9:,.1f} GB is "
            f"free. {_ELSEWHERE}"
        )


def _digest(value: Any) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
