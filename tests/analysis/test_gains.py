import math

import jax
import mpmath
import numpy as np
import pytest

from activations_jax.analysis.gains import critical_point, gain, own_output_scale, own_scale
from activations_jax.errors import UsageError
from activations_jax.functions import get, names


def normal_mean(function, q=1):
    return float(mpmath.quad(lambda z: function(math.sqrt(q) * z) * mpmath.npdf(z), [-12, -1, 0, 1, 12]))


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("relu", math.sqrt(2)),
        ("selu", 1),
        ("prelu", math.sqrt(2 / (1 + 0.25**2))),
        ("exponential", 1 / math.e),
        ("sin(30*x)", math.sqrt(2)),
        ("x > 0.3", 1 / math.sqrt(mpmath.ncdf(-0.3))),
    ],
)
def test_gains_with_a_closed_form(spec, expected):
    assert gain(get(spec)) == pytest.approx(expected, rel=1e-4 if ">" in spec else 1e-7)


def test_a_gated_unit_has_the_gain_of_its_gate():
    assert gain(get("swiglu")) == pytest.approx(gain(get("silu")), rel=0.02)


def test_relu_is_critical_at_two_and_zero():
    point = critical_point(get("relu"))
    assert (point.weight_variance, point.bias_variance, point.fixed_point) == (pytest.approx(2), 0, 1)
    assert point.stable


@pytest.mark.parametrize(
    ("spec", "function", "stable"),
    [
        ("tanh", mpmath.tanh, True),
        ("sigmoid", mpmath.sigmoid, True),
        ("silu", lambda x: x * mpmath.sigmoid(x), False),
        ("mish", lambda x: x * mpmath.tanh(mpmath.log1p(mpmath.exp(x))), False),
    ],
)
def test_the_critical_point_keeps_signals_and_gradients(spec, function, stable):
    point = critical_point(get(spec))
    q = point.fixed_point
    square = normal_mean(lambda x: function(x) ** 2, q)
    assert point.weight_variance * square + point.bias_variance == pytest.approx(q, rel=1e-5)
    assert point.weight_variance * normal_mean(lambda x: mpmath.diff(function, x) ** 2, q) == pytest.approx(1)
    assert point.bias_variance >= 0
    assert (q == 1) == (spec != "sigmoid")
    assert point.stable == stable


@pytest.mark.parametrize("spec", ["softplus", "binary_step"])
def test_without_an_edge_the_signal_is_still_kept(spec):
    point = critical_point(get(spec))
    assert not point.on_edge
    assert (point.weight_variance, point.bias_variance) == (pytest.approx(gain(get(spec)) ** 2), 0)


@pytest.mark.parametrize("spec", ["1/(x - 0.3)", "log(x)", "exp(x**2/4)", "0*x"])
def test_without_a_mean_square_another_initialiser_is_named(spec):
    with pytest.raises(UsageError, match=r"model\.init"):
        critical_point(get(spec))


def test_scales_can_be_asked_for_while_tracing():
    scaled = jax.pmap(jax.jit(lambda x: x * gain(get("4*x"))))
    assert scaled(np.ones(1, np.float32)) == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("spec", "inputs", "outputs"),
    [
        ("tanh(8*x)", 1 / 8, 1),
        ("tanh(x/8)", 8, 1),
        ("gcu(steepness=4)", 1 / 4, 1),
        ("sin(16*x)/16", 1 / 16, 1 / 16),
        ("16*relu(x)", 1, 16),
        ("relu(8*x)", 1, 8),
    ],
)
def test_a_function_in_other_units_has_those_as_its_own_scale(spec, inputs, outputs):
    assert (own_scale(get(spec)), own_output_scale(get(spec))) == (inputs, outputs)


def test_the_usual_functions_are_in_the_usual_units():
    scales = {name: (own_scale(get(name)), own_output_scale(get(name))) for name in names()}
    assert {name for name in scales if scales[name] != (1, 1)} == {"ncu", "squ", "xielu", "rational"}


def test_the_edge_of_chaos_of_a_rescaled_copy_is_the_originals():
    copy, original = critical_point(get("tanh(8*x)")), critical_point(get("tanh"))
    for name in ("weight_variance", "bias_variance", "fixed_point"):
        assert 64 * getattr(copy, name) == pytest.approx(getattr(original, name))
