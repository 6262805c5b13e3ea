"""Work folders of older formats, brought up to date on reading."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from flax.traverse_util import flatten_dict, unflatten_dict

from activations_jax.functions import Activation
from activations_jax.models.build import BUILT_IN, ModelName
from activations_jax.models.initializers import Initializer, fixed_streams
from activations_jax.study import fingerprints
from activations_jax.study.config import resolve
from activations_jax.study.identity import same_code
from activations_jax.study.record import FORMAT_VERSION, Data, Entry, Fingerprint, Record, Request, Tuning
from activations_jax.study.trials import best_trial, rows_of
from activations_jax.study.tuning import Search
from activations_jax.tasks import METRICS, Metric


def migrate(saved: dict[str, Any], runs: pd.DataFrame) -> Record:
    """From a study.json of any format. Format 1 did not store its choices, which follow from `runs`."""
    if saved["format_version"] == FORMAT_VERSION:
        return Record.from_json(saved)
    optimizer = {"tuning_seeds": 0, **saved["config"]["optimizer"], "tuning_trials": 0}
    config, metric = resolve(saved["config"] | {"optimizer": optimizer}), METRICS[saved["metric"]]
    scale = float(config.model.init_scale)
    sampled = {name: Fingerprint(tuple(values), 1) for name, values in saved["fingerprints"].items()}
    specs = {*saved["parameters"], *config.model.conv_activation, *config.model.dense_activation}
    models = [name for name in sampled if name not in {*specs, config.train.output_activation}]
    tuned_as_then = " --config.optimizer.tuning_trials=0" + " --config.optimizer.tuning_seeds=0" * (
        not optimizer["tuning_seeds"]
    )
    # Such runs are set apart from all later ones, among which tuning may try this very scale.
    amendments = ("start_scale",) * (
        scale != 1 and (config.model.norm == "batch" or config.model.name not in BUILT_IN)
    )
    data, coding = saved["data"], saved["data"]["preprocessing"]
    runs = runs if "init_scale" in runs else runs.assign(init_scale=scale)
    return Record(
        protocol=1,
        name=saved["name"],
        command=saved["command"] + tuned_as_then * (len(config.optimizer.learning_rates) > 1),
        config=config,
        x64=saved["setting"]["x64"],
        metric=metric,
        data=Data(
            data["name"],
            data["checksum"],
            data["sizes"],
            tuple(data["notes"]),
            coding,
            tuple(coding["input_shape"]),
            len(coding["classes"] or coding["target_mean"]),
        ),
        constant=saved["constant"],
        activations={
            spec: Entry(spec, count, amendments=amendments) for spec, count in saved["parameters"].items()
        },
        cautions=saved.get("cautions", {}),
        model_fingerprint=Fingerprint() if config.model.name in BUILT_IN else sampled.pop(models[-1]),
        fingerprints=sampled,
        requests=[_request(each, scale, runs, metric) for each in saved["requests"]],
        versions=saved["versions"],
        devices=saved["devices"],
        grouping=saved["grouping"],
        seconds=saved.get("seconds", {}),
        unnamed_scale=scale,
    )


def _request(saved: dict[str, Any], scale: float, runs: pd.DataFrame, metric: Metric) -> Request:
    rates, seeds = tuple(saved["learning_rates"]), saved["seeds"]
    tuning_seeds = seeds[: saved.get("tuning_seeds") or None] if len(rates) > 1 else seeds
    search = Search(rates, scale, 0, seeds[0], len(tuning_seeds))
    tunings = {spec: Tuning([search.first_stage]) for spec in saved["activations"]}
    request = Request(
        search,
        len(seeds),
        tunings,
        *(saved[key] for key in ("versions", "devices", "runs_before", "grouping")),
    )
    for spec, tuning in tunings.items():
        keys = request.keys(spec)
        if len(tried := rows_of(runs, keys)) == len(keys):
            tuning.chosen = best_trial(tried, metric)
    return request


def is_same_function(stored: Fingerprint, activation: Activation) -> bool:
    """Against a fingerprint of any format."""
    if not stored.is_old:
        return same_code(stored, fingerprints.of_activation(activation))
    if not stored.samples:  # which format 1 also left out where a file named a catalogue function
        return not activation.definition.from_user or ".py:" in activation.spec

    def sample(x: jax.Array) -> list[jax.Array]:
        moved = {name: jnp.float32(learn.start) + 0.37 for name, learn in activation.learned.items()}
        y, pull_back = jax.vjp(lambda x, learned: activation(x, **learned), x, moved)
        return [y, *jax.tree.leaves(pull_back(jnp.cos(y))), *([activation(x)] if moved else [])]

    x = np.sinh(np.linspace(-7, 7, 200) + 0.0123).astype(np.float32).reshape(20, 10)
    return same_code(stored, _in_format_1([jax.jit(sample)(x), fingerprints.learning(activation)]))


def is_same_model(stored: Fingerprint, name: ModelName, one_input: np.ndarray, outputs: int) -> bool:
    """Against a fingerprint of any format."""
    if not stored.is_old:
        return same_code(stored, fingerprints.of_model(name, one_input, outputs))
    model, random = fingerprints.probed_model(name, outputs), np.random.default_rng(0)
    initializer = Initializer(model, one_input, "lecun")
    variables = initializer(0)
    parameters = flatten_dict(variables["params"])
    for path, shape in {
        (*site.path, "kernel"): site.shape for site in initializer.wiring.sites[::-1] if not site.own_start
    }.items():
        parameters[path] = parameters[path] * math.sqrt(
            math.prod(shape) / parameters[path].size
        )  # a scan's axis counted in the fan-in
    variables["params"] = unflatten_dict(parameters)
    starts = [[leaf.size, np.abs(leaf).mean()] for leaf in jax.tree.leaves(variables)]
    moved = jax.tree.map(
        lambda x: x + 0.02 * random.standard_normal(x.shape, np.float32), variables["params"]
    )

    def sample(variables: dict[str, Any], x: jax.Array) -> Any:
        trained, changed = model.apply(variables, x, True, mutable=True, rngs=fixed_streams())
        results = [trained, model.apply(variables, x, False), changed.get("batch_stats", {})]
        return jax.tree.map(lambda y: jnp.abs(y).reshape(len(y), -1).mean(-1)[:8], results)

    with jax.default_matmul_precision("highest"):
        x = random.standard_normal((8, *one_input.shape[1:]), np.float32)
        return same_code(stored, _in_format_1([starts, jax.jit(sample)({**variables, "params": moved}, x)]))


def _in_format_1(tree: Any) -> Fingerprint:
    values = np.concatenate([np.ravel(leaf).astype(np.float32) for leaf in jax.tree.leaves(tree)])
    return Fingerprint(tuple(np.nan_to_num(values, nan=-1.2345e30).tolist()), 1)
