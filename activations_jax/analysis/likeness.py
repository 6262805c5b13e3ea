"""How alike two activations are in shape, whatever their size, and whichever way round they are."""

import functools
import itertools
from statistics import NormalDist

import numpy as np

from activations_jax.functions.catalogue import CATALOGUE
from activations_jax.functions.formulas.evaluation import on_numbers
from activations_jax.functions.formulas.reading import template

NORMAL_POINTS = np.array([NormalDist().inv_cdf((place + 0.5) / 512) for place in range(512)])
SHAPE_POINTS = 1.5 * NORMAL_POINTS  # a layer's inputs widen as it trains
STRETCHES, SHIFTS = (0.3, 0.5, 0.7, 1, 1.5, 2, 3, 4), sorted(np.arange(-3, 3.1, 0.25).tolist(), key=abs)
PENALTY = 0.05  # on the distance, for each of those, so that a plain function is named where it will do


@np.errstate(over="ignore")
def size(values: np.ndarray) -> np.ndarray:
    """The root mean square along the last axis."""
    return np.sqrt(np.mean(values**2, axis=-1))


@np.errstate(all="ignore")
def distance(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """From values at `SHAPE_POINTS`: the share of one's size that no multiple of another explains.

    Weights can change sign, so f(−x) counts as f(x).
    """
    overlap = np.maximum(abs(others @ values), abs(others @ values[::-1])) / len(values)
    return np.sqrt(np.maximum(1 - np.nan_to_num(overlap / size(values) / size(others)) ** 2, 0))


def nearest_in_catalogue(values: np.ndarray) -> tuple[str, float]:
    """A function at its defaults, as a formula that may stretch and shift its input, and its distance."""
    formulas, shapes, penalties = _catalogue_shapes()
    distances = distance(values, shapes)
    nearest = np.argmin((distances + penalties).round(6))
    return formulas[nearest], float(distances[nearest])


@functools.cache
def _catalogue_shapes() -> tuple[list[str], np.ndarray, np.ndarray]:
    usual = (name for name, each in CATALOGUE.items() if each.elementwise and not each.random)
    names = [name for name in usual if not CATALOGUE[name].learned]
    moves = list(itertools.product(STRETCHES, SHIFTS))
    inputs = [
        f"{stretch:g}*" * (stretch != 1) + "x" + f"{shift:+g}" * bool(shift) for stretch, shift in moves
    ]
    x = np.array([stretch * SHAPE_POINTS + shift for stretch, shift in moves])
    shapes = np.concatenate([on_numbers(template(f"{name}(x)"), {"x": x}) for name in names])
    penalties = [PENALTY * ((stretch != 1) + (shift != 0)) for stretch, shift in moves]
    return [f"{name}({each})" for name in names for each in inputs], shapes, np.tile(penalties, len(names))
