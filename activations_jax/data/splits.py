"""Training, validation and test rows: the source's own where it has them, else by time or drawn by class."""

import numpy as np
import pandas as pd

from activations_jax.data.data_settings import DataSettings
from activations_jax.data.source import Source
from activations_jax.data.targets import Targets
from activations_jax.errors import UsageError


def split(source: Source, targets: Targets, settings: DataSettings) -> tuple[dict[str, np.ndarray], str]:
    """The rows of each split, and a sentence on how they were made."""
    strata = targets.values if targets.classes else np.zeros(len(targets.values), int)
    rest, units, times = source.splits["train"], source.units, source.times
    needed = 1 + sum(name not in source.splits for name in ("validation", "test"))
    if len(rest) < needed:
        raise UsageError(f"{source.origin} has too few examples to split: {len(rest)} for training.")
    ways = {"test": "last" if times else "random", "validation": settings.validation_from}
    words = {end: f"the {end} of the training data" for end in ("first", "last")}
    words["random"] = "drawn at random" + (", stratified by class" if targets.classes else "")
    if times:
        rest = rest[np.argsort(times.values[rest], kind="stable")]
        ways["validation"] = settings.validation_from.replace("random", "last")
        words = {"first": f"the earliest by {times.name}", "last": f"the latest by {times.name}"}
        moments = pd.factorize(times.values)[0]
        # Rows of one moment stay together, unless moments are so few that the splits would lose their sizes.
        if not source.groups and 10 * np.bincount(moments).max() <= len(moments):
            units = moments

    rows, made = {}, {}
    for name, way in ways.items():
        own = name in source.splits
        pool = source.splits[name] if own else rest
        made[name] = "the data's own" if own else words[way]
        if name == "test":
            size = max(1, -(-len(pool) // 5))
            rows[name] = pool if own else np.sort(_held_out(source, pool, size, way, strata, units))
        else:
            size = settings.validation_size or (len(pool) if own else _validation_share(len(pool)))
            _check_size("validation_size", size, len(pool) if own else len(pool) - 1)
            way = settings.validation_from if own else way
            rows[name] = _held_out(source, pool, size, way, strata, None if own else units)
        rest = rest[~np.isin(rest, rows[name])]

    _check_classes(source, targets, rest, rows["test"])
    _check_size("train_size", settings.train_size, len(rest))
    train = _shuffled(np.sort(rest), strata, head_start=0.0)[: settings.train_size or None]
    validation, test = rows["validation"], rows["test"]
    note = (
        f"Splits: {len(train):,} examples for training, {len(validation):,} for validation "
        f"({made['validation']}) and {len(test):,} for testing ({made['test']}). "
        "They are the same for every run."
    )
    return {"train": train, "validation": validation, "test": test}, note


def _held_out(
    source: Source, pool: np.ndarray, size: int, way: str, strata: np.ndarray, units: np.ndarray | None
) -> np.ndarray:
    """`size` rows of `pool`, or as near to that as whole units come."""
    order = _shuffled(pool, strata) if way == "random" else pool if way == "first" else pool[::-1]
    if units is None or not np.isin(units[order[:size]], units[order[size:]]).any():
        return pool[-size:] if way == "last" else order[:size]
    # Units are numbered from the end that is held out. A shuffled order would favour the large ones.
    pool = pool if way == "random" else order
    unit_of = pd.factorize(units[pool])[0]
    sizes = np.bincount(unit_of)
    if len(sizes) < 2:
        name = source.groups.name if source.groups else "distinct examples"
        raise UsageError(
            f"{source.origin} has too few groups of {name} to fill the splits. Set data.group=none."
        )
    ranking = np.arange(len(sizes))
    if way == "random":
        # A unit counts for its rarest class, so that every split gets its share of that.
        rarest = pd.Series(np.bincount(strata[pool])[strata[pool]]).groupby(unit_of).idxmin()
        ranking = _shuffled(ranking, strata[pool[rarest]])
        ranking = ranking[np.argsort(sizes[ranking] > size, kind="stable")]  # one would fill the split alone
    count = 1 + np.abs(np.cumsum(sizes[ranking])[:-1] - size).argmin()
    return np.sort(pool[np.isin(unit_of, ranking[:count])])


def _check_classes(source: Source, targets: Targets, train: np.ndarray, test: np.ndarray) -> None:
    if not targets.classes:
        return
    fix = "Check its spelling in each split, or change data.validation_size or data.validation_from."
    if source.groups:
        fix = f"Its rows are in too few groups of {source.groups.name}. Remove them, or set data.group=none."
    if source.times:
        fix = (
            f"The splits follow {source.times.name}. If that only shows how the file was put together, "
            "set data.order=none and add the column to data.ignore."
        )
    if len(unseen := np.setdiff1d(targets.values, targets.values[train])):
        name = str(targets.classes[unseen[0]])
        raise UsageError(f"{source.origin}: the class {name!r} has no example left for training. {fix}")
    if source.times and "test" not in source.splits and np.ptp(targets.values[test]) == 0 < len(test) - 1:
        name = str(targets.classes[targets.values[test[0]]])
        raise UsageError(f"{source.origin}: the test split would hold only the class {name!r}. {fix}")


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
