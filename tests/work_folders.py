"""Made-up work folders, for testing what reads them without training anything."""

import dataclasses
import json
import zlib

import numpy as np
import pandas as pd
from scipy import special

from activations_jax.study.config import resolve
from activations_jax.study.record import Data, Entry, Fingerprint, Record, Request, Tuning
from activations_jax.study.storage import write_table
from activations_jax.study.trials import Trial, best_trial, keys_of
from activations_jax.study.tuning import Search
from activations_jax.study.workfolder import WorkFolder
from activations_jax.tasks import METRICS

EXAMPLES = 400
TARGETS = np.arange(EXAMPLES) % 10


def write_folder(
    folder,
    skills,
    *,
    rates=(0.001, 0.01, 0.1),
    scales=(1.0, 0.5, 2.0),
    best_rate=0.01,
    seeds=range(5),
    metric="accuracy",
    layers=3,
    epochs=(1, 2, 3, 5, 8),
    diverges=lambda activation, rate, seed: False,
    picture=False,
    **changes,
):
    """A finished study. `skills` gives each activation's margin at `best_rate` and scale 1."""
    (folder / "arrays").mkdir(parents=True)
    hardness = np.random.default_rng(0).normal(size=EXAMPLES)
    accuracy = "accuracy" in metric
    constant_scores = (TARGETS == 0) * 1.0 if accuracy else np.full(EXAMPLES, 4.0)

    def scored(margins):
        return (margins > 0) * 1.0 if accuracy else np.exp(-margins)

    def columns(split, scores, loss):
        return {f"{split}_loss": loss, f"{split}_{metric}": scores.mean() ** (0.5 if metric == "rmse" else 1)}

    constant = {
        k: v for s in ("train", "validation", "test") for k, v in columns(s, constant_scores, 4.0).items()
    }
    original = np.dstack(np.meshgrid(np.linspace(0, 1, 30), np.linspace(0, 1, 20), [0.5]))
    photograph = {"picture": original} if picture else {}
    np.savez(folder / "arrays/data.npz", test_targets=TARGETS, constant_scores=constant_scores, **photograph)

    trials = [Trial(rate, scale) for scale in scales for rate in rates]
    search = Search(tuple(rates), None, 20, seeds[0], len(seeds))
    machine = {
        "versions": {"jax": "0.0.1"},
        "devices": {"platform": "cpu", "kind": "cpu", "count": 1, "hosts": 1},
    }
    record = Record(
        protocol=1,
        name="made_up",
        command=f"activations-jax run --config=made_up --config.first_seed={seeds[0]}",
        config=resolve({"train.metric": metric, "train.epochs": len(epochs)}),
        x64=False,
        metric=METRICS[metric],
        data=Data(
            "digits", "abc", {"train": 999, "validation": EXAMPLES, "test": EXAMPLES}, (), {}, (8,), 10
        ),
        constant=constant,
        activations={name: Entry(name, 1234) for name in skills},
        cautions={},
        fingerprints={name: Fingerprint((len(name), 1.0)) for name in skills},
        requests=[Request(search, len(seeds), {name: Tuning([trials]) for name in skills}, **machine)],
        grouping={"relu": 5},
        **machine,
    )
    written = WorkFolder.empty(folder, dataclasses.replace(record, **changes))

    runs, history = [], []
    for key in (key for name in skills for key in keys_of(name, trials, seeds)):
        activation, rate, seed, scale = key
        rng = np.random.default_rng(zlib.crc32(repr(key).encode()))
        skill = (
            skills[activation]
            - 0.5 * abs(np.log10(rate / best_rate))
            - abs(np.log2(scale))
            + rng.normal(0, 0.03)
        )
        failed, row = diverges(activation, rate, seed), key._asdict()
        for epoch in epochs[: 1 if failed else None]:
            level = skill * epoch / (epoch + 1)
            validation = columns("validation", scored(level + hardness), np.exp(-level))
            history.append(
                {
                    **row,
                    "epoch": epoch,
                    "seconds": 0.1 * epoch,
                    "train_loss": np.exp(-2 * level),
                    **validation,
                }
            )
        scores = {
            s: scored(skill + hardness + rng.normal(0, 0.3, EXAMPLES))
            for s in ("train", "validation", "test")
        }
        measured = {
            k: v for split in scores for k, v in columns(split, scores[split], np.exp(-skill)).items()
        }
        status = "diverged" if failed else "ok"
        runs.append(
            {
                **row,
                "status": status,
                "epoch": 2 if failed else epochs[-1],
                "seconds": 1.0,
                **(constant if failed else measured),
            }
        )
        arrays = diagnostics(rng, activation, layers, failed)
        if activation == "prelu":
            drift = np.linspace(0, 0.1, len(epochs) + 1)[: 1 if failed else None, None] * np.arange(layers)
            arrays["learned"] = np.dstack([0.25 + drift, drift, 0.25 - drift, 0.25 + 3 * drift])
            arrays |= {"learned_layers": np.arange(layers) + 1, "learned_names": np.full(layers, "alpha")}
        if picture and not failed:
            arrays["picture"] = np.uint8(
                255 * np.clip(original + rng.normal(0, 0.1 / skill, original.shape), 0, 1)
            )
        test_scores = np.float32(constant_scores if failed else scores["test"])
        np.savez(written.arrays_file(key), test_scores=test_scores, **arrays)
    runs = pd.DataFrame(runs)
    write_table(runs, folder / "runs.csv")
    write_table(pd.DataFrame(history), folder / "history.csv")
    for name, tuning in record.request.tunings.items():
        tuning.chosen = best_trial(runs[runs.activation == name], record.metric)
    written.write_record()
    return folder


def diagnostics(rng, activation, layers, failed):
    """ReLU's second layer ends 40% dead, and sigmoid's gradient shrinks tenfold with each layer."""
    time, depth = np.linspace(0, 1, 5)[:, None], np.arange(layers)
    x = np.tile(np.linspace(-4, 4, 65), (layers, 1))
    learnable = activation == "prelu"
    slopes = np.array([0.0, 0.1, 0.4])[:, None] if learnable else np.full((3, 1), 0.25)
    arrays = {
        "dead": 0.4 * time * (depth == 1) * (activation == "relu"),
        "saturated": time * (depth + 1) / (layers + 1) * (activation == "sigmoid"),
        "gradient": 0.01 ** (1 + time) * (0.1 if activation == "sigmoid" else 1.0) ** depth[::-1],
        "input_quantiles": (0.4 + time * rng.uniform(1, 1.2, layers))[..., None]
        * special.ndtri((np.arange(33) + 0.5) / 33),
        "curve_learned": np.maximum(x[:, None], slopes * x[:, None]),
    }
    if failed:
        for values in arrays.values():
            values[1:] = np.nan
    return arrays | {
        "layers": np.array([f"Layer_{i}" for i in depth], str),
        "probe_epochs": np.arange(0, 10, 2),
        "curve_x": x,
        "curve_start": np.maximum(x, 0.25 * x),
        "learnable": np.full(layers, learnable),
    }


def edit_info(folder, edit):
    info = json.loads((folder / "study.json").read_text(encoding="utf-8"))
    edit(info)
    (folder / "study.json").write_text(json.dumps(info), encoding="utf-8")
