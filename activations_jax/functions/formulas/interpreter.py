"""A small formula as an array, so that one compiled program can train any of them.

The array is a list of instructions, each of which applies an operation to an accumulator that starts as x.
A second operand is x, a constant, or the result of the stage before. A new stage starts again from x.
"""

import contextlib
import functools
import math
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from activations_jax.functions.activation import Activation
from activations_jax.functions.definition import Definition, Parameters, widen
from activations_jax.functions.formulas.derivative import derivative, with_values
from activations_jax.functions.formulas.evaluation import on_arrays
from activations_jax.functions.formulas.operations import OPERATIONS
from activations_jax.functions.formulas.reading import template
from activations_jax.functions.formulas.tree import ZERO, Node, X, transform

UNARY = ("square", "abs", "exp", "sin", "cos", "tanh", "atan", "sigmoid", "softplus", "relu")
BINARY = ("add", "subtract", "multiply", "divide", "max", "min")
MOST_OPERATIONS = 6  # with seven, a tree may need to keep two results at once

_CODES = {OPERATIONS[name]: code for code, name in enumerate(UNARY + BINARY)}
_FROM_X, _FROM_CONSTANT, _FROM_STAGE = range(3)
_RUNNING = ContextVar[Array | None]("program", default=None)

Jet = list[Array]  # a value, and its derivatives in x up to some order


def unary(name: str, argument: Node) -> Node:
    """With any parameters at their defaults."""
    return transform(template(f"{name}(x)"), values={"x": argument})


def operands(node: Node) -> tuple[Node, ...]:
    """The arguments of a node, but for those parameters."""
    return node.arguments[: 2 if node.operation and node.operation.name in BINARY else 1]


def encode(tree: Node, input_scale: float = 1.0, output_scale: float = 1.0) -> np.ndarray:
    """The program for output_scale · f(input_scale · x). Its first row has those, and its length."""
    rows: list[list[float]] = []
    for stage in _stages(tree):
        end = len(rows) + len(stage)
        rows += [[*instruction, end] for instruction in stage]
    program = np.zeros((1 + MOST_OPERATIONS, 5))
    program[0, :3] = len(rows), input_scale, output_scale
    program[1 : 1 + len(rows)] = np.reshape(rows, (-1, 5))
    return program


def _stages(node: Node) -> list[list[tuple[int, int, bool, float]]]:
    """An instruction is a code, the source of the other operand, whether that comes first, and a constant."""
    if not node.operation:
        return [[]]
    code, first, other = _CODES[node.operation], operands(node)[0], operands(node)[-1]
    stages, others = _stages(first), _stages(other)
    if swapped := first is not other and (first.number is not None or (others[-1] and (not stages[-1]))):
        other, stages, others = first, others, stages
    if len(operands(node)) == 1 or not other.operation:
        source = _FROM_X if other.number is None else _FROM_CONSTANT
    else:
        # The operand that needs several stages goes first, since the other must leave its result alone.
        source, swapped = _FROM_STAGE, len(stages) >= len(others)
        stages = stages + others if swapped else others + stages
    return [*stages[:-1], [*stages[-1], (code, source, bool(swapped), other.number or 0.0)]]


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def interpret(order: int, program: Array, x: Array) -> Jet:
    """The value at x, and its derivatives up to `order`. Only the operations that it holds are computed."""
    (length, input_scale, output_scale), rows = program[0, :3].astype(x.dtype), program[1:].astype(x.dtype)
    start = [input_scale * x, jnp.full_like(x, input_scale), *[jnp.zeros_like(x)] * order][: order + 1]
    branches = [functools.partial(_instruction, name) for name in UNARY + BINARY]

    def stage(carry: tuple[Array, Jet]) -> tuple[Array, Jet]:
        first, before = carry

        def step(place: Array, jet: Jet) -> Jet:
            row = lax.dynamic_index_in_dim(rows, place, keepdims=False, allow_negative_indices=False)
            return lax.switch(row[0].astype(np.int32), branches, row, jet, start, before)

        end = rows[first, 4].astype(np.int32)
        return end, lax.fori_loop(first, end, step, start)

    _, jet = lax.while_loop(lambda carry: carry[0] < length.astype(np.int32), stage, (jnp.int32(0), start))
    return [output_scale * each for each in jet]


@interpret.defjvp
def _jvp(order: int, primals: tuple, tangents: tuple) -> tuple[Jet, Jet]:
    jet = interpret(order + 1, *primals)
    return jet[:-1], [slope * tangents[1] for slope in jet[1:]]


def _instruction(name: str, row: Array, jet: Jet, start: Jet, before: Jet) -> Jet:
    _, source, swapped, constant, _ = row
    values = {"x": jet[0]}
    for order, (own, x, earlier) in enumerate(zip(jet, start, before, strict=True)):
        other = jnp.where(source == _FROM_STAGE, earlier, 0 if order else constant)
        other, is_second = jnp.where(source == _FROM_X, x, other), swapped > 0
        values[f"a{order}"] = jnp.where(is_second, other, own) if name in BINARY else own
        values[f"b{order}"] = jnp.where(is_second, own, other)
    known: dict[Node, Any] = {}
    return [on_arrays(rule, values, known) for rule in _chain_rules(name, len(jet) - 1)]


@functools.cache
def _chain_rules(name: str, order: int) -> Sequence[Node]:
    """An operation's jet from those of its operands, a0, a1, … and b0, b1, …, by the rules of any formula."""
    a, b = (
        template(
            "+".join([f"{each}0", *(f"{each}{n}*x**{n}/{math.factorial(n)}" for n in range(1, order + 1))])
        )
        for each in "ab"
    )
    whole = unary(name, a) if name in UNARY else transform(_binary(name), values={"a": a, "b": b})
    return [with_values(derivative(whole, *["x"] * n), {X.name: ZERO}) for n in range(order + 1)]


def _binary(name: str) -> Node:
    return template((OPERATIONS[name].operator or f"{name}({{}},{{}})").format("a", "b"))


@contextlib.contextmanager
def running(program: Array) -> Iterator[None]:
    """Inside, `INTERPRETED` is this program. Outside it is ReLU, so that starting weights can be fitted."""
    token = _RUNNING.set(program)
    try:
        yield
    finally:
        _RUNNING.reset(token)


@dataclass(frozen=True, kw_only=True)
class _Interpreted(Definition):
    def reverse(self, x: Array, parameters: Parameters) -> Array:
        program = _RUNNING.get()
        return self.value(widen(x)) if program is None else interpret(0, program, widen(x))[0]

    forward = reverse


# As a user's function it is traced afresh at each call, and so sees the program that is running.
INTERPRETED = Activation(
    _Interpreted(name="candidate", formula="", family="formula", notes="", value=jax.nn.relu, from_user=True)
)
