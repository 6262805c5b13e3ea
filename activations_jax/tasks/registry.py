"""Which kind of task each `data.name` is."""

from collections.abc import Callable, Mapping
from typing import Any

from activations_jax import data
from activations_jax.functions import Activation
from activations_jax.tasks.classification import Classification
from activations_jax.tasks.recipe import TrainSettings
from activations_jax.tasks.regression import Regression
from activations_jax.tasks.supervised import Readout
from activations_jax.tasks.task import Task, TaskKind

BY_DATA_NAME: dict[str, TaskKind] = {}  # any other name is that of a data set


def kind_of(data_name: str) -> TaskKind:
    return BY_DATA_NAME.get(data_name, TaskKind(_load_supervised, _readout))


def _load_supervised(
    settings: data.DataSettings, train: TrainSettings, takes_indices: Callable[[tuple[int, ...], int], bool]
) -> Task:
    dataset = data.load(settings)
    coding = dataset.preprocessing
    may_be_tokens = len(coding.input_shape) == 1 and not coding.columns and not coding.integers
    if may_be_tokens and takes_indices(coding.input_shape, dataset.outputs):
        dataset = data.load(settings, keep_integers=True)
    return (Classification if dataset.preprocessing.classes else Regression)(dataset, settings, train)


def _readout(saved: Mapping[str, Any], output_activation: Activation) -> Readout:
    return Readout(data.Preprocessing.from_json(dict(saved)), output_activation)
