"""Derivatives, from tree to tree.

Autodiff multiplies along every path, so an unused branch or a saturated function gives it 0·∞. And it settles
each kink apart, so that max(x,0) + min(x,0) can get a slope of 0 or 2. Here a branch is chosen and not
multiplied, a zero factor stays zero, and all kinks take their derivatives from just left of x.
"""

import functools
import math
from collections.abc import Mapping

from activations_jax.functions.formulas.operations import OPERATIONS, OVER, TIMES, Operation, partial
from activations_jax.functions.formulas.reading import template
from activations_jax.functions.formulas.shortcuts import FOR_SLOPES, with_shortcuts
from activations_jax.functions.formulas.tree import (
    ONE,
    ZERO,
    Node,
    apply,
    fold,
    leaf,
    parts,
    transform,
    without_neutrals,
)

# Each inequality, as it reads when a tie makes it true, and when a tie makes it false.
_ABOVE, _BELOW = ("greater_equal", "greater"), ("less_equal", "less")
INEQUALITIES = {OPERATIONS[name]: pair for pair in (_ABOVE, _BELOW) for name in pair}


@functools.lru_cache(maxsize=1024)
def derivative(tree: Node, *names: str) -> Node:
    """The derivative of an element-wise tree in each of the named variables in turn."""
    if names:
        tree = _one_sided(transform(with_shortcuts(tree, FOR_SLOPES), _in_pieces), order=len(names))
    for name in names:
        tree = _differentiate(tree, name)
    return tree


def with_values(tree: Node, values: Mapping[str, Node]) -> Node:
    """A derivative at these values, without the terms that they make zero."""
    return transform(tree, _simplified, values)


def _differentiate(tree: Node, name: str, known: dict[Node, Node] | None = None) -> Node:
    return fold(tree, lambda node: ONE if node is leaf(name) else ZERO, _chain_rule, known)


def _chain_rule(node: Node, *changes: Node) -> Node:
    operation, total = node.operation, ZERO
    assert operation
    if all(change is ZERO for change in changes):
        return ZERO
    if operation.tangent:
        values = {"y": node}
        for name, argument, change in zip(operation.inputs, node.arguments, changes, strict=True):
            values |= {name: argument, f"d{name}": change}
        return with_values(template(operation.tangent), values)
    for index, change in enumerate(changes):
        slope = apply(partial(operation, index), *node.arguments)
        total = _simplified("add", total, _simplified("multiply", change, slope))
    return total


def _simplified(operation: Operation | str, *arguments: Node) -> Node:
    """`apply` for derivatives: it leaves out what is known to be 0 or 1, and guards what may turn out 0."""
    node = apply(operation, *arguments)
    assert node.operation
    match node.operation.name, *(argument.number for argument in arguments):
        case ("multiply", 0, _) | ("multiply", _, 0) | ("divide", 0, _):
            return ZERO
        case _ if node.number is not None:
            return leaf(node.number + 0)  # the sum turns −0 into 0
        case _ if (shorter := without_neutrals(node.operation, *arguments)) is not node:
            return shorter
        case ("where", *_) if arguments[1] is arguments[2]:
            return arguments[1]
        case ("multiply", None, float(factor)) | ("multiply", float(factor), None) if math.isfinite(factor):
            return node
        case ("multiply", *_):
            return apply(TIMES, *arguments)
        case ("divide", _, None):
            return apply(OVER, *arguments)
    return node


def _in_pieces(operation: Operation, *arguments: Node) -> Node:
    """The operation with each of its kinks and jumps spelt out as an inequality."""
    if operation.name in ("max", "min") and arguments[0].number is not None:
        arguments = arguments[::-1]  # a tie goes to the second, and a constant has the safer slope
    whole = apply(operation, *arguments)
    if not operation.formula or whole.number is not None:
        return whole

    def build(inner: Operation, *arguments: Node) -> Node:
        return (apply if inner is operation else _in_pieces)(inner, *arguments)

    pieces = transform(template(operation.formula), build)
    if operation.entry:
        # The catalogue's fast form is the more exact, so the formula stands in only where two pieces join.
        joins = [apply("equal", *part.arguments) for part in parts(pieces) if part.operation in INEQUALITIES]
        if not joins:
            return whole
        on_a_join = functools.reduce(functools.partial(apply, "logical_or"), joins)
        pieces = apply("where", on_a_join, pieces, apply(operation, *map(leaf, operation.inputs)))
    return transform(pieces, values=dict(zip(operation.inputs, arguments, strict=True)))


def _one_sided(tree: Node, order: int) -> Node:
    """The same function, but where an inequality is a tie it is decided as it would be just left of x."""
    slopes: dict[Node, Node] = {}

    def decide(operation: Operation, *arguments: Node) -> Node:
        typed = apply(operation, *arguments)
        if operation not in INEQUALITIES:
            return typed
        # On the left, the gap has the sign of the first of −gap′, gap″, −gap‴, … that is not zero.
        gap, leanings = apply("subtract", *arguments), []
        for _ in range(order):
            gap = _simplified("negative", _differentiate(gap, "x", slopes))
            leanings.append(gap)
        decided = typed
        weak, strict = (apply(name, *arguments) for name in INEQUALITIES[operation])
        for leaning in reversed(leanings):
            by_leaning = _simplified("where", apply(operation, leaning, ZERO), weak, strict)
            decided = _simplified("where", apply("greater", apply("abs", leaning), ZERO), by_leaning, decided)
        return decided

    left = transform(tree, decide)
    if left is tree:
        return tree
    # At a jump, or where the left side has no finite slope, the branch that gives the value is kept.
    finite = apply("less", apply("abs", _differentiate(left, "x", slopes)), leaf(math.inf))
    return apply("where", apply("logical_and", apply("equal", left, tree), finite), left, tree)
