"""Learning an equation's solution from its residual and its conditions."""

import functools
import hashlib
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from activations_jax.analysis.smoothness import lack_of_smoothness
from activations_jax.data import DataSettings
from activations_jax.data.bundled_equations import EQUATIONS
from activations_jax.data.equations import Equation
from activations_jax.errors import UsageError
from activations_jax.functions import Activation, load_from_file, split_arguments
from activations_jax.functions.activation import in_both_modes
from activations_jax.models.activation_layer import Layer
from activations_jax.tasks.equation_probes import order_of, samples_of
from activations_jax.tasks.losses import best_constant
from activations_jax.tasks.metrics import METRICS
from activations_jax.tasks.recipe import TrainSettings
from activations_jax.tasks.task import SPLITS, Model, Predictor, Run, Scored, Task

POINTS = 10_000  # on which each split is scored
PICTURE_SIDE = 192
STRIDE = 4  # in training, one point in so many also tries the conditions, which lie on edges and need fewer


@dataclass(frozen=True)
class Field(Predictor):
    """The network as a function of the coordinates, which it sees scaled to [−1, 1]."""

    names: Sequence[str]
    ranges: Sequence[Sequence[float]]

    def on_device(self, model: Model, points: jax.Array) -> jax.Array:
        low, high = np.array(self.ranges, np.float32).T[:, None]
        with in_both_modes(), nn.intercept_methods(_without_randomness):
            return model((points - (low + high) / 2) * (2 / (high - low)))[:, 0]

    def outputs(self, run: Run, points: Any) -> np.ndarray:
        """u, for an array with the coordinates on its last axis, or for a table or dict of them by name."""
        if isinstance(points, Mapping | pd.DataFrame) and all(name in points for name in self.names):
            points = np.stack(np.broadcast_arrays(*(points[name] for name in self.names)), axis=-1)
        points = np.asarray(points)
        if len(self.names) == 1 and points.shape[1:][-1:] != (1,):
            points = points[..., None]
        if points.shape[-1:] != (len(self.names),) or points.dtype.kind not in "iuf" or not points.size:
            raise UsageError(
                f"Give points as numbers: rows of ({', '.join(self.names)}), or a dict of those."
            )
        return run(points.reshape(-1, len(self.names)).astype(np.float32)).reshape(points.shape[:-1])


