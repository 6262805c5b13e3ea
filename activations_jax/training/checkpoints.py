"""The two latest checkpoints of a group of runs, kept with Orbax."""

import hashlib
import logging
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import numpy as np

from activations_jax.errors import UsageError

KEPT = 2
# How XLA and TensorStore name the failures that say nothing about a file's content.
_NOT_DAMAGE = re.compile("RESOURCE_EXHAUSTED|PERMISSION_DENIED|UNAVAILABLE|bad_alloc")

Arrays = dict[str, np.ndarray]


def save(folder: Path, step: int, arrays: Arrays) -> None:
    # Orbax writes under another name and renames, so a folder named by a number was once complete.
    target, content = (folder / str(step)).resolve(), {**arrays, "digest": _digest(arrays)}
    with ThreadPoolExecutor(1) as thread:  # so that Ctrl-C lets it finish
        try:
            thread.submit(_checkpointer().save, target, content, force=True).result()
        except ValueError as error:  # which is how TensorStore reports a full disk
            # Its message is "step: step: cause [details]".
            cause = re.split(r" \[\w+[=\[]", str(error))[0].rpartition(": ")[2]
            raise OSError(f"Cannot write {target}: {cause}") from error
    kept = [path for path in _saved(folder) if int(path.name) <= step][:KEPT]
    for path in set(folder.iterdir()) - set(kept):
        shutil.rmtree(path)


def restore(folder: Path) -> Arrays | None:
    """The latest checkpoint that is whole. One that cannot be read just now is not passed over, nor lost."""
    for path in _saved(folder):
        try:
            arrays = jax.tree.map(np.asarray, _checkpointer().restore(path.resolve()))
            if np.array_equal(arrays.pop("digest"), _digest(arrays)):
                return arrays
        except Exception as error:  # Orbax has no one error for damage
            if cause := _outside_cause(error):
                raise UsageError(
                    f"Cannot read the checkpoint {path}: {type(cause).__name__}: {cause}. "
                    "It has been kept. Mend that, and run the same command again."
                ) from error
        logging.getLogger(__name__).warning(
            "The checkpoint %s is damaged. Going back to the one before.", path
        )
    return None


def _outside_cause(error: BaseException | None) -> BaseException | None:
    while error is not None:
        from_system = isinstance(error, OSError) and not isinstance(error, FileNotFoundError)
        if from_system or isinstance(error, MemoryError) or _NOT_DAMAGE.search(str(error)):
            return error
        error = error.__cause__ or error.__context__
    return None


def _saved(folder: Path) -> list[Path]:
    numbered = [path for path in folder.iterdir() if path.name.isdigit()] if folder.exists() else []
    return sorted(numbered, key=lambda path: int(path.name), reverse=True)


def _digest(arrays: Arrays) -> np.ndarray:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(name.encode())
        digest.update(np.ascontiguousarray(arrays[name]).view(np.uint8).data)
    return np.frombuffer(digest.digest(), np.uint8)


def _checkpointer() -> Any:
    import orbax.checkpoint as ocp  # slow to import, and a short study ends before its first checkpoint

    # Every host holds the same state and only the first one writes, so Orbax must not wait for the others.
    alone = ocp.options.MultiprocessingOptions(primary_host=0, active_processes={0})
    handler = ocp.PyTreeCheckpointHandler(multiprocessing_options=alone)
    return ocp.Checkpointer(handler, multiprocessing_options=alone)
