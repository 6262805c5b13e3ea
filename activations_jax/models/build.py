"""From the `model.*` settings to a Linen module."""

import functools
from dataclasses import dataclass, replace

import flax.linen as nn

from activations_jax.errors import UsageError, require, require_choice, unknown
from activations_jax.functions import Activation, get, load_from_file
from activations_jax.models import alexnet, resnet
from activations_jax.models.initializers import SCHEMES
from activations_jax.models.layer import Layer
from activations_jax.models.mlp import MLP

STUDIED = "studied"
BUILT_IN = ("mlp", "alexnet", "resnet")

Specs = tuple[str | Activation, ...]
ModelName = str | type[nn.Module]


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
    init: str = "critical"
    init_scale: float = 1.0

    def __post_init__(self) -> None:
        if isinstance(self.name, str) and self.name not in BUILT_IN and ":" not in self.name:
            raise unknown("model.name", self.name, (*BUILT_IN, "FILE.py:Class"))
        if self.variant and self.name in ("alexnet", "resnet"):
            variants = alexnet.VARIANTS if self.name == "alexnet" else resnet.VARIANTS
            require_choice(f"{self.name} model.variant", self.variant, variants)
        require_choice("model.norm", self.norm, ("auto", "none", "batch", "batch_after"))
        if self.name == "resnet" or (self.name, self.variant) == ("alexnet", "paper_mnist"):
            require(self.norm != "batch_after", "model.norm", self.norm, "none or batch in this network")
        require_choice("model.init", self.init, SCHEMES)
        require(all(size > 0 for size in self.hidden), "model.hidden", self.hidden, "sizes above 0")
        require(self.width > 0, "model.width", self.width, "above 0")
        require(0 <= self.dropout < 1, "model.dropout", self.dropout, "at least 0 and below 1")
        require(self.init_scale >= 0, "model.init_scale", self.init_scale, "at least 0")

    def idle_keys(self) -> tuple[str, ...]:
        """The fields that this model does not read."""
        convolutional = ("variant", "width", "conv_activation")
        built_in = {"mlp": convolutional, "alexnet": ("hidden",), "resnet": ("hidden", "dense_activation")}
        return built_in.get(str(self.name), (*convolutional, "hidden", "dense_activation", "norm", "dropout"))

    def decided(self) -> "ModelSettings":
        """With the variant and the norm that the model has by default."""
        variant = self.variant or {"alexnet": "small", "resnet": "20"}.get(str(self.name), "")
        made_for_it = self.name == "resnet" or (self.name, variant) == ("alexnet", "paper_cifar10")
        norm = ("batch" if made_for_it else "none") if self.norm == "auto" else self.norm
        return replace(self, variant=variant, norm=norm)


def build_model(
    settings: ModelSettings, studied: Activation, input_shape: tuple[int, ...], outputs: int
) -> nn.Module:
    """A module that is called as `(x, train)`."""
    settings = settings.decided()
    if settings.name not in BUILT_IN:
        return users_model(settings.name, studied, outputs)

    def per_layer(key: str, layers: int) -> tuple[Activation, ...]:
        specs = getattr(settings, key)
        if len(specs) not in (1, layers):
            raise UsageError(
                f"model.{key} lists {len(specs)} activations, but this {settings.name} has {layers} such "
                f"layers. Give one for all of them, or {layers}."
            )
        activations = tuple(studied if spec == STUDIED else get(spec) for spec in specs)
        return activations * layers if len(specs) == 1 else activations

    norm, dropout = settings.norm, settings.dropout
    if settings.name == "mlp":
        return MLP(
            settings.hidden, per_layer("dense_activation", len(settings.hidden)), outputs, norm, dropout
        )
    if len(input_shape) != 3:
        raise UsageError(f"{settings.name} needs images, and this data has none. Set model.name=mlp.")
    if settings.name == "resnet":
        convolutions = int(settings.variant) - 1
        return resnet.ResNet(
            per_layer("conv_activation", convolutions), outputs, settings.width, norm == "batch", dropout
        )
    if settings.variant == "small" and min(input_shape[:2]) < 8:
        raise UsageError(f"alexnet needs images of 8×8 or more, not {input_shape[:2]}. Set model.name=mlp.")
    activations = per_layer("conv_activation", 5), per_layer("dense_activation", 2)
    return alexnet.VARIANTS[settings.variant](*activations, outputs, settings.width, norm, dropout)


def users_class(name: ModelName) -> type[nn.Module]:
    model_class = load_from_file(name) if isinstance(name, str) else name
    if not (isinstance(model_class, type) and issubclass(model_class, nn.Module)):
        raise UsageError(f"model.name is {name}, which is not a subclass of flax.linen.Module.")
    return model_class


def users_model(name: ModelName, studied: Activation, outputs: int) -> nn.Module:
    try:
        return users_class(name)(functools.partial(Layer, studied), outputs)  # type: ignore[arg-type]
    except TypeError as error:
        raise UsageError(f"{name} must be built as Class(activation, outputs): {error}") from error
