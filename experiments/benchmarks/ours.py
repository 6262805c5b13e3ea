"""This project, through its public interface."""

import tempfile
import time
from pathlib import Path

import numpy as np
from cases import MOMENTUM, RATE, answer, chosen_case

import activations_jax as aj

case = chosen_case()
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "data.npz"
    (x, y), (x_test, y_test) = case.data(case.steps * case.batch + 40), case.data(40)
    np.savez(path, x_train=x, y_train=y, x_test=x_test, y_test=y_test)
    config = aj.load_config(
        None,
        {
            "activations": case.activation,
            "seeds": case.seeds,
            "data.name": "file",
            "data.path": path,
            "data.validation_size": 40,
            "data.normalize": "unit",
            "data.augment": case.augment,
            "model.name": case.model if case.model in ("mlp", "resnet") else "alexnet",
            "model.variant": "" if case.model in ("mlp", "resnet") else case.model,
            "model.hidden": case.hidden,
            "model.width": case.width,
            "model.norm": "batch" if case.norm else "none",
            "model.dropout": case.dropout,
            "optimizer.name": "adam" if case.whole_study else "sgd",
            "optimizer.learning_rates": RATE,
            "optimizer.momentum": MOMENTUM,
            "train.epochs": case.epochs,
            "train.batch_size": case.batch,
            "train.precision": case.precision,
            "train.diagnostics": False,
        },
    )
    run_study = aj.run_study  # imports are timed for no contender
    started = time.perf_counter()
    study = run_study(config, Path(folder) / "study", report=False)
    elapsed = time.perf_counter() - started

assert (study.runs.status == "ok").all()
spent = study.info["seconds"]
seconds = elapsed - spent["evaluation"] if case.whole_study else spent["training"] / case.steps
answer(seconds=seconds, compilation=spent["compilation"], evaluation=spent["evaluation"])
