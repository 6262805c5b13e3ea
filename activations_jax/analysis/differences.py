"""Finite differences that know how far they can be trusted.

No one step suits every function: a long one straddles kinks and oscillations, and a short one drowns in
rounding. So each point gets a ladder of steps, each with an error bar, and is judged by the best one.
"""

from typing import NamedTuple

import numpy as np

# Not powers of two, which would land on the very kinks and steps that round inputs sit next to.
_LADDER = 0.11 * 4.0 ** -np.arange(19)
_AGREEMENT = 1e-4
_NEGLIGIBLE = 1e-10  # a derivative has rounding errors of its own, as 1 − tanh² has in its tails


class Verdict(NamedTuple):
    wrong: np.ndarray
    estimate: np.ndarray


def neighbours(t: np.ndarray) -> np.ndarray:
    """The inputs to evaluate, of shape (2, rungs, points): below and above each of `t`."""
    steps = _LADDER[:, None] * np.maximum(1, np.abs(t))
    return np.stack([t - steps, t + steps])


@np.errstate(all="ignore")
def judge(
    claimed: np.ndarray, t: np.ndarray, value: np.ndarray, around: np.ndarray, epsilon: float
) -> Verdict:
    """Where `claimed` is not the slope of a function with `value` at `t` and `around` at `neighbours(t)`.

    `epsilon` is their precision. Nothing is wrong at a kink, a jump or an oscillation too quick to resolve.
    """
    below, above = neighbours(t)
    left, right = (value - around[0]) / (t - below), (around[1] - value) / (above - t)
    central = (left + right) / 2

    # The 1 stands for rounding inside the function, which can be far more than that of a tiny result.
    sizes = np.abs(value) + np.maximum(1, np.abs(t)) * (1 + np.abs(central))
    rounding = 8 * epsilon * sizes / (above - t)
    drift = np.abs(np.diff(central, axis=0))
    truncation = np.abs(right - left) + np.concatenate([drift, drift[-1:]])
    error = np.nan_to_num(rounding + truncation, nan=np.inf)

    resolved = truncation[-1] <= 1e-3 * np.abs(central[-1]) + 10 * rounding[-1]
    # A long step can look precise and see only the trend, so it must agree with every shorter one.
    floor = np.fmax.accumulate((central - error)[::-1])[::-1]
    ceiling = np.fmin.accumulate((central + error)[::-1])[::-1]
    sound_error = np.where(floor <= ceiling, error, np.inf)
    best = np.argmin(sound_error, axis=0), np.arange(t.size)
    estimate, tolerance = central[best], sound_error[best] + _AGREEMENT * np.abs(central[best]) + _NEGLIGIBLE

    confirmed = (np.abs(central - claimed) <= _AGREEMENT * np.abs(claimed)).any(axis=0) & np.isfinite(claimed)
    confirmed &= claimed != 0  # short steps see no change at all in a function that is merely slow
    wrong = resolved & np.isfinite(estimate) & ~confirmed & ~(np.abs(claimed - estimate) <= tolerance)
    return Verdict(wrong, estimate)
