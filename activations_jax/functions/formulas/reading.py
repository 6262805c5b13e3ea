"""From a formula's syntax to its tree. Only the syntax and the names handled here have any meaning."""

import ast
import functools
import itertools
import math
from typing import Any

from activations_jax.errors import unknown
from activations_jax.functions.activation import Activation
from activations_jax.functions.catalogue import CATALOGUE
from activations_jax.functions.formulas.notation import MISSING_PRODUCT, Source
from activations_jax.functions.formulas.operations import CONSTANTS, FUNCTIONS, OPERATIONS, SYNONYMS, of_entry
from activations_jax.functions.formulas.tree import Node, X, apply, leaf
from activations_jax.functions.parameters import Learn, learn

KEY = "key"  # starts the names of the variables that hold PRNG keys, one for each random call

_ARITHMETIC = {ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply", ast.Div: "divide", ast.Pow: "pow"}
_COMPARISONS = {
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
}


@functools.cache
def template(text: str) -> Node:
    """A formula of the table of operations or of the catalogue, in which any name is a variable."""
    source = Source(text)
    return Reader(source, free_names=True).term(source.tree)


class Reader:
    """Reads the syntax of one source, and collects the learned parameters as p1, p2, …"""

    def __init__(self, source: Source, free_names: bool = False) -> None:
        self.source = source
        self.free_names = free_names
        self.learned: dict[str, Learn] = {}
        self._keys = (leaf(f"{KEY}{number}") for number in itertools.count(1))

    def term(self, node: ast.expr) -> Node:
        tree = self._term(node)
        if tree.number is not None and not math.isfinite(tree.number):
            raise self.source.error(node, f"This is {tree.number}, not a finite number.")
        return tree

    def configured(self, activation: Activation, keywords: list[ast.keyword]) -> Activation:
        """`activation` with settings such as alpha=1/3 or alpha=learn(1)."""
        for keyword in keywords:
            value = self.setting(keyword.value)
            if keyword.arg == "axis" and isinstance(value, float) and value.is_integer():
                value = int(value)
            activation = self.source.at(keyword, activation.with_settings, **{keyword.arg or "**": value})
        return activation

    def setting(self, node: ast.expr) -> Any:
        match node:
            case ast.Call(func=ast.Name(id="learn")):
                return self._learn(node)
            case ast.Constant(value=str(word)) | ast.Name(id="channel" | "layer" | "element" as word):
                return word  # bare too, since a shell strips the quotes from per="layer"
        number = self.term(node).number
        if number is None:
            raise self.source.error(node, "A setting must be a number or learn(start).")
        return number

    def call(self, activation: Activation, argument: Node) -> Node:
        """The tree for a function of the catalogue, with its settings."""
        values = {
            name: self._parameter(value) if isinstance(value, Learn) else leaf(value)
            for name, value in activation.parameters.items()
        }
        if "steepness" in values:
            argument = apply("multiply", values.pop("steepness"), argument)
        for name, value in activation.options.items():
            values[name] = next(self._keys) if name == "key" else leaf(value)
        return apply(of_entry(activation.definition), argument, *values.values())

    def _term(self, node: ast.expr) -> Node:
        match node:
            case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
                return leaf(float(str(number)))  # through text, a huge integer becomes inf and does not raise
            case ast.Name(id=name) if name == X.name or name in CONSTANTS or self.free_names:
                return leaf(name)
            case ast.Name(id=name) if name in OPERATIONS or name in SYNONYMS:
                raise self.source.error(node, f"{name} needs an argument, as in {name}(x).")
            case ast.Name(id=name):
                hint = "The input is x. Write a parameter as a number, or as learn(start)."
                raise self.source.error(node, f"Unknown name {name!r}. {hint}")
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                return apply(_ARITHMETIC[type(op)], self.term(left), self.term(right))
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.term(operand)
            case ast.UnaryOp(ast.USub(), operand):
                return apply("negative", self.term(operand))
            case ast.IfExp(test, body, orelse):
                return apply("where", self.term(test), self.term(body), self.term(orelse))
            case ast.Call(func=ast.Name(id=name)) if name != X.name and name not in CONSTANTS:
                return self._function(node, name)
            case ast.Call():
                raise self.source.error(node, MISSING_PRODUCT)
            case ast.Tuple():
                raise self.source.error(node, "One activation is expected here, not a list.")
            case ast.List():
                cause = "A list of values is a sweep, which stands for several activations."
                raise self.source.error(node, f"{cause} Only one is expected here: choose a value.")
        if condition := self._condition(node):
            return condition
        allowed = "x, numbers, + - * / **, comparisons, and, or, if-else and calls of functions"
        raise self.source.error(node, f"A formula may only hold {allowed}.")

    def _condition(self, node: ast.expr) -> Node | None:
        match node:
            case ast.Compare(left, signs, others) if all(type(sign) in _COMPARISONS for sign in signs):
                sides = itertools.pairwise([self.term(side) for side in [left, *others]])
                terms = [apply(_COMPARISONS[type(sign)], *next(sides)) for sign in signs]
                return _joined("logical_and", terms)
            case ast.UnaryOp(ast.Not() | ast.Invert(), operand):
                return apply("logical_not", *self._conditions([operand]))
            case ast.BoolOp(op, operands):
                return _joined(
                    "logical_and" if isinstance(op, ast.And) else "logical_or", self._conditions(operands)
                )
            case ast.BinOp(left, ast.BitAnd() | ast.BitOr() as op, right):
                name = "logical_and" if isinstance(op, ast.BitAnd) else "logical_or"
                return apply(name, *self._conditions([left, right]))
        return None

    def _conditions(self, nodes: list[ast.expr]) -> list[Node]:
        """In Python, `x and 2` and `x>0 & x<1` do not mean what they seem to, so they are refused."""
        found = []
        for node in nodes:
            if not (condition := self._condition(node)):
                raise self.source.error(node, "A comparison is expected here, as in (x>0) and (x<1).")
            found.append(condition)
        return found

    def _function(self, node: ast.Call, name: str) -> Node:
        if name == "learn":
            return self._parameter(self._learn(node))
        if name == "gated":
            raise self.source.error(node, "gated takes one activation and stands alone, as in gated(mish).")
        if name in CATALOGUE:
            if len(node.args) != 1:
                raise self.source.error(node, f"{name} takes one input, and its parameters by name.")
            argument = self.term(node.args[0])
            return self.call(self.configured(CATALOGUE[name], node.keywords), argument)
        operation = FUNCTIONS.get(SYNONYMS.get(name, name))
        if not operation:
            raise self.source.error(
                node.func, str(unknown("function", name, [*OPERATIONS, *SYNONYMS, "learn"]))
            )
        count = len(operation.inputs)
        takes_more = operation.name in ("max", "min") and len(node.args) > count
        if node.keywords or not (len(node.args) == count or takes_more):
            raise self.source.error(node, f"{name} takes {count} argument(s), without names.")
        terms = [self.term(argument) for argument in node.args]
        return _joined(operation.name, terms) if takes_more else apply(operation, *terms)

    def _parameter(self, value: Learn) -> Node:
        name = f"p{len(self.learned) + 1}"
        self.learned[name] = value
        return leaf(name)

    def _learn(self, node: ast.Call) -> Learn:
        arguments = [self.setting(argument) for argument in node.args]
        keywords = {keyword.arg or "**": self.setting(keyword.value) for keyword in node.keywords}
        try:
            return self.source.at(node, learn, *arguments, **keywords)
        except TypeError:
            raise self.source.error(node, "Write learn(start), with per= and above= if needed.") from None


def _joined(name: str, terms: list[Node]) -> Node:
    return functools.reduce(functools.partial(apply, name), terms)
