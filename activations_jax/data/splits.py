"""Training, validation and test rows: the source's own where it has them, else stratified and seeded."""

import numpy as np

from activations_jax.data.data_settings import DataSettings
from activations_jax.data.source import Source
from activations_jax.data.targets import Targets
from activations_jax.errors import UsageError


def split(source: Source, targets: Targets, settings: DataSettings) -> tuple[dict[str, np.ndarray], str]:
    """The rows of each split, and a sentence on how they were made."""
    strata = targets.values if targets.classes else np.zeros(len(targets.values), int)
    rest = source.splits["train"]
    needed = 1 + sum(name not in source.splits for name in ("validation", "test"))
    if len(rest) < needed:
        raise UsageError(f"{source.origin} has too few examples to split: {len(rest)} for training.")
    at_random = "drawn at random" + (", stratified by class" if targets.classes else "")

    if "test" in source.splits:
        test, test_from = source.splits["test"], "the data's own"
    else:
        drawn, rest = np.split(_shuffled(rest, strata), [max(1, -(-len(rest) // 5))])
        test, rest, test_from = np.sort(drawn), np.sort(rest), at_random

    own = "validation" in source.splits
    pool = source.splits["validation"] if own else rest
    size = settings.validation_size or (len(pool) if own else _validation_share(len(pool)))
    _check_size("validation_size", size, len(pool) if own else len(pool) - 1)
    if settings.validation_from == "random":
        validation, validation_from = _shuffled(pool, strata)[:size], at_random
    else:
        validation = pool[:size] if settings.validation_from == "first" else pool[-size:]
        validation_from = f"the {settings.validation_from} of the training data"
    if own:
        validation_from = "the data's own"

    rest = np.setdiff1d(rest, validation)
    if len(unseen := np.setdiff1d(strata, strata[rest])):
        raise UsageError(
            f"{source.origin}: the class {str(targets.classes[unseen[0]])!r} has no example left for "
            "training. Check its spelling in each split, or change data.validation_size or "
            "data.validation_from."
        )
    _check_size("train_size", settings.train_size, len(rest))
    train = _shuffled(rest, strata, head_start=0.0)[: settings.train_size or None]

    note = (
        f"Splits: {len(train):,} examples for training, {len(validation):,} for validation "
        f"({validation_from}) and {len(test):,} for testing ({test_from}). They are the same for every run."
    )
    return {"train": train, "validation": validation, "test": test}, note


def _validation_share(available: int) -> int:
    """A fifth of a small set and a tenth of a large one."""
    return max(1, min(available // 5, max(5000, available // 10)))


def _check_size(key: str, size: int, available: int) -> None:
    if size > available:
        raise UsageError(f"data.{key} is {size:,}, but this data allows at most {available:,}. Lower it.")


def _shuffled(rows: np.ndarray, strata: np.ndarray, head_start: float = 0.5) -> np.ndarray:
    """`rows` in a fixed random order in which every prefix has the classes in proportion.

    The examples of each class are spread evenly over [0, 1). With a `head_start` of 0 the order opens with
    one example of every class, which suits a training subset; with 0.5 a lone example is not held out.
    """
    # Unlike Generator, RandomState promises the same stream in every NumPy version.
    rows = np.random.RandomState(0).permutation(rows)
    classes = strata[rows]
    counts = np.bincount(classes)
    rank = np.empty(len(rows))
    rank[np.argsort(classes, kind="stable")] = np.arange(len(rows))
    rank -= (np.cumsum(counts) - counts)[classes]
    return rows[np.argsort((rank + head_start) / counts[classes], kind="stable")]
