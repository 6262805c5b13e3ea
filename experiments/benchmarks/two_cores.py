"""Time small studies from the command to the report, on one core and on two. It needs Linux.

python experiments/benchmarks/two_cores.py [MNIST_FOLDER]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import seconds_of

MNIST = ["--config=mnist_mlp", "--config.activations=relu", "--config.model.hidden=64,64,64"]
MNIST += ["--config.train.batch_size=32", *(f"--config.data.path={path}" for path in sys.argv[1:])]
STUDIES = {
    "16 seeds": [*MNIST, "--config.seeds=16", "--config.optimizer.learning_rates=0.001"],
    "tuned": MNIST,
    "quickstart": ["--config=quickstart"],
}


def timed(name, cores):
    """The seconds of the whole command, and of its training."""
    chosen = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    with tempfile.TemporaryDirectory() as folder:
        words = ["taskset", "-c", chosen, sys.executable, "-m", "activations_jax", "run"]
        words += [*STUDIES[name], f"--workdir={folder}/study"]
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": f"{folder}/cache"}
        whole = seconds_of(lambda: subprocess.run(words, env=environment, check=True, capture_output=True))
        return whole, json.loads(Path(folder, "study/study.json").read_text())["seconds"]["training"]


for name in STUDIES:
    rounds = [[*timed(name, 1), *timed(name, 2)] for _ in range(3)]
    one, one_training, two, two_training = map(statistics.median, zip(*rounds, strict=True))
    print(f"{name}: {one:.1f} s and {two:.1f} s, a ratio of {one / two:.2f}", end="; ")
    print(
        f"training {one_training:.1f} s and {two_training:.1f} s, {one_training / two_training:.2f}",
        flush=True,
    )
