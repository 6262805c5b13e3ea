import flax.linen as nn
import jax
import numpy as np
import pytest

import activations_jax as aj
from tests.studies import run


def diagnostics(folder, **changes):
    run(folder, seeds=1, train__diagnostics=True, **changes)
    with np.load(next(folder.glob("arrays/*seed*.npz"))) as arrays:
        return dict(arrays)


class Planted(nn.Module):
    """A quarter of the units get inputs near −8, and the others near 0."""

    activation: object
    outputs: int

    @nn.compact
    def __call__(self, x, train):
        x = np.float32([[-8] * 4 + [0] * 12]) + 0.1 * nn.Dense(16)(x.reshape(len(x), -1))
        return nn.Dense(self.outputs)(self.activation()(x))


@pytest.mark.parametrize(
    ("activation", "dead", "saturated"), [("relu", 0.25, 0), ("sigmoid", 0, 0.25), ("2*x", 0, 0)]
)
def test_planted_units_are_found(tmp_path, activation, dead, saturated):
    found = diagnostics(
        tmp_path,
        model__name=Planted,
        model__init="lecun",
        activations=activation,
        optimizer__learning_rates=1e-4,
    )
    np.testing.assert_array_equal(found["probe_epochs"], [0, 1, 2])
    assert (found["dead"] == dead).all() and (found["saturated"] == saturated).all()
    np.testing.assert_allclose(found["input_quantiles"][0, 0, [4, 20]], [-8, 0], atol=0.1)


def test_a_study_gives_its_diagnostics_as_a_table(tmp_path):
    found = diagnostics(tmp_path / "probed", model__hidden=(8, 8))
    table = aj.load_study(tmp_path / "probed").diagnostics
    assert table[["epoch", "layer"]].to_numpy().tolist() == [
        [epoch, layer] for epoch in (0, 1, 2) for layer in (1, 2)
    ]
    for measure in ("dead", "saturated", "gradient"):
        np.testing.assert_array_equal(
            table.pivot(index="epoch", columns="layer", values=measure), found[measure]
        )
    unprobed = run(tmp_path / "unprobed").diagnostics
    assert unprobed.empty and list(unprobed) == list(table) and "init_scale" in table


class Force(nn.Module):
    """Its outputs come from the gradient of an energy in its inputs."""

    activation: object
    outputs: int

    @nn.compact
    def __call__(self, x, train):
        x, energy = nn.Dense(16)(x.reshape(len(x), -1)), nn.Sequential([nn.Dense(16), self.activation()])
        energy(x)  # Flax cannot make parameters inside jax.grad
        return nn.Dense(self.outputs)(x + jax.grad(lambda x: energy(x).sum())(x))


def test_a_model_that_differentiates_its_input_trains(tmp_path):
    found = diagnostics(tmp_path, model__name=Force, activations="tanh")
    assert aj.load_study(tmp_path).runs.test_accuracy[0] > 0.8 and found["dead"].shape == (3, 1)


def test_the_gradient_vanishes_in_a_deep_sigmoid_network_and_not_with_relu(tmp_path):
    def first_over_last(activation, init):
        found = diagnostics(
            tmp_path / activation, activations=activation, model__hidden=[32] * 10, model__init=init
        )
        return found["gradient"][0, 0] / found["gradient"][0, -1]

    assert first_over_last("sigmoid", "lecun") < 1e-5
    assert 0.2 < first_over_last("relu", "he") < 5


def test_the_learned_shape_is_that_of_the_weights(tmp_path):
    spec = "prelu(alpha=learn(0.25,per='layer'))"
    found = diagnostics(tmp_path, activations=spec, train__select="last")
    with np.load(next(tmp_path.glob("checkpoints/*.npz"))) as weights:
        alpha = weights["params/Layer_0/learned_alpha"]
    x = found["curve_x"][0]
    assert abs(alpha - 0.25) > 0.01 and found["learnable"].all()
    np.testing.assert_allclose(found["curve_start"][0], np.where(x > 0, x, 0.25 * x), rtol=1e-6)
    np.testing.assert_allclose(found["curve_learned"][0, 1], np.where(x > 0, x, alpha * x), rtol=1e-6)
