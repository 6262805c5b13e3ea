"""A GPT on Tiny Shakespeare's characters, by nanoGPT's recipe for a CPU.

    activations-jax run --config=shakespeare_gpt

The recipe has one learning rate, so nothing is tuned. shakespeare_gpt:tuned tunes the rate and the start
scale from there, as a fair comparison needs, and takes several times as long.
"""

from ml_collections import ConfigDict

import activations_jax as aj
from activations_jax.errors import require_choice

RATES = {"published": (1e-3,), "tuned": (1e-3, 3e-3, 1e-2)}


def get_config(preset: str = "published") -> ConfigDict:
    require_choice("preset", preset, RATES)
    config = aj.default_config()
    config.activations = ("gelu", "relu", "squared_relu", "swiglu", "xielu")
    config.seeds = 3
    config.data.name = "shakespeare"
    config.data.context = 64
    config.model.name = "transformer"
    config.model.size = 128
    config.model.depth = 4
    config.model.heads = 4
    config.optimizer.name = "adamw"
    config.optimizer.learning_rates = RATES[preset]
    config.optimizer.betas = (0.9, 0.99)
    config.optimizer.weight_decay = 0.1
    config.optimizer.clip = 1.0
    config.optimizer.schedule = "cosine"
    config.optimizer.warmup = 0.05
    config.optimizer.final_rate = 0.1
    config.train.epochs = 8
    config.train.steps_per_epoch = 250
    config.train.batch_size = 12
    return config
