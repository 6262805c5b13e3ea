"""Formulas as people type them, and names as other libraries spell them."""

import math

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from activations_jax.functions import get, softplus
from activations_jax.functions.formulas.printing import to_text

X = np.linspace(-3, 7, 8, dtype=np.float32)


def pairs(table):
    return [tuple(side.strip() for side in line.split("→")) for line in table.strip().splitlines()]


NOTATION = """
    f(x) = x*x → x*x
    y = x^2 → x**2
    g(z) = 2z + z² → 2*x+x**2
    lambda t: t*np.tanh(t) → x*tanh(x)
    def f(x): return -x^2 → -x**2
    jnp.cos(x)*math.pi → cos(x)*pi
    x if 0<x<1 else 0 → x if 0<x<1 else 0
    x if x > 1 or not x ≥ −1, else 0 → x if x>1 or not x>=-1 else 0
    x*((x<0) | (x>1)) → x*((x<0)|(x>1))
    x·σ(1.702x) → x*sigmoid(1.702*x)
    2πx + 3(x+1) + 1e3x + 2e^x → 2*pi*x+3*(x+1)+1000*x+2*e**x
    x/(1+e⁻ˣ) + e^{-x²} → x/(1+e**(-x))+e**(-x**2)
    x + sin²(2(x+1)) → x+sin(2*(x+1))**2
    0.5*x*[1 + erf(x/√2)] → 0.5*x*(1+erf(x/sqrt(2)))
    √(x²+1) ÷ 2 → sqrt(x**2+1)/2
    ||x| - 1| + 2|x| → abs(abs(x)-1)+2*abs(x)
    x*x.sigmoid().clamp(max=0.9) → x*min(sigmoid(x),0.9)
    np.clip(x, 0, None) + np.clip(x, -np.inf, 1) → max(x,0)+min(x,1)
    torch.max(x, torch.zeros_like(x)) → max(x,0)
    np.sinc(x) → sinc(pi*x)
    np.sin → sin(x)
"""
# The signatures and defaults are those of PyTorch 2.13, Keras 3.16 and JAX 0.12.
NAMES = """
    telu → tanh_exp
    hardswish → hard_silu
    Hard-Swish → hard_silu
    LeakyReLU → leaky_relu
    Leaky ReLU → leaky_relu
    nn.LeakyReLU(0.2, True) → leaky_relu(alpha=0.2)
    F.leaky_relu(x, negative_slope=0.1, inplace=True) → leaky_relu(alpha=0.1)
    keras.layers.LeakyReLU() → leaky_relu(alpha=0.3)
    tf.keras.activations.leaky_relu → leaky_relu(alpha=0.2)
    2*nn.ELU(0.5)(x) → 2*elu(x,alpha=0.5)
    x+ELU(0.5) → x+elu(0.5)
    GELU(approximate='tanh') → gelu_tanh
    F.gelu(x) → gelu
    jax.nn.gelu(x) → gelu_tanh
    jax.nn.gelu(x, approximate=False) → gelu
    keras.activations.swish → silu
    Swish → swish
    PReLU → prelu
    nn.PReLU() → prelu(alpha=learn(0.25,per='layer'))
    PReLU(64, init=0.1) → prelu(alpha=learn(0.1))
    layers.PReLU() → prelu(alpha=learn(0,per='element'))
    RReLU(0.1, 0.3) → rrelu(lower=0.1,upper=0.3)
    F.rrelu(x, 0.25, 0.75) → leaky_relu(alpha=0.5)
    F.rrelu(x, training=True) → rrelu
    Softplus(beta=1, threshold=20) → softplus
    ReLU(6) → relu(max_value=6)
    Threshold(0.1, 20) → threshold(threshold=0.1,value=20)
    activations.threshold(x, 2, default_value=1) → threshold(threshold=2,value=1)
    Softshrink(0.3) → soft_shrink(lambd=0.3)
    hard_shrink(threshold=1) → hard_shrink(lambd=1)
    Tanhshrink → tanh_shrink
    LogSoftmax(dim=0) → log_softmax(axis=0)
    Softmin(dim=1) → softmax(-x,axis=1)
    gated(nn.GELU()) → geglu
"""


@pytest.mark.parametrize(("typed", "spec"), pairs(NOTATION) + pairs(NAMES))
def test_other_spellings_read_as_ours(typed, spec):
    assert get(typed).spec == spec
    assert get(typed) == get(spec)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("softplus(beta=10)", np.log1p(np.exp(10.0 * X)) / 10),
        ("x+F.softplus(x, 0.5, 1)", X + np.where(X > 2, X, 2 * np.log1p(np.exp(X / 2)))),
        ("Hardtanh(-2, 3)", np.clip(X, -2, 3)),
        (
            "relu(negative_slope=0.1, max_value=5, threshold=1)",
            np.where(X > 1, np.minimum(X, 5), (X - 1) / 10),
        ),
        (
            "x if 0<x<3 or x==7 else max(x/2, -1, x-4)",
            np.where((X > 0) & (X < 3) | (X == 7), X, X.clip(-2) / 2),
        ),
        ("x*((x>0) & ~(x>3))", X * (X > 0) * (X <= 3)),
    ],
)
def test_they_keep_their_meaning(spec, expected):
    assert_allclose(get(spec)(X), expected, rtol=1e-5, atol=1e-7)


def test_pytorchs_parameters_work_in_a_call_and_can_be_learned():
    assert softplus(0.0, beta=10) == pytest.approx(math.log(2) / 10)
    learned = get("softplus(beta=learn(2))")
    assert list(learned.learned) == ["beta"]
    assert jax.grad(lambda beta: learned(0.0, beta=beta))(2.0) == pytest.approx(-math.log(2) / 4)


@pytest.mark.parametrize(
    "spec",
    [
        "x-(x-1)/(2*x)+(-2)**x",
        "x*cos(learn(2,per='layer')*x)+pi",
        "elu(x,alpha=0.5) if x>0 and (not x>=2) else softplus(x,beta=3)",
        "swish(x)*swish(x,beta=1)+rrelu(x)*softmax(x,axis=0)",
    ],
)
def test_a_tree_prints_as_its_spec(spec):
    function = get(spec)
    assert to_text(function.definition.tree, function.learned) == spec
