"""The offset, scale and limits of each channel or column."""

import numpy as np

from activations_jax.data.rows import Examples, column
from activations_jax.errors import UsageError

_FAR = 1e4  # deviations from 0; beyond it float32 resolves less than a thousandth of one
_GAP = 100  # how much farther from the median a stray value is than any ordinary one
_FEW_VALUES = 20
_CHUNK = 2**18  # values per step: keeps the float64 copy in the processor's cache


def input_scaling(inputs: Examples, method: str) -> tuple[np.ndarray, np.ndarray]:
    """`offset` and `scale` along the last axis, such that the model sees `(inputs - offset) / scale`."""
    if method == "standard":
        return mean_and_deviation(inputs)
    if method == "per_image" and inputs.ndim != 4:
        raise UsageError("data.normalize=per_image needs images, and this data is a table. Use standard.")
    if method in ("per_image", "none"):
        return np.zeros(1), np.ones(1)
    # An image's channels share one range, which keeps its colours.
    axis = 0 if inputs.ndim == 2 else None
    low, high = np.atleast_1d(inputs.min(axis).astype(float), inputs.max(axis).astype(float))
    span = np.where(high > low, high - low, 1.0)
    return (low, span) if method == "unit" else (low + span / 2, span / 2)


def mean_and_deviation(values: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Along the last axis. A constant gets a deviation of 1, so that dividing by it is safe."""
    channels, width = values.shape[-1], values.size // len(values)
    # Summing differences from one example avoids cancellation, and makes a constant's variance exactly 0.
    shift = values[:1].ravel()[:channels].astype(float)
    shifts = np.tile(shift, width // channels)
    sums = np.zeros((2, width))
    step = max(1, _CHUNK // width)
    for start in range(0, len(values), step):
        chunk = values[start : start + step].reshape(-1, width) - shifts
        sums += chunk.sum(axis=0), np.einsum("ij,ij->j", chunk, chunk)
    mean, square = sums.reshape(2, -1, channels).mean(axis=1) / len(values)
    variance = square - mean**2
    return shift + mean, np.sqrt(np.where(variance > 0, variance, 1.0))


def stray_cells(rows: Examples) -> dict[int, np.ndarray]:
    """The rows, by column, whose values lie beyond a wide gap, as a 999999 that means "unknown" does.

    They would set the column's scale, and leave all its other values alike. A long tail has no such gap.
    """
    sample = rows[:: max(1, len(rows) // 1000)]
    low, middle, high = np.percentile(sample, [10, 50, 90], axis=0)
    reach = np.maximum(rows.max(axis=0) - middle, middle - rows.min(axis=0))
    found = {}
    for place in np.flatnonzero(reach > _GAP * np.maximum(high - middle, middle - low)):
        distance = np.abs(column(rows, int(place)) - middle[place])
        steps = np.unique(distance)[_FEW_VALUES:]
        for edge in steps[:-1][steps[1:] > _GAP * steps[:-1]]:
            if len(beyond := np.flatnonzero(distance > edge)) <= len(rows) / 10:
                found[int(place)] = beyond
                break
    return found


def clipped(rows: np.ndarray, limits: tuple[tuple[int, float, float], ...]) -> np.ndarray:
    rows = rows.copy() if limits else rows
    for place, low, high in limits:
        rows[:, place] = rows[:, place].clip(low, high)
    return rows


def origin_of(rows: Examples) -> np.ndarray:
    """What to take off each column so that float32 keeps its variation, as for timestamps. Usually 0."""
    mean, deviation = mean_and_deviation(rows)
    return np.where(np.abs(mean) > _FAR * deviation, mean, 0.0)


def from_origin(rows: np.ndarray, origin: np.ndarray) -> np.ndarray:
    return (rows - origin if origin.any() else rows).astype(np.float32, copy=False)