class Solution(Task):
    """In training an example is a fresh point. In scoring it is a row of `data`, which has fixed ones."""

    def __init__(self, settings: DataSettings, train: TrainSettings):
        name, self.equation = _named(settings.name)
        equation, batch_size = self.equation, train.drawn_batch("an equation")
        suitable = ["relative_l2", "loss"] if equation.solution else ["loss"]
        metric = train.chosen(
            "metric", suitable, "an equation" + " with no solution" * (not equation.solution)
        )
        self.field = Field(list(map(str, equation.domain)), equation.ranges.tolist())
        points = self._draw(np.random.default_rng(0), len(SPLITS) * POINTS)
        data = {"points": points}
        exhibits = {"field_names": np.array(self.field.names), "field_ranges": equation.ranges}
        if equation.solution:
            data |= _with_sizes(equation.solved(points))
            exhibits["field"] = equation.solved(self._grid.reshape(-1, points.shape[1])).reshape(
                self._grid.shape[:-1]
            )
        note = (
            f"Each step draws {batch_size:,} new points, and each split is scored on {POINTS:,} fixed ones. "
            "The loss is the residual's mean square, plus that of each condition."
        )
        super().__init__(
            name=name,
            metric=METRICS[metric],
            one_input=np.zeros_like(points[:1]),
            outputs=1,
            batch_size=batch_size,
            steps_per_epoch=train.steps_per_epoch,
            data=data,
            checksum=hashlib.sha256(repr(self.field).encode()).hexdigest(),
            notes=(note,),
            decided={"train.metric": metric},
            saved=vars(self.field),
            exhibits=exhibits,
            piece_size=256,
        )

    def batches(self, seed: int, epoch: int) -> np.ndarray:
        """Each point comes with its weight in the conditions, which holds however devices share a batch."""
        points = self._draw(np.random.default_rng([seed, epoch, 1]), self.steps_per_epoch, self.batch_size)
        weights = np.zeros_like(points[..., :1])
        weights[:, ::STRIDE] = self.batch_size / math.ceil(self.batch_size / STRIDE)
        return np.concatenate([points, weights], axis=-1)

    def loss(self, model: Model, data: Any, examples: jax.Array, bits: jax.Array) -> jax.Array:
        points, weights = examples[:, :-1], examples[:, -1]
        tried = weights[:STRIDE].argmax() + np.arange(0, len(points), STRIDE)
        conditions = sum(self._squares(model, points.at[tried].get(mode="clip"))[1:])
        weighted = (conditions * weights.at[tried].get(mode="fill", fill_value=0)).sum() / len(points)
        return self._squares(model, points)[0].mean() + weighted

    def examples(self, split: str) -> np.ndarray:
        return SPLITS.index(split) * POINTS + np.arange(POINTS, dtype=np.int32)

    def score(self, model: Model, data: Any, examples: jax.Array) -> Scored:
        points = data["points"][examples]
        losses = sum(self._squares(model, points))
        if self.metric.name == "loss":
            return Scored(losses, losses)
        errors = self.field.on_device(model, points) - data["solution"][examples]
        return Scored(losses, (errors / data["size"][examples]) ** 2)

    def probe(self, model: Model, data: Any, examples: jax.Array) -> jax.Array:
        """The loss reaches the network only inside derivatives, so gradients are those of u itself."""
        return self.field.on_device(model, data["points"][examples]).mean()

    def score_constant(self, split: str) -> Scored:
        return self._constant_scores[split]

    def exhibit(self, model: Model) -> dict[str, np.ndarray]:
        return {"field": self.field.outputs(lambda x: np.asarray(self.field.on_device(model, x)), self._grid)}

    def sample_code(self) -> Any:
        return () if self.equation in EQUATIONS.values() else samples_of(self.equation, self.data["points"])

    def vet(self, model: Model) -> None:
        alone, among_others = (
            self.field.on_device(model, self.data["points"][first:][:8]) for first in (4, 0)
        )
        if (np.abs(alone[:4] - among_others[4:]) > 1e-3 * np.abs(alone).max()).any():
            raise UsageError(
                "An equation needs a network whose output depends on the point alone. Use no batch norm and "
                "no dropout."
            )

    def objection(self, activation: Activation) -> str | None:
        lack = self._order and lack_of_smoothness(activation, self._order)
        return f"cannot suit an equation of order {self._order}, as {lack}" if lack else None

    def _squares(self, model: Model, points: jax.Array) -> list[jax.Array]:
        """Of the residual and of each condition. XLA drops whichever are not used."""
        network = functools.partial(self.field.on_device, model)
        return jax.vmap(lambda point: [error**2 for error in self.equation.errors(network, point)])(points)

    @functools.cached_property
    def _order(self) -> int:
        return order_of(self.equation, self.data["points"][:64])

    @functools.cached_property
    def _constant_scores(self) -> dict[str, Scored]:
        def loss_of(constant: jax.Array) -> jax.Array:
            squares = self._squares(lambda x: constant[None] + 0 * x[:, :1], self.data["points"][:POINTS])
            return jnp.mean(sum(squares))

        if self.metric.name == "loss":
            first = best_constant(loss_of, np.float32([0.5]))
        else:
            first = self.data["solution"][:POINTS].mean(keepdims=True)
        for constant in (first, np.float32([1])):
            scores = self.scores_of_constant(constant)
            if np.isfinite(list(scores.values())).all():
                return scores
        raise UsageError("The residual or a condition is not finite in the domain, even for a constant u.")

    @functools.cached_property
    def _grid(self) -> np.ndarray:
        """Points over the first two coordinates. Any others are at the middle of their ranges."""
        ranges = self.equation.ranges
        side = PICTURE_SIDE if len(ranges) > 1 else 4 * PICTURE_SIDE
        axes = np.meshgrid(*(np.linspace(low, high, side) for low, high in ranges[:2]))
        return np.stack(np.broadcast_arrays(*axes, *ranges[2:].mean(axis=1)), axis=-1)

    def _draw(self, random: np.random.Generator, *shape: int) -> np.ndarray:
        low, high = self.equation.ranges.T.astype(np.float32)
        return low + (high - low) * random.random((*shape, len(low)), np.float32)


def _named(given: str | Equation) -> tuple[str, Equation]:
    if isinstance(given, Equation):
        return str(given), given
    if given in EQUATIONS:
        return given, EQUATIONS[given]
    reference, arguments = split_arguments(given)
    equation = load_from_file(reference)
    try:
        equation = equation(**arguments) if callable(equation) or arguments else equation  # type: ignore[operator]
    except TypeError as error:
        raise UsageError(f"data.name is {given}, which cannot be called so: {error}.") from error
    if not isinstance(equation, Equation):
        raise UsageError(f"data.name is {given}, which is not an aj.Equation or a function that returns one.")
    return given.partition(".py:")[2], equation


def _with_sizes(solution: np.ndarray) -> dict[str, np.ndarray]:
    """The solution, and at each point its root mean square over that point's split."""
    sizes = np.sqrt((solution.reshape(len(SPLITS), -1) ** 2).mean(axis=1))
    if not np.isfinite(sizes).all() or not sizes.all():
        raise UsageError("The solution must be finite in the domain, and not zero everywhere.")
    return {"solution": np.float32(solution), "size": np.float32(sizes.repeat(POINTS))}


def _without_randomness(call: Callable, args: Sequence, kwargs: dict, context: Any) -> Any:
    """A random activation takes its form for evaluation, since u must be one function."""
    if context.method_name == "__call__" and isinstance(context.module, Layer):
        return call(*args[:1], **kwargs | {"train": False})
    return call(*args, **kwargs)
