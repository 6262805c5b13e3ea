"""From a tree back to text."""

import ast
from collections.abc import Mapping

from activations_jax.functions.formulas.notation import canonical
from activations_jax.functions.formulas.tree import Node, fold
from activations_jax.functions.parameters import Learn, spell


def to_text(tree: Node, learned: Mapping[str, Learn] = {}) -> str:
    """A spec that reads back as the same function. Other variables than the `learned` keep their names."""

    def on_leaf(node: Node) -> str:
        return spell(learned[node.name]) if node.name in learned else node.name

    # Python's own printer knows which brackets can go.
    return canonical(ast.parse(fold(tree, on_leaf, _written), mode="eval").body)


def _written(node: Node, *arguments: str) -> str:
    operation = node.operation
    assert operation
    if operation.operator:
        return operation.operator.format(*(f"({argument})" for argument in arguments))
    if operation.entry:
        defaults = {name: spell(value) for name, value in operation.entry.defaults + operation.entry.options}
        named = zip(operation.inputs[1:], arguments[1:], strict=True)
        changed = (f"{name}={text}" for name, text in named if name != "key" and text != defaults[name])
        arguments = (arguments[0], *changed)
    return f"{operation.name}({','.join(arguments)})"
