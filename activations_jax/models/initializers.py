"""Starting weights for any Linen model, scaled for the activation that feeds each layer.

A seed gives every activation the same unit draws; only their scales differ. The draws come from NumPy,
because compiling JAX's generator for each layer takes longer than training a small network.
"""

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from activations_jax.analysis.gains import critical_point, gain
from activations_jax.functions import Activation, sine
from activations_jax.models.convolution import Conv
from activations_jax.models.layer import Layer
from activations_jax.models.normalization import BatchNorm

SCHEMES = ("lecun", "glorot", "he", "siren", "matched", "critical")
SIREN_OMEGA = 30.0  # Sitzmann et al., arXiv 2006.09661
SIREN_FIRST_VARIANCE = 50.0  # what its first layer makes of coordinates in [-1, 1]²

Variables = dict[str, Any]


@dataclass(frozen=True)
class _Site:
    """A dense or convolutional layer, and the activations on either side of it."""

    path: tuple[str, ...]
    depth: int  # how many activations come before it
    before: Activation | None
    normalised: bool  # whether batch norm has since brought its inputs back to unit variance
    after: Activation | None = None


class Initializer:
    """Layers that name a `kernel_init` of their own keep it; those with Flax's default follow `scheme`."""

    def __init__(self, model: nn.Module, input_shape: tuple[int, ...], scheme: str, scale: float = 1.0):
        self.scheme, self.scale = scheme, scale
        self._sites: dict[tuple[str, ...], _Site] = {}
        self.activations: list[Activation] = []  # of the model's layers, in order
        self._normalised = False

        def init(key: jax.Array) -> Any:
            self.activations = []
            with nn.intercept_methods(self._note_layer):
                return model.init(key, np.zeros((1, *input_shape), np.float32), False)

        self._init = jax.jit(init)
        self.shapes: Variables = self._init.eval_shape(seed_key(0))
        parameters = flatten_dict(self.shapes.get("params", {}))
        self._variances = {
            (*site.path, name): variance
            for site in self._sites.values()
            for name, variance in self._variances_at(site, parameters[*site.path, "kernel"].shape).items()
            if variance and (*site.path, name) in parameters
        }

    def __call__(self, seed: int) -> Variables:
        variables = jax.device_get(self._init(seed_key(seed)))
        parameters = flatten_dict(variables["params"])
        for path, variance in self._variances.items():
            random = np.random.default_rng([seed, zlib.crc32("/".join(path).encode())])
            shape, dtype = parameters[path].shape, parameters[path].dtype
            if self.scheme in ("glorot", "siren"):
                unit = (random.random(shape, np.float32) - 0.5) * math.sqrt(12)
            else:
                unit = random.standard_normal(shape, np.float32)
            parameters[path] = (unit * (self.scale * math.sqrt(variance))).astype(dtype, copy=False)
        return {**variables, "params": unflatten_dict(parameters)}

    def _note_layer(self, call: Callable, args: Sequence, kwargs: dict, context: Any) -> Any:
        module = context.module
        if context.method_name != "__call__":
            return call(*args, **kwargs)
        if isinstance(module, BatchNorm):
            self._normalised = True
        elif isinstance(module, Layer):
            self._normalised = False
            self.activations.append(module.activation)
            for path, site in self._sites.items():
                self._sites[path] = replace(site, after=site.after or module.activation)
        elif _has_default_kernel(module):
            before = self.activations[-1] if self.activations else None
            site = _Site(module.path, len(self.activations), before, self._normalised)
            self._sites.setdefault(module.path, site)
            object.__setattr__(module, "kernel_init", nn.initializers.zeros)  # modules are frozen
        return call(*args, **kwargs)

    def _variances_at(self, site: _Site, shape: tuple[int, ...]) -> dict[str, float]:
        fan_in, fan_out = math.prod(shape[:-1]), math.prod(shape[:-2]) * shape[-1]
        feeding = None if site.normalised else site.before
        match self.scheme:
            case "glorot":
                return {"kernel": 2 / (fan_in + fan_out)}
            case "he":
                return {"kernel": 2 / fan_in}
            case "siren" if site.before is None:
                # The paper's factor ω₀ is folded into the first layer's weights, so that `sine` needs none.
                return {"kernel": (SIREN_OMEGA / fan_in) ** 2 / 3, "bias": math.pi**2 / 3}
            case "siren" if site.before:
                # 2 / fan-in after a sine. Any other function is scaled to pass on as much as a sine would.
                q = SIREN_FIRST_VARIANCE if site.depth == 1 else 1.0
                variance = 2 * (gain(site.before, q=q) / gain(sine, q=q)) ** 2 / fan_in
                return {"kernel": variance if site.after else variance / SIREN_OMEGA**2}
            case "matched" if feeding:
                return {"kernel": gain(feeding) ** 2 / fan_in}
            case "critical" if feeding and site.after:
                point = critical_point(feeding)
                return {"kernel": point.weight_variance / fan_in, "bias": point.bias_variance}
            case "critical" if feeding:
                point = critical_point(feeding)  # outputs of at most unit variance, whatever q* is
                return {"kernel": point.weight_variance / max(point.fixed_point, 1) / fan_in}
            case "critical" if site.after:
                point = critical_point(site.after)  # inputs of unit variance land on the fixed point
                return {
                    "kernel": (point.fixed_point - point.bias_variance) / fan_in,
                    "bias": point.bias_variance,
                }
        return {"kernel": 1 / fan_in}


def seed_key(seed: int) -> np.ndarray:
    """`jax.random.PRNGKey(seed)`, without a compilation."""
    return np.array([0, seed], np.uint32)


def fixed_streams() -> dict[str, Any]:
    """Random numbers for a pass in training mode that trains nothing."""
    return {"dropout": seed_key(0)}


def _has_default_kernel(module: nn.Module) -> bool:
    return (
        isinstance(module, nn.Dense | nn.Conv | Conv) and module.kernel_init is nn.linear.default_kernel_init
    )
