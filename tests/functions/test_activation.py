"""Calling an activation: arguments, precision, and JAX's transformations."""

import copy
import pickle
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from activations_jax import functions
from activations_jax.errors import UsageError
from activations_jax.functions.formulas.reading import template
from activations_jax.functions.formulas.tree import variables
from tests.functions.peers import PEERS

X = np.linspace(-5, 5, 24, dtype=np.float32).reshape(6, 4)


@pytest.mark.parametrize("name", PEERS)
def test_agrees_with_jax_nn_on_ordinary_inputs(name):
    def value_and_gradient(function):
        y, pull_back = jax.vjp(function, X)
        return y, pull_back(X[:, : y.shape[1]] / 5)[0]

    ours, theirs = jax.jit(lambda: [value_and_gradient(f) for f in (functions.get(name), PEERS[name])])()
    for got, expected in zip(ours, theirs, strict=True):
        assert_allclose(got, expected, rtol=1e-5, atol=5e-6)


def test_every_function_is_exported_and_documented():
    for name in functions.names():
        function = getattr(functions, name)
        assert name in functions.__all__
        assert function is functions.get(name) and function.spec == function.__name__ == name
        stated, notes = function.__doc__.split("\n\n")
        assert notes.endswith(".")
        if function.elementwise:
            assert variables(template(stated)) == {"x", *function.parameters}


def test_import_starts_no_backend_and_loads_no_other_library():
    code = """
import sys, jax
before = set(sys.modules)
from activations_jax import functions
functions.get("elu(x, alpha=sqrt(2)) * cos(pi/3)")
loaded = {name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names
assert loaded <= {"activations_jax", "jax", "numpy"}, loaded
jax.config.update("jax_num_cpu_devices", 3)  # refused once a backend has started
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_steepness_scales_the_input_and_has_a_gradient():
    slope = 1 / np.cosh(0.5 * X) ** 2
    assert_allclose(functions.tanh(X, steepness=0.5), np.tanh(0.5 * X), rtol=1e-6)
    assert_allclose(functions.get("tanh(steepness=0.5)").derivative(X), 0.5 * slope, rtol=1e-6)
    gradient = jax.grad(lambda s: (X * functions.tanh(X, steepness=s)).sum())(0.5)
    assert gradient == pytest.approx((X * X * slope).sum(), rel=1e-5)


@pytest.mark.parametrize("start", [0.0, -0.5])
def test_a_slope_per_channel_learns_from_any_start(start):
    gradient = jax.grad(lambda alpha: functions.prelu(X, alpha=alpha).sum())(jnp.full(4, start))
    assert_allclose(gradient, np.minimum(X, 0).sum(0), rtol=1e-6)


def test_a_negative_slope_is_not_read_from_the_output():
    assert jax.grad(functions.get("leaky_relu(alpha=-1)"))(-2.0) == -1


def test_snake_passes_through_a_frequency_of_zero():
    assert jax.value_and_grad(lambda a: functions.snake(3.0, a=a))(0.0) == (3, 9)


def test_parameters_may_be_larger_than_x():
    alphas = jnp.array([0.1, 0.2])
    assert_allclose(functions.leaky_relu(-1.0, alphas), -alphas)
    assert jax.grad(lambda x: functions.leaky_relu(x, alphas).sum())(-1.0) == pytest.approx(0.3)


def test_a_fixed_parameter_does_not_spoil_the_tangent_at_infinity():
    assert jax.jvp(lambda x: functions.prelu.forward_mode(x, alpha=0.5), (-np.inf,), (1.0,)) == (-np.inf, 0.5)


@pytest.mark.parametrize("spec", ["mish", "gcu(steepness=1.3)", "x*tanh(x**3)", "softmax"])
@pytest.mark.parametrize("dtype", [jnp.float16, jnp.bfloat16])
def test_half_precision_is_rounded_once(spec, dtype):
    def value_and_gradient(x):
        y, pull_back = jax.vjp(functions.get(spec), x)
        return jnp.stack([y, *pull_back(x)])

    x = (X**3).astype(dtype)
    half, full = (jax.jit(value_and_gradient)(array) for array in (x, x.astype(np.float32)))
    assert_array_equal(half, full.astype(dtype))


def test_transformations_compose():
    def repeated(function):
        def loss(x):
            y, _ = jax.lax.scan(lambda y, _: (jax.checkpoint(function)(y), None), x, length=2)
            return jnp.sum(y**2)

        return jax.jit(jax.vmap(jax.hessian(loss)))(X / 3)

    assert_allclose(repeated(functions.gcu), repeated(lambda x: x * jnp.cos(x)), rtol=1e-4, atol=1e-5)


def test_parameter_gradients_are_summed_over_shards():
    mesh = jax.make_mesh((2,), ("batch",), axis_types=(jax.sharding.AxisType.Auto,))
    rows, whole = jax.P("batch"), jax.P()
    sharded = jax.shard_map(functions.prelu, mesh=mesh, in_specs=(rows, whole), out_specs=rows)
    gradient = jax.jit(jax.grad(lambda alpha: sharded(X, alpha).sum()))(jnp.ones(4))
    assert_allclose(gradient, np.minimum(X, 0).sum(0), rtol=1e-6)


def test_the_twin_serves_linearize_and_jacfwd():
    _, linear = jax.linearize(functions.gcu.forward_mode, 1.5)
    assert linear(2.0) == pytest.approx(2 * (np.cos(1.5) - 1.5 * np.sin(1.5)))
    assert jax.jacfwd(jax.jacfwd(functions.gcu.forward_mode))(1.5) == pytest.approx(-2.1010958)


@pytest.mark.parametrize(
    "spec", ["relu", "swish(beta=2)", "Wave=x*cos(learn(2)*x)", "gated(rrelu,axis=0)", "softplus(beta=2)"]
)
def test_survives_pickling_and_copying(spec):
    function = functions.get(spec)
    for restored in (pickle.loads(pickle.dumps(function)), copy.deepcopy(function)):
        assert (restored, restored.label) == (function, function.label)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: functions.swish(X, betta=2), "Did you mean beta"),
        (lambda: functions.gelu(X, False), r"gelu takes \(x\)"),
        (lambda: functions.elu(X, 1.0, alpha=2.0), "Too many arguments"),
        (lambda: functions.relu(1j), "real numbers"),
        (lambda: functions.softmax.derivative(X), "jacrev"),
        (lambda: jax.jit(functions.softmax)(X, 0), "axis must be known when tracing"),
    ],
)
def test_a_wrong_call_names_its_cause(call, message):
    with pytest.raises(UsageError, match=message):
        call()
