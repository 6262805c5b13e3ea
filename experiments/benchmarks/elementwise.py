"""The value and gradient of each activation over many elements, in `ours`, `jax.nn` or `torch`."""

import statistics
import sys

import numpy as np
from cases import ELEMENTS, ELEMENTWISE, answer
from timing import seconds_of

x, cotangent = np.random.default_rng(0).standard_normal((2, ELEMENTS), np.float32)


def in_jax(name, ours):
    import jax
    import jax.numpy as jnp

    import activations_jax as aj

    stock = {"arctan": jnp.arctan, "gcu": lambda x: x * jnp.cos(x), "gelu": lambda x: jax.nn.gelu(x, False)}
    function = aj.get(name) if ours else stock.get(name) or getattr(jax.nn, name)

    @jax.jit
    def both(x, cotangent):
        y, pull_back = jax.vjp(function, x)
        return y, pull_back(cotangent)

    arrays = jnp.asarray(x), jnp.asarray(cotangent)
    return lambda: jax.block_until_ready(both(*arrays))


def in_torch(name, compiled):
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    stock = {"arctan": torch.atan, "gcu": lambda x: x * torch.cos(x)}
    function = stock.get(name) or getattr(torch.nn.functional, name)
    function = torch.compile(lambda x, inner=function: inner(x)) if compiled else function
    torch.compiler.reset()
    inputs, weights = (
        torch.tensor(x, device=device, requires_grad=True),
        torch.tensor(cotangent, device=device),
    )
    return lambda: torch.autograd.grad(function(inputs), inputs, weights)[0][0].item()


def median_seconds(name):
    library = sys.argv[1]
    work = in_torch(name, "compile" in sys.argv) if library == "torch" else in_jax(name, library == "ours")
    return statistics.median(seconds_of(work) for _ in range(41))


answer(**{name: median_seconds(name) for name in ELEMENTWISE})
