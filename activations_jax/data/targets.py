"""Labels as users have them, turned into class indices or regression targets."""

import itertools
import re
import unicodedata
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from activations_jax.data.names import class_order, listed, spellings
from activations_jax.data.scaling import stray_cells
from activations_jax.data.source import Source
from activations_jax.errors import UsageError

_FEW_CLASSES = 20
_EXAMPLES_PER_CLASS = 5
_MOST_COMPARED = 200  # classes; among more, rare ones with similar names are usual
_IMBALANCE = 1.5  # largest class over smallest; MNIST has 1.24


class Targets(NamedTuple):
    values: np.ndarray  # int32 (N,), or float64 (N, outputs)
    classes: tuple[Any, ...]  # empty for regression
    notes: tuple[str, ...] = ()


def read_targets(source: Source, task: str) -> Targets:
    """The targets for `task`, which may be "auto"."""
    if source.task != "auto" and task not in ("auto", source.task):
        raise UsageError(f"{source.origin} is a {source.task} data set, but data.task is {task}.")
    labels = source.labels.reshape(len(source.labels), -1)
    are_sure = task != "auto" or source.from_image_files
    if task != "regression" and (_is_one_hot(labels) or (task != "auto" and _are_shares(labels))):
        labels, task = labels.argmax(axis=1, keepdims=True), "classification"
    if task == "auto":
        task = source.task if source.task != "auto" else _infer_task(labels, source.origin)

    if task == "regression":
        if labels.dtype.kind not in "biuf":
            raise UsageError(
                f"{source.origin}: data.task is regression, but the targets are text, "
                f"such as {str(labels[0, 0])!r}. Check data.target and data.task."
            )
        if (labels == labels[0]).all():
            raise UsageError(f"{source.origin}: every example has the same target. Check data.target.")
        for column, rows in stray_cells(labels := labels.astype(float)).items():
            raise UsageError(
                f"{source.origin}: the targets of the examples {listed(rows + 1)}, such as "
                f"{labels[rows[0], column]:g}, are so far from all others that nothing else would count. "
                "Correct or remove them."
            )
        return Targets(labels, ())

    if labels.shape[1] > 1:
        raise UsageError(
            f"{source.origin} has {labels.shape[1]} labels per example, and classification takes one."
        )
    notes = []
    if labels.dtype.kind in "biuf":
        classes, indices = np.unique(labels[:, 0], return_inverse=True)
    else:
        classes, indices, merged = _text_classes(labels[:, 0].tolist())
        notes += [f"Labels that differ in letter case are one class: {listed(merged)}."] * bool(merged)
        if strays := _stray_labels(dict(zip(classes.tolist(), np.bincount(indices).tolist(), strict=True))):
            notes.append(f"Some labels look like slips: {', '.join(strays[:8])}.")
            if not are_sure:
                raise UsageError(
                    f"{source.origin}: {notes[-1]} Correct them, "
                    "or set data.task=classification if each is a class."
                )
    if len(classes) < 2:
        raise UsageError(f"{source.origin} has the one class {str(classes[0])!r}. At least two are needed.")
    if len(classes) > max(_FEW_CLASSES, len(labels) / 2):
        raise UsageError(
            f"{source.origin} has {len(classes):,} classes among {len(labels):,} examples, "
            "too many to learn. Check data.target and data.task."
        )
    if classes.dtype.kind == "f" and _is_whole(classes):
        classes = classes.astype(np.int64)
    return Targets(indices.astype(np.int32), tuple(classes.tolist()), tuple(notes))


def is_imbalanced(indices: np.ndarray) -> bool:
    counts = np.unique(indices, return_counts=True)[1]
    return bool(counts.max() > _IMBALANCE * counts.min())


