import math

import mpmath
import numpy as np
import pytest

from activations_jax.analysis.describe import describe
from activations_jax.analysis.shape import shape
from activations_jax.errors import UsageError
from activations_jax.functions import get

inf = math.inf


def shape_of(spec):
    return shape(get(spec))


def test_relu_in_numbers_and_words():
    found = describe("relu")
    assert found.mean == pytest.approx(1 / math.sqrt(2 * math.pi))
    assert found.variance == pytest.approx(0.5 - 1 / (2 * math.pi))
    assert found.shape.zero_intervals == found.shape.vanishing_gradient == ((-inf, 0),)
    assert found.cost.nanoseconds > 0
    for text in ("0 (at x = 0) to inf", "1.4142", "σw² = 2, σb² = 0 at q* = 1, stable", "ns per element"):
        assert text in str(found)


def test_functions_with_no_shape_or_no_scale_are_still_described():
    softmax, log = describe("softmax"), describe("log(x)")
    assert softmax.shape is None
    assert softmax.mean == pytest.approx(1 / 128)
    assert (log.gain, log.critical_point, log.shape.undefined) == (None, None, ((-inf, 0),))
    assert "mean undefined" in str(log)


@pytest.mark.parametrize(
    ("function", "hint"), [(lambda x: np.tanh(x), "jax.numpy"), (lambda x: x[::2], "shape")]
)
def test_a_function_that_jax_cannot_use_is_a_usage_error(function, hint):
    with pytest.raises(UsageError, match=hint):
        describe(function)


def test_the_minimum_of_mish():
    def mish(x):
        return x * mpmath.tanh(mpmath.log1p(mpmath.exp(x)))

    at = mpmath.findroot(lambda x: mpmath.diff(mish, x), -1)
    minimum = shape_of("mish").minimum
    assert (minimum.value, minimum.at) == pytest.approx((float(mish(at)), float(at)), abs=1e-6)


def test_the_zeros_of_gcu():
    odd_multiples = np.arange(-63, 64, 2) * math.pi / 2
    assert shape_of("gcu").zeros == pytest.approx(sorted([0, *odd_multiples]), abs=1e-7)


@pytest.mark.parametrize(
    ("spec", "lowest", "highest"),
    [
        ("tanh", (-1, None), (1, None)),
        ("softsign", (-1, None), (1, None)),
        ("gaussian", (0, None), (1, 0)),
        ("binary_step", (0, 0), (1, 0)),
        ("min(x, 0.3)", (-inf, None), (0.3, 0.3)),
        ("sine", (-1, -math.pi / 2), (1, math.pi / 2)),
        ("gcu", (-inf, None), (inf, None)),
        ("log(1 + abs(x))", (0, 0), (inf, None)),
        ("1/(x - 0.3)", (-inf, None), (inf, None)),
        ("softplus(x) - softplus(x - 1)", (0, None), (1, None)),
        ("softplus(x) + sin(x)/2", (-0.5, None), (inf, None)),
        ("tanh(x/50)*sin(x)", (-1, None), (1, None)),
        ("relu(x + 6) + sin(x)", (-1, -2.5 * math.pi), (inf, None)),
        ("sin(x) + sin(3*x)/3", (-math.sqrt(8) / 3, -math.pi / 4), (math.sqrt(8) / 3, math.pi / 4)),
    ],
)
def test_ranges(spec, lowest, highest):
    found = shape_of(spec)
    assert (found.minimum.value, found.minimum.at) == pytest.approx(lowest, abs=1e-5)
    assert (found.maximum.value, found.maximum.at) == pytest.approx(highest, abs=1e-5)


@pytest.mark.parametrize(
    ("spec", "points", "intervals"),
    [
        ("gaussian", (), ()),  # underflow is no zero
        ("gelu", (0,), ()),
        ("1/(x - 0.3)", (), ()),  # nor is a change of sign at a pole
        ("(x - 0.3)**2", (0.3,), ()),
        ("cbrt(x - 0.3)", (0.3,), ()),
        ("hard_silu", (0,), ((-inf, -3),)),
        ("hard_shrink", (), ((-0.5, 0.5),)),
    ],
)
def test_zeros(spec, points, intervals):
    found = shape_of(spec)
    assert (found.zeros, found.zero_intervals) == (points, intervals)


@pytest.mark.parametrize(
    ("spec", "kinks", "jumps"),
    [
        ("hard_silu", (-3, 3), ()),
        ("selu", (0,), ()),
        ("elu", (), ()),
        ("hard_shrink", (), (-0.5, 0.5)),
        ("abs(x - 0.3337) + x**3", (0.3337,), ()),
        ("tanh(1000*x)", (), ()),
    ],
)
def test_kinks_and_jumps(spec, kinks, jumps):
    found = shape_of(spec)
    assert (found.kinks, found.jumps) == (kinks, jumps)


def test_where_the_gradient_of_tanh_vanishes():
    edge = math.acosh(math.sqrt(1000))
    np.testing.assert_allclose(shape_of("tanh").vanishing_gradient, [(-inf, -edge), (edge, inf)])


@pytest.mark.parametrize(
    ("spec", "at_zero", "exact_weights", "monotonic"),
    [
        ("gcu", True, False, False),
        ("squ", True, False, False),
        ("(x - 0.3)**2", True, True, False),
        ("mish", False, False, False),
        ("gaussian", False, False, False),
        ("relu", False, False, True),
        ("snake", False, False, True),
        ("softplus(x) - softplus(x - 1)", False, False, True),
    ],
)
def test_xor_and_monotonicity(spec, at_zero, exact_weights, monotonic):
    found = shape_of(spec)
    assert (found.xor_at_zero, found.xor_needs_exact_weights) == (at_zero, exact_weights)
    assert found.monotonic == monotonic != found.xor_at_some_threshold
