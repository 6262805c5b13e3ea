import jax
import jax.numpy as jnp
import pytest

from activations_jax.analysis.check import CheckFailed, check
from activations_jax.analysis.check_notes import notes
from activations_jax.errors import UsageError
from activations_jax.functions import define, get, learn, names
from tests.functions.unoptimised import quick_compilation  # noqa: F401


def faults_of(spec):
    with pytest.raises(CheckFailed) as caught:
        check(spec)
    assert not caught.value.report.passed
    return caught.value.report.faults


def scaled_sine(backward):
    """sin(a·x), with a hand-written backward rule."""

    @jax.custom_vjp
    def rule(x, a):
        return jnp.sin(a * x)

    rule.defvjp(lambda x, a: (jnp.sin(a * x), (x, a)), lambda kept, g: backward(*kept, g))
    start = learn(1.0)
    return define(lambda x, a=start: rule(x, jnp.asarray(a, x.dtype)))


@pytest.mark.parametrize("name", names())
def test_the_catalogue_passes(name):
    assert check(name).passed


@pytest.mark.parametrize(
    "spec",
    [
        "max(x, sin(x)) + abs(x - 1)**1.5",  # kinks, and an infinite second derivative
        "round(256*x)/256 + (x > 0.1)",  # steps, one where float32 rounds to the other side
        "x*cos(learn(2)*x) + sin(x**2)",  # faster than any dtype can follow
        "exp(x)*sin(x) + x**3",  # overflows for real
        "abs(x + 1) - abs(x - 1)",  # cancels
        "softmax(axis=2)",
        "relu(negative_slope=0.1)",  # its max_value is infinite
        lambda x: x * jax.nn.sigmoid(x.astype(jnp.float32)).astype(x.dtype),  # never better than float32
        lambda x: x * jnp.cos(3 * x),  # rounds at every step in half precision
        "x*(1 + tanh(clip(x, -9, 9)**3/20))",  # its derivatives end in rounding noise
    ],
)
def test_correct_functions_raise_no_alarm(spec):
    assert check(spec).passed


def test_a_wrong_sign_fails_as_an_assertion_with_a_simple_input():
    wrong = define(lambda x: x * jnp.cos(x), lambda x: jnp.cos(x) + x * jnp.sin(x), name="mine")
    with pytest.raises(AssertionError, match=r"mine fails 1 of 8") as caught:
        check(wrong)
    # cos 1 ± sin 1
    assert "at x = 1, the derivative is 1.38177, but finite differences give -0.301169" in str(caught.value)


@pytest.mark.parametrize(
    ("function", "derivative", "x"),
    [
        (jax.nn.softplus, lambda x: jnp.where(x < -15, 0, jax.nn.sigmoid(x)), -16),
        (jax.nn.softplus, lambda x: jnp.where(x > 5000, 0, jax.nn.sigmoid(x)), 6000),
        (jnp.sin, lambda x: 1.001 * jnp.cos(x), 0),
        (lambda x: jnp.sign(x) * jnp.log1p(abs(x)), None, 0),
    ],
    ids=["tiny tail", "far tail", "a part in a thousand", "at one point"],
)
def test_a_subtly_wrong_derivative(function, derivative, x):
    assert faults_of(define(function, derivative))["derivative"].x == x


def test_a_wrong_second_derivative():
    frozen = define(jnp.sin, lambda x: jax.lax.stop_gradient(jnp.cos(x)))
    assert list(faults_of(frozen)) == ["second derivative"]


def test_a_nan_from_an_unused_branch():
    fault = faults_of(define(lambda x: jnp.where(x > 0, x, jnp.exp(x) - 1)))["finite results"]
    assert fault.x == 89  # exp overflows float32 at 88.7
    assert "float32 derivative is nan" in fault.message


def test_as_a_formula_it_passes_with_a_warning_about_other_libraries():
    exact, elsewhere = check("where(x > 0, x, exp(x) - 1)").notes
    assert "catalogue's elu is" in exact
    assert "plain JAX gives NaN at x = 89" in elsewhere


