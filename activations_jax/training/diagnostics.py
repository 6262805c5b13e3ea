"""What each activation layer of any model does to a fixed batch of training examples.

A unit is a feature of a dense layer or a channel of a convolution. It is dead if no input in the batch gets
a gradient through it. It is saturated if it is not dead, but nearly all its inputs are on a flat stretch.
"""

import functools
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax.core.tracers import current_trace
from flax.traverse_util import flatten_dict

from activations_jax.analysis.sampling import curve, remembered
from activations_jax.functions import Activation
from activations_jax.models.activation_layer import Layer, learned_values
from activations_jax.models.initializers import Variables
from activations_jax.models.seeds import fixed_streams
from activations_jax.training.step import Learner, apply, products_in

MOST_EXAMPLES = 256
MOST_PROBES = 10  # besides the one before training
DEAD_SLOPE = 1e-6
FLAT_SHARE_OF_SLOPE = 0.05
SATURATED_SHARE_OF_INPUTS = 0.9
SAMPLED_INPUTS, SAMPLED_UNITS = 1024, 64
QUANTILES, CURVE_POINTS = 33, 65
BAND = 10, 50, 90  # percentiles of the units' learned curves
MOST_LAYERS = 1024
SERIES = "dead", "saturated", "gradient", "inputs"


class Probe:
    def __init__(self, learner: Learner, most_examples: int):
        self.learner, examples = learner, learner.task.examples("train")
        self.excerpt = learner.task.excerpt(
            examples[_spread(len(examples), min(most_examples, MOST_EXAMPLES))]
        )
        self.epochs = np.unique(np.linspace(0, learner.train.epochs, MOST_PROBES + 1).round()).astype(int)
        self._layers: list[tuple[str, Activation, int]] = []

    def arrays(
        self, measured: Sequence[dict[str, np.ndarray]], run: int, epochs: int
    ) -> dict[str, np.ndarray]:
        """One run's measurements within its `epochs`, as the work folder keeps them."""
        measured = measured[: np.sum(self.epochs <= epochs)]
        if not self._layers:
            return {}
        series = {name: np.full((len(self.epochs), *measured[0][name].shape[1:]), np.nan) for name in SERIES}
        for name, values in series.items():
            values[: len(measured)] = [each[name][run] for each in measured]
        activations, inputs = [activation for _, activation, _ in self._layers], series.pop("inputs")
        for name in ("dead", "saturated"):
            series[name][~np.isfinite(inputs).all(-1)] = np.nan
        grids = _grid(np.float32(inputs[len(measured) - 1]), np)
        start = np.array(list(map(_start_curve, activations, grids)))
        learnable = np.array([bool(activation.learned) for activation in activations])
        ended = np.repeat(start[:, None], len(BAND), axis=1)
        with np.errstate(invalid="ignore"):
            quantiles = np.quantile(np.sort(inputs), (np.arange(QUANTILES) + 0.5) / QUANTILES, axis=-1)
            if learnable.any():
                ended[learnable] = np.percentile(measured[-1]["curves"][run, learnable], BAND, -1).swapaxes(
                    0, 1
                )
        numbers = series | {
            "input_quantiles": np.moveaxis(quantiles, 0, -1),
            "curve_x": grids,
            "curve_start": start,
            "curve_learned": ended,
        }
        return {
            "layers": np.array([name for name, _, _ in self._layers]),
            "learnable": learnable,
            "probe_epochs": self.epochs,
            **jax.tree.map(_in_float32, numbers),
        }

    def measure(self, variables: Variables, data: Any, examples: jax.Array) -> dict[str, jax.Array]:
        module, precision = self.learner.module, self.learner.train.precision

        def loss(gauges: jax.Array) -> tuple[jax.Array, Variables]:
            self._layers, collections, trace = [], dict[str, Any](), current_trace()

            def model(x: jax.Array) -> jax.Array:
                # In training mode: before training, batch norm's running statistics say nothing yet.
                run = functools.partial(apply, module, precision, variables, x, True, rngs=fixed_streams())
                if collections or current_trace() != trace:  # only the task's first plain call is tapped
                    return run(mutable=True)[0]
                with nn.intercept_methods(functools.partial(self._tap, gauges)):
                    outputs, changed = run(mutable=True)
                collections.update(changed)
                return outputs

            return self.learner.task.probe(model, data, examples), collections

        with products_in(precision):
            gradients, collections = jax.grad(loss, has_aux=True)(np.zeros(MOST_LAYERS, np.float32))
        seen = _by_tap(collections.get("taps", {}))
        # A layer inside nn.scan cannot report.
        taps = {index: layer for index, layer in enumerate(self._layers) if f"tap{index}" in seen}
        self._layers = list(taps.values())
        with_curves = any(activation.learned for _, activation, _ in self._layers)
        layers = [
            {
                "gradient": gradients[index],
                **_summarise(activation, axis, with_curves, *seen[f"tap{index}"][0]),
            }
            for index, (_, activation, axis) in taps.items()
        ]
        return jax.tree.map(lambda *each: jnp.stack(each), *layers) if layers else {}

    def _tap(self, gauges: jax.Array, call: Callable, args: Sequence, kwargs: dict, context: Any) -> Any:
        layer, index = context.module, len(self._layers)
        if context.method_name != "__call__" or not isinstance(layer, Layer) or index == MOST_LAYERS:
            return call(*args, **kwargs)
        if current_trace() != layer.scope.trace_level:  # type: ignore[union-attr]
            return call(*args, **kwargs)  # no value can leave a `jax.grad` that the model calls itself
        x, *others = args or (kwargs.pop("x"),)
        self._layers.append((f"layer {index + 1}", layer.activation, layer.batch_axis))
        layer.sow("taps", f"tap{index}", (x, layer.variables.get("params", {})))
        return call(_gauged(x, gauges[index]), *others, **kwargs)


