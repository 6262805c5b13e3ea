"""What the two experiments of Sharma (arXiv 2211.06878) have in common."""

from ml_collections import ConfigDict

import activations_jax as aj

# Keras starts PReLU at 0, with one slope per element.
ACTIVATIONS = ("relu", "gcu", "prelu(alpha=learn(0, per='element'))", "mish")


def with_preset(config: ConfigDict, preset: str, norm: str, differences: str) -> ConfigDict:
    """The `cpu` preset keeps the data, optimiser, initialiser and activations, and cuts the rest."""
    if preset == "cpu":
        config.notes = (
            f"This is smaller than the paper: 3 epochs for its {config.train.epochs}, and the small AlexNet "
            f"at an eighth of its width, {differences}. The data, optimiser, rate, batch size, initialiser "
            "and activations are the same. Compare only the ranking and the gaps, not the accuracies."
        )
        config.model.variant = "small"
        config.model.width = 0.125
        config.model.norm = norm
        config.train.epochs = 3
    elif preset:
        raise aj.UsageError(f"The only preset is cpu, not {preset}.")
    return config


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
