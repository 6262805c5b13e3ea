"""What an activation costs on this machine, measured."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import jax
import numpy as np

from activations_jax.analysis.gains import WIDTH
from activations_jax.analysis.sampling import on_rows
from activations_jax.functions import Activation, relu

ELEMENTS = 2**20
_REPEATS = 15


@dataclass(frozen=True)
class Cost:
    """Nanoseconds per float32 element for the value and its gradient together, under jit."""

    nanoseconds: float
    relu_nanoseconds: float
    platform: str


def cost(activation: Activation) -> Cost:
    x = jax.device_put(np.random.default_rng(0).standard_normal((ELEMENTS // WIDTH, WIDTH), np.float32))
    passes = [jax.jit(_both_passes(function)) for function in (activation, relu)]
    # In turns, so that a busy moment slows both. The least time leaves out the first call's compilation.
    seconds = [[_seconds(run, x) for run in passes] for _ in range(_REPEATS)]
    own, baseline = (np.min(seconds, axis=0) * 1e9 / ELEMENTS).tolist()
    return Cost(own, baseline, jax.default_backend())


def _both_passes(activation: Activation) -> Callable:
    def run(x: jax.Array) -> tuple:
        y, pull_back = jax.vjp(on_rows(activation), x)
        return y, pull_back(y)

    return run


def _seconds(run: Callable, x: jax.Array) -> float:
    start = time.perf_counter()
    jax.block_until_ready(run(x))
    return time.perf_counter() - start
