import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import grad, jacfwd

import activations_jax as aj
from activations_jax.analysis.smoothness import lack_of_smoothness
from activations_jax.api import make_runner
from activations_jax.data import DataSettings
from activations_jax.data.bundled_equations import EQUATIONS, VISCOSITY, cole_hopf
from activations_jax.models.mlp import MLP
from activations_jax.tasks import TrainSettings
from activations_jax.tasks.solution import Solution
from tests.legibility import assert_fit_for_a_column
from tests.studies import run

SPRING = aj.Equation(
    domain={"t": (0, 3)},
    residual=lambda u, t: jacfwd(grad(u))(t) + u(t),
    conditions=[lambda u, t: u(0), lambda u, t: grad(u)(0.0) - 1],
    solution=np.sin,
)
HEAT = """
import jax.numpy as jnp
from jax import grad
import activations_jax as aj

def heat(k=1.0):
    return aj.Equation(
        {"x": (0, 3), "t": (0, 1), "z": (0, 1)},
        lambda u, x, t, z: grad(u, 1)(x, t, z) - k * grad(grad(u))(x, t, z),
        [lambda u, x, t, z: u(x, 0.0, z) - jnp.sin(x)],
    )
"""


def task(equation, **train):
    return Solution(DataSettings(equation), TrainSettings(**train))


def test_it_finds_the_solution_and_says_that_relu_cannot(tmp_path):
    changes = {"activations": "tanh,relu", "train__steps_per_epoch": 500, "optimizer__schedule": "cosine"}
    study = run(tmp_path, report=True, data__name=SPRING, train__diagnostics=True, **changes)
    assert study.summary.metric[0] == "relative_l2" and study.summary["mean"][0] < 0.02
    assert (
        "relu cannot suit an equation of order 2, as its second derivative is zero" in study.report.headline
    )
    assert "cannot suit" not in study.summary.cautions[0]
    assert "pictures" in study.figures and study.diagnostics.gradient.gt(0).all()
    assert_fit_for_a_column(study.figures)

    t, model = np.linspace(0, 3, 3001), aj.load_study(tmp_path).model("tanh", seed=0)
    error = np.linalg.norm(model.predict(t) - np.sin(t)) / np.linalg.norm(np.sin(t))
    assert error == pytest.approx(study.runs.test_relative_l2[0], rel=0.05)
    np.testing.assert_array_equal(model.predict({"t": t}), model.predict(t[:, None]))


def test_a_fixed_layer_that_cannot_suit_is_named_too(tmp_path):
    changes = {"data.name": SPRING, "activations": "tanh", "model.dense_activation": "selu,studied"}
    cautions = make_runner(aj.load_config(None, changes), tmp_path).record.cautions
    assert cautions == {"tanh": ["selu cannot suit an equation of order 2, as its slope jumps"]}


def test_an_equation_in_a_file_needs_no_solution_and_an_edit_is_noticed(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(HEAT)
    changes = {"data__name": f"{file}:heat(k=0.5)", "activations": "sine"}
    study = run(tmp_path / "run", report=True, **changes)
    assert (
        study.summary.metric[0] == "loss" and study.summary["mean"][0] < study.info["constant"]["test_loss"]
    )
    # The best constant is the mean of sin x, and what it leaves is the variance.
    variance = 0.5 - np.sin(6) / 12 - ((1 - np.cos(3)) / 3) ** 2
    assert study.info["constant"]["test_loss"] == pytest.approx(variance, rel=0.03)
    assert "The slice is at z = 0.5" in study.report.html and str(tmp_path) not in study.report.html
    assert_fit_for_a_column(study.figures)
    file.write_text(HEAT + "# a comment")
    assert len(run(tmp_path / "run", **changes).runs) == 2
    file.write_text(HEAT.replace("- k *", "- 1.01 * k *"))
    with pytest.raises(aj.UsageError, match="the equation has changed"):
        run(tmp_path / "run", **changes)


@jax.custom_vjp
def own_rule(x):
    return jnp.sin(x)


own_rule.defvjp(lambda x: (jnp.sin(x), x), lambda x, change: (change * jnp.cos(x),))


@pytest.mark.parametrize(
    "activation",
    [
        "gcu",
        "snake",
        "swiglu",
        "x*cos(learn(2)*x)",
        aj.define(lambda x: x * aj.gcu(2 * x)),
        aj.define(own_rule),
    ],
    ids=str,
)
def test_any_activation_serves_any_order_of_forward_and_reverse_mode(activation):
    module = MLP((4,), (aj.get(activation),), 1)
    variables = jax.jit(lambda x: module.init(jax.random.key(0), x, False))(np.zeros((1, 1), np.float32))
    field = task(SPRING).field

    def u(t, variables):
        return field.on_device(lambda x: module.apply(variables, x, False), t[None, None])[0]

    @jax.jit
    def found(t):
        curvatures = [outer(inner(u)) for outer in (grad, jacfwd) for inner in (grad, jacfwd)]
        gradients = [jax.value_and_grad(each, 1)(t, variables) for each in curvatures]
        return gradients, (u(t + 0.05, variables) - 2 * u(t, variables) + u(t - 0.05, variables)) / 0.05**2

    (first, *others), difference = jax.device_get(found(np.float32(2)))
    assert first[0] == pytest.approx(difference, rel=0.01, abs=1e-3) and abs(difference) > 0.01
    for other in others:
        jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5), first, other)


