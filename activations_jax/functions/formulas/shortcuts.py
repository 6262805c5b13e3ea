"""Finds the parts of a tree that spell out a function of the catalogue, whose own form is faster."""

from activations_jax.functions.formulas.operations import OPERATIONS, Operation
from activations_jax.functions.formulas.reading import template
from activations_jax.functions.formulas.tree import Node, X, apply, transform


def _spellings(*names: str) -> dict[str, str]:
    return {OPERATIONS[name].formula: name for name in names}


# These neither overflow nor cancel as they are written, so the catalogue's values differ by rounding at most.
FOR_VALUES = _spellings("silu", "mish", "lisht", "serf", "tanh_exp", "gcu", "asu")
# These do. Their values stay as typed, so that `check` finds what another library would.
FOR_SLOPES = FOR_VALUES | _spellings("sigmoid", "softplus", "gelu", "logish") | {"x/(1 + exp(-x))": "silu"}


def with_shortcuts(tree: Node, spellings: dict[str, str]) -> Node:
    def build(operation: Operation, *arguments: Node) -> Node:
        node = apply(operation, *arguments)
        for spelling, name in spellings.items():
            inputs = _inputs_of(template(spelling), node)
            if inputs and len(inputs) == 1 and node.number is None:
                return apply(name, *inputs)
        return node

    return transform(tree, build)


def _inputs_of(pattern: Node, node: Node) -> set[Node] | None:
    """The parts of `node` that stand where `pattern` has x, or None if the two differ otherwise."""
    if pattern is X:
        return {node}
    if pattern.number is not None:
        return set() if pattern.number == node.number else None
    if pattern.operation is not node.operation:
        return None
    commutes = pattern.operation in (OPERATIONS["add"], OPERATIONS["multiply"])
    for arguments in [node.arguments, node.arguments[::-1]] if commutes else [node.arguments]:
        found = list(map(_inputs_of, pattern.arguments, arguments))
        if None not in found:
            return set().union(*filter(None, found))
    return None
