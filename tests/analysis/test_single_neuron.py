import numpy as np
import pytest

from activations_jax.analysis.single_neuron import fit_xor
from activations_jax.errors import UsageError


def test_one_gcu_neuron_learns_xor():
    fit = fit_xor("gcu")
    assert fit.solved >= 0.6
    w1, w2, bias = fit.weights[fit.best]
    for x1 in (-1, 1):
        for x2 in (-1, 1):
            z = w1 * x1 + w2 * x2 + bias
            assert (z * np.cos(z) > 0) == (x1 != x2)


@pytest.mark.parametrize("spec", ["relu", "sigmoid", "tanh", "swish", "mish"])
def test_the_usual_activations_never_do(spec):
    assert fit_xor(spec).solved == 0


def test_nan_is_no_answer():
    assert fit_xor("sqrt(x**2 - 1)").solved == 0


def test_a_function_over_an_axis_is_refused():
    with pytest.raises(UsageError, match="element-wise"):
        fit_xor("softmax")
