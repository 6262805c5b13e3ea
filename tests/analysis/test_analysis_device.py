"""The last CPU device stands in for an accelerator."""

import jax
import jax.numpy as jnp
import pytest

import activations_jax as aj
from activations_jax.analysis.analysis_device import analysis_devices
from activations_jax.analysis.check import derivative_fault
from activations_jax.analysis.gains import gain, own_scale
from activations_jax.analysis.single_neuron import fit_xor


def devices_used(analyse):
    """Where a function really ran, for each dtype of its input."""
    used = set()

    def watched(x):
        with jax.ensure_compile_time_eval():
            used.add((x.dtype.name, *jnp.zeros(()).devices()))
        return jnp.tanh(x)

    with jax.default_device(jax.devices()[-1]):
        analyse(aj.define(watched))
    return used


@pytest.mark.parametrize("analyse", [aj.check, derivative_fault, gain, own_scale, fit_xor])
def test_analysis_leaves_the_default_device_alone(analyse):
    assert {device for _, device in devices_used(analyse)} == {jax.devices()[0]}


def test_only_the_timing_runs_on_the_default_device():
    assert devices_used(aj.describe) == {("float64", jax.devices()[0]), ("float32", jax.devices()[-1])}


@pytest.fixture
def only_platform(monkeypatch):
    def local_devices(backend=None):
        if backend == "cpu":
            raise RuntimeError("Unknown backend cpu")
        return jax.devices()[2:]

    monkeypatch.setattr(jax, "local_devices", local_devices)
    return lambda name: monkeypatch.setattr(jax, "default_backend", lambda: name)


def test_a_gpu_serves_where_the_cpu_is_ruled_out(only_platform):
    only_platform("gpu")
    assert analysis_devices() == jax.devices()[2:]


@pytest.mark.parametrize("analyse", [aj.check, aj.describe, fit_xor])
def test_a_tpu_alone_is_refused(only_platform, analyse):
    only_platform("tpu")
    with pytest.raises(aj.UsageError, match="Set JAX_PLATFORMS=tpu,cpu"):
        analyse("relu")
