"""What every reader returns: examples as they are on disk, before splitting and encoding."""

import dataclasses
from typing import Literal, NamedTuple

import numpy as np

from activations_jax.data.rows import Examples

# How a column is read. A code is a category that may be written as a number. The last three are dates.
Kind = Literal["number", "category", "code", "date", "day first", "month first"]


class Values(NamedTuple):
    """A table's column: float64 with NaN for a missing number or date, or text with "" for a missing one."""

    values: np.ndarray
    kind: Kind

    @property
    def present(self) -> np.ndarray:
        return self.values != "" if self.values.dtype == object else ~np.isnan(self.values)

    @property
    def is_date(self) -> bool:
        return self.kind in ("date", "day first", "month first")


Columns = dict[str, Values]


class Key(NamedTuple):
    """What groups or orders the examples: a value for each, and the columns' names as a message has them."""

    name: str
    values: np.ndarray


class Picture(NamedTuple):
    """A whole photograph: `coordinates` (H*W, 2) in row order, and `pixels` (H, W, 3) in [0, 1]."""

    coordinates: np.ndarray
    pixels: np.ndarray


@dataclasses.dataclass(frozen=True)
class Source:
    """All examples in one run of rows. `splits` holds the rows of each split that the source has itself."""

    origin: str  # names the source in error messages
    inputs: Examples | Columns
    labels: np.ndarray
    splits: dict[str, np.ndarray]
    task: str = "auto"  # set where the source leaves no doubt
    notes: tuple[str, ...] = ()
    from_image_files: bool = False
    from_table: bool = False
    picture: Picture | None = None
    integers: bool = False  # rows that were saved as integers, as token ids are
    groups: Key | None = None
    times: Key | None = None
    units: np.ndarray | None = None  # equal for examples that must stay in one split


def consecutive(sizes: dict[str, int]) -> dict[str, np.ndarray]:
    """The rows of splits that are stored one after another."""
    ends = np.cumsum(list(sizes.values()))
    return {name: np.arange(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}
