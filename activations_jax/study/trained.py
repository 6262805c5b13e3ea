"""A finished run's model, ready to predict."""

import dataclasses
import functools
import math
from dataclasses import dataclass
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from flax.traverse_util import unflatten_dict

from activations_jax.data import Preprocessing
from activations_jax.errors import UsageError
from activations_jax.functions import Activation, get
from activations_jax.models.build import BUILT_IN, STUDIED, ModelName, build_model, users_class
from activations_jax.models.initializers import Variables
from activations_jax.study import fingerprints
from activations_jax.study.config import resolve
from activations_jax.study.keys import RunKey
from activations_jax.study.results import Results, read_arrays, same_fingerprint
from activations_jax.study.workfolder import weights_path
from activations_jax.training.loop import predict
from activations_jax.training.objective import Objective

BATCH = 128


@dataclass(frozen=True, eq=False)
class TrainedModel:
    module: nn.Module
    variables: Variables = dataclasses.field(repr=False)
    objective: Objective = dataclasses.field(repr=False)
    precision: str

    def predict(self, raw: Any) -> np.ndarray:
        """Your own labels or units, for inputs as your data had them: an array, a table or image files."""
        return self.objective.preprocessing.decode(self.outputs(raw))

    def outputs(self, raw: Any) -> np.ndarray:
        """A score per class (logits, under cross-entropy), or the standardised targets."""
        inputs = self.objective.preprocessing.encode(raw)
        size = min(BATCH, 1 << (len(inputs) - 1).bit_length())  # few sizes, so few compilations
        batches = np.resize(inputs, (math.ceil(len(inputs) / size), size, *inputs.shape[1:]))
        variables = jax.device_put(self.variables)
        return np.concatenate([self._apply(variables, batch) for batch in batches])[: len(inputs)]

    @functools.cached_property
    def _apply(self) -> Any:
        return jax.jit(
            lambda v, x: predict(self.module, self.objective, self.precision, v, x, False, mutable=[])[0]
        )


def load_model(
    results: Results, key: RunKey, own: dict[str, Activation], model: ModelName | None
) -> TrainedModel:
    """`own` holds the caller's functions by spec; any other spec in the folder is read afresh."""
    info, config = results.info, results.info["config"]
    if not weights_path(results.workdir, key).exists():
        raise UsageError(
            f"{key[0]} at rate {key[1]:g} with seed {key[2]} has no weights: it diverged or has not run."
        )

    def unchanged(name: str, now: list[float]) -> None:
        if not same_fingerprint(info["fingerprints"].get(name, []), now):
            raise UsageError(f"{name} is not what this run was trained with. Pass the one that was.")

    def function(spec: str) -> Any:
        if spec not in info["fingerprints"]:
            return STUDIED  # or the spec of layers that this model does not have
        if info["fingerprints"][spec] and spec not in own and ".py:" not in spec:
            raise UsageError(
                f"{spec} was defined in Python. Pass it, as model(activation) or in functions=[...]."
            )
        activation = own.get(spec) or get(spec)
        unchanged(spec, fingerprints.of_activation(activation))
        return activation

    name = model or config["model"]["name"]
    if isinstance(name, str) and name not in BUILT_IN and ".py:" not in name:
        raise UsageError(f"{name} was defined in Python. Pass the class, as model(..., module={name}).")
    layers = {
        key: list(map(function, config["model"][key])) for key in ("conv_activation", "dense_activation")
    }
    settings = resolve({"model": {**config["model"], **layers, "name": name}}).model
    preprocessing = Preprocessing.from_json(info["data"]["preprocessing"])
    shape, outputs = preprocessing.input_shape, len(preprocessing.classes or preprocessing.target_mean)
    if name not in BUILT_IN:
        unchanged(users_class(name).__name__, fingerprints.of_model(users_class(name), shape, outputs))
    train = config["train"]
    return TrainedModel(
        build_model(settings, function(key[0]), shape, outputs),
        unflatten_dict(read_arrays(weights_path(results.workdir, key), ()), sep="/"),
        Objective(train["loss"], train["metric"], function(train["output_activation"]), preprocessing),
        train["precision"],
    )
