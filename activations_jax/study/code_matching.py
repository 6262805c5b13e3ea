"""Whether a user's code is what a folder was trained with, by a fingerprint of either format."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from activations_jax.functions import Activation
from activations_jax.models.build import ModelName
from activations_jax.models.initializers import Initializer
from activations_jax.models.seeds import fixed_streams
from activations_jax.study import fingerprints
from activations_jax.study.identity import same_code
from activations_jax.study.record import Fingerprint


def is_same_function(stored: Fingerprint, activation: Activation) -> bool:
    if not stored.is_old:
        return same_code(stored, fingerprints.of_activation(activation))
    if not stored.samples:  # which format 1 also left out where a file named a catalogue function
        return not activation.definition.from_user or ".py:" in activation.spec

    def sample(x: jax.Array) -> list[jax.Array]:
        moved = {name: jnp.float32(learn.start) + 0.37 for name, learn in activation.learned.items()}
        y, pull_back = jax.vjp(lambda x, learned: activation(x, **learned), x, moved)
        return [y, *jax.tree.leaves(pull_back(jnp.cos(y))), *([activation(x)] if moved else [])]

    x = np.sinh(np.linspace(-7, 7, 200) + 0.0123).astype(np.float32).reshape(20, 10)
    return same_code(stored, _in_format_1([jax.jit(sample)(x), fingerprints.learning(activation)]))


def is_same_model(stored: Fingerprint, name: ModelName, one_input: np.ndarray, outputs: int) -> bool:
    if not stored.is_old:
        return same_code(stored, fingerprints.of_model(name, one_input, outputs))
    model, random = fingerprints.probed_model(name, outputs), np.random.default_rng(0)
    initializer = Initializer(model, one_input, "lecun")
    variables = initializer(0)
    parameters = flatten_dict(variables["params"])
    drawn = {(*site.path, "kernel"): site.shape for site in initializer.wiring.sites if not site.own_start}
    for path, shape in drawn.items():  # format 1 counted a scan's axis in the fan-in
        parameters[path] = parameters[path] * math.sqrt(math.prod(shape) / parameters[path].size)
    variables["params"] = unflatten_dict(parameters)
    starts = [[leaf.size, np.abs(leaf).mean()] for leaf in jax.tree.leaves(variables)]
    moved = jax.tree.map(
        lambda x: x + 0.02 * random.standard_normal(x.shape, np.float32), variables["params"]
    )

    def sample(variables: dict[str, Any], x: jax.Array) -> Any:
        trained, changed = model.apply(variables, x, True, mutable=True, rngs=fixed_streams())
        results = [trained, model.apply(variables, x, False), changed.get("batch_stats", {})]
        return jax.tree.map(lambda y: jnp.abs(y).reshape(len(y), -1).mean(-1)[:8], results)

    with jax.default_matmul_precision("highest"):
        x = random.standard_normal((8, *one_input.shape[1:]), np.float32)
        return same_code(stored, _in_format_1([starts, jax.jit(sample)({**variables, "params": moved}, x)]))


def _in_format_1(tree: Any) -> Fingerprint:
    values = np.concatenate([np.ravel(leaf).astype(np.float32) for leaf in jax.tree.leaves(tree)])
    return Fingerprint(tuple(np.nan_to_num(values, nan=-1.2345e30).tolist()), 1)
