import dataclasses

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import activations_jax as aj
from activations_jax.models.build import ModelSettings, build_model
from activations_jax.models.gated_sizes import matched_sizes
from activations_jax.models.initializers import Initializer
from activations_jax.models.layers.normalization import BatchNorm

CIFAR, MNIST = (32, 32, 3), (28, 28, 1)


def start(model, shape, scheme):
    return Initializer(model, np.zeros((1, *shape), np.float32), scheme)


def initializer(shape=CIFAR, activation="relu", **settings):
    settings = ModelSettings(**settings)
    model = build_model(settings, aj.get(activation), shape, 10)
    return start(model, shape, settings.init)


def count(tree):
    return sum(leaf.size for leaf in jax.tree.leaves(tree))


def test_the_paper_networks_have_the_published_sizes():
    assert count(initializer(name="alexnet", variant="paper_cifar10").shapes) == 58_327_818
    assert count(initializer(MNIST, name="alexnet", variant="paper_mnist").shapes) == 21_622_154


@pytest.mark.parametrize(("depth", "millions"), [("20", 0.27), ("32", 0.46), ("56", 0.85)])
def test_resnets_have_the_published_sizes(depth, millions):
    assert round(count(initializer(name="resnet", variant=depth).shapes["params"]) / 1e6, 2) == millions


def test_each_layer_can_have_its_own_activation():
    convolutions = ("studied", "tanh", "studied", "elu", "x*x")
    used = initializer(
        activation="gcu", name="alexnet", conv_activation=convolutions, dense_activation=("relu",)
    )
    assert used.wiring.activations == [
        aj.get(spec) for spec in ("gcu", "tanh", "gcu", "elu", "x*x", "relu", "relu")
    ]


def test_small_alexnet_is_the_textbook_network():
    class Textbook(nn.Module):
        @nn.compact
        def __call__(self, x):
            for layer, channels in enumerate((8, 24, 48, 32, 32)):
                x = jax.nn.mish(nn.Conv(channels, (3, 3))(x))
                x = nn.max_pool(x, (2, 2), (2, 2)) if layer in (0, 1, 4) else x
            x = jax.nn.mish(nn.Dense(1024)(x.reshape(len(x), -1)))
            x = jax.nn.mish(nn.Dense(1024)(x))
            return nn.Dense(10)(x)

    shape = (17, 20, 3)
    model = build_model(ModelSettings("alexnet", width=0.125), aj.mish, shape, 10)
    variables = start(model, shape, "critical")(0)
    parameters = {**variables["params"], **variables["params"]["MLP_0"]}
    x = np.random.default_rng(0).standard_normal((3, *shape), np.float32)
    ours = jax.jit(lambda variables: model.apply(variables, x, False))(variables)
    np.testing.assert_allclose(ours, jax.jit(Textbook().apply)({"params": parameters}, x), atol=1e-3)


@pytest.mark.parametrize(
    ("scheme", "activation", "first", "second"),
    [
        ("lecun", "relu", 1 / 400, 1 / 300),
        ("he", "tanh", 2 / 400, 2 / 300),
        ("glorot", "relu", 2 / 700, 2 / 500),
        ("matched", "relu", 1 / 400, 2 / 300),
        ("matched", "3*x", 1 / 400, 1 / 9 / 300),
        ("critical", "relu", 1 / 400, 2 / 300),
        ("siren", "sine", (30 / 400) ** 2 / 3, 6 / 300 / 3),
        ("siren", "identity", (30 / 400) ** 2 / 3, 1 / 50 / 300),
    ],
)
def test_initial_variances(scheme, activation, first, second):
    draw = initializer((400,), activation, hidden=(300, 200), init=scheme)
    parameters = draw.at_scale(draw(0), 0.5)["params"]
    variances = [parameters[layer]["kernel"].var() for layer in ("Dense_0", "Dense_1")]
    np.testing.assert_allclose(variances, np.array([first, second]) / 4, rtol=0.02)


@pytest.mark.parametrize("scheme", ["matched", "critical"])
def test_fitted_initialisers_keep_the_variance_through_depth(scheme):
    model = build_model(ModelSettings(hidden=(512,) * 12), aj.tanh, (512,), 512)
    x = np.random.default_rng(0).standard_normal((64, 512), np.float32)
    apply = jax.jit(lambda variables: model.apply(variables, x, False, capture_intermediates=True)[1])
    last = apply(start(model, (512,), scheme)(0))["intermediates"]["Dense_11"]["__call__"][0]
    assert last.var() == pytest.approx(1, rel=0.15)


