"""Names as people write them: of files, splits, columns and classes."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

# The names that people give to their splits, in folders, files, arrays and columns.
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_SPLIT_WORD = re.compile(f"({'|'.join(SPLIT_NAMES)})(?:sets?|data(?:set)?|images|imgs|split)?")
_SYSTEM_FILES = ("__macosx", "thumbs.db", "desktop.ini", "@eadir")


def is_visible(name: str) -> bool:
    return not name.startswith((".", "~$")) and name.lower() not in _SYSTEM_FILES


def visible(folder: Path) -> list[Path]:
    """What a file manager shows, in an order that is the same on every system."""
    return sorted((path for path in folder.iterdir() if is_visible(path.name)), key=lambda path: path.name)


def files_under(path: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    """The visible ones at any depth. A link is followed, unless it leads back to a folder on the way."""
    if not path.is_dir():
        return [path]
    real = path.resolve()
    if any(each.is_relative_to(real) for each in above):
        return []
    return [file for entry in visible(path) for file in files_under(entry, (*above, real))]


def split_named(name: str) -> str | None:
    """The split that a file or folder is named for, as wine_test, myTest and TRAINSET are."""
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())
    splits = {SPLIT_NAMES[match[1]] for word in words if (match := _SPLIT_WORD.fullmatch(word))}
    return splits.pop() if len(splits) == 1 else None


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def spelling(text: str) -> str:
    """What two spellings of a name or category have in common. "a" and "A" stay apart, as in an alphabet."""
    text = tidy(text)
    return text.casefold() if len(text) > 1 else text


def spellings(texts: Iterable[str]) -> tuple[dict[str, str], list[str]]:
    """The category of each text, and the spellings that were merged, as "Cat/cat".

    Letter case counts where it differs only within short codes that are each in use, as CO and Co are.
    """
    counts = Counter(texts)
    forms: dict[str, Counter[str]] = defaultdict(Counter)
    for text, count in counts.items():
        forms[spelling(text)][tidy(text)] += count
    clashes = {key: each.most_common() for key, each in forms.items() if len(each) > 1}
    are_codes = all(
        len(key) == 2 and key not in ("no", "ok") and each[1][1] > max(1, each[0][1] / 20)
        for key, each in clashes.items()
    )
    # Where every value comes in several cases, it was the typing that varied.
    if clashes and are_codes and not len(clashes) == len(forms) > 1:
        return {text: tidy(text) if spelling(text) in clashes else spelling(text) for text in counts}, []
    return {text: spelling(text) for text in counts}, ["/".join(dict(each)) for each in clashes.values()]


def merged_spellings(texts: np.ndarray) -> np.ndarray:
    categories = spellings(texts)[0]
    return np.array([categories[text] for text in texts], object)


def class_order(name: str) -> tuple[float, str]:
    """A sort key that ignores spelling, and puts "2" before "10"."""
    name = spelling(name)
    return (int(name) if name.isdecimal() else np.inf, name)


def listed(names: Iterable[object], limit: int = 8) -> str:
    """Names for a message or a note, which stays short however many there are."""
    quoted = [repr(str(name)) for name in names]
    return ", ".join(quoted[:limit]) + (f" and {len(quoted) - limit:,} more" if len(quoted) > limit else "")
