"""What the two experiments of Sharma (arXiv 2211.06878) have in common."""

from ml_collections import ConfigDict

import activations_jax as aj

# Keras starts PReLU at 0, with one slope per element.
ACTIVATIONS = ("relu", "gcu", "prelu(alpha=learn(0, per='element'))", "mish")


def paper_config(variant: str, published: tuple[float, ...]) -> ConfigDict:
    """Every key of the protocol is set here or by the caller, so that no change of a default can move it."""
    config = aj.default_config()
    config.activations = ACTIVATIONS
    config.published = tuple(zip(ACTIVATIONS, published, strict=True))
    config.notes = (
        "The paper lists no layers. This network is inferred from the Keras recipe that fits its figures."
    )
    config.seeds = 3
    config.data.augment = False
    config.model.name = "alexnet"
    config.model.variant = variant
    config.model.width = 1.0
    config.model.conv_activation = "studied"
    config.model.dense_activation = "relu"
    config.model.dropout = 0.5
    config.model.init = "glorot"
    config.model.init_scale = 1.0
    config.optimizer.learning_rates = (1e-3,)
    config.optimizer.weight_decay = 0.0
    config.optimizer.schedule = "constant"
    config.optimizer.warmup = 0.0
    config.train.loss = "softmax_cross_entropy"
    config.train.precision = "float32"
    config.train.select = "last"
    config.train.checkpoint_seconds = 300.0
    return config
