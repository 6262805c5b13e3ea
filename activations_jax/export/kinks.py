"""Rewrites a tree in PyTorch's functions, such that it has our derivative at each kink.

We take all of a formula's kinks from the left, and autograd settles each apart. So a function is spelt out
with `where` if PyTorch's own would differ, and an inequality hands its tie to the branch that we take.
"""

import functools
from collections.abc import Callable
from enum import IntEnum

import numpy as np

from activations_jax.export.autograd_model import ABS, AT_LEAST, AT_MOST, RELU, Samples
from activations_jax.functions import Activation
from activations_jax.functions.formulas.derivative import INEQUALITIES
from activations_jax.functions.formulas.operations import OPERATIONS, Operation
from activations_jax.functions.formulas.reading import template
from activations_jax.functions.formulas.tree import (
    ZERO,
    Node,
    X,
    apply,
    fold,
    leaf,
    parts,
    transform,
    without_neutrals,
)

REACH = 1e6  # the largest input that is tried
_STEP_LEFT = leaf(2**-10)
_POSITIVE = np.concatenate([np.arange(161) / 20, np.arange(9, 129), np.geomspace(1e-6, REACH, 49)])
_GRID = np.unique([_POSITIVE, -_POSITIVE])

Site = tuple[Node, ...]  # a kink in the tree, then the parts of the formulas through which it is spelt out


class _Form(IntEnum):
    """How a kink is written, the most readable first."""

    PLAIN = 0  # PyTorch's own function, or the inequality as it was typed
    OTHER = 1  # the function in pieces, or the inequality with its tie the other way
    FROM_THE_LEFT = 2  # an inequality that looks left of x to settle a tie


def samples_for(activation: Activation, tree: Node) -> Samples:
    """At a grid of inputs, and wherever a line through two of them finds a kink."""
    grid, roots = Samples(activation, _GRID), []
    for gap in _gaps(tree):
        sizes = grid.value(gap)[: len(_GRID)].astype(float)
        (before,) = np.nonzero(np.sign(sizes[:-1]) * np.sign(sizes[1:]) < 0)
        with np.errstate(all="ignore"):
            shares = sizes[before] / (sizes[before] - sizes[before + 1])
        roots += list(_GRID[before] + shares * np.diff(_GRID)[before])
    numbers = [sign * part.number for part in parts(tree) if part.number for sign in (1, -1)]
    nearest = sorted({float(f"{root:.5g}") for root in roots if abs(root) <= REACH}, key=abs)
    return Samples(activation, np.concatenate([_GRID, [0.0, -0.0], np.clip(numbers, -REACH, REACH), nearest]))


def with_our_kinks(tree: Node, samples: Samples) -> tuple[Node, np.ndarray]:
    """The most readable form that agrees with us, and any inputs at which even the best form does not."""
    ties, crossings = np.zeros((2, samples.x.size), bool)
    for gap in _gaps(tree):
        tied = samples.value(gap) == 0
        ties |= tied
        # Two branches can also tie all along a stretch, where only rounding tells them apart.
        crossings |= tied & (abs(samples.value(_on_the_left(gap))) > 1e-5)
    plain = in_torch(tree)
    if not ties.any():
        return plain, samples.x[ties]

    @functools.cache
    def misses(written: Node) -> np.ndarray:
        theirs = samples.theirs(written, on_fault=lambda *_: None)  # guards will see to the faults
        return ties & np.isfinite(samples.ours).all(0) & ~np.isclose(theirs, samples.ours, 3e-5, 3e-5)

    def cost(written: Node) -> tuple[int, int]:
        return misses(written)[0].sum(), misses(written)[1:].sum()  # no slope is worth a wrong value

    best = min(plain, _simplest(tree, cost), key=cost) if misses(plain).any() else plain
    return best, np.unique(samples.x[crossings & misses(best).any(0)])


def _simplest(tree: Node, cost: Callable[[Node], tuple[int, int]]) -> Node:
    """Starts with every kink taken from the left, and simplifies each in turn if that costs nothing."""
    forms: dict[Site, _Form] = {}

    def written(changes: dict[Site, _Form]) -> Node:
        return in_torch(tree, lambda site: changes.get(site, forms.setdefault(site, _Form.FROM_THE_LEFT)))

    last = None
    while (current := written({})) is not last:
        last = current
        for site in sorted(forms, key=len, reverse=True):  # pieces must be right before they can compete
            forms[site] = min(_Form, key=lambda form: cost(written({site: form})))
    return current


def in_torch(tree: Node, form_at: Callable[[Site], _Form] = lambda _: _Form.PLAIN) -> Node:
    """The tree in operations that PyTorch has."""

    def rewritten(tree: Node, values: dict[str, Node], within: Site) -> Node:
        def build(node: Node, *arguments: Node) -> Node:
            operation, site = node.operation, (*within, node)
            assert operation
            if operation.name in ("max", "min") and arguments[0].number is not None:
                arguments = arguments[::-1]
            whole = without_neutrals(operation, *arguments)
            # The formula of floor holds floor itself.
            if (
                whole.number is not None
                or whole in arguments
                or any(o.operation is operation for o in within)
            ):
                return whole
            if operation in INEQUALITIES:
                return _inequality(whole, form_at(site))
            own, formula = _own(whole), operation.portable or operation.formula
            if not formula or (own and (not _has_kink(operation) or form_at(site) is _Form.PLAIN)):
                return own or whole
            return rewritten(template(formula), dict(zip(operation.inputs, arguments, strict=True)), site)

        return fold(tree, lambda node: values.get(node.name, node), build)

    return rewritten(tree, {}, ())


def _own(node: Node) -> Node | None:
    """The operation as one call of PyTorch's, if that takes these arguments."""
    operation, (first, *others) = node.operation, node.arguments
    assert operation
    match operation.name, *(other.number for other in others):
        case ("abs",):
            return apply(ABS, first)
        case ("relu",) | ("max", 0):
            return apply(RELU, first)
        case ("max" | "min", float()):
            return apply(AT_LEAST if operation.name == "max" else AT_MOST, *node.arguments)
        case ("rrelu" | "hard_tanh", float(low), float(high), *_) if low >= high:
            return None
    settings = [other for name, other in zip(operation.inputs[1:], others, strict=True) if name != "key"]
    learns = operation.entry and any(setting.number is None for setting in settings)
    return node if operation.torch and not learns else None


def _inequality(typed: Node, form: _Form) -> Node:
    operation = typed.operation
    assert operation
    if form is _Form.PLAIN:
        return typed
    if form is _Form.OTHER:
        (other,) = set(INEQUALITIES[operation]) - {operation.name}
        return apply(other, *typed.arguments)
    gap = without_neutrals(OPERATIONS["subtract"], *typed.arguments)
    return apply(operation, apply("where", apply("equal", gap, ZERO), _on_the_left(gap), gap), ZERO)


def _on_the_left(tree: Node) -> Node:
    return transform(tree, values={"x": apply("subtract", X, _STEP_LEFT)})


def _gaps(tree: Node) -> list[Node]:
    """For each kink or jump, something that is 0 there."""
    pieces = in_torch(tree, lambda site: _Form.PLAIN if site[-1].operation in INEQUALITIES else _Form.OTHER)
    return [apply("subtract", *part.arguments) for part in parts(pieces) if part.operation in INEQUALITIES]


@functools.cache
def _has_kink(operation: Operation) -> bool:
    if operation in INEQUALITIES or not operation.formula:
        return operation in INEQUALITIES
    inner = {part.operation for part in parts(template(operation.formula)) if part.operation}
    return any(map(_has_kink, inner - {operation}))
