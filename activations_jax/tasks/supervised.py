"""Learning a data set's targets from its inputs: what labels and amounts have in common."""

import abc
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from activations_jax.data import Dataset, DataSettings, Preprocessing, Split
from activations_jax.data.augment import flip_and_crop
from activations_jax.data.rows import end_to_end
from activations_jax.errors import UsageError
from activations_jax.functions import Activation, get, identity
from activations_jax.tasks.losses import OwnLoss, best_constant, sampled
from activations_jax.tasks.metrics import METRICS
from activations_jax.tasks.recipe import TrainSettings
from activations_jax.tasks.task import SPLITS, Model, Predictor, Run, Scored, Task


@dataclass(frozen=True)
class Readout(Predictor):
    """Predictions are a score per class, or targets standardised by the training split."""

    preprocessing: Preprocessing
    output_activation: Activation

    def on_device(self, model: Model, encoded: jax.Array) -> jax.Array:
        outputs = model(self.preprocessing.normalize(encoded))
        if self.output_activation == identity:
            return outputs
        # The activation's range is meant in the user's units: a sigmoid keeps predictions within (0, 1).
        outputs = self.output_activation(outputs)
        return outputs if self.preprocessing.classes else self.standardise(outputs)

    def outputs(self, run: Run, raw: Any) -> np.ndarray:
        return run(self.preprocessing.encode(raw))

    def predict(self, run: Run, raw: Any) -> np.ndarray:
        return self.preprocessing.decode(self.outputs(run, raw))

    def standardise(self, values: Any) -> jax.Array:
        mean = np.array([self.preprocessing.target_mean], np.float32)
        return (values - mean) / np.array([self.preprocessing.target_scale], np.float32)


class Supervised(Task):
    """An example is a row of `data`, which has the splits end to end."""

    def __init__(self, dataset: Dataset, settings: DataSettings, train: TrainSettings):
        self.dataset, self.augment = dataset, settings.augment
        self.own_loss = OwnLoss.of(train.loss)
        self.loss_name = "" if self.own_loss else train.chosen("loss", self.suitable_losses(), dataset.task)
        metric = train.chosen("metric", self.suitable_metrics(), dataset.task)
        self.readout = Readout(dataset.preprocessing, get(train.output_activation))
        shape, rows = dataset.preprocessing.input_shape, len(dataset.train.targets)
        batch_size = train.batch_size or rows
        if self.readout.output_activation != identity and self.loss_name.endswith("cross_entropy"):
            raise UsageError(
                f"{self.loss_name} applies its own output function. Set train.loss=squared_error to use "
                f"train.output_activation={self.readout.output_activation.spec}."
            )
        if batch_size > rows:
            raise UsageError(
                f"train.batch_size is {batch_size}, but the training split has {rows} examples. "
                "Lower it, or set it to 0 for the full batch."
            )
        if self.augment and len(shape) != 3:
            raise UsageError("data.augment flips and crops images, and this data has none. Set it to False.")
        splits = [getattr(dataset, name) for name in SPLITS]
        super().__init__(
            name=PureWindowsPath(settings.path_text).name if settings.name == "file" else str(settings.name),
            metric=METRICS[metric],
            one_input=np.zeros((1, *shape), dataset.preprocessing.input_dtype),
            outputs=dataset.outputs,
            batch_size=batch_size,
            steps_per_epoch=rows // batch_size,  # the rest wait for another epoch's shuffle
            data=jax.tree.map(lambda *parts: end_to_end(parts), *splits),
            checksum=dataset.checksum,
            notes=dataset.notes,
            decided={
                "data.task": dataset.task,
                "train.loss": self.loss_name or train.loss,
                "train.metric": metric,
            },
            saved=dataset.preprocessing.to_json(),
            test_groups=dataset.test_groups,
            exhibits={"picture": dataset.picture.pixels} if dataset.picture else {},
        )

    @abc.abstractmethod
    def suitable_losses(self) -> Sequence[str]:
        """The first is the default."""

    @abc.abstractmethod
    def suitable_metrics(self) -> Sequence[str]:
        """The first is the default."""

    @abc.abstractmethod
    def judge(self, predictions: jax.Array, targets: jax.Array) -> Scored: ...

    @abc.abstractmethod
    def constant(self) -> np.ndarray:
        """The best prediction that ignores the input. For a loss with no closed form, a first guess."""

    def batches(self, seed: int, epoch: int) -> np.ndarray:
        order = np.random.default_rng([seed, epoch]).permutation(self.examples("train"))
        return order[: self.steps_per_epoch * self.batch_size].reshape(-1, self.batch_size)

    def loss(self, model: Model, data: Split, examples: jax.Array, bits: jax.Array) -> jax.Array:
        inputs, targets = _take(data, examples)
        if self.augment:
            inputs = flip_and_crop(inputs, bits)
        return self.judge(self.readout.on_device(model, inputs), targets).losses.mean()

    def examples(self, split: str) -> np.ndarray:
        return self._rows[split]

    def score(self, model: Model, data: Split, examples: jax.Array) -> Scored:
        inputs, targets = _take(data, examples)
        return self.judge(self.readout.on_device(model, inputs), targets)

    def excerpt(self, examples: np.ndarray) -> tuple[Split, np.ndarray]:
        rows = examples.ravel()
        places = np.arange(len(rows), dtype=np.int32).reshape(examples.shape)
        return Split(self.data.inputs[rows], self.data.targets[rows]), places

    def score_constant(self, split: str) -> Scored:
        return Scored(*(values[self.examples(split)] for values in self._constant_scores))

    def sample_code(self) -> Any:
        if not self.own_loss:
            return ()
        targets = jnp.asarray(self.data.targets[np.resize(self.examples("train"), 1024)])
        return sampled(lambda predictions: self.judge(predictions, targets).losses, (1024, self.outputs))

    @functools.cached_property
    def _constant_scores(self) -> Scored:
        def judge(constant: Any, targets: Any) -> Scored:
            # A few at a time, since examples × classes may be more than the memory holds.
            each = jax.lax.map(lambda y: self.judge(constant[None], y[None]), targets, batch_size=1024)
            return Scored(*map(jnp.ravel, each))

        constant, targets = self.constant(), self.dataset.train.targets
        if self.metric.name == "loss" and self.loss_name in ("", "huber"):  # which have no closed form
            constant = best_constant(lambda constant: judge(constant, targets).losses.mean(), constant)
        scored = jax.device_get(jax.jit(judge)(constant, self.data.targets))
        if self.own_loss:
            self.own_loss.require_finite(scored.losses)
        return scored

    @functools.cached_property
    def _rows(self) -> dict[str, np.ndarray]:
        ends = np.cumsum([len(getattr(self.dataset, name).targets) for name in SPLITS])
        return dict(zip(SPLITS, np.split(np.arange(ends[-1], dtype=np.int32), ends[:-1]), strict=True))


def _take(data: Split, rows: jax.Array) -> tuple[jax.Array, jax.Array]:
    return jax.tree.map(lambda x: x.at[rows].get(mode="promise_in_bounds"), data)
