"""What all the runs of a study share: the data, the objective and the recipe."""

import functools
from dataclasses import dataclass

import jax
import numpy as np

from activations_jax.data import Dataset, Split
from activations_jax.errors import UsageError
from activations_jax.training import devices
from activations_jax.training.objective import Objective
from activations_jax.training.optimizers import OptimizerSettings
from activations_jax.training.settings import TrainSettings

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True, eq=False)
class Task:
    dataset: Dataset
    objective: Objective
    optimizer: OptimizerSettings
    train: TrainSettings
    augment: bool = False

    def __post_init__(self) -> None:
        examples = len(self.dataset.train.targets)
        if self.batch_size > examples:
            raise UsageError(
                f"train.batch_size is {self.batch_size}, but the training split has {examples} examples. "
                "Lower it, or set it to 0 for the full batch."
            )
        if self.optimizer.name == "rprop" and self.batch_size < examples:
            raise UsageError("rprop follows the sign of the full batch's gradient. Set train.batch_size=0.")
        if self.augment and len(self.input_shape) != 3:
            raise UsageError("data.augment flips and crops images, and this data has none. Set it to False.")
        devices.require_even_split(self.batch_size, is_full_batch=not self.train.batch_size)

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self.dataset.preprocessing.input_shape

    @property
    def batch_size(self) -> int:
        return self.train.batch_size or len(self.dataset.train.targets)

    @property
    def steps_per_epoch(self) -> int:
        """Examples that do not fill a last batch wait for another epoch's shuffle."""
        return len(self.dataset.train.targets) // self.batch_size

    @property
    def steps(self) -> int:
        return self.train.epochs * self.steps_per_epoch

    @functools.cached_property
    def splits(self) -> dict[str, Split]:
        """With the photograph's every pixel as one more split, to draw the fit."""
        splits = {name: getattr(self.dataset, name) for name in SPLITS}
        if picture := self.dataset.picture:
            splits["picture"] = Split(picture.coordinates, picture.pixels.reshape(-1, self.dataset.outputs))
        return splits

    @functools.cached_property
    def device_data(self) -> Split:
        """All splits end to end, on every device. The training split comes first."""
        return devices.replicate(jax.tree.map(lambda *parts: np.concatenate(parts), *self.splits.values()))

    @property
    def data_shapes(self) -> Split:
        examples = sum(len(split.targets) for split in self.splits.values())
        return jax.tree.map(
            lambda x: jax.ShapeDtypeStruct((examples, *x.shape[1:]), x.dtype), self.dataset.train
        )

    def rows(self, split: str) -> np.ndarray:
        """Where a split lies in `device_data`."""
        sizes = [len(each.targets) for each in self.splits.values()]
        place = list(self.splits).index(split)
        return sum(sizes[:place]) + np.arange(sizes[place], dtype=np.int32)

    def batches(self, seed: int, epoch: int) -> np.ndarray:
        """The rows of each batch of an epoch."""
        order = np.random.default_rng([seed, epoch]).permutation(self.rows("train"))
        return order[: self.steps_per_epoch * self.batch_size].reshape(-1, self.batch_size)
