"""What the activations of a model have learned: a few numbers for each layer, parameter and epoch."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np
from flax.traverse_util import flatten_dict

from activations_jax.models.activation_layer import LEARNED
from activations_jax.models.initializers import Variables
from activations_jax.models.wiring import Path, Wiring
from activations_jax.training.checkpoints import Arrays

MEASURES: dict[str, Callable] = {
    "mean": np.mean,
    "std": np.std,
    "min": np.min,
    "max": np.max,
}  # over a layer's values
ARRAYS = ("learned", "learned_layers", "learned_names")


class _Parameter(NamedTuple):
    layer: int  # among all activation layers, from 1
    name: str
    path: Path
    above: float | None


def with_epoch(
    series: np.ndarray | None, wiring: Wiring, epoch: int, weights: Variables
) -> np.ndarray | None:
    """A group's series, (epochs from 0, runs, parameters, MEASURES), taken on to `epoch`.

    It is None where nothing is learned, and NaN for the epochs that it was not given.
    """
    if not (parameters := _parameters(wiring)):
        return None
    stored, measured = flatten_dict(weights["params"]), []
    # A model may keep a layer's variables somewhere of its own, where they cannot be found.
    unknown = np.full(len(jax.tree.leaves(weights)[0]), np.nan)
    with np.errstate(all="ignore"):  # a run may have diverged
        for parameter in parameters:
            raw = np.asarray(stored.get(parameter.path, unknown), float)
            # As `learned_values` bounds them, but on the host, where nothing has to be compiled.
            values = raw if parameter.above is None else parameter.above + np.logaddexp(0, raw)
            measured.append([measure(values.reshape(len(raw), -1), axis=1) for measure in MEASURES.values()])
        now = np.moveaxis(np.array(measured, np.float32), -1, 0)
    longer = np.full((epoch + 1, *now.shape), np.nan, np.float32)
    if series is not None:
        longer[: len(series)] = series
    longer[epoch] = now
    return longer


def learned_arrays(series: np.ndarray | None, wiring: Wiring, run: int, epochs: int) -> Arrays:
    """One run's series to the end of its `epochs`, as the work folder keeps it."""
    if series is None:
        return {}
    layers, names, _, _ = zip(*_parameters(wiring), strict=True)
    return dict(zip(ARRAYS, (series[: epochs + 1, run], np.array(layers), np.array(names)), strict=True))


def _parameters(wiring: Wiring) -> list[_Parameter]:
    return [
        _Parameter(number, name, (*path, LEARNED + name), learn.above)
        for path, number in wiring.layers.items()
        for name, learn in wiring.activations[number - 1].learned.items()
    ]
