"""Turns a formula's syntax tree into a function. Only the nodes and names handled here have any meaning."""

import ast
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from activations_jax.errors import UsageError, unknown
from activations_jax.functions.activation import Activation
from activations_jax.functions.catalogue import CATALOGUE
from activations_jax.functions.definition import Definition, Function, Parameters
from activations_jax.functions.formulas.notation import Source, canonical
from activations_jax.functions.formulas.operations import CONSTANTS, FUNCTIONS, OPERATORS, Operation
from activations_jax.functions.parameters import Learn, learn

# A part of a formula: a number, or a function of the values of x and the learned parameters.
Term = float | Callable[[dict[str, Array]], Array]


@dataclass(frozen=True, kw_only=True)
class _Formula(Definition):
    value: Function = field(compare=False)  # the name is the whole formula, so it decides equality

    def forward(self, x: Array, parameters: Parameters) -> Array:
        return self.reverse(x, parameters)  # it is built from the forward-mode twins


def _evaluate(term: Term, values: dict[str, Array]) -> Any:
    return term(values) if callable(term) else term


class Reader:
    """Reads the nodes of one source, and collects the learned parameters as p1, p2, … from left to right."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.learned: dict[str, Learn] = {}
        self.elementwise = True

    def formula(self, node: ast.expr) -> Activation:
        term = self.term(node)
        if not any(isinstance(part, ast.Name) and part.id == "x" for part in ast.walk(node)):
            raise self.source.error(node, "A formula must use x. To set a parameter, name it: elu(alpha=2).")

        def value(x: Array, **parameters: Array) -> Array:
            arrays = {name: jnp.asarray(value, x.dtype) for name, value in parameters.items()}
            return _evaluate(term, {"x": x, **arrays})

        return Activation(
            _Formula(
                name=canonical(node),
                formula=canonical(node),
                family="formula",
                notes="Differentiated by autodiff.",
                value=value,
                defaults=tuple(self.learned.items()),
                elementwise=self.elementwise,
            )
        )

    def configured(self, activation: Activation, keywords: list[ast.keyword]) -> Activation:
        """`activation` with settings such as alpha=1/3 or alpha=learn(1)."""
        for keyword in keywords:
            value = self._setting(keyword.value)
            if keyword.arg == "axis" and isinstance(value, float) and value.is_integer():
                value = int(value)
            activation = self._at(keyword, activation.with_settings, **{keyword.arg or "**": value})
        return activation

    def term(self, node: ast.expr) -> Term:
        match node:
            case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
                return self._finite(node, float, str(number))
            case ast.Name(id="x"):
                return lambda values: values["x"]
            case ast.Name(id=name) if name in CONSTANTS:
                return CONSTANTS[name]
            case ast.Name(id=name) if name in CATALOGUE or name in FUNCTIONS:
                raise self.source.error(node, f"{name} needs an argument, as in {name}(x).")
            case ast.Name(id=name):
                hint = "The input is x. Write a parameter as a number, or as learn(start)."
                raise self.source.error(node, f"Unknown name {name!r}. {hint}")
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in OPERATORS:
                return self._operation(node, OPERATORS[type(op)], [left, right])
            case ast.UnaryOp(sign, operand) if type(sign) in OPERATORS:
                return self._operation(node, OPERATORS[type(sign)], [operand])
            case ast.IfExp(test, body, orelse):
                return self._operation(node, FUNCTIONS["where"], [test, body, orelse])
            case ast.Call(func=ast.Name(id=name)):
                return self._call(node, name)
            case ast.Attribute() | ast.Call(func=ast.Attribute()):
                raise self.source.error(
                    node, "Names have no prefix in a formula: write cos(x), not jnp.cos(x)."
                )
            case ast.Call():
                raise self.source.error(node, "Write every product with *, as in 2*(x+1).")
            case ast.Tuple():
                raise self.source.error(node, "One activation is expected here, not a list.")
        allowed = "x, numbers, + - * / **, single comparisons, if-else and calls of functions"
        raise self.source.error(node, f"A formula may only hold {allowed}.")

    def _call(self, node: ast.Call, name: str) -> Term:
        if name == "learn":
            return self._parameter(self._learn(node))
        if name in CATALOGUE:
            return self._catalogue_call(node, CATALOGUE[name])
        if name == "x" or name in CONSTANTS:
            raise self.source.error(node, f"Write every product with *, as in {name}*(x+1).")
        if name == "gated":
            raise self.source.error(node, "gated takes one activation and stands alone, as in gated(mish).")
        if name not in FUNCTIONS:
            raise self.source.error(
                node.func, str(unknown("function", name, [*CATALOGUE, *FUNCTIONS, "learn"]))
            )
        operation = FUNCTIONS[name]
        if node.keywords or len(node.args) != operation.arguments:
            raise self.source.error(node, f"{name} takes {operation.arguments} argument(s), without names.")
        return self._operation(node, operation, node.args)

    def _catalogue_call(self, node: ast.Call, activation: Activation) -> Term:
        if len(node.args) != 1:
            raise self.source.error(node, f"{activation.name} takes one input, and its parameters by name.")
        argument = self.term(node.args[0])
        activation = self.configured(activation, node.keywords)
        self.elementwise &= activation.elementwise
        learned = {name: self._parameter(value) for name, value in activation.learned.items()}
        return lambda values: activation.forward_mode(
            jnp.asarray(_evaluate(argument, values), values["x"].dtype),
            **{name: _evaluate(term, values) for name, term in learned.items()},
        )

    def _operation(self, node: ast.expr, operation: Operation, arguments: list[ast.expr]) -> Term:
        terms = [self.term(argument) for argument in arguments]
        if any(callable(term) for term in terms):
            return lambda values: operation.on_arrays(*(_evaluate(term, values) for term in terms))
        return self._finite(node, operation.on_numbers, *terms)

    def _finite(self, node: ast.expr, function: Function, *arguments: Any) -> float:
        with np.errstate(all="ignore"):
            number = float(function(*arguments))
        if not math.isfinite(number):
            raise self.source.error(node, f"This is {number}, not a finite number.")
        return number

    def _parameter(self, value: Learn) -> Term:
        name = f"p{len(self.learned) + 1}"
        self.learned[name] = value
        return lambda values: values[name]

    def _setting(self, node: ast.expr) -> Any:
        match node:
            case ast.Call(func=ast.Name(id="learn")):
                return self._learn(node)
            case ast.Constant(value=str(word)) | ast.Name(id="channel" | "layer" | "element" as word):
                return word  # bare too, since a shell strips the quotes from per="layer"
        term = self.term(node)
        if callable(term):
            raise self.source.error(node, "A setting must be a number or learn(start).")
        return term

    def _learn(self, node: ast.Call) -> Learn:
        arguments = [self._setting(argument) for argument in node.args]
        keywords = {keyword.arg or "**": self._setting(keyword.value) for keyword in node.keywords}
        try:
            return self._at(node, learn, *arguments, **keywords)
        except TypeError:
            raise self.source.error(node, "Write learn(start), with per= and above= if needed.") from None

    def _at(
        self, node: ast.expr | ast.keyword, function: Function, /, *arguments: Any, **keywords: Any
    ) -> Any:
        """Calls `function`, and points at `node` if it objects."""
        try:
            return function(*arguments, **keywords)
        except UsageError as error:
            raise self.source.error(node, str(error)) from None
