"""The standard suite: is an activation any good? Eight settings, each tuned and run on five seeds.

    activations-jax run --config=suite --config.activations="relu,x*cos(x)"

Its runs are short, for two CPU cores. suite:full trains to the end, at a size for one GPU, and adds the
transformer on images. For data on disk, give --config.data.path a folder with mnist/, cifar10/ and
shakespeare/.
"""

from ml_collections import ConfigDict

import activations_jax as aj
from activations_jax.errors import require_choice

DEEP = {"model.hidden": 64, "model.depth": 12}
# These three settings take most of the time, so their tuning has a lower limit.
COSTLY = {"optimizer.tuning_trials": 14}
FEW_IMAGES = COSTLY | {
    "data.train_size": 5000,
    "data.validation_size": 1000,
    "data.augment": False,
    "train.epochs": 3,
    "train.batch_size": 64,
}

# Each setting is a bundled config, and the keys that differ from it.
SHORT = {
    "shallow_mlp": ("mnist_mlp", {"train.epochs": 3}),
    "deep_mlp": ("mnist_mlp", DEEP | {"train.epochs": 3}),
    "alexnet": ("cifar10_alexnet", FEW_IMAGES | {"model.width": 0.25}),
    "resnet": ("cifar10_resnet", FEW_IMAGES | {"model.width": 0.5}),
    "text": (
        "shakespeare_gpt:tuned",
        COSTLY
        | {"model.depth": 2, "data.validation_size": 16384, "train.epochs": 3, "train.steps_per_epoch": 220},
    ),
    "photograph": ("image_fit", {}),
    # With half these points neither tanh nor GELU resolves the shock.
    "burgers": ("burgers", {"train.epochs": 3, "train.steps_per_epoch": 2000, "train.batch_size": 512}),
    # In half its steps GELU, Swish and Mish do not begin to fit the wave.
    "helmholtz": ("helmholtz", {}),
}
FULL = {
    "shallow_mlp": ("mnist_mlp", {"train.epochs": 30}),
    "deep_mlp": ("mnist_mlp", DEEP | {"train.epochs": 30}),
    "alexnet": ("cifar10_alexnet", {"train.epochs": 60}),
    "resnet": ("cifar10_resnet", {"train.epochs": 160}),
    "vit": ("cifar10_vit", {"model.size": 192, "model.depth": 6, "model.heads": 3, "train.epochs": 100}),
    "text": (
        "shakespeare_gpt:tuned",
        {
            "model.size": 384,
            "model.depth": 6,
            "model.heads": 6,
            "model.dropout": 0.2,
            "data.context": 256,
            "optimizer.learning_rates": (3e-4, 1e-3, 3e-3),
            "train.epochs": 12,
            "train.batch_size": 64,
        },
    ),
    "photograph": ("image_fit", {"data.image_size": 256, "model.hidden": (256,) * 3, "train.epochs": 200}),
    "burgers": ("burgers", {"train.epochs": 40}),
    "helmholtz": ("helmholtz", {"train.epochs": 50, "train.batch_size": 1024}),
}
PRESETS = {
    "short": (
        SHORT,
        "Runs this short favour an activation that starts fast, and the ranking may change in longer "
        "training, as in suite:full.",
    ),
    "full": (FULL, ""),
}


def get_config(preset: str = "short") -> dict[str, ConfigDict]:
    require_choice("preset", preset, PRESETS)
    settings, notes = PRESETS[preset]
    shared = {"activations": ("relu", "gelu"), "seeds": 5, "notes": notes}
    return {name: aj.load_config(base, shared | changes) for name, (base, changes) in settings.items()}
