"""Time this project beside PyTorch on one GPU, and print the ratios.

    python experiments/benchmarks/gpu.py [CASE ...]

Compiling takes far longer than the work, so all contenders compile at once, in a first pass that does not
count. Then each has the GPU to itself for three rounds.
"""

import contextlib
import io
import json
import multiprocessing
import os
import runpy
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import cases

STEPS = {"alexnet": 60, "resnet20": 60, "shakespeare_gpt": 120, "burgers": 200, "mlp-64-64-64": 1875}
CONTENDERS = {"ours": ["ours.py"], "torch": ["peer_torch.py"], "torch.compile": ["peer_torch.py", "compile"]}
RUNS, ROUNDS = 5, 3  # a study has five seeds unless it says otherwise


def rounds(name, contender, compiled, turn) -> list[float]:
    script, *words = CONTENDERS[contender]
    sys.argv = [script, name, *words]
    cases.CASES[name] = replace(cases.CASES[name], steps=STEPS[name], runs=RUNS)

    def once() -> float:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            runpy.run_path(str(Path(__file__).with_name(script)), run_name="__main__")
        return json.loads(printed.getvalue().splitlines()[-1])["seconds"]

    try:
        once()
    finally:
        compiled.wait()
    with turn:
        return [once() for _ in range(ROUNDS)]


if __name__ == "__main__":
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # or the first process takes the GPU's memory
    pairs = [(name, contender) for name in sys.argv[1:] or STEPS for contender in CONTENDERS]
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(len(pairs), context) as pool:
        shared = manager.Barrier(len(pairs)), manager.Lock()
        timed = {pair: pool.submit(rounds, *pair, *shared) for pair in pairs}
        print(f"{'':32}{'ms':>10}{'÷ ours':>8}  rounds")
        for (name, contender), future in timed.items():
            if failure := future.exception() or timed[name, "ours"].exception():
                print(f"{name:17}{contender:15}failed: {failure!r}", flush=True)
                continue
            median, ours = (statistics.median(each.result()) for each in (future, timed[name, "ours"]))
            each = " ".join(f"{1e3 * seconds:.3f}" for seconds in future.result())
            print(f"{name:17}{contender:15}{1e3 * median:10.3f}{median / ours:8.2f}  {each}", flush=True)
