"""Everything that can be computed about an activation alone, as numbers and as text."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import jax

from activations_jax.analysis.cost import Cost, cost
from activations_jax.analysis.gains import (
    WIDTH,
    CriticalPoint,
    critical_point,
    gain,
    moments,
    own_output_scale,
    own_scale,
)
from activations_jax.analysis.landmarks import REACH, Interval
from activations_jax.analysis.sampling import forget
from activations_jax.analysis.shape import VANISHING, Bound, Shape, shape
from activations_jax.functions import Activation, get
from activations_jax.functions.parameters import spell

_MOST_LISTED = 7


@dataclass(frozen=True, repr=False)
class Description:
    """Learned parameters count at their starting values."""

    activation: Activation
    shape: Shape | None  # None for a function over an axis
    mean: float  # under a standard normal input, and NaN where there is none
    variance: float
    gain: float | None  # None, like the critical point, unless the mean square is finite and positive
    critical_point: CriticalPoint | None
    own_scales: tuple[float, float]  # of its inputs and its outputs
    cost: Cost

    def __repr__(self) -> str:
        activation, cost = self.activation, self.cost
        rows = {
            "parameters": ", ".join(
                f"{name} = {spell(value)}" for name, value in activation.parameters.items()
            )
        }
        rows |= _shape_rows(self.shape) if self.shape else {"input": f"normal vectors of {WIDTH} elements"}
        rows["under N(0, 1)"] = f"mean {_number(self.mean)}, variance {_number(self.variance)}"
        rows["gain"] = _number(self.gain) if self.gain else "none: E[f(z)²] is not finite and positive"
        rows["own scale"] = "inputs {:g}, outputs {:g}".format(*self.own_scales)
        rows["edge of chaos"] = _edge(self.critical_point) if self.critical_point else "none"
        rows["cost"] = (
            f"{cost.nanoseconds:.3g} ns per element, "
            f"{cost.nanoseconds / cost.relu_nanoseconds:.2f} times ReLU's "
            f"(value and gradient, float32, {cost.platform})"
        )
        has_formula = activation.formula not in (activation.spec, f"{activation.name}(x)")
        title = f"{activation.spec}: {activation.formula}" if has_formula else activation.spec
        lines = [title, *(f"  {name:<20}{text}" for name, text in rows.items() if text)]
        return "\n".join(
            [*lines, f"Zeros, kinks and jumps are sought for |x| ≤ {REACH:g}."] if self.shape else lines
        )


def describe(spec: str | Activation | Callable[..., jax.Array]) -> Description:
    """Computes an activation's shape, statistics under a normal input, initial scales and cost."""
    forget()
    activation = get(spec)
    normal = moments(activation)
    has_scale = normal.square > 0
    return Description(
        activation=activation,
        shape=shape(activation) if activation.elementwise else None,
        mean=0.0 if normal.mean**2 < 1e-14 * normal.square else normal.mean,
        variance=normal.square - normal.mean**2,
        gain=gain(activation) if has_scale else None,
        critical_point=critical_point(activation) if has_scale else None,
        own_scales=(own_scale(activation), own_output_scale(activation)),
        cost=cost(activation),
    )


def _shape_rows(shape: Shape) -> dict[str, str]:
    trends = {(True, True): "no", (True, False): "yes, never falls", (False, True): "yes, never rises"}
    at_zero = "only with exact weights" if shape.xor_needs_exact_weights else _yes(shape.xor_at_zero)
    at_some = _yes(shape.xor_at_some_threshold)
    return {
        "range": f"{_bound(shape.minimum)} to {_bound(shape.maximum)}",
        "NaN": _listed(shape.undefined) if shape.undefined else "",
        "zeros": _listed([*shape.zero_intervals, *((x, x) for x in shape.zeros)]),
        "monotonic": trends.get((shape.rises, shape.falls), "constant"),
        "kinks": _listed([(x, x) for x in shape.kinks]),
        "jumps": _listed([(x, x) for x in shape.jumps]),
        f"|slope| < {VANISHING:g}": _listed(shape.vanishing_gradient),
        "XOR by one neuron": f"at threshold 0: {at_zero}; at some threshold: {at_some}",
    }


def _edge(point: CriticalPoint) -> str:
    scales = (
        f"σw² = {_number(point.weight_variance)}, σb² = {_number(point.bias_variance)} "
        f"at q* = {_number(point.fixed_point)}, {'stable' if point.stable else 'unstable'}"
    )
    if point.on_edge:
        return scales
    return f"none; `critical` uses {scales} (χ = {_number(point.gradient_factor)}, not 1)"


def _bound(bound: Bound) -> str:
    if not math.isfinite(bound.value):
        return _number(bound.value)
    if bound.at is None:
        return f"{_number(bound.value)} (a limit)"
    return f"{_number(bound.value)} ({'next to' if bound.beside else 'at'} x = {_number(bound.at)})"


def _listed(places: Sequence[Interval]) -> str:
    """The endless ones and those nearest to 0, in order. A point is an interval of no length."""
    nearest = sorted(places, key=lambda ends: (math.isfinite(ends[1] - ends[0]), max(ends[0], -ends[1], 0)))[
        :_MOST_LISTED
    ]
    text = ", ".join(_interval(*place) for place in sorted(nearest)) or "none"
    return f"{text} and more" if len(places) > _MOST_LISTED else text


def _interval(low: float, high: float) -> str:
    if high - low < 1e-6:
        return _number(low)
    return "everywhere" if (low, high) == (-math.inf, math.inf) else f"{_number(low)} to {_number(high)}"


def _number(value: float) -> str:
    return "undefined" if math.isnan(value) else f"{value:.5g}"


def _yes(answer: bool) -> str:
    return "yes" if answer else "no"
