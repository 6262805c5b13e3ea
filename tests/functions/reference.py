"""The textbook formulas in mpmath, written apart from the package, and the unit of error."""

import math
from functools import cache

import numpy as np
from mpmath import mp, mpf

from activations_jax import functions

ELEMENTWISE = [name for name in functions.names() if functions.get(name).elementwise]
OVER_AXIS = [name for name in functions.names() if name not in ELEMENTWISE]

# Beyond 1e6 the rounding of x is a large part of a period, and the unit of error says nothing.
PERIODIC = {"gcu", "ssu", "dsu", "asu", "sine", "snake"}


def sigmoid(x):
    return 1 / (1 + mp.exp(-x))


def softplus(x):
    return mp.log1p(mp.exp(x))


def clip(x, low, high):
    return mpf(min(max(x, low), high))


def rational(x, **c):
    if not c:
        c = {name: value.start for name, value in functions.rational.learned.items()}
    return sum(c[f"a{k}"] * x**k for k in range(6)) / (1 + sum(abs(c[f"b{k}"] * x**k) for k in range(1, 5)))


def selu(x):
    alpha, scale = mpf("1.6732632423543772848170429916717"), mpf("1.0507009873554804934193349852946")
    return scale * (x if x > 0 else alpha * mp.expm1(x))


FORMULAS = {
    "identity": lambda x: x,
    "linear": lambda x, slope=1: slope * x,
    "binary_step": lambda x: mpf(x > 0),
    "relu": lambda x: max(x, 0),
    "leaky_relu": lambda x, alpha=0.01: x if x > 0 else alpha * x,
    "prelu": lambda x, alpha=0.25: x if x > 0 else alpha * x,
    "rrelu": lambda x, lower=1 / 8, upper=1 / 3: x if x > 0 else (lower + upper) / 2 * x,
    "relu6": lambda x: clip(x, 0, 6),
    "hard_sigmoid": lambda x: clip(x + 3, 0, 6) / 6,
    "sparse_sigmoid": lambda x: clip(x + 1, 0, 2) / 2,
    "hard_tanh": lambda x: clip(x, -1, 1),
    "hard_shrink": lambda x, lambd=0.5: x if abs(x) > lambd else 0,
    "soft_shrink": lambda x, lambd=0.5: x - clip(x, -lambd, lambd),
    "threshold": lambda x, threshold=1, value=0: x if x > threshold else value,
    "sigmoid": sigmoid,
    "tanh": mp.tanh,
    "arctan": mp.atan,
    "softsign": lambda x: x / (1 + abs(x)),
    "gaussian": lambda x: mp.exp(-x * x),
    "softplus": softplus,
    "log_sigmoid": lambda x: mp.log(sigmoid(x)),
    "elu": lambda x, alpha=1: x if x > 0 else alpha * mp.expm1(x),
    "selu": selu,
    "celu": lambda x, alpha=1: x if x > 0 else alpha * mp.expm1(x / alpha),
    "squareplus": lambda x, b=4: (x + mp.sqrt(x * x + b)) / 2,
    "sparse_plus": lambda x: 0 if x <= -1 else x if x >= 1 else (x + 1) ** 2 / 4,
    "squared_relu": lambda x: max(x, 0) ** 2,
    "exponential": mp.exp,
    "tanh_shrink": lambda x: x - mp.tanh(x),
    "silu": lambda x: x * sigmoid(x),
    "swish": lambda x, beta=1: x * sigmoid(beta * x),
    "mish": lambda x: x * mp.tanh(softplus(x)),
    "gelu": lambda x: x * mp.ncdf(clip(x, -100, 100)),  # mpmath gives up on huge arguments
    "gelu_tanh": lambda x: x * (1 + mp.tanh(mp.sqrt(2 / mp.pi) * (x + mpf("0.044715") * x**3))) / 2,
    "quick_gelu": lambda x: x * sigmoid(mpf("1.702") * x),
    "hard_silu": lambda x: x * clip(x + 3, 0, 6) / 6,
    "hard_mish": lambda x: x * clip(x + 2, 0, 2) / 2,
    "lisht": lambda x: x * mp.tanh(x),
    "serf": lambda x: x * mp.erf(softplus(min(x, 100))),
    "tanh_exp": lambda x: x * mp.tanh(mp.exp(min(x, 100))),
    "logish": lambda x: x * mp.log1p(sigmoid(x)),
    "gcu": lambda x: x * mp.cos(x),
    "squ": lambda x: x * x + x,
    "ncu": lambda x: x - x**3,
    "ssu": lambda x: mp.pi * mp.sinc(x - mp.pi),
    "dsu": lambda x: mp.pi / 2 * (mp.sinc(x - mp.pi) - mp.sinc(x + mp.pi)),
    "asu": lambda x: x * mp.sin(x),
    "sine": lambda x, omega=1: mp.sin(omega * x),
    "snake": lambda x, a=1: x + mp.sin(a * x) ** 2 / a,
    "xielu": lambda x, p=0.8, n=0.8: (p * x * x if x > 0 else n * (mp.expm1(x) - x)) + x / 2,
    "rational": rational,
}


@cache
def exact(name, x):
    """The value and first two derivatives at x ≠ 0, by central differences with hundreds of spare bits."""
    with mp.workprec(300 + 3 * abs(math.frexp(x)[1])):
        x = mpf(x)
        step = min(abs(x), 1) * mpf(2) ** -70
        left, middle, right = (mpf(FORMULAS[name](x + k * step)) for k in (-1, 0, 1))
        return float(middle), float((right - left) / (2 * step)), float((right - 2 * middle + left) / step**2)


def sample(count, dtype=np.float32):
    """Inputs of every magnitude, denser where functions bend, and close around zeros and joins."""
    generator = np.random.default_rng(0)
    landmarks = np.array([0.5, math.pi / 4, 1, math.pi / 2, 2, math.pi - 1, 3, math.pi, math.pi + 1, 6])
    sizes = np.concatenate(
        [
            generator.uniform(0, 4, count),
            generator.uniform(4, 20, count // 2),
            generator.uniform(20, 110, count // 4),
            np.geomspace(1e-6, 1e6, count // 2),
            np.geomspace(1e-36, 3.4e38, count // 4),
            np.outer(landmarks, [1 - 1e-3, 1 - 2e-7, 1 + 2e-7, 1 + 1e-3]).ravel(),
        ]
    ).astype(np.float32)
    sizes = np.setdiff1d(sizes, landmarks).astype(dtype)  # a kink has no central difference
    if dtype == np.float64:
        sizes = np.append(sizes, [1e-200, 400, 705, 800, 1e80, 1e160, 1.7e308])
    return np.concatenate([-sizes, sizes])


def truth(name, x):
    """Rows of values, first derivatives and second derivatives."""
    return np.array([exact(name, float(point)) for point in x]).T


def _ulp(values, dtype):
    return np.ldexp(float(np.finfo(dtype).eps), np.frexp(values)[1] - 1) * (values != 0)


def units(x, got, true, true_slope):
    """The error of `got`, in units of ulp(g) + |g′|·ulp(x) + 1e-30. An overflow that is due counts as 0."""
    got = np.asarray(got, np.float64)
    with np.errstate(all="ignore"):
        unit = _ulp(true, x.dtype) + abs(true_slope) * _ulp(x.astype(np.float64), x.dtype) + 1e-30
        error = np.where(np.isinf(got) & (got == true.astype(x.dtype)), 0, abs(got - true) / unit)
    return np.where(np.isnan(error), np.inf, error)
