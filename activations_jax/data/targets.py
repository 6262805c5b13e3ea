"""Labels as users have them, turned into class indices or regression targets."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from activations_jax.data.names import class_order, spelling
from activations_jax.data.source import Source
from activations_jax.errors import UsageError

_FEW_CLASSES = 20
_EXAMPLES_PER_CLASS = 5
_IMBALANCE = 1.5  # largest class over smallest; MNIST has 1.24


class Targets(NamedTuple):
    values: np.ndarray  # int32 (N,), or float64 (N, outputs)
    classes: tuple[Any, ...]  # empty for regression


def read_targets(source: Source, task: str) -> Targets:
    """The targets for `task`, which may be "auto"."""
    if source.task != "auto" and task not in ("auto", source.task):
        raise UsageError(f"{source.origin} is a {source.task} data set, but data.task is {task}.")
    labels = source.labels.reshape(len(source.labels), -1)
    if task != "regression" and _is_one_hot(labels):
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
        return Targets(labels.astype(float), ())

    if labels.shape[1] > 1:
        raise UsageError(
            f"{source.origin} has {labels.shape[1]} labels per example, and classification takes one."
        )
    if labels.dtype.kind in "biuf":
        classes, indices = np.unique(labels[:, 0], return_inverse=True)
    else:
        classes, indices = _text_classes(labels[:, 0].tolist())
    if len(classes) < 2:
        raise UsageError(f"{source.origin} has the one class {str(classes[0])!r}. At least two are needed.")
    if len(classes) > max(_FEW_CLASSES, len(labels) / 2):
        raise UsageError(
            f"{source.origin} has {len(classes):,} classes among {len(labels):,} examples, "
            "too many to learn. Check data.target and data.task."
        )
    if classes.dtype.kind == "f" and _is_whole(classes):
        classes = classes.astype(np.int64)
    return Targets(indices.astype(np.int32), tuple(classes.tolist()))


def is_imbalanced(indices: np.ndarray) -> bool:
    counts = np.unique(indices, return_counts=True)[1]
    return bool(counts.max() > _IMBALANCE * counts.min())


def _text_classes(labels: list[str | bytes]) -> tuple[np.ndarray, np.ndarray]:
    """Spellings such as "Cat" and "cat " are one class, named by the commonest."""
    names: dict[str, str] = {}
    keys = {}
    for label, _ in Counter(labels).most_common():
        text = label.decode(errors="replace") if isinstance(label, bytes) else label
        keys[label] = spelling(text)
        names.setdefault(keys[label], text.strip())
    order = sorted(names, key=class_order)
    index = {key: i for i, key in enumerate(order)}
    return np.array([names[key] for key in order]), np.array([index[keys[label]] for label in labels])


def _infer_task(labels: np.ndarray, origin: str) -> str:
    if labels.dtype.kind not in "iuf":
        return "classification"
    if labels.shape[1] > 1 or not _is_whole(labels):
        return "regression"
    values = np.unique(labels)
    repeated = len(labels) >= _EXAMPLES_PER_CLASS * len(values)
    if len(values) <= 2 or (repeated and (len(values) <= _FEW_CLASSES or not is_imbalanced(labels))):
        return "classification"
    if len(values) > _FEW_CLASSES and not repeated:
        return "regression"
    raise UsageError(
        f"{origin}: the targets are {len(values):,} different whole numbers from {values[0]:g} to "
        f"{values[-1]:g}, which could be classes or amounts. Set data.task to classification or regression."
    )


def _is_whole(numbers: np.ndarray) -> bool:
    return bool((numbers % 1 == 0).all())


def _is_one_hot(labels: np.ndarray) -> bool:
    if labels.shape[1] < 2 or labels.dtype.kind not in "biuf":
        return False
    return bool(((labels == 0) | (labels == 1)).all() and (labels.sum(axis=1) == 1).all())
