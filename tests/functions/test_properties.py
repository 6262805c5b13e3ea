"""Properties that hold for every function in the catalogue, on inputs that Hypothesis draws."""

from functools import cache

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from absl.testing import parameterized
from hypothesis import given, settings
from hypothesis import strategies as st
from mpmath import mp, mpf

from activations_jax import functions
from activations_jax.functions.parameters import start_of
from tests.functions import reference
from tests.functions.unoptimised import quick_compilation  # noqa: F401

quick = settings(max_examples=12, derandomize=True, database=None, deadline=None)

# Odd multiples of 1/1024 are exact in float32, and are never at a kink that the scales below can make.
points = st.lists(st.integers(-4096, 4095).map(lambda k: (2 * k + 1) / 1024), min_size=3, max_size=3)
scales = st.sampled_from([0.75, 1.0, 1.25, 2.0])


@cache
def true_derivatives(name, x, **parameters):
    """The value, the gradient in (x, *parameters), and the gradient of the slope, all by mpmath."""

    def formula(x, *values):
        return mpf(reference.FORMULAS[name](x, **dict(zip(parameters, values, strict=True))))

    point = [mpf(float(value)) for value in (x, *parameters.values())]
    directions = np.eye(len(point), dtype=int)
    orders = [0 * directions[0], *directions, *(directions + directions[0])]
    with mp.workprec(80):
        return [float(mp.diff(formula, point, order.tolist())) for order in orders]


class TestAgainstMpmath(chex.TestCase):
    @chex.variants(with_jit=True, with_pmap=True)
    @parameterized.parameters(*reference.ELEMENTWISE)
    def test_first_and_second_order_for_inputs_and_parameters(self, name):
        function = functions.get(name)

        def value(x, parameters):
            return function(x, **parameters)

        def derivatives(x, parameters):
            first = jax.grad(value, (0, 1))(x, parameters)
            second = jax.grad(jax.grad(value), (0, 1))(x, parameters)
            return jnp.stack([value(x, parameters), *jax.tree.leaves((first, second))])

        compiled = self.variant(jax.vmap(derivatives, (0, None)))

        @quick
        @given(points, scales)
        def agrees(x, scale):
            x = np.array(x, np.float32)
            parameters = {
                key: np.float32(start_of(v) * scale) for key, v in sorted(function.parameters.items())
            }
            true = np.array([true_derivatives(name, point, **parameters) for point in x])
            chex.assert_trees_all_close(np.asarray(compiled(x, parameters)), true, rtol=1e-4, atol=2e-5)

        agrees()


@pytest.mark.parametrize("name", functions.names())
def test_forward_mode_and_derivative_agree_with_the_vjp(name):
    function = functions.get(name)
    parameters = {key: jnp.float32(start_of(value)) for key, value in function.parameters.items()}

    @jax.jit
    def pairs(x):
        y, pull_back = jax.vjp(lambda x, p: function(x, **p), x, parameters)
        twin_y, dy = jax.jvp(lambda x, p: function.forward_mode(x, **p), (x, parameters), (x, parameters))
        # For any u and v, u·(J v) = (Jᵀ u)·v.
        weights = jnp.linspace(1, 2, y.size)
        products = jax.tree.map(jnp.vdot, pull_back(weights), (x, parameters))
        results = [(twin_y, y), (weights @ dy, sum(jax.tree.leaves(products)))]
        if function.elementwise:
            results.append((weights * function.derivative(x), pull_back(weights)[0]))
        return results

    @quick
    @given(points, points)
    def agrees(x, more):
        for got, expected in pairs(np.array(x + more, np.float32)):
            chex.assert_trees_all_close(got, expected, rtol=1e-4, atol=1e-4)

    agrees()


@pytest.mark.parametrize("name", functions.names())
@pytest.mark.parametrize(
    ("dtype", "expected"),
    [("float16", "float16"), ("bfloat16", "bfloat16"), ("int8", "float32"), ("bool", "float32")],
)
def test_output_dtype_is_the_inputs_even_with_float32_parameters(name, dtype, expected):
    function = functions.get(name)
    parameters = {key: np.ones(4, np.float32) for key in function.parameters}
    assert jax.eval_shape(function, np.zeros((3, 4), jnp.dtype(dtype)), **parameters).dtype == expected
