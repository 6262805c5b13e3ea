"""A formula as a tree. Equal parts are one object, so a derivative shares them and stays small."""

import math
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from activations_jax.functions.formulas.operations import CONSTANTS, OPERATIONS, Operation


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """An operation on its arguments, or else a named leaf. Make one with `leaf` or `apply`."""

    operation: Operation | None = None
    arguments: tuple["Node", ...] = ()
    name: str = ""  # of a leaf: x, p1, pi or 0.5
    number: float | None = None  # the value of a constant part, in float64


_NODES: weakref.WeakValueDictionary[Any, Node] = weakref.WeakValueDictionary()


def leaf(value: str | float) -> Node:
    """A variable or a constant by its name, or a number."""
    if isinstance(value, str):
        return _NODES.setdefault(value, Node(name=value, number=CONSTANTS.get(value)))
    name = repr(float(value))
    return _NODES.setdefault(("number", name), Node(name=name.removesuffix(".0"), number=float(value)))


def apply(operation: Operation | str, *arguments: Node) -> Node:
    operation = OPERATIONS[operation] if isinstance(operation, str) else operation
    numbers, number = [argument.number for argument in arguments], None
    if operation.on_numbers and None not in numbers:
        with np.errstate(all="ignore"):
            number = float(operation.on_numbers(*numbers))
    return _NODES.setdefault((operation, arguments), Node(operation, arguments, number=number))


def without_neutrals(operation: Operation, *arguments: Node) -> Node:
    """`apply`, but with nothing that a reader would strike out, as in 1*x or a choice on a constant."""
    match operation.name, *(argument.number for argument in arguments):
        case ("add" | "subtract", _, 0) | ("multiply" | "divide" | "pow", _, 1) | ("min", _, math.inf):
            return arguments[0]
        case ("add", 0, _) | ("multiply", 1, _):
            return arguments[1]
        case ("where", float(test), _, _):
            return arguments[1 if test else 2]
    return apply(operation, *arguments)


def fold[Result](
    tree: Node,
    on_leaf: Callable[[Node], Result],
    on_operation: Callable[..., Result],
    known: dict[Node, Result] | None = None,
) -> Result:
    """Works from the leaves up, calling `on_operation(node, *its arguments' results)` once for each part.

    Results are kept in `known`, which calls may share. Derivatives nest too deep for this to recurse.
    """
    known = {} if known is None else known
    pending = [tree]
    while pending:
        node = pending.pop()
        if node in known:
            continue
        if missing := [argument for argument in node.arguments if argument not in known]:
            pending += [node, *reversed(missing)]
        elif node.operation:
            known[node] = on_operation(node, *(known[argument] for argument in node.arguments))
        else:
            known[node] = on_leaf(node)
    return known[tree]


def parts(tree: Node) -> list[Node]:
    """Every distinct part, each after its arguments."""
    seen: dict[Node, None] = {}
    fold(tree, lambda _: None, lambda *_: None, seen)
    return list(seen)


def variables(tree: Node) -> set[str]:
    return {node.name for node in parts(tree) if node.name and node.number is None}


def transform(tree: Node, build: Callable[..., Node] = apply, values: Mapping[str, Node] = {}) -> Node:
    """The tree with `values` in place of its variables, and each operation remade by `build`."""
    return fold(
        tree,
        lambda node: values.get(node.name, node),
        lambda node, *arguments: build(node.operation, *arguments),
    )


X, ZERO, ONE = leaf("x"), leaf(0), leaf(1)
