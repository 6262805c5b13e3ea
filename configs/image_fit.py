"""Fit a photograph's colours from their coordinates, and score the pixels left out.

    activations-jax run --config=image_fit

All four activations start from SIREN's weights, whose wide first layer spreads the coordinates over many
periods, and whose later layers are scaled to each function. --config.model.init=critical does without.
"""

from ml_collections import ConfigDict

import activations_jax as aj


def get_config() -> ConfigDict:
    config = aj.default_config()
    config.activations = ("relu", "sine", "gcu", "snake")
    config.seeds = 3
    config.data.name = "photograph"
    config.data.normalize = "none"
    config.model.hidden = (128, 128, 128)
    config.model.init = "siren"
    config.optimizer.learning_rates = (1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2)
    config.optimizer.schedule = "cosine"
    config.train.epochs = 40
    config.train.batch_size = 256
    return config
