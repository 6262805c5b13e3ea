"""An MLP on MNIST.

activations-jax run --config=mnist_mlp
"""

from ml_collections import ConfigDict

import activations_jax as aj


def get_config() -> ConfigDict:
    config = aj.default_config()
    config.data.name = "mnist"
    config.model.hidden = (256, 128)
    config.optimizer.learning_rates = (3e-4, 1e-3, 3e-3, 1e-2)
    config.optimizer.schedule = "cosine"
    config.train.epochs = 8
    config.train.batch_size = 128
    return config
