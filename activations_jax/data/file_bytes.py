"""A file's bytes, unpacked if it is compressed, within what the memory can take."""

import bz2
import contextlib
import gzip
import lzma
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath
from typing import Any

from activations_jax.data.memory_guard import free_memory, require_memory
from activations_jax.errors import UsageError

File = Path | zipfile.Path

COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"{error.filename or path} cannot be read: {error.strerror or error}.") from error


def content_of(file: File, memory_per_byte: int, fix: str) -> bytes:
    """A small file can unpack to any size, so no more is unpacked than the memory could take."""
    unpack, limit = COMPRESSED.get(PurePath(file.name.lower()).suffix), free_memory() // memory_per_byte
    if isinstance(file, Path) and not unpack:
        require_memory(memory_per_byte * file.stat().st_size, str(file), fix)
        return file.read_bytes()
    with file.open("rb") as stored:
        content = (unpack(stored) if unpack else stored).read(limit + 1)
    if len(content) > limit:
        raise UsageError(f"{file} unpacks to over {limit / 1e6:,.0f} MB, too much for the free memory. {fix}")
    return content