def test_an_overflow_in_a_formula_still_fails_and_has_a_remedy():
    with pytest.raises(CheckFailed, match=r"(?s)x = 89, the float32 value is inf.*catalogue's softplus is"):
        check("log(1+exp(x))")


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("0.5*x*(1+erf(x/sqrt(2)))", ["catalogue's gelu is"]),
        ("0.5*x*(1+tanh(0.79788456*(x+0.044715*x**3)))", ["catalogue's gelu_tanh is"]),
        ("x/(1+exp(-2*x))", ["catalogue's swish(beta=2) is", "x = -45"]),
        ("log(exp(learn(2)*x)+1)+sin(x)/2", ["softplus(learn(2)*x)+sin(x)/2 is the same"]),
        ("min(softplus(x),1000)", []),  # softplus, but only on ordinary inputs
        ("sqrt(max(x,0))", ["x = -1"]),
        ("sqrt(relu(x))", []),  # the relu of JAX and of PyTorch chooses, and does not multiply
        ("1*rrelu(x, lower=0, upper=0.02)", []),  # leaky_relu, but only outside training
        ("log(x)", []),  # no better here
    ],
)
def test_notes_on_a_formula(spec, expected):
    found = notes(get(spec))
    assert len(found) == len(expected)
    assert all(words in note for words, note in zip(expected, found, strict=True))


@pytest.mark.parametrize(
    ("function", "x", "symptom"),
    [
        (lambda x: x * jnp.tanh(jnp.log1p(jnp.exp(jnp.minimum(x, 20)))), 12, "float16 derivative is nan"),
        (lambda x: x / jnp.sqrt(1 + jnp.clip(x, -1e4, 1e4) ** 2), 300, "float16 value is 0"),
    ],
)
def test_a_float16_overflow(function, x, symptom):
    fault = faults_of(function)["finite results"]
    assert fault.x == x
    assert symptom in fault.message


def test_a_changed_dtype():
    assert "float16 input gives a float32" in faults_of(lambda x: x * jnp.float32(2))["dtypes"].message


@pytest.mark.parametrize(
    ("backward", "symptom"),
    [
        (
            lambda x, a, g: (g * a * jnp.cos(a * x), (g * jnp.cos(a * x)).sum().reshape(a.shape)),
            "gradient for a",
        ),
        (lambda x, a, g: (g * jnp.cos(a * x), (g * x * jnp.cos(a * x)).sum().reshape(a.shape)), "a = 1.25"),
        (
            lambda x, a, g: (g * a * jnp.cos(a * x), (g * x * jnp.cos(a * x)).mean().reshape(a.shape)),
            "add up",
        ),
    ],
    ids=["no factor x", "no factor a, which is 1 by default", "mean for sum"],
)
def test_a_wrong_parameter_gradient(backward, symptom):
    faults = faults_of(scaled_sine(backward))
    assert list(faults) == ["parameter gradients"]
    assert symptom in faults["parameter gradients"].message


def test_a_backward_rule_that_ignores_the_incoming_gradient():
    sine = jax.custom_vjp(lambda x: jnp.sin(x))
    sine.defvjp(lambda x: (jnp.sin(x), x), lambda x, g: (jnp.cos(x),))
    assert "incoming gradient" in faults_of(sine)["vmap"].message


def test_elements_that_affect_each_other():
    assert "for that element alone" in faults_of(lambda x: x - x.mean())["vmap"].message


def test_a_wrong_gradient_over_an_axis():
    def normalised(x, axis=-1):
        return x / jax.lax.stop_gradient(1 + abs(x).sum(axis, keepdims=True))

    assert len(faults_of(normalised)["derivative"].x) == 4


def test_code_that_cannot_be_traced_is_reported():
    assert "TracerBoolConversionError" in faults_of(lambda x: x if (x > 0).all() else 0 * x)["jit"].message


def test_a_bad_spec_is_a_usage_error_and_not_a_finding():
    with pytest.raises(UsageError, match="relu"):
        check("rellu")
