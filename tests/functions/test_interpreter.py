"""A formula as data against the same formula compiled."""

from random import Random

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from activations_jax.functions import get
from activations_jax.functions.formulas.interpreter import (
    BINARY,
    INTERPRETED,
    UNARY,
    encode,
    interpret,
    running,
)
from activations_jax.functions.formulas.printing import to_text
from activations_jax.functions.formulas.reading import template
from activations_jax.functions.formulas.tree import parts
from activations_jax.study.search.grammar import Grammar
from tests.functions.unoptimised import quick_compilation  # noqa: F401

X = np.concatenate([np.random.default_rng(0).normal(0, 1.5, 61), [0, 1, -1]])
jitted = jax.jit(interpret, static_argnums=0)


def test_random_trees_agree_in_value_and_slope():
    random, grammar = Random(0), Grammar()
    trees = [grammar.drawn(random, size) for size in range(1, 7) for _ in range(35)]
    trees += map(template, ["(sin(x)-cos(x))/exp(x)", "exp(x)-(sin(x)-tanh(x))", "1/abs(x)-x", "x-x*x"])
    used = {part.operation.name for tree in trees for part in parts(tree) if part.operation}
    assert used == {*UNARY, *BINARY}
    with jax.enable_x64(True):
        for tree in trees:
            compiled = get(to_text(tree))
            with jax.disable_jit():  # op by op, formulas share their compilations
                expected = np.array([compiled(X), compiled.derivative(X)])
            found, usual = np.array(jitted(1, encode(tree), X)), np.isfinite(expected).all(0)
            np.testing.assert_allclose(found[:, usual], expected[:, usual], 1e-8, 1e-9, err_msg=compiled.spec)


@pytest.mark.parametrize(
    ("formula", "name"),
    [
        ("x*sigmoid(x)", "silu"),
        ("x*tanh(softplus(x))", "mish"),
        ("x*cos(x)", "gcu"),
        ("x+square(sin(x))", "snake"),
    ],
)
def test_it_holds_published_functions_in_any_units(formula, name):
    x, function = np.float32(X), get(name)
    value, slope = jitted(1, encode(template(formula), 0.5, 3), x)
    np.testing.assert_allclose(value, 3 * function(x / 2), 1e-5, 1e-6)
    np.testing.assert_allclose(slope, 1.5 * function.derivative(x / 2), 1e-5, 1e-6)


def test_it_has_higher_derivatives_in_either_mode():
    def third(x):
        with running(jnp.asarray(encode(template("sin(2*x)*exp(x)")))):
            return jax.grad(jax.jacfwd(jax.grad(INTERPRETED)))(x)

    expected = (np.exp((1 + 2j) * X) * (1 + 2j) ** 3).imag
    np.testing.assert_allclose(jax.jit(jax.vmap(third))(np.float32(X)), expected, 1e-4, 1e-4)
