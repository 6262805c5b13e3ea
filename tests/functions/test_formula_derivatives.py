"""Derivatives of formulas: where autodiff gives NaN, at kinks, and on random trees against mpmath."""

import math
import random

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from mpmath import mp, mpf
from numpy.testing import assert_allclose

from activations_jax import functions
from activations_jax.functions import get
from activations_jax.functions.formulas.derivative import derivative
from activations_jax.functions.formulas.evaluation import on_numbers
from activations_jax.functions.formulas.operations import FUNCTIONS
from activations_jax.functions.formulas.reading import template
from activations_jax.functions.formulas.tree import parts
from activations_jax.functions.parameters import start_of
from tests.functions import reference
from tests.functions.random_formulas import FORMS, random_formula
from tests.functions.unoptimised import quick_compilation  # noqa: F401


def measured(spec, x, dtype=np.float32):
    """Value, slope, second derivative and parameters' gradients. Op by op, formulas share compilations."""
    function, x = get(spec), np.resize(np.asarray(x, dtype), 8)
    starts = {name: jnp.full(8, learn.start, dtype) for name, learn in function.learned.items()}

    def first_order(x):
        y, pull_back = jax.vjp(lambda x, parameters: function(x, **parameters), x, starts)
        return y, *pull_back(jnp.ones_like(y))

    with jax.disable_jit():
        (y, slope, gradients), (_, second, _) = jax.jvp(first_order, (x,), (np.ones_like(x),))
    return np.array([y, slope, second, *(gradients[name] for name in starts)])


@pytest.mark.parametrize(
    ("spec", "x", "expected"),
    [
        ("x if x>0 else exp(x)-1", 100, [1, 0]),
        ("x*tanh(exp(x))", 100, [1, 0]),
        ("x*tanh(log(1+exp(x)))", 100, [1, 0]),
        ("sqrt(x) if x>0 else -sqrt(-x)", 4, [0.25, -1 / 32]),
        ("sqrt(relu(x))", -1, [0, 0]),
        ("x**1.5 if x>0 else 0", -1, [0, 0]),
        ("x*tanh(log1p(exp(3*x)))", 100, [1, 0]),
        ("log(2+exp(x))", 88, [1]),  # 1/(2 + exp(x)) underflows
        ("x/(1+exp(-x))", -100, [0, 0]),
        ("x/(1+exp(-1.702*x))", -52, [0]),  # only the slope of exp overflows
        ("atan(exp(x))+1/cosh(x)+exp(-exp(x))+softsign(exp(x))", 100, [0, 0]),
        ("sqrt(x+abs(x))+sqrt(max(0,x))+cbrt(clip(x,0,1))", -1, [0, 0]),
        ("where(abs(x)<1,asin(x),log(x))", 2, [0.5, -0.25]),
        ("min(exp(x),6)+x*sqrt(abs(x-100))**3", 100, [0]),
        ("x*log(x) if x>0 else 0", 0, [0, 0]),
        ("sin(x)/x if x!=0 else 1", 0, [0]),
        ("relu(x)**learn(1.5)", -1, [0, 0, 0]),
        ("x if x>0 else learn(1)*(exp(x/learn(1))-1)", 100, [1, 0, 0, 0]),
        ("x*tanh(learn(1)*exp(learn(1)*x))", 100, [1, 0, 0, 0]),
    ],
)
def test_an_unused_branch_or_a_zero_factor_contributes_nothing(spec, x, expected):
    assert_allclose(measured(spec, x)[1 : 1 + len(expected), 0], expected, rtol=1e-6, atol=1e-30)


@pytest.mark.parametrize(
    ("spec", "x", "expected"),
    [
        ("max(x,0)+log1p(exp(-abs(x)))", 0, [0.5, 0.25]),
        ("max(0,x)+min(0,exp(x)-1)", 0, [1, 1]),
        ("max(x,0)+min(x,0)", 0, [1, 0]),
        ("-min(0,-x)-max(-x,0)", 0, [1, 0]),
        ("relu(x)-relu(-x)", 0, [1, 0]),
        ("(x+abs(-x))/2", 0, [0, 0]),
        ("abs(x)", 0, [-1, 0]),
        ("x*(x>=0)+x*(x<=0)", 0, [1, 0]),
        ("x*binary_step(x)+x*binary_step(-x)", 0, [1, 0]),
        ("sign(x)*log1p(abs(x))", 0, [1, 1]),
        ("clip(x,-1,1)+relu(x-1)-relu(-1-x)", [-1, 1], [1, 0]),
        ("relu6(x)+relu(x-6)", 6, [1, 0]),
        ("selu(-x)", 0, [-1.050701, 0]),
        ("softsign(x)+softsign(-x)", 0, [0, 0]),
        ("abs(x-round(x))", [0.5, 1.5], [1, 0]),
        ("(x-floor(x))*(x-ceil(x))", 2, [1, 2]),
        ("abs(x**2)+max(-x**2,0)", 0, [0, 2]),  # the slopes tie too
        ("max(x,learn(0))+min(x,learn(0))", 0, [1, 0, 1, 0]),
        # With no finite slope on the left, or at a jump, the branch that gives the value counts.
        ("sqrt(max(0,1-x*x))", [-1, 1], [0]),
        ("-sqrt(-x) if x<0 else x", 0, [1, 0]),
        ("learn(3)*x if x>=1 else 0", 1, [3, 0, 1]),
    ],
)
def test_every_kink_takes_its_derivatives_from_the_left(spec, x, expected):
    assert_allclose(measured(spec, x)[1 : 1 + len(expected), :2].T, [expected] * 2, rtol=1e-6, atol=1e-7)


