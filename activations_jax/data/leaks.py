"""Examples that are not independent, as copies and the rows of one group are, and so belong in one split."""

import dataclasses
import itertools
import math

import numpy as np
import pandas as pd

from activations_jax.data.data_settings import DataSettings
from activations_jax.data.names import merged_spellings
from activations_jax.data.rows import Examples, pieces
from activations_jax.data.source import Source
from activations_jax.data.targets import Targets
from activations_jax.errors import UsageError

_TOO_FEW_TO_SPLIT = 10
_FEW_DISTINCT = 20
_OFTEN = 5  # examples for each distinct one


def with_units(source: Source, targets: Targets, settings: DataSettings) -> Source:
    """`source` with a unit for each example, and without what its own splits would leak."""
    if settings.name != "file" or settings.group == "none":
        return source
    source, notes, units = _without_clashing_order(source, settings), [], None
    if source.groups:
        _check_groups(source, settings)
        units = source.groups.values
        notes.append(
            f"Rows with the same {source.groups.name} stay in one split: {units.max() + 1:,} groups."
        )
    columns = _comparable(source)
    inputs = _same(columns)
    if (repeats := len(inputs) - inputs.max() - 1) and _repeats_are_the_data(inputs, columns, targets):
        notes.append(
            f"There are only {inputs.max() + 1:,} distinct inputs, so their repeats count as examples."
        )
    elif repeats:
        copies = _same(np.column_stack([inputs, targets.values]))
        source = _without_copies_across_splits(source, inputs, copies)
        # Equal inputs with other targets go along: held out alone, they would be predicted below chance.
        together = inputs if units is None else joined(units, inputs)
        # Rows that are equal by chance can chain all groups into one.
        if copies.max() + 1 < len(copies) and (units is None or not _one_holds_most(together)):
            units = together
            notes.append(f"Copies stay in one split: {repeats:,} examples repeat the inputs of another.")
    return dataclasses.replace(source, units=units, notes=(*source.notes, *notes))


def joined(*partitions: np.ndarray) -> np.ndarray:
    """A number from 0 for each row, shared by rows that any chain of equal values connects."""
    from scipy.sparse import coo_array, csgraph

    codes = [pd.factorize(partition)[0] for partition in partitions]
    leaders = np.concatenate([np.unique(each, return_index=True)[1][each] for each in codes])
    rows = np.tile(np.arange(count := len(codes[0])), len(codes))
    links = coo_array((np.ones(len(rows)), (rows, leaders)), shape=(count, count))
    return pd.factorize(csgraph.connected_components(links, directed=False)[1])[0]


def _check_groups(source: Source, settings: DataSettings) -> None:
    assert source.groups
    name, groups = source.groups
    if settings.group == "auto" and _one_holds_most(groups):
        raise UsageError(
            f"{source.origin}: {name} should group the rows, but puts most of them in one group. "
            "Set data.group to the one column whose rows belong together, or to none."
        )
    for (first, rows), (second, others) in itertools.combinations(source.splits.items(), 2):
        if shared := len(np.intersect1d(groups[rows], groups[others])):
            raise UsageError(
                f"{source.origin}: its {first} and {second} splits share {shared:,} values of {name}. "
                "A model could recognise them, so give each to one split, or else set data.group=none."
            )


def _without_clashing_order(source: Source, settings: DataSettings) -> Source:
    """Groups that run side by side in time cannot be both whole and in order."""
    if not source.groups or not source.times or len(source.splits) == 3:
        return source
    place = pd.Series(source.times.values).rank(pct=True).groupby(source.groups.values)
    if (place.transform("max") - place.transform("min")).mean() <= 0.1:
        return source
    clash = f"groups in {source.groups.name} run side by side in {source.times.name}"
    if settings.group != "auto" and settings.order == "auto":
        note = f"The {clash}, which therefore does not order the splits."
        return dataclasses.replace(source, times=None, notes=(*source.notes, note))
    raise UsageError(
        f"{source.origin}: the {clash}, so no split keeps both apart. Set data.order=none to test on "
        "new groups, or data.group=none to test on later rows of the same ones."
    )


def _without_copies_across_splits(source: Source, inputs: np.ndarray, copies: np.ndarray) -> Source:
    """The data's own test split stays whole: it is the earlier split that loses what a later one repeats."""
    splits, notes = dict(source.splits), []
    own = [split for split in ("train", "validation", "test") if split in splits]
    for first, second in itertools.combinations(own, 2):
        rows, others = splits[first], splits[second]
        repeated = np.isin(copies[rows], copies[others])
        share = max(repeated.mean(), np.isin(copies[others], copies[rows]).mean())
        if share > 0.5 or np.array_equal(inputs[rows], inputs[others]):
            raise UsageError(
                f"{source.origin}: its {second} split copies its {first} split, so it would measure memory. "
                "Give it examples of its own, or leave it out. data.group=none keeps the splits as they are."
            )
        if repeated.any():
            splits[first] = rows[~repeated]
            notes.append(
                f"{repeated.sum():,} {first} examples were left out, as the {second} split has them."
            )
    return dataclasses.replace(source, splits=splits, notes=(*source.notes, *notes))


def _repeats_are_the_data(inputs: np.ndarray, columns: Examples, targets: Targets) -> bool:
    """As in a truth table, or a survey with more answers than there are ways to answer."""
    distinct = inputs.max() + 1
    if distinct < _TOO_FEW_TO_SPLIT or distinct <= len(targets.classes):
        return True
    if len(inputs) < _OFTEN * distinct:
        return False

    def are_few_ways(rows: np.ndarray) -> bool:
        ways = math.prod(len(np.unique(each)) for each in columns[rows].reshape(len(rows), -1).T)
        return ways <= len(inputs)

    firsts = np.unique(inputs, return_index=True)[1]
    # A few examples mostly settle it, and then no more of a large file are read.
    return distinct <= _FEW_DISTINCT or (are_few_ways(firsts[:100]) and are_few_ways(firsts))


def _comparable(source: Source) -> Examples:
    """The inputs as numbers. Equal readings at different times are not copies."""
    if not isinstance(source.inputs, dict):
        return source.inputs
    columns = [
        merged_spellings(column.values) if column.values.dtype == object else column.values
        for column in source.inputs.values()
    ]
    columns += [source.times.values] if source.times else []
    return np.column_stack([pd.factorize(column)[0] for column in columns])


def _same(examples: Examples) -> np.ndarray:
    """A number from 0 for each example, shared by those that are equal."""
    return pd.factorize(
        np.array([hash(example.tobytes()) for piece in pieces(examples) for example in piece])
    )[0]


def _one_holds_most(groups: np.ndarray) -> bool:
    return bool(2 * np.bincount(groups).max() > len(groups))
