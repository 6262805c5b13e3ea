"""How an activation passes signals and gradients on, and the initial scales that follow from it.

In a wide layer with weights of variance σw²/fan-in and biases of variance σb², pre-activations of variance q
become ones of variance σw²·E[f(√q·z)²] + σb², for a standard normal z. On its way back through the layer,
the variance of a gradient is multiplied by σw²·E[f′(√q·z)²]. The edge of chaos is where neither changes.
Learned parameters count at their starting values.
"""

import math
from dataclasses import dataclass

import numpy as np

from activations_jax.analysis.sampling import curve, remembered, value_and_gradient
from activations_jax.errors import UsageError
from activations_jax.functions import Activation

WIDTH = 128  # of the vectors given to a function over an axis

# Midpoints of cells whose edges fall on the round numbers where kinks usually are.
_STEP = 2.0**-11
_NODES = np.arange(-16, 16, _STEP) + _STEP / 2
_WEIGHTS = _STEP * np.exp(-(_NODES**2) / 2) / math.sqrt(2 * math.pi)
_TOLERANCE = 1e-6
_OCTAVES = np.arange(-12, 12.01, 1 / 8)  # the spreads of inputs among which a function's own scale is sought
_SPREAD = np.linspace(-4, 4, 128)
SCALE_POINTS = 2.0 ** _OCTAVES[:, None] * _SPREAD
_ORDINARY_OCTAVES = (-1.06, 1.7)  # where GELU, GCU, tanh, sigmoid and their like change their slope
_ORDINARY_SIZES, _TYPICAL_SIZE = (0.25, 3), 0.65  # of outputs, as a root mean square
_OTHER_FIXED_POINTS = [2.0 ** (sign * power) for power in range(1, 8) for sign in (1, -1)]


@dataclass(frozen=True)
class Moments:
    """Expectations under a centred normal input of variance q. Each is NaN where it does not exist."""

    mean: float  # E[f]
    square: float  # E[f²]
    slope_square: float  # E[f′²]
    growth: float  # dE[f²]/dq


@dataclass(frozen=True)
class CriticalPoint:
    """Scales that hold the variance of pre-activations at `fixed_point`, and that of gradients if any can."""

    weight_variance: float  # σw², to be divided by the fan-in
    bias_variance: float  # σb²
    fixed_point: float  # q*
    stable: bool  # whether a small departure from q* does not grow from layer to layer
    gradient_factor: float  # χ, what a layer multiplies a gradient's variance by: 1 on the edge of chaos

    @property
    def on_edge(self) -> bool:
        """False for a function with no edge of chaos, such as softplus or a step."""
        return abs(self.gradient_factor - 1) < _TOLERANCE


@remembered
def own_scale(activation: Activation) -> float:
    """The spread of inputs on which a function does what the usual ones do on a spread of 1.

    It is 1/8 for tanh(8·x). It follows from how wide normal inputs must be before the function's slopes stop
    resembling those on tiny inputs. That is rough, so it is rounded to a power of two, and is 1 for any
    function in the usual range and for one with no scale at all, such as ReLU.
    """
    return scale_of_slopes(curve(activation, SCALE_POINTS)[1]) if activation.elementwise else 1.0


@np.errstate(all="ignore")
def scale_of_slopes(slopes: np.ndarray) -> float:
    """`own_scale`, from the slopes at `SCALE_POINTS`."""
    profiles = slopes * np.exp(-(_SPREAD**2) / 4)
    profiles /= np.linalg.norm(profiles, axis=1, keepdims=True)
    change = 1 - (profiles @ profiles[0]) ** 2
    begun, well_on = (_OCTAVES[np.argmax(change > share)] for share in (0.1, 0.3))
    # ReLU6 bends at 0 on any spread, so its second bend need not be brought within reach.
    left, right = np.abs(slopes[0, [0, -1]])
    widest = math.inf if abs(left - right) > max(left, right) / 2 else _ORDINARY_OCTAVES[1]
    if not (change > 0.3).any() or _ORDINARY_OCTAVES[0] <= well_on <= widest:
        return 1.0
    return 2.0 ** math.floor(begun + 1.45)