def test_compiled_forward_and_reverse_modes_agree_to_the_third_order():
    function = get("x*tanh(exp(learn(1)*x)) if x>0 else sin(learn(2)*x)")
    modes = [jax.jacfwd, jax.grad]

    @jax.jit
    def derivatives(x):
        third = [outer(inner(outer(function)))(x) for outer, inner in (modes, modes[::-1])]
        return [*third, jax.jacfwd(jax.grad(function), 2)(x, 1.0, 2.0), function.derivative(x)]

    assert_allclose(derivatives(100.0), [0, 0, 0, 1])
    cos, sin = math.cos(2), math.sin(2)
    assert_allclose(derivatives(-1.0), [-8 * cos, -8 * cos, cos - 2 * sin, 2 * cos], rtol=1e-5)


def test_a_formula_over_an_axis_keeps_the_rules_on_both_sides_of_it():
    x = np.array([-1, 0, 4], np.float32)
    function = get("x*softmax(sqrt(x) if x>0 else 0)")
    shares = np.exp([0, 0, 2]) / np.exp([0, 0, 2]).sum()
    expected = np.diag(shares) + x[:, None] * (np.diag(shares) - np.outer(shares, shares)) * [0, 0, 0.25]
    assert not function.elementwise
    for jacobian in jax.jit(lambda: [jax.jacrev(function)(x), jax.jacfwd(function)(x)])():
        assert_allclose(jacobian, expected, rtol=1e-5)


def test_derivatives_grow_in_step_with_the_formula():
    def size(depth):
        return len(
            parts(derivative(get("abs(x*sin(" * depth + "x" + "))" * depth).definition.tree, "x", "x"))
        )

    assert size(16) < 2.2 * size(8)


@pytest.mark.parametrize("name", reference.ELEMENTWISE)
def test_the_catalogues_stated_formulas_are_its_fast_forms(name):
    entry = get(name).definition
    x = np.array([-6.1, -2.6, -0.93, -0.31, 0.27, 0.83, 2.9, 7.3])
    for definition in filter(None, [entry, entry.extended]):
        function, tree = functions.Activation(definition), template(definition.formula)
        moved = {key: min(start_of(value), 2) + 0.1 for key, value in definition.defaults}
        with jax.enable_x64(True), jax.disable_jit():
            fast = [function(x, **moved), function.derivative(x, **moved)]
        values = [on_numbers(tree, {"x": x + step, **moved}) for step in (0, 1e-6, -1e-6)]
        assert_allclose(fast[0], values[0], rtol=1e-12, atol=1e-14)
        assert_allclose(fast[1], (values[1] - values[2]) / 2e-6, rtol=1e-7, atol=1e-8)


def true_derivatives(function, point):
    """As `measured` orders them, or None where a part is singular or rounding would swamp the result."""
    directions = np.eye(len(point), dtype=int)
    orders = [0 * directions[0], directions[0], 2 * directions[0], *directions[1:]]
    try:
        with mp.workprec(100):
            here, nearby = (
                np.array(
                    [float(mp.diff(function, [mpf(v) + shift for v in point], o.tolist())) for o in orders]
                )
                for shift in (0, 1e-9)
            )
    except ArithmeticError:
        return None
    return here if np.allclose(here, nearby, rtol=1e-6, atol=1e-6) and abs(here).max() < 1e4 else None


def test_the_random_trees_can_hold_every_differentiable_operation():
    used = {part.operation for form in FORMS for part in parts(template(form.replace("{}", "x")))}
    assert {row for row in FUNCTIONS.values() if row.tangent != "0"} <= used


@pytest.mark.parametrize("form", FORMS)
def test_random_trees_match_mpmath(form):
    """Each operation in turn is at the top of random trees, until two that vary have been compared."""
    generator, compared = random.Random(form), 0
    while compared < 2:
        starts = []
        text, function = random_formula(generator, 4, starts, form)
        x = [generator.uniform(-3, 3) for _ in range(6)]
        spec, function = f"x*{text}", lambda *values, inner=function: values[0] * inner(*values)
        true = {
            i: t for i, at in enumerate(x) if (t := true_derivatives(function, [at, *starts])) is not None
        }
        if not true or "x" not in text.replace("max", "").replace("exp", ""):
            continue
        with jax.enable_x64(True):
            found = measured(spec, x, np.float64)
        assert_allclose(found.T[list(true)], list(true.values()), rtol=1e-8, atol=1e-9, err_msg=spec)
        compared += 1