@pytest.mark.parametrize("scheme", ["matched", "critical"])
def test_batch_norm_after_the_activation_leaves_the_next_one_inputs_of_unit_variance(scheme):
    model = build_model(ModelSettings(hidden=(512,) * 3, norm="batch_after"), aj.relu, (512,), 10)
    x = np.random.default_rng(0).standard_normal((256, 512), np.float32)
    variables = start(model, (512,), scheme)(0)
    seen = model.apply(variables, x, True, mutable=True, capture_intermediates=True)[1]["intermediates"]
    activated, normalised, following = (
        seen[name]["__call__"][0] for name in ("Layer_1", "BatchNorm_1", "Dense_2")
    )
    standardised = (activated - activated.mean(0, keepdims=True)) / activated.std(0, keepdims=True)
    np.testing.assert_allclose(normalised, standardised, atol=1e-3)
    assert following.var() == pytest.approx(1, rel=0.05)


@pytest.mark.parametrize("model", [{"name": "resnet"}, {"name": "alexnet", "variant": "paper_mnist"}])
def test_a_network_with_no_place_for_it_refuses_batch_norm_after_the_activation(model):
    with pytest.raises(aj.UsageError, match=r"(none or batch|batch or none) or layer"):
        ModelSettings(norm="batch_after", **model)


def test_a_seed_gives_every_activation_the_same_draws():
    relu, prelu = (initializer((20,), spec, init="he") for spec in ("relu", "prelu"))
    kernels = [each(seed)["params"]["Dense_1"]["kernel"] for each, seed in ((relu, 3), (prelu, 3), (relu, 4))]
    np.testing.assert_array_equal(kernels[0], kernels[1])
    assert abs(np.corrcoef(kernels[0].ravel(), kernels[2].ravel())[0, 1]) < 0.05


def test_a_layer_keeps_an_initialiser_of_its_own():
    class Net(nn.Module):
        @nn.compact
        def __call__(self, x, train):
            x = aj.Layer("relu")(nn.Dense(400, kernel_init=nn.initializers.ones)(x))
            return nn.Dense(100)(x)

    parameters = start(Net(), (3,), "matched")(0)["params"]
    assert (parameters["Dense_0"]["kernel"] == 1).all()
    assert parameters["Dense_1"]["kernel"].var() == pytest.approx(2 / 400, rel=0.03)


@pytest.mark.parametrize(("per", "shape"), [("layer", ()), ("channel", (5,)), ("element", (3, 4, 5))])
def test_a_layer_learns_per(per, shape):
    layer, x = aj.Layer(f"prelu(alpha=learn(0.1, per='{per}'))"), -np.ones((2, 3, 4, 5), np.float32)
    variables = layer.init(jax.random.key(0), x)
    np.testing.assert_allclose(layer.apply(variables, x), 0.1 * x)
    (gradient,) = jax.tree.leaves(jax.grad(lambda variables: layer.apply(variables, x).sum())(variables))
    assert gradient.shape == shape
    np.testing.assert_allclose(gradient, -x.size / gradient.size)


def test_a_bounded_parameter_starts_at_its_start_and_stays_above_its_bound():
    layer, x = aj.Layer("learn(2, above=1.5)*x"), np.ones((1, 1), np.float32)
    variables = layer.init(jax.random.key(0), x)
    assert layer.apply(variables, x).item() == pytest.approx(2)
    assert 1.5 < layer.apply(jax.tree.map(lambda raw: raw - 8, variables), x).item() < 1.501


def test_a_layer_in_forward_mode():
    layer, x = aj.Layer("swish", forward_mode=True), jnp.linspace(-3, 3, 7)
    variables = layer.init(jax.random.key(0), x)
    jacobian = jax.jacfwd(lambda x: layer.apply(variables, x))(x)
    np.testing.assert_allclose(jacobian, jax.jacfwd(jax.nn.silu)(x), atol=1e-6)


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def inputs_of_activations(model, variables, x):
    seen = []

    def note(call, args, kwargs, context):
        seen.extend(args[: isinstance(context.module, aj.Layer) and context.method_name == "__call__"])
        return call(*args, **kwargs)

    with nn.intercept_methods(note):
        model.apply(variables, x, True, mutable=True)
    return seen


