"""Keeps autograd's 0·∞ from making NaN of a gradient that is finite here. The mildest means come first."""

from dataclasses import replace

import jax.numpy as jnp
import numpy as np

from activations_jax.export.autograd_model import (
    AT_MOST,
    Edge,
    Samples,
    differentiable_parts,
    filled,
    value_and_slopes,
)
from activations_jax.export.kinks import REACH
from activations_jax.functions.formulas.operations import OPERATIONS, Operation
from activations_jax.functions.formulas.reading import template
from activations_jax.functions.formulas.tree import Node, apply, fold, leaf, parts, transform, variables

GUARD = Operation("guard", ("a",), lambda a: a, torch="FiniteGradient.apply({a})")
GUARD_SOURCE = '''\
class FiniteGradient(torch.autograd.Function):
    """Changes no value. On the way back, it drops a gradient that has overflowed or is undefined."""

    @staticmethod
    def forward(ctx, x):
        return x.view_as(x)

    @staticmethod
    def backward(ctx, gradient):
        return torch.where(gradient.isfinite(), gradient, 0)'''
# A parameter's gradient is a sum over elements, and one NaN must not take the others with it.
_SPREAD = replace(GUARD, name="spread", torch="{a}.expand_as(x)")
_BOUNDED = Operation(
    "bounded", ("a",), lambda a: jnp.nan_to_num(a, nan=np.nan), torch="{a}.nan_to_num(math.nan)"
)
_CAPS = (80, 40)  # for an exponent: float32 overflows from 88.7, and a square from half of that
_TRIED = np.array([0, 1, 2, -1, -2, REACH, -REACH])  # the first that is harmless stands in for an input


def with_limits(tree: Node, samples: Samples) -> Node:
    """The catalogue takes silu(−∞) as its limit, and PyTorch as ∞·0. It gets the largest number instead."""

    def build(node: Node, first: Node, *others: Node) -> Node:
        operation = node.operation
        assert operation
        if operation.entry and (infinite := np.isinf(samples.value(node.arguments[0]))).any():
            inputs = dict(zip(operation.inputs, node.arguments, strict=True))
            as_written = samples.value(transform(template(operation.formula), values=inputs))
            if (infinite & np.isnan(as_written) & np.isfinite(samples.value(node))).any():
                first = apply(_BOUNDED, first)
        return apply(operation, first, *others)

    return fold(tree, lambda node: node, build)


def guarded(tree: Node, samples: Samples) -> Node:
    tree = _with_harmless_branches(tree)
    if not _faults(tree, samples).any():
        return tree
    for cap in _CAPS:
        capped = _capped(tree, cap)
        same_values = np.allclose(samples.value(capped), samples.value(tree), 1e-7, 1e-20, equal_nan=True)
        if same_values and not _faults(capped, samples).any():
            return capped
    return _dropping_faults(tree, samples)


def _faults(tree: Node, samples: Samples) -> np.ndarray:
    """Marks the inputs at which a gradient of ours is finite, and autograd's is not."""
    broken = ~np.isfinite(samples.theirs(tree)[1:])
    if broken.any():
        broken &= np.isfinite(samples.ours[1:]) & np.isfinite(samples.ours[0])
    return broken.any(0)


def _with_harmless_branches(tree: Node) -> Node:
    """Where a branch is not taken, a harmless number replaces each input that could break it."""
    reached = differentiable_parts(tree)

    def build(node: Node, *arguments: Node) -> Node:
        assert node.operation
        if node.operation.name != "where" or node not in reached:
            return apply(node.operation, *arguments)
        test, chosen, other = arguments
        return apply("where", test, _masked(chosen, test, taken=True), _masked(other, test, taken=False))

    return fold(tree, lambda node: node, build)


def _masked(branch: Node, test: Node, taken: bool) -> Node:
    exposed, tested = differentiable_parts(branch) - set(parts(test)), variables(test)

    def build(node: Node, *arguments: Node) -> Node:
        assert node.operation
        inputs = list(arguments)
        for place, argument in enumerate(arguments):
            if node in exposed and variables(argument) & tested and (stand_in := _stand_in(node, place)):
                choices = (argument, stand_in) if taken else (stand_in, argument)
                inputs[place] = apply("where", test, *choices)
        return apply(node.operation, *inputs)

    return fold(branch, lambda node: node, build)


def _stand_in(node: Node, place: int) -> Node | None:
    """A harmless value for an argument, or None if no value does harm."""
    inputs = [filled(0.5 if argument.number is None else argument.number) for argument in node.arguments]
    inputs[place] = filled(_TRIED)
    value, *slopes = np.isfinite(value_and_slopes(node.operation, *inputs))[:, : len(_TRIED)]
    harmless = value & slopes[place]
    return None if harmless.all() else leaf(_TRIED[harmless.argmax()])


def _capped(tree: Node, cap: float) -> Node:
    def build(operation: Operation, *arguments: Node) -> Node:
        if operation is OPERATIONS["exp"] and arguments[0].number is None:
            return apply(operation, apply(AT_MOST, *arguments, leaf(cap)))
        return apply(operation, *arguments)

    return transform(tree, build)


def _dropping_faults(tree: Node, samples: Samples) -> Node:
    """Where our gradient is finite, any path with an infinite slope also has a zero one, and adds nothing."""
    faults, edges = _faults(tree, samples), set()

    def note(edge: Edge, faulty: np.ndarray) -> None:
        if (faulty & faults).any():
            edges.add(edge)

    def guard(argument: Node) -> Node:
        return apply(GUARD, argument if "x" in variables(argument) else apply(_SPREAD, argument))

    def build(node: Node, *arguments: Node) -> Node:
        assert node.operation
        return apply(
            node.operation, *(guard(a) if (node, i) in edges else a for i, a in enumerate(arguments))
        )

    samples.theirs(tree, note)
    return fold(tree, lambda node: node, build)
