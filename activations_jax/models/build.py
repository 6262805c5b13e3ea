"""From the `model.*` settings to a Linen module."""

import functools
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import flax.linen as nn

from activations_jax.errors import UsageError, require, require_choice, unknown
from activations_jax.functions import Activation, get, load_from_file, split_arguments
from activations_jax.models import alexnet, resnet, transformer
from activations_jax.models.activation_layer import Layer
from activations_jax.models.initializers import SCHEMES
from activations_jax.models.mlp import MLP
from activations_jax.models.wiring import branch

STUDIED = "studied"
# The keys that each model reads, besides `name`, `init` and `init_scale`.
BUILT_IN_KEYS = {
    "mlp": ("hidden", "depth", "dense_activation", "norm", "dropout"),
    "alexnet": ("variant", "width", "conv_activation", "dense_activation", "norm", "dropout"),
    "resnet": ("variant", "width", "conv_activation", "norm", "dropout"),
    "transformer": ("size", "depth", "heads", "dense_activation", "norm", "dropout"),
}
BUILT_IN = tuple(BUILT_IN_KEYS)
MOST_LAYERS = 1000

Specs = tuple[str | Activation, ...]
ModelName = str | type[nn.Module]
# For the layers that feed activations: the size asked, and the size built.
Sizes = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class ModelSettings:
    """docs/config.md describes each field."""

    name: ModelName = "mlp"
    hidden: tuple[int, ...] = (128, 128)
    variant: str = ""
    width: float = 1.0
    conv_activation: Specs = (STUDIED,)
    dense_activation: Specs = (STUDIED,)
    norm: str = "auto"
    dropout: float = 0.0
    init: str = "auto"
    init_scale: float | Literal["auto"] = "auto"
    size: int = 128
    depth: int = 0
    heads: int = 4

    def __post_init__(self) -> None:
        if self.variant and self.name in ("alexnet", "resnet"):
            variants = alexnet.VARIANTS if self.name == "alexnet" else resnet.VARIANTS
            require_choice(f"{self.name} model.variant", self.variant, variants)
        require_choice("model.norm", self.norm, ("auto", "none", "batch", "batch_after", "layer"))
        norms = self._norms()
        require(
            self.norm in ("auto", *norms), "model.norm", self.norm, f"{' or '.join(norms)} in this network"
        )
        require_choice("model.init", self.init, ("auto", *SCHEMES))
        require(0 <= self.depth <= MOST_LAYERS, "model.depth", self.depth, f"from 1 to {MOST_LAYERS}, or 0")
        require(self.depth == 0 or self.name != "mlp" or bool(self.hidden), "model.hidden", "empty", "a size")
        require(self.heads > 0, "model.heads", self.heads, "at least 1")
        divides = self.size > 0 and self.size % self.heads == 0
        require(divides, "model.size", self.size, f"a multiple of model.heads, which is {self.heads}")
        require(all(size > 0 for size in self.hidden), "model.hidden", self.hidden, "sizes above 0")
        require(self.width > 0, "model.width", self.width, "above 0")
        require(0 <= self.dropout < 1, "model.dropout", self.dropout, "at least 0 and below 1")
        scale = self.init_scale
        require(scale == "auto" or scale >= 0, "model.init_scale", scale, "auto, or at least 0")

    def idle_keys(self) -> tuple[str, ...]:
        """The fields that this model does not read."""
        used = BUILT_IN_KEYS.get(str(self.name), ())
        return tuple(key for keys in BUILT_IN_KEYS.values() for key in keys if key not in used)

    def decided(self) -> "ModelSettings":
        """With the variant, norm, initialiser and depth that the model has by default."""
        is_transformer = self.name == "transformer"
        return replace(
            self,
            variant=self.variant or {"alexnet": "small", "resnet": "20"}.get(str(self.name), ""),
            norm=self._norms()[0] if self.norm == "auto" else self.norm,
            init=("gpt" if is_transformer else "critical") if self.init == "auto" else self.init,
            hidden=self.hidden[:1] * self.depth if self.name == "mlp" and self.depth else self.hidden,
            depth=self.depth or 4 if is_transformer else 0,
        )

    def _norms(self) -> tuple[str, ...]:
        """Those that the network can have. The first is its default."""
        match self.name, self.variant:
            case "transformer", _:
                return "layer", "none"
            case "resnet", _:
                return "batch", "none", "layer"
            case "alexnet", "paper_cifar10":
                return "batch", "batch_after", "none"
            case "alexnet", "paper_mnist":
                return "none", "batch", "layer"
        return "none", "batch", "batch_after", "layer"


