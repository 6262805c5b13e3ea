"""Examples that are too many for memory, and stay in mapped files until some are asked for.

The functions here take an ordinary array too, and then do at once what they would otherwise put off.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

LARGE_BYTES = 2**28  # more than this is never held in memory as a whole
PIECE_BYTES = 2**24


class Rows:
    """An array as far as indexing, `min` and `max` go. `read` takes the numbers of some rows."""

    def __init__(self, count: int, read: Callable[[np.ndarray], np.ndarray]):
        self._read, first = read, read(np.arange(1))
        self.shape, self.dtype, self.ndim = (count, *first.shape[1:]), first.dtype, first.ndim
        self.size = math.prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return self._read(np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows)

    def min(self, axis: int | None = None) -> Any:
        return np.min([piece.min(axis) for piece in pieces(self)], axis=0)

    def max(self, axis: int | None = None) -> Any:
        return np.max([piece.max(axis) for piece in pieces(self)], axis=0)


Examples = np.ndarray | Rows


def is_large(size: int) -> bool:
    return size > LARGE_BYTES


def left_on_disk(array: np.ndarray) -> Examples:
    return Rows(len(array), np.asarray(array).__getitem__) if isinstance(array, np.memmap) else array


def pieces(x: Examples) -> Iterator[np.ndarray]:
    step = max(PIECE_BYTES // max(math.prod(x.shape[1:]) * x.dtype.itemsize, 1), 1)
    return (x[first : first + step] for first in range(0, len(x), step))


def subset(x: Examples, rows: np.ndarray) -> Examples:
    return Rows(len(rows), lambda some: x[rows[some]]) if isinstance(x, Rows) else x[rows]


def converted(x: Examples, convert: Callable[[np.ndarray], np.ndarray]) -> Examples:
    """`convert` must treat each row by itself."""
    return Rows(len(x), lambda some: convert(x[some])) if isinstance(x, Rows) else convert(x)


def column(x: Examples, place: int) -> np.ndarray:
    return np.concatenate([piece[:, place].copy() for piece in pieces(x)])


def end_to_end(parts: Sequence[Any]) -> Examples:
    if not any(isinstance(part, Rows) for part in parts):
        return np.concatenate(parts)
    starts, dtype = np.cumsum([0, *map(len, parts)]), np.result_type(*(part.dtype for part in parts))

    def read(rows: np.ndarray) -> np.ndarray:
        owners = np.searchsorted(starts, rows, side="right") - 1
        if len(places := np.unique(owners)) == 1:  # as nearly always, which spares a copy
            return parts[places[0]][rows - starts[places[0]]].astype(dtype, copy=False)
        found = np.empty((len(rows), *parts[0].shape[1:]), dtype)
        for place in places:
            found[owners == place] = parts[place][rows[owners == place] - starts[place]]
        return found

    return Rows(int(starts[-1]), read)
