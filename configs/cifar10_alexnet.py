"""The small AlexNet on CIFAR-10, with the studied activation in its convolutions.

activations-jax run --config=cifar10_alexnet
"""

from ml_collections import ConfigDict

import activations_jax as aj


def get_config() -> ConfigDict:
    config = aj.default_config()
    config.seeds = 3
    config.data.name = "cifar10"
    config.data.augment = True
    config.model.name = "alexnet"
    config.model.variant = "small"
    config.model.dense_activation = "relu"
    config.model.norm = "none"  # batch norm would undo the initialiser, and GCU then barely learns
    config.model.dropout = 0.2
    config.optimizer.name = "adamw"
    config.optimizer.learning_rates = (3e-4, 1e-3, 3e-3)
    config.optimizer.weight_decay = 0.05
    config.optimizer.schedule = "cosine"
    config.optimizer.warmup = 0.1
    config.train.epochs = 10
    config.train.batch_size = 128
    return config
