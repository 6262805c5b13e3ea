"""Are the derivatives those of the values? In float64, against finite differences.

No one step suits every function: a long one straddles kinks and oscillations, and a short one drowns in
rounding. So each point gets a ladder of steps, each with an error bar, and is judged by the best one.
"""

import jax
import numpy as np

from activations_jax.analysis.check_subject import ORDERS, Fault, Subject, cotangent, gradient_of

_SIZES = np.unique(
    np.concatenate(
        [
            [0.001, 0.01, 1e6],
            np.arange(1, 201) / 20,
            np.arange(11, 100),
            np.outer([1e2, 1e3, 1e4, 1e5], np.arange(1, 10)).ravel(),
        ]
    )
)
POINTS = np.concatenate([-_SIZES[::-1], [0], _SIZES])

# Not powers of two, which would land on the very kinks and steps that round inputs sit next to.
_LADDER = 0.11 * 4.0 ** -np.arange(19)
_AGREEMENT = 1e-4
_NEGLIGIBLE = 1e-10  # a derivative has rounding errors of its own, as 1 − tanh² has in its tails


def first_derivative(subject: Subject) -> Fault | None:
    return _in_x(subject, 1, {})


def second_derivative(subject: Subject) -> Fault | None:
    return _in_x(subject, 2, {})


def parameter_gradients(subject: Subject) -> Fault | None:
    # A default of 1 hides a missing factor, and one of 0 a missing term, so other values get their turn.
    defaults = subject.parameters
    moved = {
        name: value + (0.25 + index / 16) * (abs(value) or 1)
        for index, (name, value) in enumerate(defaults.items())
    }
    for parameters in (defaults, moved):
        for name in parameters:
            if fault := _in_parameter(subject, name, parameters):
                return fault
    return _in_x(subject, 1, moved) or _summed_over_inputs(subject)


def _in_x(subject: Subject, order: int, parameters: dict[str, float]) -> Fault | None:
    lower, name = ORDERS[order - 1 : order + 1]
    here = subject.exact(POINTS, parameters, second=order == 2)
    around = subject.exact(_neighbours(POINTS), parameters)[lower]
    wrong, estimate = _judge(here[name], POINTS, here[lower], around, subject.epsilon)
    return _fault(subject, wrong, name, here[name], estimate, parameters)


def _in_parameter(subject: Subject, name: str, parameters: dict[str, float]) -> Fault | None:
    here = subject.exact(POINTS, parameters)
    nearby = _neighbours(np.array([parameters[name]]))
    around = np.array(
        [
            [subject.exact(POINTS, parameters | {name: value})["value"] for value in side.flat]
            for side in nearby
        ]
    )
    claimed = here[gradient_of(name)]
    wrong, estimate = _judge(
        claimed, np.full_like(POINTS, parameters[name]), here["value"], around, subject.epsilon
    )
    return _fault(subject, wrong, gradient_of(name), claimed, estimate, parameters)


def _summed_over_inputs(subject: Subject) -> Fault | None:
    """A parameter that several inputs share gets the weighted sum of their gradients."""
    if not subject.activation.elementwise:
        return None  # it has been given whole vectors all along
    x, parameters = np.array([-1.0, 0.5, 2.0]), subject.parameters
    weights, singly = cotangent(x), subject.exact(x, parameters)
    together = jax.jit(jax.grad(lambda p: subject.function(x, **p) @ weights))(parameters)
    for name, gradient in together.items():
        terms = singly[gradient_of(name)] * weights
        if abs(float(gradient) - terms.sum()) > subject.tolerance * (1 + np.abs(terms).sum()):
            return Fault(
                f"at x = {x.tolist()} with output gradients {weights.tolist()}, the {gradient_of(name)} is "
                f"{float(gradient):g}, but the elements' own add up to {terms.sum():g}",
                x.tolist(),
            )
    return None


def _fault(
    subject: Subject,
    wrong: np.ndarray,
    name: str,
    claimed: np.ndarray,
    estimate: np.ndarray,
    parameters: dict[str, float],
) -> Fault | None:
    if not wrong.any():
        return None
    settings = "".join(f"with {key} = {value:g}, " for key, value in parameters.items())
    settings = settings.replace(", with ", " and ")
    return subject.fault(
        POINTS,
        wrong,
        lambda i: f"{settings}the {name} is {claimed[i]:g}, but finite differences give {estimate[i]:g}",
    )


def _neighbours(t: np.ndarray) -> np.ndarray:
    """The inputs to evaluate, of shape (2, rungs, points): below and above each of `t`."""
    steps = _LADDER[:, None] * np.maximum(1, np.abs(t))
    return np.stack([t - steps, t + steps])


@np.errstate(all="ignore")
def _judge(
    claimed: np.ndarray, t: np.ndarray, value: np.ndarray, around: np.ndarray, epsilon: float
) -> tuple[np.ndarray, np.ndarray]:
    """Where `claimed` is not the slope of a function with `value` at `t` and `around` at `_neighbours(t)`.

    `epsilon` is their precision. Nothing is wrong at a kink, a jump or an oscillation too quick to resolve.
    The best estimates of the slope come second.
    """
    below, above = _neighbours(t)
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
    return wrong, estimate
