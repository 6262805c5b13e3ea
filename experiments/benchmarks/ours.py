"""This project, through its public interface."""

import tempfile
import time
from pathlib import Path

import jax
import numpy as np
from cases import CORES, MOMENTUM, RATE, answer, chosen_case

import activations_jax as aj

jax.config.update("jax_num_cpu_devices", CORES)  # as the command line does
case = chosen_case()


def on_images(folder):
    (x, y), (x_test, y_test) = case.data(case.steps * case.batch + 40), case.data(40)
    np.savez(folder / "data.npz", x_train=x, y_train=y, x_test=x_test, y_test=y_test)
    return None, {
        "data.name": "file",
        "data.path": folder / "data.npz",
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
        "optimizer.momentum": MOMENTUM,
    }


def on_text(folder):
    np.save(folder / "tokens.npy", case.tokens())
    return case.model, {
        "data.name": "text",
        "data.path": folder / "tokens.npy",
        "train.steps_per_epoch": case.steps,
    }


def on_equation(_):
    return case.model, {"train.steps_per_epoch": case.steps}


with tempfile.TemporaryDirectory() as folder:
    name, keys = {"shakespeare_gpt": on_text, "burgers": on_equation}.get(case.model, on_images)(Path(folder))
    keys |= {
        "activations": case.activation,
        "seeds": case.seeds,
        "optimizer.learning_rates": RATE,
        "train.epochs": case.epochs,
        "train.batch_size": case.batch,
        "train.precision": case.precision,
        "train.diagnostics": False,
    }
    config, run_study = aj.load_config(name, keys), aj.run_study  # imports are timed for no contender
    started = time.perf_counter()
    study = run_study(config, Path(folder) / "study", report=False)
    elapsed = time.perf_counter() - started

assert (study.runs.status == "ok").all()
spent = study.info["seconds"]
seconds = elapsed - spent["evaluation"] if case.whole_study else spent["training"] / case.steps / case.seeds
answer(seconds=seconds, compilation=spent["compilation"], evaluation=spent["evaluation"])
