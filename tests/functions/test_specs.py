import math

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from activations_jax.errors import UsageError
from activations_jax.functions import Learn, expand, gated, get, split_specs
from activations_jax.functions.formulas.operations import FUNCTIONS

X = np.linspace(-2, 2, 8, dtype=np.float32)


@pytest.mark.parametrize(
    ("spec", "canonical"),
    [
        (" ReLU\n", "relu"),
        ("relu(x)", "relu"),
        ("prelu(alpha=learn(0.25))", "prelu"),
        ("prelu(alpha=0.25)", "prelu(alpha=0.25)"),
        ("elu(x, alpha=1.0, steepness=1)", "elu"),
        ("tanh(steepness = 4/2)", "tanh(steepness=2)"),
        ("xielu(n=1, p=-2e-7)", "xielu(p=-2e-07,n=1)"),
        ("elu(alpha=learn(1.0, above=0, per=layer))", "elu(alpha=learn(1,per='layer',above=0))"),
        ("celu(alpha=learn(1))", "celu(alpha=learn(1,above=0))"),
        ("softmax(axis=-1)", "softmax"),
        ("softmax(axis=0)", "softmax(axis=0)"),
        ("gated(SiLU)", "swiglu"),
        ("gated(sigmoid, axis=0)", "glu(axis=0)"),
        ("gated(x * x, axis=0)", "gated(x*x,axis=0)"),
        ("(X) * TANH( 2.0*x )", "x*tanh(2*x)"),
        ("x  if x > 0  else  .5*x", "x if x>0 else 0.5*x"),
        ("+LN(maximum(x, 0x10)) * elu(x, alpha=1.0)", "+ln(maximum(x,16))*elu(x,alpha=1)"),
    ],
)
def test_each_function_has_one_spelling_which_reads_back(spec, canonical):
    assert get(spec).spec == canonical
    assert get(canonical) == get(spec)
    assert hash(get(canonical)) == hash(get(spec))


@pytest.mark.parametrize(
    ("formula", "settings", "expected"),
    [
        ("x*cos(x)", {"steepness": 2}, 1.4 * math.cos(1.4)),
        ("x", {"steepness": 2}, 1.4),
        ("sin(x)", {"steepness": 2}, math.sin(1.4)),
        ("x+sin(learn(1)*x)", {"p1": 3}, 0.7 + math.sin(2.1)),
    ],
)
def test_a_formula_with_settings_reads_back(formula, settings, expected):
    changed = get(formula).with_settings(**settings)
    assert get(changed.spec) == changed != get(formula)
    assert get(changed.spec)(0.7) == pytest.approx(expected, rel=1e-6)
    assert get(gated(changed).spec) == gated(changed)


def test_different_settings_and_formulas_are_not_equal():
    specs = [
        "swish",
        "swish(beta=1)",
        "swish(beta=2)",
        "silu",
        "x*sigmoid(x)",
        "x*sigmoid(2*x)",
        "gated(silu)",
    ]
    assert len({get(spec) for spec in specs}) == len(specs)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("x*cos(2*x)", X * np.cos(2 * X)),
        ("max(x, sin(x))", np.maximum(X, np.sin(X))),
        ("-x**3 + 2**x - x**-2", -(X**3) + 2**X - X**-2),
        ("x*(x>0) + where(x<=1, e, pi)", X * (X > 0) + np.where(X <= 1, np.e, np.pi)),
        ("x if x>=0 else x/10", np.maximum(X, X / 10)),
        ("leaky_relu(x-1, alpha=1/4) + relu(2)", np.maximum(X - 1, (X - 1) / 4) + 2),
        ("clip(x, -1, learn(0.5))", np.clip(X, -1, 0.5)),
        ("sinc(x)", np.sin(X) / X),
    ],
)
def test_formulas_compute_what_they_say(spec, expected):
    assert_allclose(get(spec)(X), expected, rtol=1e-5, atol=1e-6)


