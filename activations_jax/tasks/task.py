"""The interface between what is learned and everything that trains, stores and reports it."""

import abc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from activations_jax.data import DataSettings
from activations_jax.functions import Activation
from activations_jax.tasks.metrics import Metric
from activations_jax.tasks.recipe import TrainSettings

SPLITS = ("train", "validation", "test")

Model = Callable[[jax.Array], jax.Array]  # from a batch of inputs to its outputs, in float32
Run = Callable[[Any], Any]  # the same from and to NumPy, through a `Predictor`'s `on_device`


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
    data: Any = ()  # a tree of arrays, which may be mapped files
    checksum: str = ""  # of whatever the config does not pin down
    notes: tuple[str, ...] = ()  # for the report
    decided: Mapping[str, Any] = field(default_factory=dict)  # by dotted key, what `auto` turned out to mean
    saved: Mapping[str, Any] = field(default_factory=dict)  # as JSON, what its `Predictor` is made from
    test_groups: np.ndarray | None = None  # equal for test examples that are not independent of each other
    exhibits: Mapping[str, np.ndarray] = field(default_factory=dict)  # shown beside each run's `exhibit`
    # Where no example affects another and none is random, the fewest that are worth a gradient of their own.
    piece_size: int | None = None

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

    def excerpt(self, examples: np.ndarray) -> tuple[Any, np.ndarray]:
        """The part of `data` that these examples need, and the same examples as they lie in that part.

        It keeps the types of `data`, or XLA may fuse the step differently and change its last bits.
        """
        return self.data, examples

    def in_users_units(self, scores: np.ndarray) -> np.ndarray:
        """Scores as they are kept, from the float32 ones that a device can hold."""
        return scores

    def classes(self, split: str) -> np.ndarray | None:
        """The class of each example, for a balanced metric."""
        return None

    def probe(self, model: Model, data: Any, examples: jax.Array) -> jax.Array:
        """The number whose gradients the diagnostics measure, in the first plain call of the model."""
        return self.score(model, data, examples).losses.mean()

    def exhibit(self, model: Model) -> dict[str, np.ndarray]:
        """On the host: what the report shows of a trained model, as a `picture`, `field` or `sample`."""
        return {}

    def vet(self, model: Model) -> None:
        """On the host: refuse a model that cannot serve. It is in training mode, at random weights."""
        return

    def objection(self, activation: Activation) -> str | None:
        """Why the activation cannot suit this task, as the rest of a sentence that starts with its name."""
        return None

    def sample_code(self) -> Any:
        """Arrays that change when the user's part of the task does. It is called in float64."""
        return ()

    def scores_of_constant(self, constant: np.ndarray) -> dict[str, Scored]:
        """By split, for a model that has these outputs everywhere."""

        def model(x: jax.Array) -> jax.Array:
            return jnp.broadcast_to(constant, (len(x), *self.output_shape))

        @jax.jit
        def score(data: Any, examples: jax.Array) -> Scored:
            return jax.lax.map(lambda example: self.score(model, data, example[None]), examples)

        return {split: Scored(*map(np.ravel, score(*self.excerpt(self.examples(split))))) for split in SPLITS}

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

    def on_device(self, model: Model, inputs: jax.Array, /) -> jax.Array:
        return model(inputs)

    def outputs(self, run: Run, raw: Any, /) -> np.ndarray:
        return run(np.asarray(raw))

    def predict(self, run: Run, raw: Any, /) -> Any:
        return self.outputs(run, raw)


class TaskKind(NamedTuple):
    """`load` is also told how to find out whether the model takes inputs of a shape as indices."""

    load: Callable[[DataSettings, TrainSettings, Callable[[tuple[int, ...], int], bool]], Task]
    predictor: Callable[[Mapping[str, Any], Activation], Predictor] = lambda saved, output: Predictor()
    idle_keys: tuple[str, ...] = ()  # the config keys that it has no use for
