"""A physics-informed network solves Burgers' equation, whose sine wave steepens into a shock.

activations-jax run --config=burgers
"""

from ml_collections import ConfigDict

import activations_jax as aj


def get_config() -> ConfigDict:
    config = aj.default_config()
    config.activations = ("tanh", "sine", "gelu", "gcu")
    config.data.name = "burgers"
    config.model.hidden = (32, 32, 32, 32)
    config.optimizer.learning_rates = (3e-3, 1e-2, 3e-2)
    config.optimizer.betas = (0.95, 0.99)
    config.optimizer.schedule = "cosine"
    config.train.epochs = 20
    config.train.steps_per_epoch = 500
    config.train.batch_size = 2560
    return config
