import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from absl.testing import parameterized
from hypothesis import given, settings
from hypothesis import strategies as st
from mpmath import mp, mpf
from numpy.testing import assert_allclose, assert_array_equal

from activations_jax import functions
from activations_jax.errors import UsageError
from tests.functions import reference

X = np.random.default_rng(0).normal(size=(4, 6)).astype(np.float32)
DISTRIBUTIONS = [functions.softmax, functions.log_softmax, functions.sparsemax]


def sparsemax(x):
    """The projection onto the simplex, by dropping the entries that fall below the level."""
    kept = list(x)
    while min(kept) <= (level := (sum(kept) - 1) / len(kept)):
        kept.remove(min(kept))
    return [max(score - level, 0) for score in x]


def halves(name):
    return lambda x: [a * reference.FORMULAS[name](b) for a, b in zip(x[:2], x[2:], strict=True)]


FORMULAS = {
    "softmax": lambda x: [mp.exp(score) / sum(map(mp.exp, x)) for score in x],
    "log_softmax": lambda x: [score - mp.log(sum(map(mp.exp, x))) for score in x],
    "sparsemax": sparsemax,
    "glu": halves("sigmoid"),
    "swiglu": halves("silu"),
    "geglu": halves("gelu"),
}


class TestAgainstMpmath(chex.TestCase):
    @chex.variants(with_jit=True, with_pmap=True)
    @parameterized.parameters(*reference.OVER_AXIS)
    def test_value_gradient_and_hessian(self, name):
        def loss(x):
            return jnp.sum(functions.get(name)(x)[:2] * jnp.array([1.0, -3.0]))

        def true_loss(*x):
            first, second, *_ = FORMULAS[name](x)
            return mpf(first - 3 * second)

        compiled = self.variant(lambda x: jnp.hstack([loss(x), jax.grad(loss)(x), jax.hessian(loss)(x)[1]]))
        directions = np.eye(4, dtype=int)
        orders = [0 * directions[0], *directions, *(directions + directions[1])]

        @settings(max_examples=12, derandomize=True, database=None, deadline=None)
        @given(st.lists(st.integers(-8, 8), min_size=4, max_size=4))
        def agrees(quarters):
            x = (np.array(quarters) / 4 + [0, 0.003, 0.01, 0.037]).astype(np.float32)  # off sparsemax's kinks
            true = [float(mp.diff(true_loss, x.tolist(), order.tolist())) for order in orders]
            assert_allclose(compiled(x), true, rtol=1e-5, atol=2e-6)

        agrees()


@pytest.mark.parametrize("function", [*DISTRIBUTIONS, functions.glu], ids=str)
def test_any_axis(function):
    assert_allclose(function(X, axis=0), function(X.T).T, atol=1e-6)


@pytest.mark.parametrize("function", DISTRIBUTIONS, ids=str)
def test_masked_entries_are_as_if_absent_even_when_nan(function):
    mask = np.array([[True, False, True], [False, False, False]])
    x = np.array([[0.5, np.nan, 0.25], [1, 2, np.inf]], np.float32)

    @jax.jit
    def value_and_gradient(x, mask=None):
        y, pull_back = jax.vjp(lambda x: function(x, where=mask), x)
        return y, pull_back(jnp.nan_to_num(x, posinf=1))[0]

    y, gradient = map(np.asarray, value_and_gradient(x, mask))
    assert_allclose([y[mask], gradient[mask]], value_and_gradient(x[mask]), atol=1e-7)
    assert (y[~mask] == (-np.inf if function is functions.log_softmax else 0)).all()
    assert (gradient[~mask] == 0).all()


def test_a_confident_prediction_keeps_its_small_loss_and_gradient():
    x, small = jnp.array([30.0, 0.0]), np.exp(-30)
    assert functions.log_softmax(x)[0] == pytest.approx(-small, rel=1e-5, abs=0)
    for function in (functions.softmax, functions.log_softmax):
        assert_allclose(jax.jacrev(function)(x)[0], [small, -small], rtol=1e-5)
        assert_allclose(jax.jacfwd(function.forward_mode)(x)[0], [small, -small], rtol=1e-5)


@pytest.mark.parametrize("function", [functions.softmax, functions.sparsemax], ids=str)
def test_extreme_scores(function):
    y = function(np.array([[3e38, -3e38], [np.inf, 0], [1e30, 1e30], [np.nan, 0]], np.float32))
    assert_array_equal(y, [[1, 0], [1, 0], [0.5, 0.5], [np.nan, np.nan]])


def test_a_gate_learns_from_parameters_shaped_for_the_whole_input():
    unit = functions.gated("prelu")
    assert unit.learned == functions.prelu.learned
    gradient = jax.grad(lambda alpha: unit(X, alpha=alpha).sum())(jnp.ones(6))
    assert_allclose(gradient[3:], (X[:, :3] * np.minimum(X[:, 3:], 0)).sum(0), rtol=1e-5)


def test_a_gate_refuses_an_odd_axis():
    with pytest.raises(UsageError, match="must be even, not 5"):
        functions.glu(X[:, :5])
