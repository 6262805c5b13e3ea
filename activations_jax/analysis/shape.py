"""The shape of an element-wise activation, read from samples of it in float64."""

import math
from dataclasses import dataclass, replace

import numpy as np

from activations_jax.analysis import landmarks
from activations_jax.analysis.landmarks import (
    CORE,
    EVERYWHERE,
    FARTHEST,
    REACH,
    STEP,
    TAIL,
    Function,
    Interval,
)
from activations_jax.analysis.sampling import curve
from activations_jax.functions import Activation

VANISHING = 1e-3  # a slope smaller than this counts as vanished
_NARROWEST_FLAT = 0.1  # so that not every turning point counts as a flat stretch
_ROUNDING = 1e-14


@dataclass(frozen=True)
class Bound:
    """An end of the range. `at` is the place nearest to 0 that reaches it, or None if it is only a limit."""

    value: float
    at: float | None
    beside: bool = False  # reached next to `at` and not on it, as at a jump


@dataclass(frozen=True)
class Shape:
    """Points are sought for |x| ≤ 100, and the range and monotonicity for |x| ≤ 1e10."""

    minimum: Bound
    maximum: Bound
    zeros: tuple[float, ...]
    zero_intervals: tuple[Interval, ...]
    undefined: tuple[Interval, ...]  # where the value is NaN
    rises: bool  # somewhere
    falls: bool
    jumps: tuple[float, ...]  # in the value, poles included
    kinks: tuple[float, ...]  # jumps in the slope alone
    vanishing_gradient: tuple[Interval, ...]
    xor_at_zero: bool  # whether one neuron can represent XOR, with the class given by output > 0
    xor_needs_exact_weights: bool  # it can, but only by hitting a single zero, as x² does

    @property
    def monotonic(self) -> bool:
        return not (self.rises and self.falls)

    @property
    def xor_at_some_threshold(self) -> bool:
        """A function that turns crosses some level twice, which is all that XOR takes."""
        return not self.monotonic