@dataclass(frozen=True)
class LayerMaker:
    """The `activation` that a user's model is given."""

    studied: Activation
    sizes: Sizes = ()
    asked: list[int] = field(default_factory=list, compare=False)  # by the calls of `size` so far

    def __call__(self, **options: Any) -> Layer:
        return Layer(self.studied, **options)

    def size(self, features: int) -> int:
        """The features for a layer that feeds the activation: more than asked if a gated unit halves them."""
        self.asked.append(features)
        return dict(self.sizes).get(features, features)

    branch = staticmethod(branch)


def build_model(
    settings: ModelSettings,
    studied: Activation,
    input_shape: tuple[int, ...],
    outputs: int,
    sizes: Sizes = (),
) -> nn.Module:
    """A module that is called as `(x, train)`. Without `sizes`, its layers have the sizes asked for."""
    settings = settings.decided()
    if settings.name not in BUILT_IN:
        return users_model(settings.name, LayerMaker(studied, sizes), outputs)
    if settings.name in ("alexnet", "resnet") and len(input_shape) != 3:
        raise UsageError(f"{settings.name} needs images, and this data has none. Set model.name=mlp.")
    if settings.variant == "small" and settings.name == "alexnet" and min(input_shape[:2]) < 8:
        raise UsageError(f"alexnet needs images of 8×8 or more, not {input_shape[:2]}. Set model.name=mlp.")
    network, asked, activations = built_in_layers(settings, studied)
    if settings.name == "transformer":
        network = functools.partial(network, size=settings.size, heads=settings.heads, context=input_shape[0])
    built = tuple(size for _, size in sizes) or asked
    return network(built, activations, outputs, settings.norm, settings.dropout)


def built_in_layers(
    settings: ModelSettings, studied: Activation
) -> tuple[Any, tuple[int, ...], tuple[Activation, ...]]:
    """A built-in model's class, and the size and activation of each of its hidden layers."""
    network: Any
    channels: tuple[int, ...]
    features: tuple[int, ...]
    if settings.name == "alexnet":
        network, channels, features = alexnet.VARIANTS[settings.variant]
    elif settings.name == "resnet":
        network, channels, features = resnet.ResNet, resnet.channels(settings.variant), ()
    elif settings.name == "transformer":
        features = (transformer.WIDENING * settings.size,) * settings.depth
        network, channels = transformer.Transformer, ()
    else:
        network, channels, features = MLP, (), settings.hidden

    def per_layer(key: str, layers: int) -> tuple[Activation, ...]:
        specs = getattr(settings, key) if layers else ()
        if len(specs) not in (1, layers):
            raise UsageError(
                f"model.{key} lists {len(specs)} activations, but this {settings.name} has {layers} such "
                f"layers. Give one for all of them, or {layers}."
            )
        activations = tuple(studied if spec == STUDIED else get(spec) for spec in specs)
        return activations * layers if len(specs) == 1 else activations

    return (
        network,
        (*(max(1, round(count * settings.width)) for count in channels), *features),
        per_layer("conv_activation", len(channels)) + per_layer("dense_activation", len(features)),
    )


def users_class(name: ModelName) -> tuple[type[nn.Module], dict[str, Any]]:
    """The class, and the arguments in a name such as nets.py:Net(size=32)."""
    if isinstance(name, str) and ":" not in name:
        raise unknown("model.name", name, (*BUILT_IN, "FILE.py:Class"))
    reference, arguments = split_arguments(name) if isinstance(name, str) else (name, {})
    model_class = load_from_file(reference) if isinstance(reference, str) else reference
    if not (isinstance(model_class, type) and issubclass(model_class, nn.Module)):
        raise UsageError(f"model.name is {name}, which is not a subclass of flax.linen.Module.")
    return model_class, arguments


def users_model(name: ModelName, activation: LayerMaker, outputs: int) -> nn.Module:
    model_class, arguments = users_class(name)
    try:
        return model_class(activation, outputs, **arguments)  # type: ignore[arg-type]
    except TypeError as error:
        raise UsageError(f"{name} must be built as Class(activation, outputs): {error}") from error
