"""What every reader returns: examples as they are on disk, before splitting and encoding."""

import dataclasses
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

# The names that people give to their splits, in folders, files, arrays and columns.
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}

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


def split_named(name: str) -> str | None:
    """The split that a file or folder is named for, as wine_test and Train are."""
    splits = {SPLIT_NAMES[word] for word in re.findall("[a-z]+", name.lower()) if word in SPLIT_NAMES}
    return splits.pop() if len(splits) == 1 else None


def spelling(text: str) -> str:
    """What two spellings of a name or category have in common. "a" and "A" stay apart, as in an alphabet."""
    text = " ".join(unicodedata.normalize("NFC", text).split())
    return text.casefold() if len(text) > 1 else text


def class_order(name: str) -> tuple[float, str]:
    """A sort key that ignores spelling, and puts "2" before "10"."""
    name = spelling(name)
    return (int(name) if name.isdecimal() else np.inf, name)


def listed(names: Iterable[object], limit: int = 8) -> str:
    """Names for a message or a note, which stays short however many there are."""
    quoted = [repr(str(name)) for name in names]
    return ", ".join(quoted[:limit]) + (f" and {len(quoted) - limit:,} more" if len(quoted) > limit else "")
