"""A small vision transformer on CIFAR-10, in 64 patches of 4 × 4 pixels.

activations-jax run --config=cifar10_vit
"""

from ml_collections import ConfigDict

import activations_jax as aj


def get_config() -> ConfigDict:
    config = aj.default_config()
    config.activations = ("gelu", "relu", "squared_relu", "swiglu")
    config.seeds = 3
    config.data.name = "cifar10"
    config.data.augment = True
    config.model.name = "transformer"
    config.model.size = 64
    config.model.depth = 4
    config.model.heads = 2
    config.optimizer.name = "adamw"
    config.optimizer.learning_rates = (1e-3, 3e-3, 1e-2)
    config.optimizer.betas = (0.9, 0.99)
    config.optimizer.weight_decay = 0.05
    config.optimizer.clip = 1.0
    config.optimizer.schedule = "cosine"
    config.optimizer.warmup = 0.1
    config.train.epochs = 8
    config.train.batch_size = 64
    return config
