"""The interface between what is learned and everything that trains, stores and reports it."""

import abc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import numpy as np

from activations_jax.data import DataSettings
from activations_jax.functions import Activation
from activations_jax.tasks.metrics import Metric
from activations_jax.tasks.recipe import TrainSettings

SPLITS = ("train", "validation", "test")

Model = Callable[[jax.Array], jax.Array]  # from a batch of inputs to its outputs, in float32


class Scored(NamedTuple):
    """An entry per example on the last axis."""

    losses: Any
    scores: Any


@dataclass(eq=False, kw_only=True)
class Task(abc.ABC):
    """An *example* here is whatever picks one out: a row's number, a window's start, a point.

    The methods that take a `model` run on a device, with its share of the examples and its copy of `data`.
    """

    name: str
    metric: Metric
    one_input: np.ndarray  # a batch of one, as the model takes it
    outputs: int
    batch_size: int
    steps_per_epoch: int
    data: Any = ()  # a tree of arrays
    checksum: str = ""  # of whatever the config does not pin down
    notes: tuple[str, ...] = ()  # for the report
    decided: Mapping[str, Any] = field(default_factory=dict)  # by dotted key, what `auto` turned out to mean
    saved: Mapping[str, Any] = field(default_factory=dict)  # as JSON, what its `Predictor` is made from
    test_groups: np.ndarray | None = None  # equal for test examples that are not independent of each other
    picture: np.ndarray | None = None  # (height, width, 3) in [0, 1]: what `paint` should come to

    @abc.abstractmethod
    def batches(self, seed: int, epoch: int) -> np.ndarray:
        """The examples of each step of an epoch, as (steps, batch, ...). Nothing else may affect them."""

    def loss(self, model: Model, data: Any, examples: jax.Array, bits: jax.Array) -> jax.Array:
        """What a step descends. `bits` has a fresh random uint32 for each example."""
        return self.score(model, data, examples).losses.mean()

    @abc.abstractmethod
    def examples(self, split: str) -> np.ndarray:
        """Those on which a split is scored."""

    @abc.abstractmethod
    def score(self, model: Model, data: Any, examples: jax.Array) -> Scored:
        """Each example's loss, and what it adds to the metric."""

    @abc.abstractmethod
    def score_constant(self, split: str) -> Scored:
        """The same for the best prediction that ignores the input."""

    def in_users_units(self, scores: np.ndarray) -> np.ndarray:
        """Scores as they are kept, from the float32 ones that a device can hold."""
        return scores

    def classes(self, split: str) -> np.ndarray | None:
        """The class of each example, for a balanced metric."""
        return None

    def paint(self, model: Model) -> jax.Array:
        """The model's version of `picture`, if there is one."""
        raise NotImplementedError

    @property
    def output_shape(self) -> tuple[int, ...]:
        """Of what the model must return for one input."""
        return (self.outputs,)

    def measure(self, split: str, scored: Scored) -> dict[str, Any]:
        """The split's columns of runs.csv."""
        score = self.metric.of(self.in_users_units(scored.scores), self.classes(split))
        return {f"{split}_loss": scored.losses.mean(-1, dtype=float), f"{split}_{self.metric.name}": score}


class Predictor:
    """The way from a user's values through a trained model and back. This one changes nothing."""

    def encode(self, raw: Any) -> np.ndarray:
        return np.asarray(raw)

    def predict(self, model: Model, encoded: jax.Array) -> jax.Array:
        return model(encoded)

    def decode(self, predictions: np.ndarray) -> np.ndarray:
        return predictions


class TaskKind(NamedTuple):
    """`load` is also told how to find out whether the model takes inputs of a shape as indices."""

    load: Callable[[DataSettings, TrainSettings, Callable[[tuple[int, ...], int], bool]], Task]
    predictor: Callable[[Mapping[str, Any], Activation], Predictor] = lambda saved, output: Predictor()
