"""Which kind of task each `data.name` is."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from activations_jax import data
from activations_jax.data.bundled_equations import EQUATIONS
from activations_jax.data.equations import Equation
from activations_jax.data.readers import DATA_SETS
from activations_jax.errors import unknown
from activations_jax.functions import Activation
from activations_jax.tasks.classification import Classification
from activations_jax.tasks.next_token import NextToken, Writer
from activations_jax.tasks.recipe import TrainSettings
from activations_jax.tasks.regression import Regression
from activations_jax.tasks.solution import Field, Solution
from activations_jax.tasks.supervised import Readout
from activations_jax.tasks.task import Task, TaskKind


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


def _data_keys_but(*used: str) -> tuple[str, ...]:
    return tuple(f"data.{key.name}" for key in dataclasses.fields(data.DataSettings) if key.name not in used)


SUPERVISED = TaskKind(_load_supervised, _readout, ("data.context", "train.steps_per_epoch"))
TEXT = TaskKind(
    lambda settings, train, _: NextToken(settings, train),
    lambda saved, _: Writer(**saved),
    (*_data_keys_but("name", "path", "context", "train_size", "validation_size"), "train.output_activation"),
)
EQUATION = TaskKind(
    lambda settings, train, _: Solution(settings, train),
    lambda saved, _: Field(**saved),
    (*_data_keys_but("name"), "train.loss", "train.output_activation"),
)
BY_DATA_NAME = {
    **dict.fromkeys((*DATA_SETS, "tfds:NAME"), SUPERVISED),
    **dict.fromkeys(("shakespeare", "text"), TEXT),
    **dict.fromkeys((*EQUATIONS, "FILE.py:name"), EQUATION),
}


def kind_of(data_name: str | Equation) -> TaskKind:
    name = str(data_name)
    if name.startswith("tfds:"):
        return SUPERVISED
    if ".py" in name.lower() or name == Equation.NAME:
        return EQUATION
    if name not in BY_DATA_NAME:
        raise unknown("data.name", name, BY_DATA_NAME)
    return BY_DATA_NAME[name]
