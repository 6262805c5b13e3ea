"""Arrays as users lay them out, as rows of features or as images."""

import numpy as np

from activations_jax.data.memory import require_memory
from activations_jax.errors import UsageError

_CHANNELS = (1, 3, 4)
COPIES = 3  # as read, joined, and split
SMALLER = "Set data.path to a file with fewer examples, or with uint8 images."


def as_inputs(array: np.ndarray, where: str) -> np.ndarray:
    """(N, features) floats, or NHWC images: uint8 where that loses nothing. Only features may be NaN."""
    check_numbers(array, where, allow_nan=array.ndim <= 2)
    if array.ndim <= 2:
        return _as_floats(array.reshape(len(array), -1), np.promote_types(array.dtype, np.float32), where)
    if array.ndim > 4:
        raise UsageError(
            f"{where} has the shape {array.shape}, which is neither images nor rows of features."
        )
    if array.ndim == 3:
        array = array[..., None]
    elif array.shape[1] in _CHANNELS and array.shape[3] > max(_CHANNELS):  # PyTorch's NCHW
        array = array.transpose(0, 2, 3, 1)
    if (
        array.min() >= 0
        and array.max() <= 255
        and np.array_equal(as_bytes := array.astype(np.uint8, copy=False), array)
    ):
        return as_bytes
    return _as_floats(array, np.dtype(np.float32), where)


def _as_floats(array: np.ndarray, dtype: np.dtype, where: str) -> np.ndarray:
    require_memory(COPIES * dtype.itemsize * array.size, where, SMALLER)
    return array.astype(dtype, copy=False)


def check_numbers(array: np.ndarray, where: str, allow_nan: bool = False) -> None:
    if array.dtype.kind not in "biuf":
        raise UsageError(f"{where} holds {array.dtype} values, not real numbers.")
    if array.dtype.kind == "f":
        with np.errstate(over="ignore"):
            single = array.astype(np.float32, copy=False)
        bad = np.isinf(single) if allow_nan else ~np.isfinite(single)
        if bad.any():
            index = np.unravel_index(bad.argmax(), bad.shape)
            raise UsageError(f"{where}[{index[0]}] holds {array[index]}. Correct or remove that example.")
