"""Small real studies, in this process or in another."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import activations_jax as aj

FIXTURES = Path(__file__).parent / "fixtures"
TINY = {
    "activations": "relu",
    "seeds": 2,
    "model.hidden": 16,
    "optimizer.learning_rates": 0.01,
    "train.epochs": 2,
    "train.diagnostics": False,
}
TEXT = {
    "data__name": "text",
    "data__path": str(Path(__file__).parents[1] / "docs" / "statistics.md"),
    "data__context": 8,
    "model__name": "transformer",
    "model__size": 16,
    "model__depth": 1,
    "train__batch_size": 16,
}
EQUATION = {"data__name": "burgers", "activations": "tanh", "model__hidden": "8,8"}


def settings(changes):
    return TINY | {key.replace("__", "."): value for key, value in changes.items()}


def run(workdir, report=False, **changes):
    """`model__hidden=8` sets `model.hidden`."""
    return aj.run_study(aj.load_config(None, settings(changes)), workdir, report=report)


def arguments(workdir, **changes):
    return [
        "run",
        f"--workdir={workdir}",
        *(f"--config.{key}={value}" for key, value in settings(changes).items()),
    ]


def launch(words, devices=1):
    return subprocess.Popen(
        [sys.executable, "-m", "activations_jax", *words],
        env=os.environ | {"JAX_NUM_CPU_DEVICES": str(devices), "JAX_PLATFORMS": "cpu"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )


def finish(*processes):
    try:
        outputs = [process.communicate(timeout=300)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert not any(process.returncode for process in processes), outputs
    return outputs


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.*") if path.name != ".lock"}


def assert_identical(first, second):
    """Every number that two work folders hold, timings aside."""
    first, second = aj.load_study(first), aj.load_study(second)
    for table in ("runs", "history"):
        tables = (getattr(study, table).drop(columns="seconds") for study in (first, second))
        pd.testing.assert_frame_equal(*tables, check_exact=True)
    files = [path.relative_to(first.workdir) for path in first.workdir.glob("*/*.npz")]
    assert len(files) > len(first.runs)
    for file in files:
        with np.load(first.workdir / file) as a, np.load(second.workdir / file) as b:
            np.testing.assert_equal(dict(a), dict(b))
