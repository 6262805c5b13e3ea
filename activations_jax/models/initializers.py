"""Starting weights for any Linen model, scaled for the activations on either side of each layer.

A seed gives every activation the same unit draws; only their scales differ. The draws come from NumPy,
because compiling JAX's generator for each layer takes longer than training a small network.
"""

import math
import zlib
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from activations_jax.analysis.gains import critical_point, gain, own_output_scale, own_scale
from activations_jax.functions import Activation, sine
from activations_jax.models.activation_layer import LEARNED
from activations_jax.models.seeds import seed_key
from activations_jax.models.wiring import Path, Site, Wiring

SCHEMES = ("lecun", "glorot", "he", "siren", "matched", "critical", "gpt")
FITTED = ("matched", "critical")  # the schemes that follow each function's own scale
GPT_DEVIATION = 0.02
SIREN_OMEGA = 30.0  # Sitzmann et al., arXiv 2006.09661
SIREN_FIRST_VARIANCE = 50.0  # what its first layer makes of coordinates in [-1, 1]²

Variables = dict[str, Any]


class Initializer:
    """Layers that name a `kernel_init` of their own keep it; those with Flax's default follow `scheme`.

    `example` is a batch of one input.
    """

    def __init__(self, model: nn.Module, example: np.ndarray, scheme: str):
        self.scheme = scheme

        def init(key: jax.Array) -> Any:
            self.wiring = Wiring()
            with self.wiring.listening():
                return model.init(key, example, False)

        self._init = jax.jit(init)
        self.shapes: Variables = self._init.eval_shape(seed_key(0))
        parameters = flatten_dict(self.shapes.get("params", {}))
        self._deviations = self._fit(parameters)
        self._gains = {
            (*path, "scale"): self._unit(activation)
            for path, activation in self.wiring.gains.items()
            if (*path, "scale") in parameters
        }
        self.units = {path: unit for path, unit in self._units().items() if path in parameters and unit != 1}
        """How many times larger each parameter is than it would be with activations of the usual scales."""
        self._scaled = self._reached_by_scale(parameters)

    def __call__(self, seed: int) -> Variables:
        """The start at scale 1."""
        variables = jax.device_get(self._init(seed_key(seed)))
        parameters = flatten_dict(variables["params"])
        for path, deviation in self._deviations.items():
            random = np.random.default_rng([seed, zlib.crc32("/".join(path).encode())])
            shape, dtype = parameters[path].shape, parameters[path].dtype
            if self.scheme in ("glorot", "siren"):
                unit = (random.random(shape, np.float32) - 0.5) * math.sqrt(12)
            else:
                unit = random.standard_normal(shape, np.float32)
            parameters[path] = (unit * deviation).astype(dtype, copy=False)
        parameters |= {path: parameters[path] * unit for path, unit in self._gains.items()}
        return {**variables, "params": unflatten_dict(parameters)}

    def at_scale(self, variables: Variables, scale: Any) -> Variables:
        """A start at scale 1, brought to another."""
        parameters = flatten_dict(variables["params"])
        scaled = {
            path: jax.tree.map(lambda x: (x * scale).astype(x.dtype), parameters[path])
            for path in self._scaled
        }
        return {**variables, "params": unflatten_dict(parameters | scaled)}

    def fitted_to_wide_inputs(self, activation: Activation) -> dict[Path, float]:
        """The kernels that are scaled for this activation on inputs of another variance than 1, and that."""
        fed = (site for site in self.wiring.sites if site.before == activation and not site.own_start)
        wide = (site for site in fed if self.scheme == "siren" and site.depth == 1)
        return {(*site.path, "kernel"): SIREN_FIRST_VARIANCE for site in wide}

    def _fit(self, parameters: dict[Path, Any]) -> dict[Path, np.ndarray]:
        """The standard deviation of each parameter that the scheme draws."""
        calls: dict[Path, list[Site]] = {}
        for site in self.wiring.sites:
            calls.setdefault(site.path, []).append(site)
        deviations = {}
        for path, (first, *again) in calls.items():
            for name in () if first.own_start else ("kernel", "bias"):
                if (leaf := parameters.get((*path, name))) is None:
                    continue
                variance = np.array(self._variances(first).get(name, 0.0))
                if again and parameters[*path, "kernel"].ndim > len(first.shape):
                    # Flax traces a scanned layer twice, and the second time shows what feeds its later steps.
                    later = self._variances(again[0], first.after).get(name, 0.0)
                    steps = np.arange(leaf.shape[0]).reshape(-1, *[1] * (leaf.ndim - 1))
                    variance = np.where(steps == 0, variance, later)
                if variance.any():
                    deviations[*path, name] = np.sqrt(variance).astype(np.float32)
        return deviations

    def _reached_by_scale(self, parameters: dict[Path, Any]) -> set[Path]:
        """Before a normalisation a multiplier does nothing, so there it goes to that layer's gain."""
        if not self.wiring.sites:  # a model that makes its own matrices
            matrices = (path for path, x in parameters.items() if np.ndim(nn.unbox(x)) > 1)
            return {*self._gains, *(path for path in matrices if not path[-1].startswith(LEARNED))}
        direct = {site.path for site in self.wiring.sites if not site.into_norm}
        drawn = {path for path in self._deviations if path[:-1] in direct}
        return {*self._gains, *drawn, *({(*path, "kernel") for path in direct} & parameters.keys())}

    def _units(self) -> dict[Path, float]:
        units: dict[Path, float] = {}
        for site in reversed(self.wiring.sites) if self.scheme in FITTED else ():
            if not site.own_start:
                outputs = 1.0 if site.into_norm else self._unit(site.after)
                inputs = own_output_scale(site.before) if site.before and not site.norm_before else 1.0
                units |= {(*site.path, "kernel"): outputs / inputs, (*site.path, "bias"): outputs}
        return units | {
            (*path[:-1], name): unit for path, unit in self._gains.items() for name in ("scale", "bias")
        }

    def _unit(self, activation: Activation | None) -> float:
        return own_scale(activation) if activation and self.scheme in FITTED else 1.0

    def _variances(self, site: Site, after: Activation | None = None) -> dict[str, float]:
        after = site.after or after
        unit = 1.0 if site.into_norm else self._unit(after)
        return {name: unit**2 * variance for name, variance in self._in_own_units(site, after).items()}

    def _in_own_units(self, site: Site, after: Activation | None) -> dict[str, float]:
        """Variances that give outputs in units of the next activation's own scale."""
        fan_in, fan_out = math.prod(site.shape[:-1]), math.prod(site.shape[:-2]) * site.shape[-1]
        feeding = None if site.norm_before else site.before
        q = self._unit(feeding or after) ** 2
        match self.scheme:
            case "glorot":
                return {"kernel": 2 / (fan_in + fan_out)}
            case "he":
                return {"kernel": 2 / fan_in}
            case "gpt":
                branches = sum(each.ends_branch for each in self.wiring.sites) if site.ends_branch else 1
                return {"kernel": GPT_DEVIATION**2 / branches}
            case "siren" if site.before is None:
                # The paper's factor ω₀ is folded into the first layer's weights, so that `sine` needs none.
                return {"kernel": (SIREN_OMEGA / fan_in) ** 2 / 3, "bias": math.pi**2 / 3}
            case "siren" if site.before:
                # 2 / fan-in after a sine. Any other function is scaled to pass on as much as a sine would.
                q = SIREN_FIRST_VARIANCE if site.depth == 1 else 1.0
                variance = 2 * (gain(site.before, q=q) / gain(sine, q=q)) ** 2 / fan_in
                return {"kernel": variance if after else variance / SIREN_OMEGA**2}
            case "matched" if feeding:
                return {"kernel": gain(feeding, q=q) ** 2 / fan_in}
            case "critical" if feeding and after:
                point = critical_point(feeding)
                return {"kernel": point.weight_variance / q / fan_in, "bias": point.bias_variance / q}
            case "critical" if feeding:
                point = critical_point(feeding)  # outputs of at most unit variance, whatever q* is
                return {"kernel": point.weight_variance / max(point.fixed_point, q) / fan_in}
            case "critical" if after:
                point = critical_point(after)  # inputs of unit variance land on the fixed point
                return {
                    "kernel": (point.fixed_point - point.bias_variance) / q / fan_in,
                    "bias": point.bias_variance / q,
                }
        return {"kernel": 1 / fan_in}