@np.errstate(all="ignore")
def shape(activation: Activation) -> Shape:
    def f(x: np.ndarray) -> np.ndarray:
        return curve(activation, x)[0]

    def slope(x: np.ndarray) -> np.ndarray:
        return curve(activation, x)[1]

    values, slopes = curve(activation, EVERYWHERE)
    core = _without_underflow(f(CORE))
    zeros, zero_intervals = _zeros(f, core, values)
    jumps = landmarks.jumps(f)
    kinks = [x for x in landmarks.jumps(slope).tolist() if not np.isclose(jumps, x, rtol=0, atol=1e-6).any()]
    lowest = _highest(lambda x: -f(x))

    defined = ~np.isnan(values)
    changes = np.diff(values[defined])
    sizes = np.abs(np.stack([values[defined], EVERYWHERE[defined]])).clip(1, np.finfo(float).max).max(axis=0)
    noise = _ROUNDING * np.maximum(sizes[1:], sizes[:-1])

    # XOR's two classes give pre-activations b ± u and b ± v, so whether f > 0 must change twice along x.
    off_zeros = (core != 0) | _within(CORE, zero_intervals)
    crosses_twice = np.count_nonzero(np.diff(core[~np.isnan(core) & off_zeros] > 0)) >= 2
    touches = any((f(np.add(x, [-STEP, STEP])) > 0).all() for x in zeros[:: len(zeros) // 16 + 1])

    return Shape(
        minimum=replace(lowest, value=0 - lowest.value),
        maximum=_highest(f),
        zeros=zeros,
        zero_intervals=zero_intervals,
        undefined=landmarks.intervals(lambda x: np.isnan(f(x)), EVERYWHERE, ~defined),
        rises=bool((changes > noise).any()),
        falls=bool((changes < -noise).any()),
        jumps=tuple(jumps.tolist()),
        kinks=tuple(kinks),
        vanishing_gradient=_vanishing(slope, slopes),
        xor_at_zero=bool(crosses_twice or touches),
        xor_needs_exact_weights=bool(touches and not crosses_twice),
    )


def _within(x: np.ndarray, intervals: tuple[Interval, ...]) -> np.ndarray:
    inside = np.zeros(x.shape, bool)
    for low, high in intervals:
        inside |= (low <= x) & (x <= high)
    return inside


def _without_underflow(core: np.ndarray) -> np.ndarray:
    """The values on CORE, with NaN for a tail that fades into rounding: unlike ReLU, sigmoid is never 0."""
    core = core.copy()
    for first, last in landmarks.runs(np.abs(core) < 10 * _ROUNDING * np.maximum(1, np.abs(CORE))):
        is_tail = (first == 0 and CORE[last] < -0.1) or (last == len(CORE) - 1 and CORE[first] > 0.1)
        if is_tail and np.count_nonzero(core[first : last + 1]) > 2:
            core[first : last + 1] = np.nan
    return core


def _zeros(
    f: Function, core: np.ndarray, values: np.ndarray
) -> tuple[tuple[float, ...], tuple[Interval, ...]]:
    """The isolated zeros, which are the dips of |f| that reach the bottom, and the intervals of zeros."""
    is_zero = values == 0
    is_zero[: len(TAIL)] &= core[0] == 0
    is_zero[len(TAIL) : -len(TAIL)] = core == 0
    is_zero[-len(TAIL) :] &= core[-1] == 0
    in_a_run = is_zero & (np.roll(is_zero, 1) | np.roll(is_zero, -1))
    intervals = landmarks.intervals(lambda x: f(x) == 0, EVERYWHERE, in_a_run)

    dips = landmarks.peaks(-np.abs(core))
    x = landmarks.zoom(lambda x: -np.abs(f(x)), CORE[dips])[-1]
    walls = np.fmax(np.abs(core[dips - 1]), np.abs(core[dips + 1]))
    depth = np.abs(f(x))
    still_falling = depth < 0.2 * np.abs(f(x + np.array([[-1e-8], [1e-8]]))).min(axis=0)  # as a cube root is
    x = landmarks.distinct(x[(depth <= 1e-8 * walls) | (still_falling & (depth <= 0.01 * walls))])
    margins = tuple((low - STEP, high + STEP) for low, high in intervals)
    return tuple(x[~_within(x, margins)].tolist()), intervals


def _highest(f: Function) -> Bound:
    climbs = landmarks.zoom(f, CORE[landmarks.peaks(f(CORE))])
    x = np.concatenate([climbs[-1], EVERYWHERE])
    values = f(x)
    if np.isnan(values).all():
        return Bound(math.nan, None)
    top = float(np.nanmax(values))

    outwards = [
        np.nanmax(values, where=np.abs(x) <= FARTHEST / 10**back, initial=-np.inf) for back in (6, 3, 0)
    ]
    if top == math.inf or _keeps_growing(np.array(outwards)) or _keeps_growing(f(climbs[[1, 5, 9]])).any():
        return Bound(math.inf, None)

    # Far out, the rounding of x can lift a periodic function above its true top.
    near = float(np.nanmax(values, where=np.abs(x) <= REACH, initial=-np.inf))
    top = top if (values - _ROUNDING * np.abs(x) > near).any() else near
    scale = max(1, abs(top))
    level = top - _ROUNDING * scale
    reaching = x[values >= level]
    at = reaching[np.lexsort((reaching < 0, np.abs(reaching).round(6)))[:1]]
    at = landmarks.border(lambda x: f(x) >= level, at, at - np.clip(at, -STEP, STEP)).round(6) + 0.0
    # Rounding makes tanh reach 1, but only after a long stretch that is all but 1.
    levels_off = abs(at) > STEP and top - f(0.9 * at) < 1e-9 * scale
    ripples = _crests_approach(values[-len(EVERYWHERE) :], top - 1e-3 * scale, at)
    if levels_off or ripples or abs(at) > REACH * 1e4:
        return Bound(landmarks.tidy(np.array(top)).item(), None)
    return Bound(round(top, 11) + 0.0, at.item(), beside=not abs(top - f(at).item()) < 1e-3 * scale)


def _crests_approach(values: np.ndarray, nearly: float, at: np.ndarray) -> bool:
    """Whether a wave is `nearly` at its top before `at`, and still is far out, as in softplus(x) − sin(x)."""
    crests = (values > np.fmax(np.roll(values, 1), np.roll(values, -1))) & (values > nearly)
    distances = np.abs(EVERYWHERE[crests])
    return bool((distances < 0.9 * abs(at)).any() and (distances > FARTHEST / 1000).any())


def _keeps_growing(heights: np.ndarray) -> np.ndarray:
    """Whether heights, taken ever nearer to a pole or to infinity, rise with no sign of settling."""
    earlier, later = np.diff(heights, axis=0)
    return (later > 0.3 * earlier) & (later > np.maximum(1e-5, 1e-3 * np.abs(heights[-1])))


def _vanishing(slope: Function, slopes: np.ndarray) -> tuple[Interval, ...]:
    known = ~np.isnan(slopes) | (np.abs(EVERYWHERE) <= REACH)
    found = landmarks.intervals(
        lambda x: np.abs(slope(x)) < VANISHING, EVERYWHERE[known], np.abs(slopes[known]) < VANISHING
    )
    return tuple((low, high) for low, high in found if high - low >= _NARROWEST_FLAT)