@jax.custom_vjp
def _gauged(x: jax.Array, gauge: jax.Array) -> jax.Array:
    """`x` as it is. The gradient in `gauge` is the root mean square of that in `x`."""
    return x


def _read_gauge(_: None, gradient: jax.Array) -> tuple[jax.Array, jax.Array]:
    # Scaled first, since the square of a vanishing gradient underflows.
    largest = jnp.abs(gradient).max().astype(jnp.float32) + np.finfo(np.float32).tiny
    return gradient, largest * jnp.sqrt(jnp.mean((gradient / largest) ** 2))


_gauged.defvjp(lambda x, _: (x, None), _read_gauge)


def _in_float32(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


def _by_tap(tree: Variables) -> dict[str, Any]:
    return {path[-1]: value for path, value in flatten_dict(tree).items()}


def _summarise(
    activation: Activation, batch_axis: int, with_curves: bool, x: jax.Array, raw: Variables
) -> dict[str, jax.Array]:
    x, values = x.astype(jnp.float32), learned_values(activation, raw, batch_axis)
    sampled = np.random.default_rng(0).integers(x.size, size=SAMPLED_INPUTS)
    inputs = x.ravel().at[sampled].get(mode="promise_in_bounds", wrap_negative_indices=False)
    dead = saturated = curves = jnp.float32(np.nan)
    if activation.elementwise:
        slope = jnp.abs(activation.derivative(x, **values)).reshape(-1, x.shape[-1])
        is_dead = slope.max(0) <= DEAD_SLOPE
        is_flat = (slope < _flat_slope(activation)).mean(0) >= SATURATED_SHARE_OF_INPUTS
        dead, saturated = jnp.stack([is_dead, is_flat & ~is_dead]).mean(1)
    if activation.elementwise and values:
        units = {name: each.ravel()[_spread(each.size, SAMPLED_UNITS, True)] for name, each in values.items()}
        curves = activation(_grid(inputs, jnp)[:, None], **units)
    summary = {"inputs": inputs, "dead": dead, "saturated": saturated}
    return summary | (
        {"curves": jnp.broadcast_to(curves, (CURVE_POINTS, SAMPLED_UNITS))} if with_curves else {}
    )


def _grid(inputs: Any, library: ModuleType) -> Any:
    """Where a layer's activation is drawn."""
    reach = library.maximum(abs(inputs).max(-1, keepdims=True), 3)
    return reach * np.linspace(-1, 1, CURVE_POINTS, dtype=np.float32)[(None,) * (inputs.ndim - 1)]


def _start_curve(activation: Activation, grid: np.ndarray) -> np.ndarray:
    return curve(activation, grid)[0] if activation.elementwise else grid * np.nan


@remembered
def _flat_slope(activation: Activation) -> float:
    """A twentieth of the steepest slope near 0, or of 1 if that is less."""
    slopes = np.abs(curve(activation, np.linspace(-3, 3, 601))[1])
    return FLAT_SHARE_OF_SLOPE * min(float(np.nanmax(slopes, initial=0)), 1.0)


def _spread(size: int, count: int, repeat: bool = False) -> np.ndarray:
    """`count` evenly spaced indices below `size`, or all of them if they are fewer and may not `repeat`."""
    count = count if repeat else min(count, size)
    return np.arange(count) * size // count
