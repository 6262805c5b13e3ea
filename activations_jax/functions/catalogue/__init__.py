"""Every activation that a family's file defines, by name."""

from activations_jax.functions.activation import Activation
from activations_jax.functions.catalogue import (
    gated_units,
    learnable,
    oscillating,
    over_axis,
    piecewise_linear,
    rectifiers,
    saturating,
    self_gated,
)

_FAMILIES = (
    piecewise_linear,
    saturating,
    rectifiers,
    self_gated,
    oscillating,
    learnable,
    over_axis,
    gated_units,
)

CATALOGUE = {
    value.name: value
    for family in _FAMILIES
    for value in vars(family).values()
    if isinstance(value, Activation)
}


def names() -> tuple[str, ...]:
    """The names in the catalogue, family by family."""
    return tuple(CATALOGUE)
