"""Four activations in a small MLP on 8×8 handwritten digits. Needs no network.

activations-jax run --config=quickstart
"""

from ml_collections import ConfigDict

import activations_jax as aj


def get_config() -> ConfigDict:
    config = aj.default_config()
    config.activations = ("relu", "gcu", "prelu", "mish")
    config.seeds = 5
    config.data.name = "digits"
    config.model.hidden = (64, 64)
    config.optimizer.learning_rates = (1e-3, 3e-3, 1e-2, 3e-2, 1e-1)
    config.train.epochs = 30
    return config
