"""Work folders of older formats, brought up to date on reading."""

from typing import Any

import pandas as pd

from activations_jax.models.build import BUILT_IN
from activations_jax.study.config import resolve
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
    command = saved["command"]
    if len(config.optimizer.learning_rates) > 1:  # so that it still gives these runs
        command += " --config.optimizer.tuning_trials=0"
        command += "" if optimizer["tuning_seeds"] else " --config.optimizer.tuning_seeds=0"
    # The scale meant something else in such a model, and tuning may now try this very one.
    is_amended = scale != 1 and (config.model.norm == "batch" or config.model.name not in BUILT_IN)
    amendments: tuple[str, ...] = ("start_scale",) if is_amended else ()
    if saved["devices"]["platform"] != "cpu" and config.train.precision == "float32":
        amendments += ("rounded_products",)
    data, coding = saved["data"], saved["data"]["preprocessing"]
    runs = runs if "init_scale" in runs else runs.assign(init_scale=scale)
    return Record(
        protocol=1,
        name=saved["name"],
        command=command,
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
