"""Are the derivatives those of the values? In float64, against finite differences."""

import jax
import numpy as np

from activations_jax.analysis.differences import judge, neighbours
from activations_jax.analysis.subject import ORDERS, Fault, Subject, cotangent, gradient_of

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
    around = subject.exact(neighbours(POINTS), parameters)[lower]
    wrong, estimate = judge(here[name], POINTS, here[lower], around, subject.epsilon)
    return _fault(subject, POINTS, wrong, name, here[name], estimate, parameters)


def _in_parameter(subject: Subject, name: str, parameters: dict[str, float]) -> Fault | None:
    here = subject.exact(POINTS, parameters)
    nearby = neighbours(np.array([parameters[name]]))
    around = np.array(
        [
            [subject.exact(POINTS, parameters | {name: value})["value"] for value in side.flat]
            for side in nearby
        ]
    )
    claimed = here[gradient_of(name)]
    wrong, estimate = judge(
        claimed, np.full_like(POINTS, parameters[name]), here["value"], around, subject.epsilon
    )
    return _fault(subject, POINTS, wrong, gradient_of(name), claimed, estimate, parameters)


def _summed_over_inputs(subject: Subject) -> Fault | None:
    """A parameter that several inputs share gets the weighted sum of their gradients."""
    if not subject.activation.elementwise:
        return None  # it has been given whole vectors all along
    x, parameters = np.array([-1.0, 0.5, 2.0]), subject.parameters
    weights, singly = cotangent(x), subject.exact(x, parameters)
    together = jax.jit(jax.grad(lambda p: subject.function(x, **p) @ weights))(parameters)
    for name, gradient in together.items():
        terms = singly[gradient_of(name)] * weights
        if abs(float(gradient) - terms.sum()) > max(1e-6, 100 * subject.epsilon) * (1 + np.abs(terms).sum()):
            return Fault(
                f"at x = {x.tolist()} with output gradients {weights.tolist()}, the {gradient_of(name)} is "
                f"{float(gradient):g}, but the elements' own add up to {terms.sum():g}",
                x.tolist(),
            )
    return None


def _fault(
    subject: Subject,
    t: np.ndarray,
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
        t,
        wrong,
        lambda i: f"{settings}the {name} is {claimed[i]:g}, but finite differences give {estimate[i]:g}",
    )
