"""Time this project beside PyTorch, Keras and plain Flax, and print the ratios.

    pip install ".[benchmark]"
    python experiments/benchmarks/run.py [CASE ...]

Contenders take turns, each in a fresh process, and the median round counts.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from cases import CASES, ELEMENTWISE

HERE = Path(__file__).parent
# Page faults would multiply a large element-wise timing, so both sides keep their memory. Training does not.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_ARENA_MAX": "1", "MALLOC_TRIM_THRESHOLD_": "8000000000"}
TORCH = {
    "torch": [],
    "torch.compile": ["compile"],
    "torch/core": ["per-core"],
    "torch.compile/core": ["compile", "per-core"],
}
PEERS = (*TORCH, "flax", "keras")
TOO_FAR_BEHIND = 1.25  # a slower way of running PyTorch gets no second round


def measure(command: list[str], environment: dict[str, str]) -> dict[str, float]:
    """What the script answers, and its peak resident memory."""
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile("w+") as output:
        caches = dict.fromkeys(("JAX_COMPILATION_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"), cache)
        process = psutil.Popen(
            command, cwd=HERE, env=os.environ | caches | environment, stdout=output, stderr=subprocess.STDOUT
        )
        peak = 0
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
            time.sleep(0.25)
        output.seek(0)
        lines = output.read().splitlines()
    if process.returncode:
        sys.exit("\n".join([f"{' '.join(command)} failed:", *lines[-20:]]))
    return json.loads(next(line for line in reversed(lines) if line.startswith("{"))) | {"memory": peak}


def commands(name: str, options: argparse.Namespace) -> dict[str, list[str]]:
    def script(file: str, library: str) -> list[str]:
        return ["elementwise.py", library] if name == "elementwise" else [file, name]

    torch = [options.torch_python, *script("peer_torch.py", "torch")]
    peers = {label: [*torch, *words] for label, words in TORCH.items()} | {
        "flax": [sys.executable, *script("peer_flax.py", "jax.nn")],
        "keras": [sys.executable, "peer_keras.py", name],
    }
    if name == "elementwise":
        peers = {label: peers[label] for label in ("torch", "torch.compile", "flax")}
    elif CASES[name].model in ("shakespeare_gpt", "burgers") or CASES[name].precision != "float32":
        peers = {label: peers[label] for label in TORCH}
    elif CASES[name].augment:
        del peers["keras"]
    ours = {"ours": sys.executable} | (
        {"ours, other JAX": options.other_python} if options.other_python else {}
    )
    return {label: [python, *script("ours.py", "ours")] for label, python in ours.items()} | {
        label: command for label, command in peers.items() if label in options.peers
    }


def compare(name: str, options: argparse.Namespace, cache: str) -> None:
    rounds: dict[str, list[dict[str, float]]] = {}
    contenders = commands(name, options)
    environment = KEEP_MEMORY if name == "elementwise" else {}
    if name == "elementwise" or not CASES[name].whole_study:  # where compilation does not count
        environment = environment | {"TORCHINDUCTOR_CACHE_DIR": cache}
    for _ in range(options.rounds):
        for label, command in contenders.items():
            figures = measure(command, environment)
            if name == "elementwise":
                figures["seconds"] = statistics.geometric_mean(figures[each] for each in ELEMENTWISE)
            rounds.setdefault(label, []).append(figures)
        torch = {label: each[0]["seconds"] for label, each in rounds.items() if label.startswith("torch")}
        for label, seconds in torch.items():
            if seconds > TOO_FAR_BEHIND * min(torch.values()):
                contenders.pop(label, None)

    medians = {
        label: {key: statistics.median(figures[key] for figures in each) for key in each[0]}
        for label, each in rounds.items()
    }
    print(
        f"\n{name:<26}{'time':>12}{'÷ ours':>8}{'compile':>10}{'evaluate':>10}{'memory':>11}  rounds, in ms"
    )
    for label, figures in medians.items():
        apart = "".join(
            f"{figures[key]:8.1f} s" if key in figures else " " * 10 for key in ("compilation", "evaluation")
        )
        ratio = figures["seconds"] / medians["ours"]["seconds"]
        milliseconds, memory = 1e3 * figures["seconds"], figures["memory"] / 2**30
        each = " ".join(f"{1e3 * one['seconds']:.2f}" for one in rounds[label])
        print(f"  {label:<24}{milliseconds:9.2f} ms{ratio:8.2f}{apart}{memory:7.2f} GiB  {each}")
    if name == "elementwise":
        print(f"\n{'ms':<26}" + "".join(f"{each:>9}" for each in ELEMENTWISE))
        for label, figures in medians.items():
            print(f"  {label:<24}" + "".join(f"{1e3 * figures[each]:9.2f}" for each in ELEMENTWISE))
    sys.stdout.flush()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    everything = [*CASES, "elementwise"]
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"default: all of {', '.join(everything)}")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--torch-python", default=sys.executable, help="an interpreter that has PyTorch")
    parser.add_argument("--other-python", help="an interpreter with this project on another JAX")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(everything):
        parser.error(f"unknown case {unknown.pop()}; choose from {', '.join(everything)}")
    with tempfile.TemporaryDirectory() as torch_cache:
        for case in options.cases or everything:
            compare(case, options, torch_cache)
