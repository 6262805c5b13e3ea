"""Keras on its JAX backend, through `fit`. It takes the cases without augmentation."""

import os

os.environ["KERAS_BACKEND"] = "jax"

import keras
import numpy as np
from cases import MOMENTUM, RATE, chosen_case
from keras import layers
from timing import time_peer

case = chosen_case()
images, labels = case.data(case.steps * case.batch)
keras.config.set_dtype_policy("mixed_bfloat16" if case.precision == "bfloat16" else "float32")
LAYERS = {
    "conv": lambda channels, size, stride: layers.Conv2D(
        channels, size, stride, "valid" if size == 11 else "same"
    ),
    "activation": lambda: layers.Activation(
        {"gcu": lambda x: x * keras.ops.cos(x)}.get(case.activation, case.activation)
    ),
    "pool": lambda size: layers.MaxPooling2D(size, 2),
    "resize": lambda side: layers.Resizing(side, side),
    "flatten": layers.Flatten,
    "dense": layers.Dense,
    "dropout": layers.Dropout,
}


def new_run(seed):
    keras.utils.set_random_seed(seed)
    stack = [LAYERS[kind](*sizes) for kind, *sizes in case.layers()]
    model = keras.Sequential(
        [keras.Input(images.shape[1:], dtype=np.uint8), layers.Rescaling(1 / 255), *stack]
    )
    optimizer = keras.optimizers.Adam(RATE) if case.whole_study else keras.optimizers.SGD(RATE, MOMENTUM)
    model.compile(optimizer, keras.losses.SparseCategoricalCrossentropy(from_logits=True))

    def take_steps(first, last):
        rows = slice(first * case.batch, last * case.batch)
        model.fit(images[rows], labels[rows], batch_size=case.batch, verbose=0)

    return take_steps


time_peer(case, new_run)
