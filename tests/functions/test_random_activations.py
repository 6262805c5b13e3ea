import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from activations_jax.errors import UsageError
from activations_jax.functions import define, gated, get, rrelu

X = np.full(2000, -2, np.float32)


def own_rrelu(x, key=None):
    slope = 11 / 48 if key is None else jax.random.uniform(key, x.shape, minval=1 / 8, maxval=1 / 3)
    return jnp.where(x > 0, x, slope * x)


@pytest.mark.parametrize(
    ("function", "make_key"),
    [
        (rrelu, jax.random.key),
        (get("min(rrelu(x), 5)"), jax.random.PRNGKey),
        (get(own_rrelu), jax.random.key),
    ],
    ids=["catalogue", "formula", "python"],
)
def test_slopes_are_uniform_in_training_and_their_mean_otherwise(function, make_key):
    def draw(key):
        y, pull_back = jax.vjp(lambda x: function(x, key=key), X)
        forward = jax.jvp(lambda x: function.forward_mode(x, key=key), (X,), (X,))
        return y / X, pull_back(jnp.ones_like(y))[0], forward[0] / X, forward[1] / X

    slopes, *others = jax.jit(jax.vmap(draw))(jax.vmap(make_key)(jnp.array([0, 1, 0])))
    assert function.random
    assert stats.kstest(slopes[0], stats.uniform(1 / 8, 1 / 3 - 1 / 8).cdf).pvalue > 0.01
    assert abs(np.corrcoef(slopes[0], slopes[1])[0, 1]) < 0.1
    assert_allclose(slopes[0], slopes[2])
    assert_allclose(others, [slopes] * 3, rtol=1e-6)
    assert_allclose(function(np.array([-48.0, 2.0])), [-11, 2], rtol=1e-6)


def test_each_call_in_a_formula_draws_its_own():
    assert np.mean(get("rrelu(x)-rrelu(x)")(X, key=jax.random.key(0)) != 0) > 0.99


def test_a_gated_unit_and_a_given_derivative_get_the_key():
    key = jax.random.PRNGKey(0)
    assert_allclose(gated(rrelu)(X, key=key), -2 * rrelu(X[:1000], key=key), rtol=1e-6)
    own = define(own_rrelu, derivative=lambda x, key: own_rrelu(x, key) / x)
    assert_allclose(jax.grad(lambda x: own(x, key=key).sum())(X), own_rrelu(X, key) / X, rtol=1e-6)


def test_other_activations_take_no_key():
    assert not any(get(spec).random for spec in ("leaky_relu", "x*x", "glu", jnp.sin))
    with pytest.raises(UsageError, match="pass it in the call"):
        get("rrelu(key=1)")
