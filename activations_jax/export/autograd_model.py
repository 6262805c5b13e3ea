"""What PyTorch's autograd will make of a tree, worked out without PyTorch, beside what we make of it."""

import functools
from collections.abc import Callable
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from activations_jax.functions import Activation
from activations_jax.functions.formulas.operations import OPERATIONS, Operation
from activations_jax.functions.formulas.tree import Node, parts

SIZE = 1024  # of every array here, so that an operation compiles once
Edge = tuple[Node, int]  # an operation, and the place of one of its arguments


def _clamped(is_inside: Array, a: Array, bound: Array) -> Array:
    """At the bound, the slope is 1 in PyTorch 2.13 and 0 in 2.16.

    Here it is neither, nor a half, of which two add up to 1. So no spelling that depends on it is chosen.
    """
    return jnp.where(is_inside, a, jnp.where(a == bound, bound + 0.37 * (a - bound), bound))


# Where PyTorch's derivative at a kink is not JAX's. The clamps take a constant bound.
ABS = replace(OPERATIONS["abs"], on_arrays=lambda a: a * jnp.sign(a))
RELU = replace(OPERATIONS["relu"], on_arrays=lambda x: jnp.where(x > 0, x, 0))
AT_LEAST = Operation("max", ("a", "b"), lambda a, b: _clamped(a > b, a, b), torch="{a}.clamp(min={b})")
AT_MOST = Operation("min", ("a", "b"), lambda a, b: _clamped(a < b, a, b), torch="{a}.clamp(max={b})")
# These pass a gradient on or drop it. The rest multiply it by their slope, and 0·∞ is NaN.
_SELECTING = (OPERATIONS["where"], RELU, AT_LEAST, AT_MOST)


class Samples:
    """An element-wise activation at up to SIZE inputs in float32, with its parameters at their starts."""

    def __init__(self, activation: Activation, x: np.ndarray) -> None:
        self.activation = activation
        self.x = filled(x)
        self._variables = {"x": self.x} | {name: filled(p.start) for name, p in activation.learned.items()}
        self._steps: dict[Node, np.ndarray] = {}

    @functools.cached_property
    def ours(self) -> np.ndarray:
        """A row of values, then a row of gradients for x and for each parameter."""
        learned = self.activation.learned

        def function(x: Array, *values: Array) -> Array:
            return self.activation(x, **dict(zip(learned, values, strict=True)))

        with jax.disable_jit():  # compiling would take longer than one call
            y, pull_back = jax.vjp(function, *self._variables.values())
            return np.array([y, *pull_back(filled(1))])

    def value(self, tree: Node) -> np.ndarray:
        for node in parts(tree):
            if node in self._steps:
                continue
            if node.number is not None:
                self._steps[node] = filled(node.number)[None]
            elif node.operation:
                inputs = (self._steps[argument][0] for argument in node.arguments)
                self._steps[node] = np.asarray(value_and_slopes(node.operation, *inputs))
            else:  # any other variable is a random draw, which is ½ in evaluation
                self._steps[node] = self._variables.get(node.name, filled(0.5))[None]
        return self._steps[tree][0]

    @np.errstate(all="ignore")
    def theirs(self, tree: Node, on_fault: Callable[[Edge, np.ndarray], None] | None = None) -> np.ndarray:
        """As `ours`. With `on_fault`, a gradient that is not finite is reported to it, and then dropped."""
        value, gradients = self.value(tree), {tree: filled(1)}
        for node in reversed(parts(tree)):
            for place in differentiable_places(node) if node in gradients else ():
                slope, argument = self._steps[node][1 + place], node.arguments[place]
                passed = gradients[node] * slope
                if node.operation in _SELECTING:
                    passed[slope == 0] = 0
                if on_fault:
                    on_fault((node, place), faulty := ~np.isfinite(passed))
                    passed[faulty] = 0
                gradients[argument] = gradients.get(argument, 0) + passed
        by_name = {node.name: gradient for node, gradient in gradients.items()}
        return np.array([value, *(by_name.get(name, filled(0)) for name in self._variables)])


def differentiable_places(node: Node) -> list[int]:
    """The arguments that a gradient goes back to."""
    if not node.operation or node.operation.is_test:
        return []
    first = int(node.operation.name == "where")
    return [place for place in range(first, len(node.arguments)) if node.arguments[place].number is None]


def differentiable_parts(tree: Node) -> set[Node]:
    reached = {tree}
    for node in reversed(parts(tree)):
        if node in reached:
            reached.update(node.arguments[place] for place in differentiable_places(node))
    return reached


@functools.partial(jax.jit, static_argnums=0)
def value_and_slopes(operation: Operation, *inputs: Array) -> Array:
    """A row of values, then a row of slopes for each input."""

    def function(*inputs: Array) -> Array:
        named = zip(operation.inputs, inputs, strict=True)
        return jnp.float32(operation.on_arrays(*(None if name == "key" else each for name, each in named)))

    y, pull_back = jax.vjp(function, *inputs)
    slopes = jnp.stack(pull_back(jnp.ones_like(y)))
    if operation.entry:  # ours have a slope however far out, and PyTorch's may overflow on the way
        slopes = jnp.where(jnp.isfinite(inputs[0] ** 2)[None], slopes, jnp.nan * slopes)
    return jnp.concatenate([y[None], slopes])


@np.errstate(over="ignore")
def filled(values: float | np.ndarray) -> np.ndarray:
    return np.resize(values, SIZE).astype(np.float32)
