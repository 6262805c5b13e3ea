"""From a tree in PyTorch's operations to lines of Python."""

import ast
import math
from collections import Counter

from activations_jax.functions.formulas.operations import CONSTANTS
from activations_jax.functions.formulas.reading import KEY
from activations_jax.functions.formulas.tree import Node, fold, parts
from activations_jax.functions.parameters import spell

_SHORT, _LONG = 9, 80  # characters: a short part needs no name, and a long one is split
_LOGIC = {"logical_and": "{} & {}", "logical_or": "{} | {}", "logical_not": "~{}"}
_DRAW = "torch.rand_like(x) if self.training else 0.5"


def statements(tree: Node) -> tuple[list[str], str]:
    """Assignments for the parts that are long or used twice, and the expression for the whole."""
    uses = Counter(argument for part in parts(tree) for argument in part.arguments)
    lines: list[str] = []
    counts: Counter[str] = Counter()

    def assigned(node: Node, code: str) -> str:
        stem = "mask" if _is_test(node) else "t"
        counts[stem] += 1
        lines.append(f"{stem}{counts[stem]} = {tidied(code)}")
        return f"{stem}{counts[stem]}"

    def on_operation(node: Node, *given: str) -> str:
        codes = list(given)
        for place in sorted(range(len(codes)), key=lambda place: -len(codes[place])):
            if len(tidied(_expression(node, *codes))) > _LONG and len(codes[place]) > _SHORT:
                codes[place] = assigned(node.arguments[place], codes[place])
        code = f"({tidied(_expression(node, *codes))})"
        is_reused = uses[node] > 1 and node.number is None
        return assigned(node, code) if is_reused and len(code) > _SHORT else code

    def on_leaf(node: Node) -> str:
        if node.name.startswith(KEY):
            return f"({_DRAW})"
        return node.name if node.number is None else _constant(node)

    result = fold(tree, on_leaf, on_operation)
    return lines, tidied(_as_tensor(tree, result))


def tidied(code: str) -> str:
    """Without spare brackets."""
    return ast.unparse(ast.parse(code)).replace("'", '"')


def _expression(node: Node, *codes: str) -> str:
    operation, arguments = node.operation, node.arguments
    assert operation
    if node.number is not None:
        return _constant(node, *codes)
    if operation.name in _LOGIC:
        return _LOGIC[operation.name].format(*map(_as_test, arguments, codes))
    numbers = list(map(_as_number, arguments, codes))
    if operation.name == "where":
        if None not in (arguments[1].number, arguments[2].number):  # two numbers would give float32
            numbers[1] = _as_tensor(arguments[1], codes[1])
        return f"torch.where({_as_test(arguments[0], codes[0])}, {numbers[1]}, {numbers[2]})"
    if operation.operator:
        kinds = {_is_test(argument) for argument in arguments if argument.number is None}
        if operation.name == "multiply" and kinds == {True, False}:
            numbers = list(codes)  # the product takes the type of the factor that is no test
        return operation.operator.format(*numbers)
    tensors = len(arguments) if operation.torch.startswith("torch.") else 1
    numbers[:tensors] = map(_as_tensor, arguments[:tensors], codes)
    return operation.torch.format(**dict(zip(operation.inputs, numbers, strict=True)))


def _constant(node: Node, *codes: str) -> str:
    """As it was typed if Python can compute that, and else by its value."""
    operation, number = node.operation, node.number
    assert number is not None
    if node.name in CONSTANTS:
        return f"math.{node.name}"
    if not math.isfinite(number):
        return f'float("{number}")'
    if operation and all(math.isfinite(argument.number or 0) for argument in node.arguments):
        if operation.name in ("add", "subtract", "multiply", "divide", "negative"):
            return operation.operator.format(*codes)
        if operation.name in ("sqrt", "exp", "log"):
            return f"math.{operation.name}({codes[0]})"
    return f"({spell(number)})"


def _is_test(node: Node) -> bool:
    return bool(node.operation and node.operation.is_test and node.number is None)


def _as_test(node: Node, code: str) -> str:
    return code if _is_test(node) else f"({code} != 0)"


def _as_number(node: Node, code: str) -> str:
    return f"{code}.to(x.dtype)" if _is_test(node) else code


def _as_tensor(node: Node, code: str) -> str:
    return _as_number(node, code) if node.number is None else f"x.new_tensor({code})"
