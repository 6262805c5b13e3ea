"""Which activations lie on either side of each layer, in any Linen model, from the order of its calls."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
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
    ends_branch: bool = False  # whether its outputs are added to a residual stream


class Wiring:
    """Filled in by tracing a model's `init` inside `listening`."""

    def __init__(self) -> None:
        self.activations: list[Activation] = []
        self.layers: dict[Path, int] = {}  # each activation layer's first place among those, from 1
        self.sites: list[Site] = []
        self.gains: dict[Path, Activation | None] = {}
        """The normalisations that set the size of a layer's outputs or of an activation's inputs, and that
        activation."""
        self._last: tuple[type, Path] | None = None  # the latest layer of any of the three kinds
        self._norm: type | None = None
        self._open_gains: list[Path] = []
        self._before: Activation | None = None
        self._waiting: list[int] = []  # the sites that the next activation comes after

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        token = _LISTENING.set(self)
        try:
            with nn.intercept_methods(self._note):
                yield
        finally:
            _LISTENING.reset(token)

    @contextlib.contextmanager
    def apart(self) -> Iterator[None]:
        """The layers inside and those outside are not each other's neighbours."""
        outside, first = (self._before, self._norm, self._waiting, self._open_gains), len(self.sites)
        self._before, self._norm, self._waiting, self._open_gains, self._last = None, None, [], [], None
        yield
        if len(self.sites) > first:
            self.sites[-1] = replace(self.sites[-1], ends_branch=True)
        (self._before, self._norm, self._waiting, self._open_gains), self._last = outside, None

    def _note(self, call: Callable, args: Sequence, kwargs: dict, context: Any) -> Any:
        module = context.module
        if context.method_name != "__call__":
            return call(*args, **kwargs)
        own_start = not has_default_kernel(module)
        if not own_start:
            object.__setattr__(module, "kernel_init", nn.initializers.zeros)  # it is drawn later, in NumPy
        result = call(*args, **kwargs)
        if isinstance(module, Layer):
            self._note_activation(module.activation)
            self.layers.setdefault(module.path, len(self.activations))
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
        for place in self._waiting:
            self.sites[place] = replace(self.sites[place], after=activation)
        if self._last and issubclass(self._last[0], NORMS):
            self._open_gains.append(self._last[1])
        self.gains |= dict.fromkeys(self._open_gains, activation)
        self._before, self._norm, self._waiting, self._open_gains = activation, None, [], []

    def _note_norm(self, module: nn.Module) -> None:
        self._norm = type(module)
        if self._last and self.sites and self._last[1] == self.sites[-1].path:
            self.sites[-1] = replace(self.sites[-1], into_norm=True)
            self.gains[module.path] = None
            self._open_gains.append(module.path)

    def _note_weights(self, module: nn.Module, own_start: bool) -> None:
        shape = nn.unbox(module.get_variable("params", "kernel")).shape
        self._waiting.append(len(self.sites))
        self.sites.append(
            Site(module.path, shape, own_start, len(self.activations), self._before, self._norm)
        )


_LISTENING = ContextVar[Wiring | None]("wiring", default=None)


def branch() -> contextlib.AbstractContextManager[None]:
    """Marks a branch that is added to a residual stream, where the order of calls alone would mislead."""
    wiring = _LISTENING.get()
    return wiring.apart() if wiring else contextlib.nullcontext()


def has_default_kernel(module: nn.Module) -> bool:
    return (
        isinstance(module, nn.Dense | nn.Conv | Conv) and module.kernel_init is nn.linear.default_kernel_init
    )