def test_every_mathematical_function_means_the_same_for_x_as_for_a_number():
    inputs = {name: 1.25 if "cosh" in name else 0.75 for name in FUNCTIONS}
    calls = {name: f"{name}({{}}{',0.5' * (len(FUNCTIONS[name].inputs) - 1)})" for name in FUNCTIONS}
    differences = {
        name: get(f"{call.format('x')}-{call.format(inputs[name])}") for name, call in calls.items()
    }
    results = jax.jit(lambda inputs: {name: f(inputs[name]) for name, f in differences.items()})(inputs)
    assert results == pytest.approx(dict.fromkeys(FUNCTIONS, 0), abs=1e-6)


def test_a_formula_names_its_learned_parameters_and_has_their_gradients():
    function = get("prelu(x) + x*cos(learn(2, per='layer')*x)")
    assert function.learned == {"p1": Learn(0.25), "p2": Learn(2.0, "layer")}
    for differentiate, f in ((jax.grad, function), (jax.jacfwd, function.forward_mode)):
        gradient = differentiate(lambda p, f=f: f(-1.5, **p))({"p1": 0.1, "p2": 3.0})
        assert gradient == pytest.approx({"p1": -1.5, "p2": -2.25 * math.sin(-4.5)}, rel=1e-5)


def test_a_formula_has_sound_derivatives_at_zero():
    assert get("max(x,0)").derivative(0.0) == 0
    assert jax.hessian(get("x**2"))(0.0) == 2
    assert get("sinc(x)").derivative(1e-4) == pytest.approx(-1e-4 / 3)


def test_parameters_are_numbered_in_the_order_that_stored_weights_have():
    learned = get("learn(1)*x if x>learn(2) else xielu(learn(3)*x, steepness=learn(4), n=learn(5))").learned
    assert [(name, value.start) for name, value in learned.items()] == [
        (f"p{number}", start) for number, start in enumerate([2, 1, 3, 0.8, 5, 4], 1)
    ]


@pytest.mark.parametrize(
    ("spec", "message", "place"),
    [
        ("x tanh(x)", "* is missing", "t"),
        ("x(1+x)", "* is missing", "x(1+x)"),
        ("1/2x", "* is missing", "2"),
        ("e^2x", "* is missing", "2"),
        ("√2x", "in brackets", "√"),
        ("β*x", "plain ASCII", "β"),
        ("x and 2", "comparison is expected", "x"),
        ("x*(x>0 & x<1)", "comparison is expected", "0"),
        ("np.max(x, 0)", "reduction", "np.max(x, 0)"),
        ("gelu(approximate='erf')", "'tanh' or True", "gelu(approximate='erf')"),
        ("PReLU(0.1)", "init=0.1", "PReLU(0.1)"),
        ("F.elu(x, 2, alpha=3)", "twice", "alpha=3"),
        ("swish(beta=[1,2])", "sweep", "[1,2]"),
        ("x*cos(x", "never closed", "("),
        ("x*os.system(x)", "no library", "os.system"),
        ("x*sigmod(x)", "Did you mean sigmoid", "sigmod"),
        ("a*x", "learn(start)", "a"),
        ("x*tanh", "as in tanh(x)", "tanh"),
        ("max(x)", "takes 2", "max(x)"),
        ("swish(1.5)", "must use x", "swish(1.5)"),
        ("swish(betta=2)", "Did you mean beta", "betta=2"),
        ("swish(beta=x)", "number or learn", "x"),
        ("swish(beta='a')", "one finite number", "beta='a'"),
        ("celu(alpha=0)", "above 0", "alpha=0"),
        ("softmax(axis=0.5)", "whole number", "axis=0.5"),
        ("x*learn()", "Write learn(start)", "learn()"),
        ("x*learn(0, above=1)", "cannot start at 0", "learn(0, above=1)"),
        ("x*learn(1, per='chanel')", "Did you mean channel", "learn(1, per='chanel')"),
        ("x + 1/0", "not a finite number", "1/0"),
        ("x + 9**9**9", "not a finite number", "9**9**9"),
        ("x # + 1", "comment", "#"),
        ("relu, gcu", "not a list", "relu, gcu"),
        ("__import__('os')", "Unknown function", "__import__"),
        ("x.__class__", "no library", "x.__class__"),
        ("x + [x for x in x]", "may only hold", "(x for x in x)"),
        ("x + (lambda: 1)", "may only hold", "lambda: 1"),
    ],
)
def test_a_bad_formula_is_pointed_at(spec, message, place):
    with pytest.raises(UsageError) as error:
        get(spec)
    cause, text, carets = str(error.value).splitlines()
    assert message in cause
    assert text[carets.index("^") : len(carets)] == place


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("rleu", "Did you mean relu"),
        ("x if x=0 else 1", "Compare with =="),
        ("x if x>0", "x if x>0 else 0"),
        ("sin x", "in brackets, as in cos"),
        (" ", "empty"),
        (None, "not None"),
        ("gated(softmax)", "element-wise"),
        ("x+" * 300 + "x", "500 characters"),
        ("-" * 499 + "x", "50 operations deep"),
        ("-(" * 166 + "x" + ")" * 166, "50 operations deep"),
        ("(" * 249 + "x" + ")" * 249, "too many nested"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_other_bad_specs(spec, message):
    with pytest.raises(UsageError, match=message):
        get(spec)


WORDS = "x 2 0.5 1e999 relu elu gated learn max axis alpha per = , ( ) ( ) + - * ** / ^ < . ' if else é \0"
WORDS += " nn. PReLU clip gelu [ ] | ² √ π and not None lambda :"


@settings(max_examples=400, derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from([*WORDS.split(), " "]), max_size=9).map("".join))
def test_any_text_gives_an_activation_or_a_usage_error(text):
    try:
        function = get(text)
    except UsageError:
        return
    assert get(function.spec) == function


