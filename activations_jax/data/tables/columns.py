"""A table's columns as features: numbers with their gaps filled, and categories one-hot."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from activations_jax.data.memory_guard import require_memory
from activations_jax.data.names import listed, spelling, spellings, tidy
from activations_jax.data.source import Columns, Kind

_MOST_CATEGORIES = 100


class Column(NamedTuple):
    name: str
    median: float | None  # fills a missing number or date; None for a column of categories
    categories: tuple[str, ...]  # "" stands for a missing one
    kind: Kind

    @property
    def width(self) -> int:
        return len(self.categories) or 1


def fit_columns(table: Columns, train: np.ndarray) -> tuple[tuple[Column, ...], list[str]]:
    """How to encode each column, from the `train` rows alone, and notes that say so."""
    columns, gaps, cut, merged = [], [], [], []
    for name, column in table.items():
        values = column.values[train]
        if values.dtype == object:
            category_of, clashes = spellings(values)
            counts = Counter(category_of[text] for text in values)
            columns.append(Column(name, None, tuple(dict(counts.most_common(_MOST_CATEGORIES))), column.kind))
            cut += [name] * (len(counts) > _MOST_CATEGORIES)
            merged += [f"{name}: {clash}" for clash in clashes]
        else:
            present = values[column.present[train]]
            columns.append(Column(name, float(np.median(present)) if len(present) else 0.0, (), column.kind))
            gaps += [name] * (not column.present.all())
    notes = {
        "Dates and times were read as days since 1970, in {}.": [n for n in table if table[n].is_date],
        "Missing numbers were imputed with the median of the training rows, in {}.": gaps,
        "Categories were one-hot encoded from the training rows, in {}. "
        "A missing one is a category of its own, and one not seen in training is all zeros.": [
            column.name for column in columns if column.categories
        ],
        f"Only the {_MOST_CATEGORIES} most common categories were kept, in {{}}.": cut,
        "Spellings that differ in letter case are one category: {}.": merged,
    }
    return tuple(columns), [note.format(listed(names)) for note, names in notes.items() if names]


def encode_columns(table: Columns, columns: tuple[Column, ...]) -> np.ndarray:
    rows, width = len(table[columns[0].name].values), sum(column.width for column in columns)
    fix = "Add columns with many categories to data.ignore."
    require_memory(16 * rows * width, f"{rows:,} rows of {width:,} features", fix)
    features, start = np.empty((rows, width)), 0
    for column in columns:
        values = table[column.name].values
        if column.median is None:
            index = {text: i for i, text in enumerate(column.categories)}
            if {"true", "false"} <= index.keys():
                index = {"1": index["true"], "0": index["false"]} | index
            code_of = {text: index.get(tidy(text), index.get(spelling(text), -1)) for text in set(values)}
            codes = np.array([code_of[text] for text in values])
            features[:, start : start + column.width] = codes[:, None] == np.arange(column.width)
        else:
            features[:, start] = np.where(np.isnan(values), column.median, values)
        start += column.width
    return features


def one_hot_features(columns: tuple[Column, ...]) -> np.ndarray:
    return np.repeat([column.median is None for column in columns], [column.width for column in columns])
