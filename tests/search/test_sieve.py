"""What is dropped before training, and the scales of what is kept."""

import numpy as np
import pytest
from scipy import integrate, stats

from activations_jax.analysis.likeness import SHAPE_POINTS, nearest_in_catalogue
from activations_jax.functions.formulas.reading import template
from activations_jax.study.search.sieve import Sieve


def sifted(*formulas):
    sieve = Sieve()
    return [each for formula in formulas for each in sieve.distinct([template(formula)])]


@pytest.mark.parametrize(
    "copy",
    ["max(x,0.1*x)", "max(0.1*x,x)*3", "max(x+x,x*0.1*2)", "0.1*x+relu(x-0.1*x)", "max(max(x,0.1*x),x)"],
)
def test_the_same_function_in_other_words_or_units_is_dropped(copy):
    assert [each.formula for each in sifted("max(x,0.1*x)", copy, "max(x,0.3*x)")] == [
        "max(x,0.1*x)",
        "max(x,0.3*x)",
    ]


def test_a_formula_with_a_needless_operation_gives_way_to_the_shorter():
    assert [each.formula for each in sifted("abs(square(sin(x)))", "square(sin(x))")] == ["square(sin(x))"]


@pytest.mark.parametrize(
    ("formula", "fault"),
    [
        ("x/relu(x)", "not finite"),
        ("x/x+sin(x)", "not finite"),
        ("cos(exp(x))", "not finite"),
        ("exp(x-x)", "flat"),
        ("x+1", "linear"),
        ("1/cos(x)", "too steep"),
        ("square(square(square(x)))", "too steep"),
        *(
            (each, "")
            for each in ("relu(x)", "sigmoid(x)", "x*cos(x)", "square(relu(x))", "x+square(sin(x))")
        ),
    ],
)
def test_what_cannot_train_is_named(formula, fault):
    assert [each.fault for each in sifted(formula)] == [fault]


def test_a_function_is_brought_to_the_usual_units():
    (steep,) = sifted("tanh(3*(3*x))")
    assert 0.5 <= 9 * steep.input_scale <= 2
    square, _ = integrate.quad(lambda z: np.tanh(9 * steep.input_scale * z) ** 2 * stats.norm.pdf(z), -9, 9)
    assert steep.output_scale**2 * square == pytest.approx(0.5, rel=0.01)


@pytest.mark.parametrize(
    ("function", "nearest"),
    [
        (lambda x: -3 * x * np.cos(x), "gcu(x)"),
        (lambda x: np.minimum(x, 0), "relu(x)"),
        (lambda x: np.sin(3 * x + 1), "sine(3*x"),
    ],
)
def test_the_nearest_in_the_catalogue(function, nearest):
    name, distance = nearest_in_catalogue(function(SHAPE_POINTS))
    assert name.startswith(nearest) and distance < 0.01
