"""The CIFAR-10 experiment of Sharma (arXiv 2211.06878), at full length or cut down.

activations-jax run --config=paper_cifar10        # needs a GPU
activations-jax run --config=paper_cifar10:cpu
"""

from activations_jax.configs._paper import paper_config, with_preset
from ml_collections import ConfigDict


def get_config(preset: str = "") -> ConfigDict:
    config = paper_config("paper_cifar10", published=(0.7011, 0.6036, 0.7015, 0.7143))
    config.data.name = "cifar10"
    config.data.normalize = "per_image"
    config.data.validation_size = 5000
    config.data.validation_from = "first"
    config.model.norm = "batch"
    config.optimizer.name = "sgd"
    config.optimizer.momentum = 0.0
    config.train.epochs = 50
    config.train.batch_size = 32
    return with_preset(config, preset, "batch_after", "on images that are not enlarged")
