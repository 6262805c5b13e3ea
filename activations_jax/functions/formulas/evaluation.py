"""A tree as a function of arrays, whose derivatives of every order are trees too."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.custom_derivatives import SymbolicZero

from activations_jax.functions.activation import Activation
from activations_jax.functions.definition import Definition, Function, Parameters
from activations_jax.functions.formulas.derivative import derivative
from activations_jax.functions.formulas.operations import Operation
from activations_jax.functions.formulas.reading import KEY, template
from activations_jax.functions.formulas.shortcuts import FOR_VALUES, with_shortcuts
from activations_jax.functions.formulas.tree import Node, apply, fold, leaf, parts, transform, variables
from activations_jax.functions.parameters import Learn

# The variables to differentiate in, for each result: () is the value, and ("x", "p1") a mixed derivative.
Orders = tuple[tuple[str, ...], ...]


@dataclass(frozen=True, kw_only=True)
class Formula(Definition):
    # The name is the whole formula, so it decides equality.
    value: Function = field(compare=False)
    tree: Node = field(compare=False)

    def spec(self, settings: list[str]) -> str:
        return f"({self.name})({','.join(settings)})" if settings else self.name

    def forward(self, x: Array, parameters: Parameters) -> Array:
        return self.reverse(x, parameters)  # it is a `custom_jvp`, which serves both modes


def from_tree(tree: Node, spec: str, learned: Mapping[str, Learn]) -> Activation:
    """The activation that a tree in x and the `learned` parameters computes."""
    keys = sorted(name for name in variables(tree) if name.startswith(KEY))
    return Activation(
        Formula(
            name=spec,
            formula=spec,
            family="formula",
            notes="At a kink, derivatives are the left-hand ones.",
            value=functools.partial(_value, with_shortcuts(tree, FOR_VALUES), keys),
            tree=tree,
            defaults=tuple(learned.items()),
            options=(("key", None),) if keys else (),
            elementwise=all(part.operation.elementwise for part in parts(tree) if part.operation),
        )
    )


def _value(tree: Node, keys: list[str], x: Array, key: Array | None = None, **parameters: Any) -> Array:
    values: dict[str, Any] = {"x": x} | {
        name: jnp.asarray(value, x.dtype) for name, value in parameters.items()
    }
    values |= {name: None if key is None else jax.random.fold_in(key, i) for i, name in enumerate(keys)}

    def cut(operation: Operation, *arguments: Node) -> Node:
        """A function over an axis has no slope. Its result becomes a variable, and JAX joins the parts."""
        if operation.elementwise:
            return apply(operation, *arguments)
        (scores,), name = _derivatives(arguments[0], ((),), dict(values)), f"mixed{len(values)}"
        values[name] = operation.on_arrays(scores, *(axis.number for axis in arguments[1:]))
        return leaf(name)

    return _derivatives(transform(tree, cut), ((),), values)[0]


@functools.partial(jax.custom_jvp, nondiff_argnums=(0, 1))
def _derivatives(tree: Node, orders: Orders, values: dict[str, Any]) -> list[Array]:
    known: dict[Node, Any] = {}
    results = [on_arrays(derivative(tree, *names), values, known) for names in orders]
    shape = jnp.shape(on_arrays(tree, values, known))
    return [jnp.broadcast_to(jnp.asarray(result, values["x"].dtype), shape) for result in results]


@functools.partial(_derivatives.defjvp, symbolic_zeros=True)
def _jvp(tree: Node, orders: Orders, primals: tuple, tangents: tuple) -> tuple[list[Array], list[Array]]:
    (values,), (changes,) = primals, tangents
    moving = [
        name
        for name in sorted(variables(tree))
        if not name.startswith(KEY) and not isinstance(changes[name], SymbolicZero)
    ]
    # The order of differentiation does not matter, so sorting it computes each mixed derivative once.
    higher = {(names, name): tuple(sorted((*names, name))) for names in orders for name in moving}
    wanted = tuple(dict.fromkeys([*orders, *higher.values()]))
    found = dict(zip(wanted, _derivatives(tree, wanted, values), strict=True))

    def change_of(names: tuple[str, ...]) -> Array:
        terms = [found[higher[names, name]] * changes[name] for name in moving]
        return functools.reduce(jnp.add, terms) if terms else jnp.zeros_like(found[names])

    return [found[names] for names in orders], [change_of(names) for names in orders]


def on_arrays(tree: Node, values: Mapping[str, Any], known: dict[Node, Any] | None = None) -> Any:
    """The tree's value in the dtype of x, by JAX operations with no rule of their own for the whole."""
    dtype = values["x"].dtype

    def compute(node: Node, first: Any, *others: Any) -> Any:
        assert node.operation
        if node.number is not None:
            return node.number
        return jnp.asarray(node.operation.on_arrays(jnp.asarray(first, dtype), *others), dtype)

    return fold(tree, lambda node: values[node.name] if node.number is None else node.number, compute, known)


@np.errstate(all="ignore")
def on_numbers(tree: Node, values: Mapping[str, Any], known: dict[Node, Any] | None = None) -> np.ndarray:
    """An element-wise tree's value in NumPy, with the catalogue's functions as their formulas state them."""

    def compute(node: Node, *arguments: Any) -> np.ndarray:
        assert node.operation
        if node.operation.on_numbers:
            return np.asarray(node.operation.on_numbers(*arguments), np.float64)
        inputs = dict(zip(node.operation.inputs, arguments, strict=True))
        return on_numbers(template(node.operation.formula), inputs)

    return fold(tree, lambda node: values.get(node.name, node.number), compute, known)
