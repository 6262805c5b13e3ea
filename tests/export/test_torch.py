"""Exported modules, run in PyTorch itself, against the layers that we train."""

import os
import re

import jax
import numpy as np
import pytest

import activations_jax as aj
from activations_jax.export.exporting import export
from tests.export.specs_to_export import AWKWARD, CATALOGUE, RANDOM, WITH_SETTINGS
from tests.functions.unoptimised import quick_compilation  # noqa: F401

if os.environ.get("ACTIVATIONS_JAX_TEST_TORCH"):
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


def module_of(spec, *arguments, **keywords):
    namespace = {}
    exec(export(spec, "torch"), namespace)
    return namespace["Activation"](*arguments, **keywords).eval()


def inputs_for(spec):
    """One example with a channel for each input, so that each has its own gradient for a parameter."""
    sizes = [*LANDMARKS, *map(float, re.findall(r"\d+\.\d+", spec))]
    x = np.resize([0, *(sign * size for size in sizes for sign in (1, -1))], (1, COUNT))
    return x if aj.get(spec).elementwise else np.hstack([np.cos(np.arange(COUNT))[None], x])


def ours(spec, x, stored=None):
    """The values, and the gradients of their sum for x and for each stored parameter."""
    layer = aj.Layer(spec)
    with jax.enable_x64(x.dtype == np.float64), jax.disable_jit():
        names = [f"learned_{name}" for name in layer.activation.learned]
        if stored is None:
            starts = layer.init(jax.random.key(0), x)["params"] if names else {}
            stored = [np.asarray(starts[name], x.dtype) for name in names]
        y, pull_back = jax.vjp(
            lambda x, *values: layer.apply({"params": dict(zip(names, values, strict=True))}, x), x, *stored
        )
        return [
            np.asarray(each)
            for each in (y, *pull_back(np.cos(np.arange(y.size), dtype=x.dtype).reshape(y.shape)))
        ]


def theirs(module, x):
    x = torch.tensor(x, requires_grad=True)
    y = module(x)
    assert y.dtype == x.dtype
    weights = torch.arange(y.numel(), dtype=x.dtype).cos().view(y.shape)
    gradients = torch.autograd.grad(y, [x, *module.parameters()], weights, materialize_grads=True)
    return [each.detach().numpy() for each in (y, *gradients)]


def close(found, expected, tolerance=1e-4):
    return np.isclose(found, expected, rtol=tolerance, atol=tolerance)


def mismatches(spec):
    x, source, report = inputs_for(spec), {}, []
    exec(export(spec, "torch"), source)
    exact = None
    for dtype in (np.float64, np.float32):
        torch.set_default_dtype(getattr(torch, dtype.__name__))
        try:
            found = theirs(source["Activation"](x.shape[1]).eval(), x.astype(dtype))
        finally:
            torch.set_default_dtype(torch.float32)
        expected = ours(spec, x.astype(dtype))
        exact = exact or expected
        defined = np.isfinite(expected[0][0])
        for index, (a, b, c) in enumerate(zip(found, expected, exact, strict=True)):
            a, b, c = (np.ravel(each) for each in (a, b, c))
            b, c = b[-a.size :], c[-a.size :]  # we keep parameters for the half that only gets gated, too
            finite = np.isfinite(b) & (np.resize(defined, a.size) if a.size > 1 else defined.all())
            wrong = finite & (~np.isfinite(a) | close(b, c, 1e-5) & ~close(a, b))
            report += [(dtype.__name__, index, x[0, -a.size :][i], a[i], b[i]) for i in np.flatnonzero(wrong)]
    return report


@pytest.mark.parametrize("spec", [*CATALOGUE, *WITH_SETTINGS, *AWKWARD, *RANDOM])
def test_values_and_gradients_match(spec):
    assert mismatches(spec) == []
