"""Which activations lie on either side of each layer, in any Linen model, from the order of its calls."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import flax.linen as nn

from activations_jax.functions import Activation
from activations_jax.models.activation_layer import Layer
from activations_jax.models.layers.convolution import Conv
from activations_jax.models.layers.normalization import BatchNorm

NORMS = (BatchNorm, nn.BatchNorm, nn.LayerNorm, nn.GroupNorm, nn.InstanceNorm, nn.RMSNorm)

Path = tuple[str, ...]


@dataclass(frozen=True)
class Site:
    """One call of a layer that has a kernel."""

    path: Path
    shape: tuple[int, ...]  # of the kernel as the layer sees it, so without the axis of an `nn.scan`
    own_start: bool  # whether the layer names its own way to draw the kernel
    depth: int  # how many activations come before it
    before: Activation | None
    norm_before: type | None  # a normalisation that has since brought its inputs back to unit variance
    after: Activation | None = None
    into_norm: bool = False  # whether a normalisation undoes the size of its outputs


class Wiring:
    """Filled in by tracing a model's `init` under `nn.intercept_methods(wiring.note)`."""

    def __init__(self) -> None:
        self.activations: list[Activation] = []
        self.sites: list[Site] = []
        self.gains: dict[Path, Activation | None] = {}
        """The normalisations that set the size of a layer's outputs or of an activation's inputs, and that
        activation."""
        self._last: tuple[type, Path] | None = None  # the latest layer of any of the three kinds
        self._norm: type | None = None
        self._open_gains: list[Path] = []

    def note(self, call: Callable, args: Sequence, kwargs: dict, context: Any) -> Any:
        module = context.module
        if context.method_name != "__call__":
            return call(*args, **kwargs)
        own_start = not has_default_kernel(module)
        if not own_start:
            object.__setattr__(module, "kernel_init", nn.initializers.zeros)  # it is drawn later, in NumPy
        result = call(*args, **kwargs)
        if isinstance(module, Layer):
            self._note_activation(module.activation)
        elif isinstance(module, NORMS):
            self._note_norm(module)
        elif hasattr(module, "kernel_init") and module.has_variable("params", "kernel"):
            self._note_weights(module, own_start)
        else:
            return result
        self._last = type(module), module.path
        return result

    def _note_activation(self, activation: Activation) -> None:
        self.activations.append(activation)
        self.sites = [site if site.after else replace(site, after=activation) for site in self.sites]
        if self._last and issubclass(self._last[0], NORMS):
            self._open_gains.append(self._last[1])
        self.gains |= dict.fromkeys(self._open_gains, activation)
        self._norm, self._open_gains = None, []

    def _note_norm(self, module: nn.Module) -> None:
        self._norm = type(module)
        if self._last and self.sites and self._last[1] == self.sites[-1].path:
            self.sites[-1] = replace(self.sites[-1], into_norm=True)
            self.gains[module.path] = None
            self._open_gains.append(module.path)

    def _note_weights(self, module: nn.Module, own_start: bool) -> None:
        shape = nn.unbox(module.get_variable("params", "kernel")).shape
        before = self.activations[-1] if self.activations else None
        self.sites.append(Site(module.path, shape, own_start, len(self.activations), before, self._norm))


def has_default_kernel(module: nn.Module) -> bool:
    return (
        isinstance(module, nn.Dense | nn.Conv | Conv) and module.kernel_init is nn.linear.default_kernel_init
    )