def _text_classes(labels: list[str | bytes]) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Spellings such as "Cat" and "cat " are one class, named by the commonest."""
    texts = [label.decode(errors="replace") if isinstance(label, bytes) else label for label in labels]
    keys, merged = spellings(texts)
    names: dict[str, str] = {}
    for text, _ in Counter(texts).most_common():
        names.setdefault(keys[text], text.strip())
    order = sorted(names, key=lambda key: (class_order(key), key))
    index = {key: i for i, key in enumerate(order)}
    return np.array([names[key] for key in order]), np.array([index[keys[text]] for text in texts]), merged


def _stray_labels(counts: dict[str, int]) -> list[str]:
    """Labels that differ from another in punctuation, or are rare and one letter from a common one."""
    bare = {
        label: re.sub(
            r"(?<=[a-z])[-_ ](?=[a-z])", "", unicodedata.normalize("NFKC", label).strip(" .,;:'\"").lower()
        )
        for label in counts
    }
    rare, strays = max(3, sum(counts.values()) / 100), []
    for usual, odd in itertools.combinations(sorted(counts, key=lambda x: -counts[x])[:_MOST_COMPARED], 2):
        is_slip = bare[odd] == bare[usual] and odd.lower() != usual.lower()
        if not is_slip and counts[odd] <= min(rare, counts[usual] / 10) and len(usual) > 1:
            added, lost = Counter(odd) - Counter(usual), Counter(usual) - Counter(odd)
            # A capital, a digit or a sign tells codes apart, as in "type A", "grade 2" and "B+".
            is_slip = max(added.total(), lost.total()) <= 1 and all(map(str.islower, added + lost))
        strays += [f"{odd!r} ({counts[odd]:,}) beside {usual!r} ({counts[usual]:,})"] * is_slip
    return strays


def _infer_task(labels: np.ndarray, origin: str) -> str:
    if labels.dtype.kind not in "iuf":
        return "classification"
    if _are_shares(labels):
        doubt = "rows that add up to 1"
    elif labels.shape[1] > 1 or not _is_whole(labels):
        return "regression"
    else:
        values, counts = np.unique(labels.astype(float), return_counts=True)
        if task := _task_of_whole_numbers(values, counts):
            return task
        doubt = f"{len(values):,} different whole numbers from {values[0]:g} to {values[-1]:g}"
    raise UsageError(
        f"{origin}: the targets are {doubt}, which could be classes or amounts. "
        "Set data.task to classification or regression."
    )


def _task_of_whole_numbers(values: np.ndarray, counts: np.ndarray) -> str | None:
    """None where either task is plausible."""
    is_even, is_repeated = counts.max() <= _IMBALANCE * counts.min(), counts.mean() >= _EXAMPLES_PER_CLASS
    is_dense = np.ptp(values) < 1.2 * len(values)
    if len(values) <= 2 or (is_repeated and len(values) <= 5):
        return "classification"
    if not is_repeated:
        numbers_classes = is_dense and counts.mean() >= 2 and (is_even or values[0] in (0, 1))
        return "regression" if len(values) > _FEW_CLASSES and not numbers_classes else None
    # Classes are numbered from 0 or 1 in small steps, and counts thin out towards their largest value.
    like_prices = values[0] > 1 or (not is_dense and (values[-1] >= 100 or not (values % 5).any()))
    like_counts = counts[-1] <= min(counts.max() / 10, 3 * counts.min())
    is_plain = not like_prices and not like_counts and (len(values) <= _FEW_CLASSES or is_even)
    return "classification" if is_plain else None


def _is_whole(numbers: np.ndarray) -> bool:
    return bool((numbers % 1 == 0).all())


def _is_one_hot(labels: np.ndarray) -> bool:
    """Smoothed or not: each row has the same high value once, and the same low value elsewhere."""
    if labels.shape[1] < 2 or labels.dtype.kind not in "biuf":
        return False
    is_high = labels == labels.max()
    return bool((is_high.sum(axis=1) == 1).all() and (is_high | (labels == labels.min())).all())


def _are_shares(labels: np.ndarray) -> bool:
    """As a teacher model's probabilities are, and the parts of a mixture."""
    if labels.shape[1] < 2 or labels.dtype.kind != "f":
        return False
    return bool(labels.min() >= 0 and np.allclose(labels.sum(axis=1), 1, atol=1e-3))
