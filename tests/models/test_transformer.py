import jax
import numpy as np
import pytest
from flax.traverse_util import flatten_dict
from scipy import special

import activations_jax as aj
from activations_jax.models.build import ModelSettings, build_model
from activations_jax.models.initializers import Initializer

TOKENS = np.random.default_rng(0).integers(11, size=(2, 6), dtype=np.int32)


def started(activation, example, **keys):
    settings = ModelSettings(**{"name": "transformer", "size": 16, "depth": 2, "heads": 2} | keys).decided()
    model = build_model(settings, aj.get(activation), example.shape[1:], 11)
    return model, Initializer(model, example[:1], settings.init)


def reference(weights, x, causal):
    """The blocks in NumPy, a head at a time."""

    def norm(x, weights):
        return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * weights["scale"]

    x = x + weights["positions"].astype(float)
    for block in (weights["Block_0"], weights["Block_1"]):
        parts = np.split(norm(x, block["LayerNorm_0"]) @ block["query_key_value"]["kernel"], 6, axis=-1)
        heads = []
        for query, key, value in zip(parts[:2], parts[2:4], parts[4:], strict=True):
            scores = np.where(np.tri(x.shape[1]) + (not causal), query @ key.mT / np.sqrt(8), -np.inf)
            heads.append(special.softmax(scores, axis=-1) @ value)
        x = x + np.concatenate(heads, axis=-1) @ block["attention_out"]["kernel"]
        wide = norm(x, block["LayerNorm_1"]) @ block["up"]["kernel"]
        x = x + (wide * special.ndtr(wide)) @ block["down"]["kernel"]
    return norm(x, weights["LayerNorm_0"])


def test_tokens_match_numpy_and_no_output_depends_on_a_later_token():
    model, initializer = started("gelu", TOKENS, init="he")
    variables, apply = initializer(0), jax.jit(lambda v, x: model.apply(v, x, False))
    embedding, logits = variables["params"]["tokens"]["embedding"], np.asarray(apply(variables, TOKENS))
    expected = reference(variables["params"], embedding[TOKENS], causal=True) @ embedding.T
    np.testing.assert_allclose(logits, expected, atol=1e-5)
    for place in range(6):
        changed = np.asarray(apply(variables, np.where(np.arange(6) == place, (TOKENS + 1) % 11, TOKENS)))
        assert (changed != logits).any(axis=(0, 2)).tolist() == [False] * place + [True] * (6 - place)


def test_images_of_any_shape_match_numpy():
    images = np.random.default_rng(0).standard_normal((2, 5, 11, 3), np.float32)
    model, initializer = started("gelu", images, init="he")
    weights, padded = initializer(0)["params"], np.pad(images, [(0, 0), (0, 1), (0, 1), (0, 0)])
    squares = [padded[:, y : y + 2, x : x + 2].reshape(2, -1) for y in (0, 2, 4) for x in range(0, 12, 2)]
    embedded = np.stack(squares, axis=1) @ weights["patches"]["kernel"]
    expected = reference(weights, embedded, causal=False).mean(axis=1) @ weights["head"]["kernel"]
    outputs = jax.jit(lambda x: model.apply({"params": weights}, x, False))(images)
    np.testing.assert_allclose(outputs, expected, atol=1e-4)


@pytest.mark.parametrize("activation", ["gelu", "xielu"])
def test_the_default_start_is_gpt_2s_whatever_the_activation(activation):
    _, initializer = started(activation, TOKENS, size=128, depth=4)
    weights = flatten_dict(initializer(0)["params"], sep="/")
    expected = {"query_key_value": 0.02, "attention_out": 0.02 / 8**0.5, "up": 0.02, "down": 0.02 / 8**0.5}
    found = {name: weights[f"Block_2/{name}/kernel"].std() for name in expected}
    assert found == pytest.approx(expected, rel=0.03)
    assert weights["tokens/embedding"].std() == pytest.approx(0.02, rel=0.1)


def test_only_the_feed_forward_layers_are_the_activations_neighbours():
    wiring = started("gcu", TOKENS, init="critical")[1].wiring
    neighbours = {(site.path[-1], site.before, site.after, site.into_norm) for site in wiring.sites}
    assert neighbours == {
        ("query_key_value", None, None, False),
        ("attention_out", None, None, False),
        ("up", None, aj.gcu, False),
        ("down", aj.gcu, None, False),
    }


def test_an_mlp_takes_a_depth_and_layer_norm():
    example = np.zeros((1, 5), np.float32)
    weights = started("relu", example, name="mlp", hidden=(7, 9), depth=3, norm="layer")[1].shapes["params"]
    assert [weights[f"Dense_{n}"]["kernel"].shape[1] for n in range(4)] == [7, 7, 7, 11]
    assert [weights[f"LayerNorm_{n}"]["scale"].shape for n in range(3)] == [(7,)] * 3


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"heads": 3}, "a multiple of model.heads, which is 3"),
        ({"norm": "batch"}, "layer or none in this network"),
        ({}, "needs text or images"),
    ],
)
def test_mistakes_are_named(keys, message):
    with pytest.raises(aj.UsageError, match=message):
        started("relu", np.zeros((1, 5), np.float32), **keys)
