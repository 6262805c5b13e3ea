"""Sizes that give a model with gated units the parameter count of its ungated form."""

import bisect
import dataclasses
import functools

import flax.linen as nn
import jax
import numpy as np

from activations_jax.functions import Activation, relu
from activations_jax.models.build import BUILT_IN, STUDIED, ModelSettings, Sizes, build_model, built_in_layers
from activations_jax.models.initializers import Variables
from activations_jax.models.seeds import seed_key


def count_parameters(variables: Variables) -> int:
    return sum(leaf.size for leaf in jax.tree.leaves(variables.get("params", {})))


def matched_sizes(settings: ModelSettings, studied: Activation, example: np.ndarray, outputs: int) -> Sizes:
    """The layers that feed gated units grow in proportion, as far as brings the count nearest."""

    def build(settings: ModelSettings, studied: Activation, sizes: Sizes = ()) -> nn.Module:
        return build_model(settings, studied, example.shape[1:], outputs, sizes)

    def count(model: nn.Module) -> int:
        return count_parameters(jax.eval_shape(lambda key: model.init(key, example, False), seed_key(0)))

    if settings.name in BUILT_IN:
        _, asked, activations = built_in_layers(settings.decided(), studied)
    elif _pieces(studied) > 1:
        ungated = build(settings, relu)
        count(ungated)  # tracing it makes the calls of `size`
        asked = tuple(dict.fromkeys(ungated.activation.asked))
        activations = (studied,) * len(asked)
    else:
        return ()
    pieces = list(map(_pieces, activations))
    if all(each == 1 for each in pieces):
        return tuple(zip(asked, asked, strict=True))

    plain = dataclasses.replace(settings, conv_activation=(STUDIED,), dense_activation=(STUDIED,))
    target = count(build(plain, relu))
    # One layer grows at a time, always the one that has grown least, until each passes on all it was asked.
    growth = sorted(
        (units / size, layer)
        for layer, (size, each) in enumerate(zip(asked, pieces, strict=True))
        for units in range(2, size + 1)
        if each > 1
    )

    def sizes_after(steps: int) -> Sizes:
        grown = np.bincount([layer for _, layer in growth[:steps]], minlength=len(asked)).tolist()
        layers = zip(asked, pieces, grown, strict=True)
        return tuple((size, size if each == 1 else each * (1 + units)) for size, each, units in layers)

    excess = functools.cache(lambda steps: count(build(settings, studied, sizes_after(steps))) - target)
    # With as many features as asked a gated model is the smaller, so the search starts there.
    fewest = sum(size // each - 1 for size, each in zip(asked, pieces, strict=True) if size > each > 1)
    over = bisect.bisect_left(range(len(growth)), 0, lo=fewest, key=excess)
    return sizes_after(min(over, max(over - 1, 0), key=lambda steps: abs(excess(steps))))


@functools.lru_cache
def _pieces(activation: Activation) -> int:
    """How many features go into each one that comes out: 2 for a gated unit."""
    if activation.elementwise:
        return 1
    features = 240
    return max(features // jax.eval_shape(activation, np.zeros((2, features), np.float32)).shape[-1], 1)
