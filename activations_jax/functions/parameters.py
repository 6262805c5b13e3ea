"""Fixed and learned parameters, and how a spec spells them."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, get_args

from activations_jax.errors import UsageError, unknown

Sharing = Literal["channel", "layer", "element"]


@dataclass(frozen=True)
class Learn:
    """Marks a parameter that a model learns. Outside a model it stays at `start`."""

    start: float
    per: Sharing = "channel"
    above: float | None = None


def learn(start: float, per: Sharing = "channel", above: float | None = None) -> Learn:
    """A parameter learned from `start`, one value `per` channel, layer or element, kept `above` a bound."""
    if per not in get_args(Sharing):
        raise unknown("value of per", per, get_args(Sharing))
    start = finite_number(start, "The start of a learned parameter")
    if above is not None:
        above = finite_number(above, "The bound of a learned parameter")
        if start <= above:
            raise UsageError(f"A parameter kept above {spell(above)} cannot start at {spell(start)}.")
    return Learn(start, per, above)


def finite_number(value: object, role: str) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise UsageError(f"{role} must be one finite number, not {value!r}.")
    return float(value)


def start_of(value: Any) -> Any:
    return value.start if isinstance(value, Learn) else value


def spell(value: object) -> str:
    """The one way that a canonical spec writes a value: 2 for 2.0, and no default arguments of `learn`."""
    if not isinstance(value, Learn):
        return repr(value).removesuffix(".0")
    per = "" if value.per == "channel" else f",per={value.per!r}"
    above = "" if value.above is None else f",above={spell(value.above)}"
    return f"learn({spell(value.start)}{per}{above})"
