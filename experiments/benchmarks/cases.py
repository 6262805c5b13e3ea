"""The work that every contender does. Inputs are random bytes: speed does not depend on their values."""

import json
import math
import sys
from dataclasses import dataclass, replace

import numpy as np
import psutil

CORES = len(psutil.Process().cpu_affinity()) if sys.platform == "linux" else psutil.cpu_count()


@dataclass(frozen=True)
class Case:
    model: str  # small, paper_cifar10, resnet, mlp, or a bundled config: shakespeare_gpt or burgers
    activation: str = "relu"
    batch: int = 128
    steps: int = 16  # per epoch
    side: int = 32
    channels: int = 3
    width: float = 1.0
    hidden: tuple[int, ...] = ()
    norm: bool = False
    dropout: float = 0.0
    augment: bool = False
    precision: str = "float32"
    epochs: int = 1
    least_seeds: int = 8  # of a whole study
    runs: int = 0  # if their number is not to follow from the cores

    @property
    def seeds(self) -> int:
        """Every case is a study of several runs, with at least one for each core."""
        return self.runs or (CORES * math.ceil(self.least_seeds / CORES) if self.whole_study else CORES)

    @property
    def whole_study(self) -> bool:
        """MLPs are timed from start to end with Adam, compilation included; the others per step."""
        return self.model == "mlp"

    def data(self, examples: int) -> tuple[np.ndarray, np.ndarray]:
        random = np.random.default_rng(examples)
        images = random.integers(256, size=(examples, self.side, self.side, self.channels), dtype=np.uint8)
        return images, np.arange(examples) % 10

    def tokens(self) -> np.ndarray:
        return np.random.default_rng(0).integers(VOCABULARY, size=TOKENS)

    def layers(self) -> list[tuple]:
        """The network, for the peers to build."""
        activation, norm = [("activation",)], [("norm",)] * self.norm
        hidden = {"small": (1024, 1024), "paper_cifar10": (4096, 4096)}.get(self.model, self.hidden)
        layers: list[tuple] = []
        if self.model == "resnet":
            blocks = [
                ("block", 16 * 2**stage, 2 if stage and not n else 1) for stage in range(3) for n in range(3)
            ]
            return [("conv", 16, 3, 1), *norm, *activation, *blocks, ("average",), ("dense", 10)]
        if self.model == "small":
            for index, channels in enumerate((64, 192, 384, 256, 256)):
                layers += [("conv", round(channels * self.width), 3, 1), *norm, *activation]
                layers += [("pool", 2)] * (index in (0, 1, 4))
        if self.model == "paper_cifar10":
            layers.append(("resize", 227))
            for index, conv in enumerate([(96, 11, 4), (256, 5, 1), (384, 3, 1), (384, 3, 1), (256, 3, 1)]):
                layers += [("conv", *conv), *activation, *norm, *[("pool", 3)] * (index in (0, 1, 4))]
        layers.append(("flatten",))
        for size in hidden:
            layers += [("dense", size), *activation, *[("dropout", self.dropout)] * (self.dropout > 0)]
        return [*layers, ("dense", 10)]


MNIST = {"side": 28, "channels": 1}
EVERYTHING_ON = {"norm": True, "dropout": 0.5, "augment": True}
CASES = {
    "alexnet": Case("small"),
    "alexnet-gcu": Case("small", "gcu"),
    "alexnet-mish": Case("small", "mish"),
    "paper_cifar10": Case("paper_cifar10", batch=32, steps=8, dropout=0.5),
    "resnet20": Case("resnet", steps=24, norm=True, augment=True),
    "mlp-256-128": Case("mlp", hidden=(256, 128), steps=468, epochs=2, **MNIST),
    "mlp-64-64-64": Case("mlp", hidden=(64, 64, 64), batch=32, steps=1875, epochs=2, **MNIST),
    "mlp-32-32": Case("mlp", hidden=(32, 32), batch=64, steps=937, epochs=4, **MNIST),
    "mlp-128": Case("mlp", hidden=(128,), batch=16, steps=3750, epochs=1, **MNIST),
    "shakespeare_gpt": Case("shakespeare_gpt", "gelu", batch=12, steps=120),
    "burgers": Case("burgers", "tanh", batch=2560, steps=400),
    "batch-32": Case("small", batch=32, steps=24, **EVERYTHING_ON),
    "batch-500": Case("small", batch=500, steps=4, **EVERYTHING_ON),
    "width-0.25": Case("small", width=0.25, steps=40, **EVERYTHING_ON),
    "width-0.5": Case("small", width=0.5, steps=24, **EVERYTHING_ON),
    "28-pixels": Case("small", steps=12, **MNIST, **EVERYTHING_ON),
    "37-pixels": Case("small", side=37, steps=8, **EVERYTHING_ON),
}
CASES |= {
    f"{name}-bfloat16": replace(CASES[name], precision="bfloat16")
    for name in ("alexnet", "resnet20", "shakespeare_gpt")
}
# What `search.py` gives PyTorch: the steps of one candidate, on data the size of the digits.
CANDIDATE = Case(
    "mlp", hidden=(64, 64, 64), batch=64, steps=17, epochs=18, side=8, channels=1, least_seeds=64
)
VOCABULARY, CONTEXT, TOKENS = 65, 64, 100_000
ELEMENTWISE = ("relu", "sigmoid", "tanh", "arctan", "softplus", "elu", "silu", "gelu", "mish", "gcu")
ELEMENTS = 4 * 2**20
RATE, MOMENTUM = 1e-3, 0.9
PEER_SECONDS = 3.0  # a peer takes the case's steps, or as many as fit in here


def chosen_case() -> Case:
    return (CASES | {"candidate": CANDIDATE})[sys.argv[1]]


def answer(**figures: float) -> None:
    print(json.dumps(figures))
