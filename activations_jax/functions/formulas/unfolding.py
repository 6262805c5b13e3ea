"""From an Activation back to its tree."""

from activations_jax.errors import UsageError
from activations_jax.functions.activation import Activation
from activations_jax.functions.catalogue.gated_units import Gated
from activations_jax.functions.formulas.evaluation import Formula
from activations_jax.functions.formulas.operations import of_entry
from activations_jax.functions.formulas.tree import Node, X, apply, leaf, transform
from activations_jax.functions.parameters import Learn


def tree_of(activation: Activation) -> Node:
    """Its tree in x and its learned parameters, by their names. For a gated unit, that of the gate."""
    definition = activation.definition
    if definition.from_user:
        raise UsageError(
            f"{activation.spec} is a function in Python, and only a formula or a function of the catalogue "
            'can be exported. Write it as a formula, such as "x*cos(learn(1)*x)".'
        )
    if isinstance(definition, Gated):
        return tree_of(elementwise_part(activation))
    values = {
        name: leaf(name if isinstance(value, Learn) else value)
        for name, value in activation.parameters.items()
    }
    x = apply("multiply", values.pop("steepness"), X) if "steepness" in values else X
    if isinstance(definition, Formula):
        return transform(definition.tree, values=values | {"x": x})
    others = (leaf(name if name == "key" else value) for name, value in activation.options.items())
    return apply(of_entry(definition), x, *values.values(), *others)


def elementwise_part(activation: Activation) -> Activation:
    """The gate of a gated unit, with the unit's settings. Any other activation comes back as it is."""
    definition = activation.definition
    return (
        definition.inner.with_settings(**activation.parameters)
        if isinstance(definition, Gated)
        else activation
    )
