"""The way from a user's raw inputs to the model, and from its outputs back to their labels or units."""

import dataclasses
import json
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from activations_jax.data.new_inputs import encode_array, encode_table
from activations_jax.data.scaling import from_origin
from activations_jax.data.tables.columns import Column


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

    def normalize(self, batch: jax.Array | np.ndarray) -> jax.Array:
        """A batch of `Split.inputs` as the model takes it. Pure, so it runs inside the jitted step."""
        x = jnp.asarray(batch).astype(jnp.float32)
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
        return from_origin(inputs, np.array(self.input_origin)) if inputs.ndim == 2 else inputs

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        """The model's outputs (N, outputs) as the user's labels (N,), or in their units (N, outputs)."""
        outputs = np.asarray(outputs, np.float32)
        if self.classes:
            return np.array(self.classes)[outputs.argmax(axis=-1)]
        return self.unscaled(outputs) + np.array(self.target_origin or 0)

    def unscaled(self, outputs: np.ndarray) -> np.ndarray:
        """Regression outputs in the form of `Split.targets`."""
        return outputs * np.array(self.target_scale) + np.array(self.target_mean)

    def to_json(self) -> dict[str, Any]:
        """Lists in place of tuples, so that the result equals what is read back from a file."""
        return json.loads(json.dumps(dataclasses.asdict(self)))

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Preprocessing":
        fields: dict[str, Any] = {key: tuple(v) if isinstance(v, list) else v for key, v in saved.items()}
        fields["columns"] = tuple(
            Column(name, median, tuple(kinds)) for name, median, kinds in saved["columns"]
        )
        return cls(**fields)
