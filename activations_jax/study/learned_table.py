"""The table of the activations' learned parameters, from a work folder's arrays."""

import functools
from collections.abc import Mapping

import jax
import numpy as np
import pandas as pd
from flax.traverse_util import unflatten_dict

from activations_jax.functions import get
from activations_jax.models.activation_layer import LEARNED
from activations_jax.models.build import BUILT_IN, STUDIED, build_model
from activations_jax.models.seeds import seed_key
from activations_jax.models.wiring import Wiring
from activations_jax.study.storage import array_names, read_arrays
from activations_jax.study.trials import KEY, RunKey, run_keys
from activations_jax.study.workfolder import WorkFolder
from activations_jax.training.checkpoints import Arrays
from activations_jax.training.learned_parameters import ARRAYS, MEASURES, learned_arrays, with_epoch


def learned_table(runs: Mapping[RunKey, Arrays]) -> pd.DataFrame:
    """A row for each run, epoch, layer and parameter."""
    tables = []
    for key, arrays in runs.items():
        if arrays:
            series, layers, names = (arrays[name] for name in ARRAYS)
            epoch, parameter = np.nonzero(~np.isnan(series).all(-1))
            place = {"epoch": epoch, "layer": layers[parameter], "parameter": names[parameter]}
            values = dict(zip(MEASURES, series[epoch, parameter].T, strict=True))
            tables.append(pd.DataFrame(key._asdict() | place | values))
    empty = pd.DataFrame(columns=[*KEY, "epoch", "layer", "parameter", *MEASURES])
    return pd.concat(tables or [empty], ignore_index=True)


def from_weights(folder: WorkFolder, keys: list[RunKey]) -> dict[RunKey, Arrays]:
    """For runs of a release that kept no series: the one epoch whose weights they saved."""
    epochs = dict(zip(run_keys(folder.runs), folder.runs["epoch"], strict=True))
    wiring_of, found = functools.cache(functools.partial(_wiring, folder)), {}
    for key in keys:
        file = folder.weights_file(key)
        names = [name for name in array_names(file) if f"/{LEARNED}" in name] if file.exists() else []
        if names and (wiring := wiring_of(key.activation)):
            weights = unflatten_dict({name: x[None] for name, x in read_arrays(file, names).items()}, sep="/")
            found[key] = learned_arrays(
                with_epoch(None, wiring, epochs[key], weights), wiring, 0, epochs[key]
            )
    return found


def _wiring(folder: WorkFolder, spec: str) -> Wiring | None:
    """None if only the user's code knows the order of the layers or their bounds. Reading never runs that."""
    record, model = folder.record, folder.record.config.model
    used = {spec, *map(str, model.conv_activation + model.dense_activation)} - {STUDIED}
    own = {name for name, fingerprint in record.fingerprints.items() if fingerprint.samples}
    if model.name not in BUILT_IN or any(name in own or ".py:" in name for name in used):
        return None
    data, wiring = record.data, Wiring()
    module = build_model(model, get(spec), data.input_shape, data.outputs, record.activations[spec].sizes)
    example = np.zeros((1, *data.input_shape), data.input_dtype)
    with wiring.listening():
        jax.eval_shape(lambda key: module.init(key, example, False), seed_key(0))
    return wiring