def own_output_scale(activation: Activation) -> float:
    """The same for the size of its outputs, on inputs of its own scale: 8 for 10·relu(x)."""
    if not activation.elementwise:  # whose outputs' size depends on the layer's width
        return 1.0
    size = math.sqrt(moments(activation, own_scale(activation) ** 2).square)
    is_ordinary = not 0 < size < _ORDINARY_SIZES[0] and not size > _ORDINARY_SIZES[1]
    return 1.0 if is_ordinary else 2.0 ** round(math.log2(size / _TYPICAL_SIZE))


def gain(activation: Activation, q: float = 1.0) -> float:
    """1/√E[f(z)²], the scale of weights that keeps pre-activations at unit variance.

    `q` is the variance of z.
    """
    square = moments(activation, q).square
    if not square > 0:
        cause = "is zero" if square == 0 else "has no finite mean square"
        raise UsageError(
            f"{activation.spec} {cause} for normal inputs, so no initial scale can be fitted to it. "
            "Set model.init to lecun, glorot or he."
        )
    return 1 / math.sqrt(square)


@remembered
def critical_point(activation: Activation) -> CriticalPoint:
    """The edge of chaos at q* = 1, or else at the nearest q* from 1/128 to 128 where there is one.

    Sigmoid has none below q* = 45.6, as its bias variance would be negative. A function with none at all
    gets the closest that scales can come at q* = 1, which is its `gain` and no bias; `on_edge` is then false.
    These variances are in units of the square of the function's `own_scale`.
    """
    unit = own_scale(activation) ** 2
    matched = unit * gain(activation, unit) ** 2

    def edge(q: float) -> CriticalPoint | None:
        at_q = moments(activation, q)
        if not at_q.slope_square > _TOLERANCE**2:
            return None
        weights = 1 / at_q.slope_square
        bias = q - weights * at_q.square
        if not bias > -_TOLERANCE * q:
            return None
        return CriticalPoint(weights, bias if bias > _TOLERANCE * q else 0.0, q, _stable(weights, at_q), 1.0)

    if point := edge(unit):
        return point
    for q in _OTHER_FIXED_POINTS:
        if point := edge(q * unit):
            infeasible = unit * (q / 2 if q > 1 else q * 2)
            for _ in range(22):
                middle = (infeasible + point.fixed_point) / 2
                if nearer := edge(middle):
                    point = nearer
                else:
                    infeasible = middle
            return point
    at_unit = moments(activation, unit)
    return CriticalPoint(matched, 0.0, unit, _stable(matched, at_unit), matched * at_unit.slope_square)


def _stable(weight_variance: float, at_fixed_point: Moments) -> bool:
    return abs(weight_variance * at_fixed_point.growth) < 1 + _TOLERANCE


@remembered
@np.errstate(all="ignore")
def moments(activation: Activation, q: float = 1.0) -> Moments:
    """By quadrature for an element-wise function, and from normal vectors for one over an axis."""
    if activation.elementwise:
        value, slope = curve(activation, math.sqrt(q) * _NODES)
        square = _expectation(value**2)
        growth = _expectation(value**2 * _NODES**2) - square
        return Moments(_expectation(value), square, _expectation(slope**2), growth / (2 * q))
    x = math.sqrt(q) * np.random.default_rng(0).standard_normal((2**18 // WIDTH + 1, WIDTH))
    value, gradient = value_and_gradient(activation, x)
    square = float(np.mean(value**2))
    wider = float(np.mean(value_and_gradient(activation, x * math.sqrt(1.001))[0] ** 2))
    slope_square = float(np.sum(gradient**2) / value.size)
    return Moments(float(np.mean(value)), square, slope_square, (wider - square) / (0.001 * q))


def _expectation(samples: np.ndarray) -> float:
    """The integral against the normal density, or NaN if it has not converged: at a pole, or in the tails."""
    terms = samples * _WEIGHTS
    sizes = np.abs(terms)
    total = sizes.sum()
    coarse = 3 * sizes[1::3].sum(), 3 * sizes[::3].sum()
    resolved = all(abs(estimate - total) <= 0.02 * total for estimate in coarse)
    decayed = sizes[0] + sizes[-1] <= 1e-8 * total
    return float(terms.sum()) if np.isfinite(total) and resolved and decayed else math.nan
