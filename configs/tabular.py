"""Your own CSV or TSV table, for classification or regression.

activations-jax run --config=tabular --config.data.path=FILE.csv --config.data.target=COLUMN
"""

from ml_collections import ConfigDict

import activations_jax as aj


def get_config() -> ConfigDict:
    config = aj.default_config()
    config.data.name = "file"
    config.model.hidden = (64, 64)
    config.model.dropout = 0.1
    config.optimizer.name = "adamw"
    config.optimizer.learning_rates = (1e-3, 3e-3, 1e-2, 3e-2)
    config.optimizer.weight_decay = 0.01
    config.optimizer.schedule = "cosine"
    config.train.epochs = 50
    config.train.batch_size = 32
    return config
