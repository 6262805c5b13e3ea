"""Time a search from its command to its report, and a candidate's training beside PyTorch's.

    python experiments/benchmarks/search.py [CANDIDATES ...] [--torch-python=PATH]

A candidate is 306 Adam steps of a 3×64 MLP on the digits, at a batch of 64. PyTorch trains ReLU, its cheapest
function, and validates nothing. Ours trains random formulas, and validates after each of the 18 epochs.
"""

import argparse
import itertools
import statistics
import sys
import tempfile
import time
from random import Random

from cases import CANDIDATE, CORES, RATE
from run import measure
from timing import seconds_of

KEYS = {
    "activations": "relu",
    "model.hidden": "64,64,64",
    "optimizer.learning_rates": "0.001,0.003,0.01",
    "train.batch_size": CANDIDATE.batch,
    "train.epochs": CANDIDATE.epochs,
}
# The command line, followed by the line that `measure` reads.
COMMAND = "import sys; from activations_jax.cli import main; main(sys.argv[1:]) or print('{}')"


def our_trainer():
    """A function that trains a group of new formulas, and returns the seconds for each."""
    import jax

    import activations_jax as aj
    from activations_jax.study.config import resolve
    from activations_jax.study.plan import make_plan
    from activations_jax.study.search.grammar import Grammar
    from activations_jax.study.search.screening import Screen
    from activations_jax.study.search.sieve import Sieve

    jax.config.update("jax_num_cpu_devices", CORES)
    screen, random = Screen(make_plan(resolve(aj.load_config("quickstart", KEYS)))), Random(0)
    drawn = (
        each
        for each in Sieve().distinct(Grammar().drawn(random) for _ in itertools.count())
        if not each.fault
    )

    def train():
        group = list(itertools.islice(drawn, screen.layout.runs))
        return seconds_of(screen.scores, group, [RATE] * len(group), 0, CANDIDATE.epochs) / len(group)

    for _ in range(8):  # the first to be drawn are the shortest
        train()
    return train


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("candidates", nargs="*", type=int, default=[1000, 10_000])
    parser.add_argument("--torch-python", default=sys.executable)
    options = parser.parse_args()

    train, rounds = our_trainer(), []
    for _ in range(3):
        peer = measure([options.torch_python, "peer_torch.py", "candidate", "per-core"], {})
        rounds.append((train(), peer["seconds"] / CANDIDATE.seeds))
    ours, torch = map(statistics.median, zip(*rounds, strict=True))
    print(f"A candidate: {1e3 * ours:.1f} ms, and {1e3 * torch:.1f} ms in PyTorch: {torch / ours:.1f}×")
    for count in options.candidates:
        with tempfile.TemporaryDirectory() as folder:
            words = ["search", "--config=quickstart", f"--candidates={count}", f"--workdir={folder}"]
            words += [f"--config.{key}={value}" for key, value in KEYS.items()]
            started = time.perf_counter()
            figures = measure([sys.executable, "-c", COMMAND, *words], {})
            seconds = time.perf_counter() - started
        print(
            f"{count:,} candidates: {seconds:.0f} s and {figures['memory'] / 2**30:.2f} GiB, "
            f"{count * torch / seconds:.1f} times PyTorch's rate",
            flush=True,
        )
