"""ResNet-20 on CIFAR-10. --config.model.variant=32 or 56 gives the deeper ones.

activations-jax run --config=cifar10_resnet
"""

from ml_collections import ConfigDict

import activations_jax as aj


def get_config() -> ConfigDict:
    config = aj.default_config()
    config.seeds = 3
    config.data.name = "cifar10"
    config.data.augment = True
    config.model.name = "resnet"
    config.model.variant = "20"
    config.optimizer.name = "sgd"
    config.optimizer.learning_rates = (0.03, 0.1, 0.3)
    config.optimizer.weight_decay = 5e-4
    config.optimizer.schedule = "cosine"
    config.optimizer.warmup = 0.1
    config.train.epochs = 10
    config.train.batch_size = 128
    return config
