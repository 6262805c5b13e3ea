"""A physics-informed network solves Helmholtz's equation, for a wave with four periods across the domain.

activations-jax run --config=helmholtz
"""

from ml_collections import ConfigDict

import activations_jax as aj


def get_config() -> ConfigDict:
    config = aj.default_config()
    config.activations = ("tanh", "sine", "gelu", "gcu")
    config.data.name = "helmholtz"
    config.model.hidden = (32, 32, 32)
    config.optimizer.learning_rates = (3e-3, 1e-2, 3e-2)
    config.optimizer.betas = (0.95, 0.99)
    config.optimizer.schedule = "cosine"
    config.train.epochs = 10
    config.train.steps_per_epoch = 400
    config.train.batch_size = 256
    return config
