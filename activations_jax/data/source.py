"""What every reader returns: examples as they are on disk, before splitting and encoding."""

import dataclasses
from typing import NamedTuple

import numpy as np

# A table's columns: float64 with NaN for a missing number, or text with "" for a missing category.
Columns = dict[str, np.ndarray]


class Picture(NamedTuple):
    """A whole photograph: `coordinates` (H*W, 2) in row order, and `pixels` (H, W, 3) in [0, 1]."""

    coordinates: np.ndarray
    pixels: np.ndarray


@dataclasses.dataclass(frozen=True)
class Source:
    """All examples in one run of rows. `splits` holds the rows of each split that the source has itself."""

    origin: str  # names the source in error messages
    inputs: np.ndarray | Columns
    labels: np.ndarray
    splits: dict[str, np.ndarray]
    task: str = "auto"  # set where the source leaves no doubt
    notes: tuple[str, ...] = ()
    from_image_files: bool = False
    from_table: bool = False
    picture: Picture | None = None


def consecutive(sizes: dict[str, int]) -> dict[str, np.ndarray]:
    """The rows of splits that are stored one after another."""
    ends = np.cumsum(list(sizes.values()))
    return {name: np.arange(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}
