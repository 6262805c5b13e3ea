"""Names as people write them: of splits, columns and classes."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

# The names that people give to their splits, in folders, files, arrays and columns.
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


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
