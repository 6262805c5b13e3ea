"""The way from a user's raw inputs to the model, and from its outputs back to their labels or units."""

import dataclasses
import json
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from activations_jax.data.arrays import fits_int32
from activations_jax.data.new_inputs import encode_array, encode_table
from activations_jax.data.scaling import clipped, from_origin
from activations_jax.data.tables.columns import Column
from activations_jax.errors import UsageError


@dataclasses.dataclass(frozen=True)
class Preprocessing:
    """Everything that was learned from the training split, apart from the model's weights."""

    input_shape: tuple[int, ...]
    offset: tuple[float, ...]  # per channel or column, or one for all
    scale: tuple[float, ...]
    per_image: bool = False
    byte_pixels: bool = False  # images from 0 to 255, so that image files can stand in for arrays
    columns: tuple[Column, ...] = ()  # empty unless the data is a table
    classes: tuple[Any, ...] = ()  # the original labels; empty for regression
    input_origin: tuple[float, ...] = ()  # taken off features and targets before they become float32
    target_origin: tuple[float, ...] = ()
    target_mean: tuple[float, ...] = ()  # per output; empty for classification
    target_scale: tuple[float, ...] = ()
    limits: tuple[tuple[int, float, float], ...] = ()  # features with stray values: place, lowest, highest
    integers: bool = False  # the inputs reach the model as they are, as token ids must

    @property
    def input_dtype(self) -> np.dtype:
        """Of what `normalize` returns."""
        return np.dtype(np.int32 if self.integers else np.float32)

    def normalize(self, batch: jax.Array | np.ndarray) -> jax.Array:
        """A batch of `Split.inputs` as the model takes it. Pure, so it runs inside the jitted step."""
        x = jnp.asarray(batch).astype(self.input_dtype)
        if self.integers:
            return x
        if self.per_image:
            image = (-3, -2, -1)
            floor = float(np.prod(self.input_shape)) ** -0.5  # for a blank image, as TensorFlow has it
            return (x - x.mean(image, keepdims=True)) / jnp.maximum(x.std(image, keepdims=True), floor)
        offset, scale = (np.array(v, np.float32, ndmin=x.ndim) for v in (self.offset, self.scale))
        return (x - offset) / scale

    def encode(self, raw: Any) -> np.ndarray:
        """Raw inputs in the form of `Split.inputs`.

        Takes an array like those in the data; for a table, a DataFrame or a file's path; for images, the
        paths of files or of a folder, whose images are taken in order of their names.
        """
        if self.columns:
            inputs = encode_table(raw, self.columns)
        else:
            inputs = encode_array(raw, self.input_shape, self.byte_pixels)
        if self.integers:
            if not fits_int32(inputs):
                raise UsageError("The model was trained on 32-bit integers, and these inputs are not such.")
            return inputs.astype(np.int32)
        if inputs.ndim == 2:
            return from_origin(clipped(inputs, self.limits), np.array(self.input_origin))
        return inputs

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        """The model's outputs (N, outputs) as the user's labels (N,), or in their units (N, outputs)."""
        outputs = np.asarray(outputs, np.float32)
        if self.classes:
            return np.array(self.classes)[outputs.argmax(axis=-1)]
        unscaled = outputs * np.array(self.target_scale) + np.array(self.target_mean)
        return unscaled + np.array(self.target_origin or 0)

    def to_json(self) -> dict[str, Any]:
        """Lists in place of tuples, so that the result equals what is read back from a file."""
        return json.loads(json.dumps(dataclasses.asdict(self)))

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Preprocessing":
        fields: dict[str, Any] = {key: tuple(v) if isinstance(v, list) else v for key, v in saved.items()}
        # Work folders of format 1 give no kind: their columns are numbers or categories.
        fields["columns"] = tuple(
            Column(
                name, median, tuple(categories), kind[0] if kind else "category" if categories else "number"
            )
            for name, median, categories, *kind in saved["columns"]
        )
        fields["limits"] = tuple(map(tuple, saved.get("limits", ())))
        return cls(**fields)