class Normalised(nn.Module):
    norm: object
    after: bool
    spec: str = "tanh"

    @nn.compact
    def __call__(self, x, train):
        for _ in range(3):
            x = nn.Dense(256)(x)
            x = self.norm()(aj.Layer(self.spec)(x)) if self.after else aj.Layer(self.spec)(self.norm()(x))
        return x


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("norm", [lambda: nn.BatchNorm(False), nn.LayerNorm, lambda: BatchNorm(False)])
@pytest.mark.parametrize(("spec", "own"), [("tanh", 1), ("tanh(8*x)", 1 / 8)])
def test_the_start_scale_sets_what_an_activation_sees_beside_any_normalisation(norm, after, spec, own):
    model = Normalised(norm, after, spec)
    draw = start(model, (256,), "matched")
    seen = inputs_of_activations(model, draw.at_scale(draw(0), 0.25), normal(128, 256))
    assert [float(each.std()) for each in seen] == pytest.approx([0.25 * own] * 3, rel=0.05)


def test_a_scanned_layer_starts_as_the_same_layers_written_out():
    class Block(nn.Module):
        @nn.compact
        def __call__(self, x, _):
            return aj.Layer("relu")(nn.Dense(200)(x)), None

    class Net(nn.Module):
        @nn.compact
        def __call__(self, x, train):
            return nn.scan(Block, variable_axes={"params": 0}, split_rngs={"params": True}, length=4)()(
                x, None
            )[0]

    kernels = start(Net(), (200,), "critical")(0)["params"]["ScanBlock_0"]["Dense_0"]["kernel"]
    np.testing.assert_allclose(200 * kernels.var(axis=(1, 2)), [1, 2, 2, 2], rtol=0.03)


class Sized(nn.Module):
    activation: object
    outputs: int

    @nn.compact
    def __call__(self, x, train):
        for features in (96, 64):
            x = self.activation()(nn.Dense(self.activation.size(features))(x.reshape(len(x), -1)))
        return nn.Dense(self.outputs)(x)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"hidden": (32, 32, 32), "norm": "batch"},
        {"dense_activation": ("studied", "geglu")},
        {"name": "alexnet", "width": 0.25},
        {"name": "resnet", "width": 0.5},
        {"name": Sized},
    ],
)
def test_a_gated_model_has_the_parameters_of_its_ungated_form(settings):
    gated, example = ModelSettings(**settings).decided(), np.zeros((1, 8, 8, 1), np.float32)
    plain = dataclasses.replace(gated, dense_activation=("studied",))
    models = (
        build_model(gated, aj.swiglu, (8, 8, 1), 10, matched_sizes(gated, aj.swiglu, example, 10)),
        build_model(plain, aj.gelu, (8, 8, 1), 10),
    )
    ours, theirs = (count(start(model, (8, 8, 1), "lecun").shapes["params"]) for model in models)
    assert ours == pytest.approx(theirs, rel=0.02)


@pytest.mark.parametrize(("spec", "kept"), [("selu", True), ("1.0507*elu(x,alpha=1.6733)", False)])
def test_dropout_keeps_selus_mean_and_variance(spec, kept):
    model = build_model(ModelSettings(hidden=(512,), dropout=0.3), aj.get(spec), (512,), 512)
    variables = start(model, (512,), "lecun")(0)
    variables["params"]["Dense_1"]["kernel"] = np.eye(512, dtype=np.float32)
    y = model.apply(variables, normal(256, 512), True, rngs={"dropout": jax.random.key(0)})
    assert abs(y.mean()) < 0.02 and y.var() == pytest.approx(1 if kept else 1 / 0.7, rel=0.03)


def test_a_random_activation_draws_in_training_only():
    layer, x, stream = aj.Layer("rrelu"), -np.ones((4, 50), np.float32), {"dropout": jax.random.key(0)}
    for y in (layer.apply({}, x), layer.apply({}, x, train=False, rngs=stream)):
        np.testing.assert_allclose(y, -(1 / 8 + 1 / 3) / 2, rtol=1e-6)
    assert len(np.unique(layer.apply({}, x, rngs=stream))) > 190


def test_the_start_scale_reaches_a_models_own_starts_and_matrices():
    class Own(nn.Module):
        raw: bool

        @nn.compact
        def __call__(self, x, train):
            if self.raw:
                return x @ self.param("matrix", nn.initializers.ones, (3, 2))
            return nn.Dense(2, use_bias=False, kernel_init=nn.initializers.ones)(x)

    for draw in (start(Own(raw), (3,), "critical") for raw in (False, True)):
        np.testing.assert_array_equal(jax.tree.leaves(draw.at_scale(draw(0), 0.5)), [np.full((3, 2), 0.5)])
