"""The numerical contract, for every element-wise function in the catalogue."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from mpmath import mp

from activations_jax import functions
from tests.functions import reference

every_function = pytest.mark.parametrize("name", reference.ELEMENTWISE)
SPECIAL = [-np.inf, np.inf, np.nan, 0, -0.5, 0.5, -1, 1, -2, -3, 3, 6]


def gradient(function):
    return jax.grad(lambda x: function(x).sum())


def tangent(function):
    return lambda x: jax.jvp(function, (x,), (jnp.ones_like(x),))[1]


@cache
def measured(name, dtype):
    """Inputs, with the value, the slope and the second derivative taken both ways, compiled once."""
    function = functions.get(name)
    slope = gradient(function)
    x = np.concatenate([np.array(SPECIAL, dtype), reference.sample(60, dtype)])
    with jax.enable_x64(dtype == np.float64):
        results = jax.jit(lambda x: (function(x), slope(x), gradient(slope)(x), tangent(slope)(x)))(x)
    assert all(result.dtype == dtype for result in results)
    return x, np.array(results)


def at(name, point):
    return measured(name, np.float32)[1][:, SPECIAL.index(point)]


@every_function
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_value_and_two_derivatives_match_mpmath(name, dtype):
    x, results = (array[..., len(SPECIAL) :] for array in measured(name, dtype))
    true = reference.truth(name, x)
    assert not np.isnan(results).any()

    meaningful = abs(x) <= (1e6 if name in reference.PERIODIC else np.inf)
    due_to_overflow = abs(true[[0, 1, 2, 2]]) > np.finfo(dtype).max
    assert not (np.isinf(results) & ~due_to_overflow).any()
    for order in (0, 1):
        if name == "rational":
            assert (abs(results[order] - true[order]) <= 1e-5 * np.maximum(1, abs(true[order]))).all()
        else:
            errors = reference.units(x, results[order], true[order], true[order + 1]) * meaningful
            assert errors.max() <= 8, f"order {order} at {x[errors.argmax()]}"
    near = abs(x) <= 10
    assert (abs(results[2:, near] - true[2, near]) <= 1e-5 * np.maximum(1, abs(true[2, near]))).all()


@every_function
def test_limits_at_infinity_and_nan(name):
    assert np.isnan(at(name, np.nan)[0])
    for side in (-1, 1):
        far, farther = (np.array(reference.exact(name, side * size)[:2]) for size in (1e80, 1.7e80))
        for order, got in enumerate(at(name, side * np.inf)[:2]):
            if name in {"gcu", "asu", "sine"} or (name, order) == ("snake", 1):
                continue  # no limit exists
            if abs(far[order]) > 1e70:
                assert got == np.sign(far[order]) * np.inf
            else:
                assert got == pytest.approx(farther[order], rel=2e-7, abs=1e-70)


@pytest.mark.parametrize(
    ("name", "slopes"),
    {
        "binary_step": {0: 0},
        "relu": {0: 0},
        "leaky_relu": {0: 0.01},
        "prelu": {0: 0.25},
        "rrelu": {0: 11 / 48},
        "relu6": {0: 0, 6: 0},
        "hard_sigmoid": {-3: 0, 3: 0},
        "sparse_sigmoid": {-1: 0, 1: 0},
        "hard_tanh": {-1: 0, 1: 0},
        "hard_shrink": {-0.5: 0, 0.5: 0},
        "soft_shrink": {-0.5: 0, 0.5: 0},
        "threshold": {1: 0},
        "selu": {0: 1.7580993},
        "hard_silu": {-3: 0, 3: 1},
        "hard_mish": {-2: 0, 0: 1},
        "rational": {0: 0.6184 - 0.0298 * 1.1415},
    }.items(),
)
def test_slope_at_a_kink_is_the_documented_one_sided_value(name, slopes):
    assert {point: at(name, point)[1] for point in slopes} == pytest.approx(slopes)


JOINS = {
    "ssu": [np.pi - 1, np.pi, np.pi + 1],
    "dsu": [-np.pi, 1 - np.pi],
    "tanh_shrink": [-1, 1],
    "gcu": [np.pi / 2],
}
KINKED_AT_ZERO = {"softsign", "elu", "selu", "celu", "squared_relu", "hard_mish", "xielu", "rational"}


@pytest.mark.parametrize(
    "name",
    [
        name
        for name in reference.ELEMENTWISE
        if name not in KINKED_AT_ZERO and functions.get(name).family != "piecewise linear"
    ],
)
def test_smooth_functions_are_right_through_the_fourth_order_where_branches_join(name):
    x = np.array([0, -1e-3, *JOINS.get(name, [])], np.float32)
    fourth = tangent(tangent(tangent(gradient(functions.get(name)))))
    third = tangent(tangent(gradient(functions.get(name))))
    # Op by op and at one shape, all the functions share the compilations of their many small steps.
    with jax.disable_jit():
        got = np.array([derivative(jnp.asarray(np.resize(x, 8))) for derivative in (third, fourth)])
    with mp.workprec(200):
        true = [[float(mp.diff(reference.FORMULAS[name], float(point), k)) for point in x] for k in (3, 4)]
    np.testing.assert_allclose(got[:, : len(x)], true, rtol=1e-3, atol=1e-3)


@every_function
def test_backward_pass_keeps_at_most_one_array(name):
    x = jax.ShapeDtypeStruct((7, 5), jnp.bfloat16)
    pull_back = jax.eval_shape(lambda x: jax.vjp(functions.get(name), x)[1], x)
    kept = [leaf for leaf in jax.tree.leaves(pull_back) if leaf.size > 1]
    assert sum(leaf.size * leaf.dtype.itemsize for leaf in kept) <= 7 * 5 * 2


@pytest.mark.parametrize("name", ["relu", "leaky_relu", "relu6", "hard_tanh", "soft_shrink", "exponential"])
def test_backward_pass_keeps_the_output_where_that_is_enough(name):
    y, pull_back = jax.vjp(functions.get(name), jnp.array([-7.0, 0.3, 8.0]))
    (kept,) = (leaf for leaf in jax.tree.leaves(pull_back) if leaf.size > 1)
    np.testing.assert_array_equal(kept, y)


@pytest.mark.parametrize(
    ("name", "dtype", "x", "order", "expected"),
    [
        ("tanh", "float32", -9.25, 1, 3.6949798e-08),  # 1 − y·y cancels
        ("sigmoid", "float32", 17.5, 1, 2.510999e-08),  # y·(1 − y) cancels
        ("elu", "float32", -18.5, 1, 9.2374497e-09),  # y + 1 cancels
        ("elu", "float32", 120, 1, 1),  # the unused branch overflows into NaN
        ("softplus", "float32", 0, 1, 0.5),  # abs and max hide the slope at 0
        ("softplus", "float32", 21, 2, 7.5825604e-10),  # the second derivative cancels
        ("gelu", "float32", -6.5, 0, -2.6104004e-10),  # 1 + erf cancels
        ("gelu_tanh", "float16", 300, 1, 1),  # the cube overflows
        ("mish", "float32", 110, 1, 1),  # the closed form overflows
        ("mish", "float32", 0, 2, 0.64),  # no second derivative through a custom rule
        ("gcu", "float32", 1.5, 2, -2.1010958),  # no Hessian through custom_vjp
        ("ssu", "float32", 0, 0, 0),  # the normalised sinc is the wrong one
        ("ssu", "float32", 3.140625, 1, 0.0010133244),  # the slope of sinc cancels near 0
        ("log_sigmoid", "uint8", 2, 0, -0.12692801),  # negation wraps around
        ("silu", "float32", -np.inf, 0, 0),  # infinity times zero
        ("silu", "float32", np.inf, 1, 1),
        ("gelu", "float32", np.inf, 0, np.inf),
    ],
)
def test_inputs_that_other_libraries_have_got_wrong(name, dtype, x, order, expected):
    function = functions.get(name)
    function = [function, jax.grad(function), jax.hessian(function)][order]
    assert float(jax.jit(function)(np.array(x, dtype))) == pytest.approx(expected, rel=1e-6, abs=0)