def test_the_bundled_residuals_and_conditions_vanish_on_their_solutions():
    helmholtz, burgers = EQUATIONS["helmholtz"], EQUATIONS["burgers"]

    def wave(x, y):
        return jnp.sin(np.pi * x) * jnp.sin(4 * np.pi * y)

    def front(x, t):  # a travelling wave, which solves Burgers' equation too
        return 0.5 - 0.01 * jnp.tanh(0.01 * (x - 0.5 * t) / (2 * VISCOSITY))

    point = np.float32([0.3, 0.7])
    np.testing.assert_allclose(jax.jit(lambda: helmholtz.errors(lambda x: wave(*x.T), point))(), 0, atol=1e-5)
    assert helmholtz.solved(point[None]) == pytest.approx(float(wave(*point)), rel=1e-5)
    assert jax.jit(lambda: burgers.errors(lambda x: front(*x.T), point)[0])() == pytest.approx(0, abs=1e-8)
    x = np.linspace(-1, 1, 9)
    np.testing.assert_allclose(cole_hopf(x, 0 * x), -np.sin(np.pi * x), atol=1e-12)
    np.testing.assert_allclose(cole_hopf(np.sign(x), np.abs(x)), 0, atol=1e-12)


@pytest.mark.parametrize(
    ("spec", "order", "lack"),
    [
        ("relu", 1, None),
        ("where(x>0,1,0)+x", 1, "its value jumps"),
        ("identity", 2, "its second derivative is zero"),
        ("selu", 2, "its slope jumps"),
        ("hard_swish", 2, "its slope jumps"),
        ("sparsemax", 2, "its second derivative is zero"),
        ("elu", 2, None),
        ("elu", 3, "its second derivative jumps"),
        ("squared_relu", 2, None),
        ("tanh(64*x)", 2, None),
        ("swiglu", 2, None),
        ("gcu", 4, None),
    ],
)
def test_which_activations_are_smooth_enough(spec, order, lack):
    assert lack_of_smoothness(aj.get(spec), order) == lack


@pytest.mark.parametrize(
    ("residual", "order"),
    [
        (lambda u, t: u(t) - t, 0),
        (lambda u, t: u(t) * grad(u)(t / 2), 1),
        (lambda u, t: grad(grad(grad(u)))(t), 3),
    ],
)
def test_the_order_of_an_equation_is_found(residual, order):
    assert task(aj.Equation({"t": (0, 1)}, residual))._order == order


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"residual": lambda u, t: jnp.stack([u(t), t])}, r"The residual must return one .* shape \(2,\)"),
        ({"conditions": [lambda u, t: u(0.0) == 1]}, "Condition 1 must return one real number"),
        ({"residual": lambda u, t: np.sin(u(t))}, "The residual raises TracerArrayConversionError"),
        ({"conditions": [lambda u, t: t - 1]}, "Condition 1 never calls u"),
        ({"residual": lambda u, t: u(t, t)}, r"u takes \(t\), and got 2"),
        ({"residual": lambda t, u: u(t)}, r"a function of \(u, t\), in that order"),
        ({"residual": lambda u: u(0.0)}, r"a function of \(u, t\)"),
        ({"solution": lambda t: t[:, None]}, "The solution must return a value for each point"),
        ({"solution": lambda t: 0}, "not zero everywhere"),
        ({"domain": {"t": (1, 0)}}, "a range for each coordinate"),
        ({"domain": [0, 1]}, "a range for each coordinate"),
    ],
)
def test_mistakes_in_an_equation_are_named(tmp_path, changes, message):
    with pytest.raises(aj.UsageError, match=message):
        run(tmp_path, data__name=dataclasses.replace(SPRING, **changes))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model__norm": "batch"}, "no batch norm"),
        ({"model__dropout": 0.3}, "no dropout"),
        ({"train__batch_size": 0}, "has no full batch"),
        ({"train__metric": "accuracy"}, "Choose relative_l2 or loss"),
    ],
)
def test_settings_that_cannot_serve_are_named(tmp_path, changes, message):
    with pytest.raises(aj.UsageError, match=message):
        run(tmp_path, data__name=SPRING, **changes)
