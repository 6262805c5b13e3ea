"""The data that scikit-learn ships, and so needs no network: handwritten digits and a photograph."""

import importlib.metadata
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from activations_jax.data.source import Picture, Source, consecutive
from activations_jax.errors import UsageError

_DEFAULT_SIDE = 128


def read_digits() -> Source:
    rows = np.loadtxt(_shipped("data/digits.csv.gz"), np.uint8, delimiter=",", encoding="ascii")
    note = "The digits are by E. Alpaydin and C. Kaynak (UCI repository), as scikit-learn ships them."
    images, labels = rows[:, :-1].reshape(-1, 8, 8, 1), rows[:, -1]
    return Source("digits", images, labels, consecutive({"train": len(rows)}), "classification", (note,))


def read_photograph(side: int) -> Source:
    """Each pixel is an example: its (x, y) in [-1, 1] is the input, and its colour the target."""
    side = side or _DEFAULT_SIDE
    with Image.open(_shipped("images/china.jpg")) as image:
        if not 2 <= side <= min(image.size):
            raise UsageError(f"data.image_size is {side}, and the photograph allows 2 to {min(image.size)}.")
        pixels = np.asarray(ImageOps.fit(image, (side, side), Image.Resampling.LANCZOS), np.float32) / 255
    axis = np.linspace(-1, 1, side, dtype=np.float32)
    coordinates = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    note = (
        "The photograph is china.jpg from scikit-learn, by danielbuechele on Flickr (CC BY 2.0), "
        f"cropped and resized to {side} × {side}. Each pixel is one example."
    )
    return Source(
        "photograph",
        coordinates,
        pixels.reshape(-1, 3),
        consecutive({"train": side * side}),
        "regression",
        (note,),
        picture=Picture(coordinates, pixels),
    )


def _shipped(name: str) -> Path:
    # Importing scikit-learn takes over a second, and only its files are needed.
    return Path(str(importlib.metadata.distribution("scikit-learn").locate_file(f"sklearn/datasets/{name}")))
