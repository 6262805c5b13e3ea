"""The one exception for a user's mistake."""

import difflib
from collections.abc import Collection, Iterable


class UsageError(ValueError):
    """A user's mistake. The message names the cause and the fix, and the command line exits with 2."""


def unknown(kind: str, name: object, known: Iterable[str]) -> UsageError:
    """The error for a name that is not among `known`, with the nearest names or else all of them."""
    known = list(known)
    nearest = difflib.get_close_matches(str(name).lower(), known, n=3)
    hint = f"Did you mean {' or '.join(nearest)}?" if nearest else f"Choose from: {', '.join(known)}."
    return UsageError(f"Unknown {kind} {name!r}. {hint}")


def require_choice(key: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise unknown(key, value, choices)


def require(holds: bool, key: str, value: object, allowed: str) -> None:
    if not holds:
        raise UsageError(f"{key} is {value!r}, and must be {allowed}.")
