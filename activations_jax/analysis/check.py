"""Is this activation implemented rightly? One call runs every check, and raises if any fails."""

import contextlib
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import jax

from activations_jax.analysis import check_derivatives, check_notes, check_ranges
from activations_jax.analysis.analysis_device import in_float64
from activations_jax.analysis.check_subject import Fault, Subject
from activations_jax.analysis.check_transforms import Transforms
from activations_jax.analysis.sampling import what_it_raises
from activations_jax.functions import Activation, get


@dataclass(frozen=True, repr=False)
class CheckReport:
    """The outcome of each check by name: None where it passed. Notes on a formula fail nothing."""

    spec: str
    outcomes: Mapping[str, Fault | None]
    notes: tuple[str, ...] = ()

    @property
    def faults(self) -> dict[str, Fault]:
        return {name: fault for name, fault in self.outcomes.items() if fault}

    @property
    def passed(self) -> bool:
        return not self.faults

    def __repr__(self) -> str:
        count = len(self.outcomes)
        verdict = f"passes all {count}" if self.passed else f"fails {len(self.faults)} of {count}"
        lines = [
            f"  FAIL  {name}: {fault.message}." if fault else f"  ok    {name}"
            for name, fault in self.outcomes.items()
        ]
        return "\n".join([f"{self.spec} {verdict} checks", *lines, *(f"Note: {n}." for n in self.notes)])


class CheckFailed(AssertionError):
    """Raised by `check`. The message is the whole report."""

    def __init__(self, report: CheckReport) -> None:
        super().__init__(report)
        self.report = report


def check(spec: str | Activation | Callable[..., jax.Array]) -> CheckReport:
    """Checks derivatives, dtypes, finite results and transformations. In a test, the call is the assertion.

    A plain function is checked as it stands. Through a spec or `define`, it is checked as models here run it,
    with float16 and bfloat16 computed in float32.

    Raises:
        CheckFailed: an AssertionError that holds the report, if any check fails.
    """
    __tracebackhide__ = True  # pytest then shows the user's line, not this function
    activation = get(spec)
    # Only an Activation knows to put a number in the place of a `learn(...)` default.
    subject = Subject(activation, spec if callable(spec) and not activation.learned else activation)
    transforms = Transforms(subject)
    checks: dict[str, Callable[[], Fault | None]] = {
        "derivative": functools.partial(check_derivatives.first_derivative, subject),
        "second derivative": functools.partial(check_derivatives.second_derivative, subject),
        "parameter gradients": functools.partial(check_derivatives.parameter_gradients, subject),
        "dtypes": functools.partial(check_ranges.dtypes, subject),
        "finite results": functools.partial(check_ranges.finite_results, subject),
        "jit": transforms.jit,
        "vmap": transforms.vmap,
        "pmap": transforms.pmap,
        "forward mode": transforms.forward_mode,
    }
    if not subject.parameters:
        del checks["parameter gradients"]
    with in_float64():
        outcomes = {name: _outcome(run) for name, run in checks.items()}
    report = CheckReport(activation.spec, outcomes, check_notes.notes(activation))
    if not report.passed:
        raise CheckFailed(report)
    return report


def derivative_fault(activation: Activation) -> Fault | None:
    """Where the first derivative is not that of the values, if the function can be run in float64 at all."""
    with in_float64(), contextlib.suppress(Exception):
        return check_derivatives.first_derivative(Subject(activation, activation))
    return None


def _outcome(run: Callable[[], Fault | None]) -> Fault | None:
    try:
        return run()
    except Exception as error:  # the user's code can raise anything, and that is a finding
        return Fault(what_it_raises(error))
