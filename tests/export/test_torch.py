"""Exported modules, run in PyTorch itself, against the layers that we train."""

import functools
import os
import re

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import activations_jax as aj
from activations_jax.export.exporting import export
from tests.export.specs_to_export import AWKWARD, CATALOGUE, RANDOM, WITH_SETTINGS
from tests.functions.unoptimised import quick_compilation  # noqa: F401

if os.environ.get("ACTIVATIONS_JAX_TEST_TORCH"):  # then a missing PyTorch is a failure
    import torch
else:
    torch = pytest.importorskip("torch")

LANDMARKS = [
    0.25,
    0.5,
    1,
    1.5,
    2,
    3,
    6,
    np.pi,
    1e-3,
    0.0731,
    0.613,
    1.37,
    2.71,
    4.4,
    9.3,
    20.5,
    95,
    700,
    5000,
    1e6,
]
COUNT = 64


@functools.cache
def class_of(spec):
    namespace = {}
    exec(export(spec, "torch"), namespace)
    return namespace["Activation"]


def inputs_for(spec):
    """One example with a channel for each input, so that each has its own gradient for a parameter."""
    sizes = [*LANDMARKS, *map(float, re.findall(r"\d+\.\d+", spec))]
    x = np.resize([0, *(sign * size for size in sizes for sign in (1, -1))], (1, COUNT))
    return x if aj.get(spec).elementwise else np.hstack([np.cos(np.arange(COUNT))[None], x])


def weights(y):
    return np.cos(np.arange(y.size)).reshape(y.shape).astype(y.dtype)


def ours(spec, x):
    """The values, and the gradients of their weighted sum for x and for each stored parameter."""
    layer = aj.Layer(spec)
    names = [f"learned_{name}" for name in layer.activation.learned]

    def function(x, *values):
        return layer.apply({"params": dict(zip(names, values, strict=True))}, x)

    with jax.enable_x64(x.dtype == np.float64), jax.disable_jit():
        starts = layer.init(jax.random.key(0), x)["params"] if names else {}
        y, pull_back = jax.vjp(function, x, *(np.asarray(starts[name], x.dtype) for name in names))
        return [np.asarray(each) for each in (y, *pull_back(weights(y)))]


def theirs(module, x):
    x = torch.tensor(x, requires_grad=True)
    y = module.eval()(x)
    assert y.dtype == x.dtype
    values = y.detach().numpy()
    gradients = torch.autograd.grad(
        y, [x, *module.parameters()], torch.tensor(weights(values)), materialize_grads=True
    )
    return [values, *(gradient.numpy() for gradient in gradients)]


def mismatches(spec):
    """Wherever ours is finite, so must PyTorch's be, and within 1e-4 unless float32 itself is not."""
    x, found = inputs_for(spec), []
    exact = ours(spec, x)
    for dtype, expected in {"float64": exact, "float32": ours(spec, x.astype("float32"))}.items():
        torch.set_default_dtype(getattr(torch, dtype))  # so that the starts are not rounded
        module = class_of(spec)(x.shape[1])
        torch.set_default_dtype(torch.float32)
        defined = np.isfinite(expected[0][0])
        for row, arrays in enumerate(zip(theirs(module, x.astype(dtype)), expected, exact, strict=True)):
            # Our gated units store parameters for the first half too, which they never use.
            a, b, c = (np.ravel(each)[-arrays[0].size :] for each in arrays)
            finite = np.isfinite(b) & (np.resize(defined, a.size) if a.size > 1 else defined.all())
            apart = np.isclose(b, c, 1e-5, 1e-5) & ~np.isclose(a, b, 1e-4, 1e-4)
            wrong = np.flatnonzero(finite & (apart | ~np.isfinite(a)))
            found += [(dtype, row, x[0, -a.size :][i], a[i], b[i]) for i in wrong]
    return found


@pytest.mark.parametrize("spec", [*CATALOGUE, *WITH_SETTINGS, *AWKWARD, *RANDOM])
def test_values_and_gradients_match(spec):
    assert mismatches(spec) == []


@pytest.mark.parametrize(
    "spec", ["xielu", "x*learn(1,per=element)+abs(x)**learn(2,per=layer,above=1)*learn(3)"]
)
@pytest.mark.parametrize(("shape", "dim"), [((2, 3), 1), ((2, 3, 3, 3), 1), ((2, 3, 3), -1)])
def test_trained_parameters_act_along_the_channels(spec, shape, dim):
    generator = np.random.default_rng(0)
    x = generator.normal(size=shape).astype(np.float32)
    module = class_of(spec)(3, dim, **({"shape": shape[1:]} if "element" in spec else {}))
    for parameter in module.parameters():
        parameter.data = torch.tensor(generator.normal(size=parameter.shape), dtype=torch.float32)

    def channels_last(array):
        return np.moveaxis(array, dim - len(shape), -1) if dim > 0 and array.ndim > 1 else array

    stored = {
        f"learned_{name.removeprefix('raw_')}": channels_last(value.numpy())
        for name, value in module.state_dict().items()
    }
    expected = jax.jit(aj.Layer(spec).apply)({"params": stored}, channels_last(x))
    found = module(torch.tensor(x)).detach().numpy()
    assert_allclose(channels_last(found), expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("shape", [(), (5,), (2, 3), (2, 3, 4, 5)])
def test_without_channels_any_shape_shares_one_value(shape):
    module = class_of("prelu")()
    assert [parameter.numel() for parameter in module.parameters()] == [1]
    assert torch.equal(module(torch.full(shape, -4.0)), torch.full(shape, -1.0))


@pytest.mark.parametrize("spec", ["glu", "gated(sigmoid(learn(1)*x))"])
def test_a_gated_unit_halves_the_axis_that_it_is_given(spec):
    x = torch.linspace(-3, 3, 48).view(2, 4, 6)
    assert_allclose(class_of(spec)(4, dim=1)(x).detach(), torch.nn.GLU(1)(x), rtol=1e-6)
    assert_allclose(class_of(spec)(6)(x).detach(), torch.nn.GLU()(x), rtol=1e-6)
    with pytest.raises((RuntimeError, ValueError)):
        class_of(spec)()(x[..., :3])


@pytest.mark.parametrize("spec", ["rrelu(lower=0.1,upper=0.3)", "rrelu(lower=learn(0.1),upper=0.3)"])
def test_a_random_slope_is_drawn_in_training(spec):
    torch.manual_seed(0)
    slopes = -class_of(spec)()(-torch.ones(4000)).detach().numpy()
    assert_allclose(np.quantile(slopes, [0, 0.25, 0.5, 1]), [0.1, 0.15, 0.2, 0.3], atol=0.01)


def test_a_zero_factor_keeps_the_gradient_of_a_shared_parameter():
    spec, x = "tanh(learn(1,per=layer)*sinh(x))", np.float32([[-200, 0.3, 1, 200]])
    assert_allclose(theirs(class_of(spec)(), x)[2], ours(spec, x)[2], rtol=1e-5)
