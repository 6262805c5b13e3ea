"""The MNIST experiment of Sharma (arXiv 2211.06878), at full length or cut down.

activations-jax run --config=paper_mnist        # needs a GPU
activations-jax run --config=paper_mnist:cpu
"""

from activations_jax.configs._paper import paper_config, with_preset
from ml_collections import ConfigDict


def get_config(preset: str = "") -> ConfigDict:
    config = paper_config("paper_mnist", published=(0.9940, 0.9830, 0.9945, 0.9940))
    config.data.name = "mnist"
    config.data.normalize = "unit"
    config.data.validation_size = 2000
    config.data.validation_from = "last"
    config.model.norm = "none"
    config.optimizer.name = "adam"
    config.train.epochs = 40
    config.train.batch_size = 64
    return with_preset(config, preset, "none", "without local response norm, on images that are not enlarged")