def test_lists_split_at_top_level_commas():
    text = "relu, x*tanh(x),max(x,sin(x)),xielu(p=1, n=2),"
    assert split_specs(text) == ("relu", "x*tanh(x)", "max(x,sin(x))", "xielu(p=1, n=2)")


@pytest.mark.parametrize(
    ("typed", "label", "spec"),
    [
        ("Wave=x*cos(2*x)", "Wave", "x*cos(2*x)"),
        (" Swish (β=2) = swish(beta=2)", "Swish (β=2)", "swish(beta=2)"),
        ("x² + |x| = f(x) = x*(x>=0)", "x² + |x|", "x*(x>=0)"),
        ("Model (A)=relu", "Model (A)", "relu"),
        ("y = x*(x<=0)", "x*(x<=0)", "x*(x<=0)"),
        ("x>=0", "x>=0", "x>=0"),
    ],
)
def test_a_label_is_shown_and_is_no_part_of_the_function(typed, label, spec):
    assert (get(typed).label, get(typed).spec) == (label, spec)
    assert len({get(typed), get(spec)}) == 1


@pytest.mark.parametrize(
    ("sweep", "labels"),
    [
        ("swish(beta=[0.5, 1, 2/1])", ["swish(beta=0.5)", "swish(beta=1)", "swish(beta=2)"]),
        ("[-1,2]**x*[x+1]*[3,pi]", [f"{a}**x*(x+1)*{b}" for a in ("(-1)", "2") for b in ("3", "pi")]),
        (
            "Leak=nn.LeakyReLU(negative_slope=[.1,.2])",
            ["Leak(negative_slope=0.1)", "Leak(negative_slope=0.2)"],
        ),
        ("One=relu", ["One"]),
        (jax.nn.relu6, ["relu6"]),
    ],
)
def test_a_sweep_gives_an_activation_for_each_value(sweep, labels):
    assert [function.label for function in expand(sweep)] == labels


@pytest.mark.parametrize(
    ("sweep", "message"), [("x" + "*[1,2,3]" * 40, "1 to 100 activations"), ("elu(alpha=[2,2.0])", "twice")]
)
def test_a_bad_sweep(sweep, message):
    with pytest.raises(UsageError, match=message):
        expand(sweep)
