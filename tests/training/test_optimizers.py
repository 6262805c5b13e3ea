import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from activations_jax.training.optimizers import OptimizerSettings, make_optimizer


def updates(optimizer, gradients, parameters=None):
    parameters = parameters or {"kernel": jnp.full((1, 1), 2.0)}
    state, results, update = optimizer.init(parameters), [], jax.jit(optimizer.update)
    for gradient in gradients:
        step, state = update(
            jax.tree.map(lambda x, g=gradient: np.full(x.shape, g, np.float32), parameters), state, parameters
        )
        results.append([leaf.item() for leaf in jax.tree.leaves(step)])
    return np.squeeze(results)


def ours(steps=10, **settings):
    return make_optimizer(OptimizerSettings(**settings), jnp.float32(0.1), steps)


@pytest.mark.parametrize(
    ("settings", "reference"),
    [
        ({"name": "sgd"}, optax.sgd(0.1, 0.9)),
        ({"name": "sgd", "momentum": 0.0}, optax.sgd(0.1)),
        ({"name": "adam"}, optax.adam(0.1)),
        ({"name": "adamw", "weight_decay": 0.3}, optax.adamw(0.1, weight_decay=0.3)),
        ({"name": "rmsprop"}, optax.rmsprop(0.1, eps_in_sqrt=False)),
    ],
)
def test_standard_optimisers(settings, reference):
    gradients = [1.0, -0.3, 0.02, 4.0]
    np.testing.assert_allclose(updates(ours(**settings), gradients), updates(reference, gradients), rtol=1e-5)


@pytest.mark.parametrize("size", [1.0, 1e-30])
def test_rprop_grows_on_agreement_and_shrinks_on_a_change_of_sign(size):
    steps = updates(ours(name="rprop"), size * np.array([1, 2, 3, -1, -1, -1]))
    np.testing.assert_allclose(steps, [-0.1, -0.12, -0.144, 0, 0.072, 0.0864], rtol=1e-5)


def test_rprop_steps_are_bounded():
    assert updates(ours(name="rprop"), [1.0] * 50)[-1] == pytest.approx(-50)


def test_warm_up_then_cosine():
    steps = updates(ours(name="sgd", momentum=0.0, schedule="cosine", warmup=0.2), [-1.0] * 10)
    cosine = (1 + np.cos(np.pi * np.arange(8) / 8)) / 2
    np.testing.assert_allclose(steps, 0.1 * np.array([0.5, 1, *cosine]), rtol=1e-5)


def test_only_weights_decay():
    parameters = {"bias": jnp.ones(1), "kernel": jnp.ones((1, 1)), "learned_alpha": jnp.ones((1, 1, 1))}
    np.testing.assert_allclose(updates(ours(name="sgd", weight_decay=0.5), [0.0], parameters), [0, -0.05, 0])


def test_clipping_betas_and_a_final_rate_are_optaxs():
    settings = {"name": "adamw", "weight_decay": 0.3, "betas": (0.8, 0.9), "clip": 0.5}
    schedule = optax.cosine_decay_schedule(0.1, 4, alpha=0.1)
    reference = optax.chain(optax.clip_by_global_norm(0.5), optax.adamw(schedule, 0.8, 0.9, weight_decay=0.3))
    gradients, parameters = [1.0, -0.3, 0.02, 4.0, 1.0], {"a": jnp.ones((1, 1)), "b": jnp.ones((1, 1))}
    found = updates(ours(4, schedule="cosine", final_rate=0.1, **settings), gradients, parameters)
    np.testing.assert_allclose(found, updates(reference, gradients, parameters), rtol=1e-5)
