"""How alike two activations are in shape, whatever their size, and whichever way round they are."""

import functools
from statistics import NormalDist

import numpy as np

from activations_jax.functions.catalogue import CATALOGUE
from activations_jax.functions.formulas.evaluation import on_numbers
from activations_jax.functions.formulas.reading import template

NORMAL_POINTS = np.array([NormalDist().inv_cdf((place + 0.5) / 512) for place in range(512)])
SHAPE_POINTS = 1.5 * NORMAL_POINTS  # a layer's inputs widen as it trains


def size(values: np.ndarray) -> np.ndarray:
    """The root mean square along the last axis."""
    return np.sqrt(np.mean(values**2, axis=-1))


@np.errstate(all="ignore")
def distance(first: np.ndarray, second: np.ndarray) -> float:
    """From values at `SHAPE_POINTS`: the share of one's size that no multiple of the other explains.

    Weights can change sign, so f(−x) and −f(x) count as f(x).
    """
    cosine = max(abs(np.mean(first * each)) for each in (second, second[::-1])) / size(first) / size(second)
    return float(np.sqrt(max(1 - np.nan_to_num(cosine) ** 2, 0)))


def nearest_in_catalogue(values: np.ndarray) -> tuple[str, float]:
    """Its name and its distance, with its parameters at their defaults."""
    distances = {name: distance(values, shape) for name, shape in _catalogue_shapes().items()}
    return min(distances.items(), key=lambda found: round(found[1], 6))


@functools.cache
def _catalogue_shapes() -> dict[str, np.ndarray]:
    names = (
        name
        for name, entry in CATALOGUE.items()
        if entry.elementwise and not entry.learned and not entry.random
    )
    return {name: on_numbers(template(f"{name}(x)"), {"x": SHAPE_POINTS}) for name in names}
