"""Do the fast layers train to the accuracy of Flax's own?

python experiments/benchmarks/same_accuracy.py [CIFAR10_FOLDER]
"""

import sys
import tempfile
from collections.abc import Callable

import flax.linen as nn

import activations_jax as aj


class StockAlexNet(nn.Module):
    activation: Callable
    outputs: int

    @nn.compact
    def __call__(self, x, train):
        for layer, channels in enumerate((16, 48, 96, 64, 64)):
            x = self.activation()(nn.Conv(channels, (3, 3))(x))
            x = nn.max_pool(x, (2, 2), (2, 2)) if layer in (0, 1, 4) else x
        x = x.reshape(len(x), -1)
        for _ in range(2):
            x = self.activation()(nn.Dense(1024)(x))
        return nn.Dense(self.outputs)(x)


SETTING = {
    "activations": "relu",
    "seeds": 3,
    "data.name": "cifar10",
    "data.path": "".join(sys.argv[1:2]),
    "data.train_size": 12_800,
    "data.validation_size": 500,
    "model.width": 0.25,
    "optimizer.learning_rates": 1e-3,
    "optimizer.schedule": "cosine",
    "train.epochs": 2,
    "train.batch_size": 128,
}
for label, changes in {
    "fast": {"model.name": "alexnet"},
    "fast, bfloat16": {"model.name": "alexnet", "train.precision": "bfloat16"},
    "stock": {"model.name": StockAlexNet},
}.items():
    with tempfile.TemporaryDirectory() as folder:
        scores = aj.run_study(
            aj.load_config(None, SETTING | changes), folder, report=False
        ).runs.test_accuracy
    print(f"{label}: test accuracy {scores.mean():.4f}, from seeds {scores.round(4).tolist()}", flush=True)
