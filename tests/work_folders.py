"""Made-up work folders, for testing what reads them without training anything."""

import itertools
import json

import numpy as np
import pandas as pd
from scipy import special

from activations_jax.study.keys import run_name
from activations_jax.study.results import FORMAT_VERSION
from activations_jax.study.tables import write_table

EXAMPLES = 400
TARGETS = np.arange(EXAMPLES) % 10


def write_folder(
    folder,
    skills,
    *,
    rates=(0.001, 0.01, 0.1),
    seeds=range(5),
    metric="accuracy",
    layers=3,
    epochs=(1, 2, 3, 5, 8),
    diverges=lambda activation, rate, seed: False,
    picture=False,
    **changes,
):
    """A finished study. `skills` gives each activation's margin at the rate 0.01, where it is best."""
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

    runs, history = [], []
    for key in itertools.product(skills, rates, seeds):
        activation, rate, _ = key
        rng = np.random.default_rng(list(run_name(*key).encode()))
        skill = skills[activation] - 0.5 * abs(np.log10(rate) + 2) + rng.normal(0, 0.03)
        failed, row = diverges(*key), dict(zip(("activation", "learning_rate", "seed"), key, strict=True))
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
                "epoch": epochs[-1],
                "seconds": 1.0,
                **(constant if failed else measured),
            }
        )
        arrays = diagnostics(rng, activation, layers, failed)
        if picture:
            arrays["picture"] = np.uint8(
                255 * np.clip(original + rng.normal(0, 0.1 / skill, original.shape), 0, 1)
            )
        test_scores = np.float32(constant_scores if failed else scores["test"])
        np.savez(folder / "arrays" / f"{run_name(*key)}.npz", test_scores=test_scores, **arrays)
    write_table(pd.DataFrame(runs), folder / "runs.csv")
    write_table(pd.DataFrame(history), folder / "history.csv")

    grid = {"activations": list(skills), "learning_rates": list(rates), "seeds": list(seeds)}
    info = {
        "format_version": FORMAT_VERSION,
        "name": "made_up",
        "config": {
            "activations": list(skills),
            "optimizer": {"learning_rates": list(rates)},
            "seeds": len(seeds),
            "first_seed": seeds[0],
            "notes": "",
        },
        "setting": {"model.name": "mlp", "train.metric": metric, "data.checksum": "abc"},
        "fingerprints": {name: [len(name), 1.0] for name in skills},
        "metric": metric,
        "data": {
            "name": "digits",
            "sizes": {"train": 999, "validation": EXAMPLES, "test": EXAMPLES},
            "notes": [],
        },
        "constant": constant,
        "requests": [{**grid, "runs_before": 0}],
        "command": f"activations-jax run --config=made_up --config.first_seed={seeds[0]}",
        "versions": {"jax": "0.0.1"},
        "devices": {"platform": "cpu", "kind": "cpu", "count": 1, "hosts": 1},
        "grouping": {"relu": 5},
        "parameters": dict.fromkeys(skills, 1234),
    }
    (folder / "study.json").write_text(json.dumps(info | changes), encoding="utf-8")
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
