"""A study's own memory on large files, and what feeding from the host costs. Linux only.

python experiments/benchmarks/large_data.py memory FOLDER    writes 7.7 GB of random data there
python experiments/benchmarks/large_data.py speed FOLDER
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import activations_jax as aj
from activations_jax.data import rows

ONE_RUN = {"activations": "relu", "seeds": 1, "optimizer.learning_rates": 1e-3, "train.epochs": 1}
IMAGES = {"data.name": "file", "model.hidden": 16}
TOKENS = {"data.name": "text", "model.name": "transformer", "model.size": 32, "model.depth": 1}


def write(file: Path, shape: tuple[int, ...], dtype: type, values: int) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    array, random = np.lib.format.open_memmap(file, "w+", dtype, shape), np.random.default_rng(0)
    for piece in rows.pieces(array):
        piece[:] = random.integers(values, size=piece.shape, dtype=dtype)
    array.flush()


def images(folder: Path, count: int, side: int) -> Path:
    write(folder / "x.npy", (count, side, side, 3), np.uint8, 256)
    write(folder / "y.npy", (count,), np.int32, 10)
    return folder


def memory(name: str, keys: dict) -> None:
    """Of the command line, sampled 50 times a second. Mapped files are not anonymous memory."""
    with tempfile.TemporaryDirectory() as workdir:
        options = [f"--config.{key}={value}" for key, value in (ONE_RUN | keys).items()]
        command = [sys.executable, "-m", "activations_jax", "run", f"--workdir={workdir}", *options]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        started, peak = time.perf_counter(), 0
        while process.poll() is None:
            found = re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = max(peak, 1024 * int(found[1]) if found else 0)
            time.sleep(0.02)
    assert process.returncode == 0
    print(f"{name}: at most {peak / 1e9:.2f} GB, {time.perf_counter() - started:.0f} s", flush=True)


def speed(keys: dict) -> None:
    """Both ways in turn, three times. The time is that of training and evaluating."""
    seconds = {np.inf: [], 0: []}
    for limit in [*seconds] * 3:
        rows.LARGE_BYTES = limit
        with tempfile.TemporaryDirectory() as workdir:
            spent = aj.run_study(aj.load_config(None, ONE_RUN | keys), workdir, report=False).info["seconds"]
        seconds[limit].append(spent["training"] + spent["evaluation"])
    whole, fed = map(np.median, seconds.values())
    print(
        f"{keys['model.name']}: {whole:.1f} s from the device, {fed:.1f} s from the host: {fed / whole:.2f}"
    )


mode, folder = sys.argv[1], Path(sys.argv[2])
if mode == "memory":
    for share in (0.1, 1):
        path = images(folder / f"images-{share}", int(share * 5e9 / 64 / 64 / 3), 64)
        memory(f"{5 * share:g} GB of images", IMAGES | {"data.path": path})
        write(path := folder / f"tokens-{share}.npy", (int(share * 1e9),), np.uint16, 1000)
        memory(f"{2 * share:g} GB of tokens", TOKENS | {"data.path": path})
else:
    data = {"data.name": "file", "data.path": images(folder / "small", 16_000, 32), "train.batch_size": 128}
    speed(data | {"model.name": "alexnet", "model.width": 0.5})
    speed(data | {"model.name": "resnet"})
