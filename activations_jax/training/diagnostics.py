"""What each activation layer of any model does to a fixed batch of training examples.

A unit is a feature of a dense layer or a channel of a convolution. It is dead if no input in the batch gets
a gradient through it. It is saturated if it is not dead, but nearly all its inputs are on a flat stretch.
"""

import functools
from collections.abc import Callable, Sequence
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
from activations_jax.models.initializers import Variables, fixed_streams
from activations_jax.training.step import Learner, apply, products_in

MOST_EXAMPLES = 256
MOST_PROBES = 10  # besides the one before training
DEAD_SLOPE = 1e-6
FLAT_SHARE_OF_SLOPE = 0.05
SATURATED_SHARE_OF_INPUTS = 0.9
SAMPLED_INPUTS, SAMPLED_UNITS = 1024, 64
QUANTILES, CURVE_POINTS = 33, 65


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
        series = {name: np.full((len(self.epochs), *x.shape[1:]), np.nan) for name, x in measured[0].items()}
        for name, values in series.items():
            values[: len(measured)] = [each[name][run] for each in measured]
        last = {name: values[len(measured) - 1] for name, values in series.items()}
        with np.errstate(invalid="ignore"):
            quantiles = np.quantile(series["inputs"], (np.arange(QUANTILES) + 0.5) / QUANTILES, axis=-1)
            learned = np.percentile(last["curves"], [10, 50, 90], axis=-1)
        return {
            "layers": np.array([name for name, _, _ in self._layers]),
            "learnable": np.array([bool(activation.learned) for _, activation, _ in self._layers]),
            "probe_epochs": self.epochs,
            **{name: series[name].astype(np.float32) for name in ("dead", "saturated", "gradient")},
            "input_quantiles": np.moveaxis(quantiles, 0, -1).astype(np.float32),
            "curve_x": last["curve_x"].astype(np.float32),
            "curve_start": last["curve_start"].astype(np.float32),
            "curve_learned": learned.swapaxes(0, 1).astype(np.float32),
        }

    def measure(self, variables: Variables, data: Any, examples: jax.Array) -> dict[str, jax.Array]:
        module, precision = self.learner.module, self.learner.train.precision

        def loss(nudges: Variables) -> tuple[jax.Array, Variables]:
            self._layers, collections, trace = [], dict[str, Any](), current_trace()

            def model(x: jax.Array) -> jax.Array:
                # In training mode: before training, batch norm's running statistics say nothing yet.
                run = functools.partial(apply, module, precision, x=x, train=True, rngs=fixed_streams())
                if collections or current_trace() != trace:  # only the task's first plain call is tapped
                    return run(variables, mutable=True)[0]
                with nn.intercept_methods(self._tap):
                    outputs, changed = run({**variables, **nudges}, mutable=True)
                collections.update(changed)
                return outputs

            return self.learner.task.probe(model, data, examples), collections

        shapes = jax.eval_shape(loss, {})[1].get("perturbations", {})
        nudges = {"perturbations": jax.tree.map(jnp.zeros_like, shapes)}
        with products_in(precision):
            gradients, collections = jax.grad(loss, has_aux=True)(nudges)
        seen, gradients = _by_tap(collections.get("taps", {})), _by_tap(gradients)
        # A layer inside nn.scan cannot report.
        taps = {f"tap{index}": layer for index, layer in enumerate(self._layers) if f"tap{index}" in seen}
        self._layers = list(taps.values())
        layers = [
            _summarise(activation, batch_axis, gradients[tap], *seen[tap][0])
            for tap, (_, activation, batch_axis) in taps.items()
        ]
        return jax.tree.map(lambda *each: jnp.stack(each), *layers) if layers else {}

    def _tap(self, call: Callable, args: Sequence, kwargs: dict, context: Any) -> Any:
        layer = context.module
        if context.method_name != "__call__" or not isinstance(layer, Layer):
            return call(*args, **kwargs)
        if current_trace() != layer.scope.trace_level:  # type: ignore[union-attr]
            return call(*args, **kwargs)  # no value can leave a `jax.grad` that the model calls itself
        tap, (x, *others) = f"tap{len(self._layers)}", args or (kwargs.pop("x"),)
        self._layers.append((f"layer {len(self._layers) + 1}", layer.activation, layer.batch_axis))
        layer.sow("taps", tap, (x, layer.variables.get("params", {})))
        return call(layer.perturb(tap, x), *others, **kwargs)


def _by_tap(tree: Variables) -> dict[str, Any]:
    return {path[-1]: value for path, value in flatten_dict(tree).items()}


def _summarise(
    activation: Activation, batch_axis: int, gradient: jax.Array, x: jax.Array, raw: Variables
) -> dict[str, jax.Array]:
    x, values = x.astype(jnp.float32), learned_values(activation, raw, batch_axis)
    inputs = x.ravel()[np.random.default_rng(0).integers(x.size, size=SAMPLED_INPUTS)]
    grid = jnp.maximum(jnp.abs(inputs).max(), 3) * np.linspace(-1, 1, CURVE_POINTS, dtype=np.float32)
    # Scaled first, since the square of a vanishing gradient underflows.
    largest = jnp.abs(gradient).max().astype(jnp.float32) + np.finfo(np.float32).tiny
    summary = {
        "gradient": largest * jnp.sqrt(jnp.mean((gradient / largest) ** 2)),
        "inputs": inputs,
        "curve_x": grid,
    }
    if not activation.elementwise:
        dead = saturated = jnp.float32(np.nan)
        start = curves = grid[:, None] * np.nan
    else:
        slope = jnp.abs(activation.derivative(x, **values)).reshape(-1, x.shape[-1])
        is_dead = (slope <= DEAD_SLOPE).all(0)
        is_flat = (slope < _flat_slope(activation)).mean(0) >= SATURATED_SHARE_OF_INPUTS
        unknown = jnp.where(jnp.isfinite(inputs).all(), 0, np.nan)
        dead, saturated = is_dead.mean() + unknown, (is_flat & ~is_dead).mean() + unknown
        start = activation(grid[:, None])
        units = {
            name: value.ravel()[_spread(value.size, SAMPLED_UNITS, True)] for name, value in values.items()
        }
        curves = activation(grid[:, None], **units) if units else start
    curves = jnp.broadcast_to(curves, (CURVE_POINTS, SAMPLED_UNITS))
    return {**summary, "dead": dead, "saturated": saturated, "curve_start": start[:, 0], "curves": curves}


@remembered
def _flat_slope(activation: Activation) -> float:
    """A twentieth of the steepest slope near 0, or of 1 if that is less."""
    slopes = np.abs(curve(activation, np.linspace(-3, 3, 601))[1])
    return FLAT_SHARE_OF_SLOPE * min(float(np.nanmax(slopes, initial=0)), 1.0)


def _spread(size: int, count: int, repeat: bool = False) -> np.ndarray:
    """`count` evenly spaced indices below `size`, or all of them if they are fewer and may not `repeat`."""
    count = count if repeat else min(count, size)
    return np.arange(count) * size // count
