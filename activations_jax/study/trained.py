"""A finished run's model, ready to predict."""

import dataclasses
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import flax.linen as nn
import jax
import numpy as np
import pandas as pd
from flax.traverse_util import unflatten_dict

from activations_jax.errors import UsageError
from activations_jax.functions import Activation, get
from activations_jax.models.build import BUILT_IN, STUDIED, ModelName, build_model
from activations_jax.models.initializers import Variables
from activations_jax.study.code_matching import is_same_function, is_same_model
from activations_jax.study.storage import read_arrays
from activations_jax.study.trials import RunKey, best_trial, is_at, trials_in
from activations_jax.study.workfolder import WorkFolder
from activations_jax.tasks import Predictor, kind_of
from activations_jax.training.step import as_function

BATCH = 128


@dataclass(frozen=True, eq=False)
class TrainedModel:
    module: nn.Module
    variables: Variables = dataclasses.field(repr=False)
    predictor: Predictor = dataclasses.field(repr=False)
    precision: str

    def predict(self, raw: Any, **options: Any) -> Any:
        """Your own labels or units, for inputs as your data had them: an array, a table or image files.

        For text it continues a prompt, and takes `length`, `temperature` and `seed`. For an equation it is u.
        """
        return self.predictor.predict(self._runner(), raw, **options)

    def outputs(self, raw: Any) -> np.ndarray:
        """A score per class or token (logits, under cross-entropy), or the standardised targets."""
        return self.predictor.outputs(self._runner(), raw)

    def _runner(self) -> Callable[[np.ndarray], np.ndarray]:
        variables = jax.device_put(self.variables)

        def run(inputs: np.ndarray) -> np.ndarray:
            size = min(BATCH, 1 << (len(inputs) - 1).bit_length())  # few sizes, so few compilations
            batches = np.resize(inputs, (math.ceil(len(inputs) / size), size, *inputs.shape[1:]))
            return np.concatenate([self._apply(variables, batch) for batch in batches])[: len(inputs)]

        return run

    @functools.cached_property
    def _apply(self) -> Any:
        return jax.jit(lambda v, x: self.predictor.on_device(as_function(self.module, self.precision, v), x))


def find_run(
    folder: WorkFolder,
    runs: pd.DataFrame,
    spec: str,
    rate: float | None,
    seed: int | None,
    scale: float | None,
) -> RunKey:
    """What is not given is the chosen trial's, or else the best on validation, and the first seed."""
    runs, given = runs[runs["activation"] == spec], {"learning_rate": rate, "init_scale": scale}
    given = {name: value for name, value in given.items() if value is not None}
    for name, value in given.items():
        runs = runs[runs[name] == value]
    if runs.empty:
        where = "".join(f" at the {name} {value}" for name, value in given.items())
        raise UsageError(f"No run of {spec}{where} has finished in {folder.path}.")
    trial = folder.record.chosen(spec)
    if trial is None or trial not in trials_in(runs):
        trial = best_trial(runs, folder.record.metric)
    first = runs["seed"][is_at(runs, trial)].min()
    return RunKey(spec, trial.learning_rate, int(first if seed is None else seed), trial.init_scale)


def load_model(
    folder: WorkFolder, key: RunKey, own: dict[str, Activation], module: ModelName | None
) -> TrainedModel:
    """`own` holds the caller's functions by spec; any other spec in the folder is read afresh."""
    record, config = folder.record, folder.record.config
    if not folder.weights_file(key).exists():
        raise UsageError(
            f"{key.activation} at rate {key.learning_rate:g} and start scale {key.init_scale:g} with seed "
            f"{key.seed} has no weights: it diverged or has not run."
        )

    def function(spec: Any) -> Any:
        if spec not in record.fingerprints:
            return STUDIED  # or the spec of layers that this model does not have
        if record.fingerprints[spec].samples and spec not in own and ".py:" not in spec:
            raise UsageError(
                f"{spec} was defined in Python. Pass it, as model(activation) or in functions=[...]."
            )
        activation = own.get(spec) or get(spec)
        _require_unchanged(spec, is_same_function(record.fingerprints[spec], activation))
        return activation

    name, data = module or config.model.name, record.data
    one_input = np.zeros((1, *data.input_shape), data.input_dtype)
    if isinstance(name, str) and name not in BUILT_IN and ".py:" not in name:
        raise UsageError(f"{name} was defined in Python. Pass the class, as model(..., module={name}).")
    if name not in BUILT_IN:
        _require_unchanged(name, is_same_model(record.model_fingerprint, name, one_input, data.outputs))
    settings = dataclasses.replace(
        config.model,
        name=name,
        conv_activation=tuple(map(function, config.model.conv_activation)),
        dense_activation=tuple(map(function, config.model.dense_activation)),
    )
    sizes = record.activations[key.activation].sizes
    return TrainedModel(
        build_model(settings, function(key.activation), data.input_shape, data.outputs, sizes),
        unflatten_dict(read_arrays(folder.weights_file(key)), sep="/"),
        kind_of(config.data.name).predictor(data.preprocessing, function(config.train.output_activation)),
        config.train.precision,
    )


def _require_unchanged(code: Any, same: bool) -> None:
    if not same:
        name = getattr(code, "__name__", code)
        raise UsageError(f"{name} is not what this run was trained with. Pass the one that was.")
