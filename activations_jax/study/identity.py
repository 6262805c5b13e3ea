"""When two runs are comparable: the setting, the training protocol, the data and the user's code."""

import hashlib
import json
import re
from typing import Any

import numpy as np

from activations_jax.study.config import CODE_KEYS, Settings, plain
from activations_jax.study.record import Fingerprint, Record

# Raise this with any change that alters the numbers of all training. Runs of two protocols never mix.
PROTOCOL = 1

# A change that alters only some runs is an amendment, which `description.py` notes where it applies.
AMENDMENTS = {
    "own_scale": "the weights and their steps follow a function's own scale",
    "start_scale": "the start scale reaches a normalisation's gain, and layers with a start of their own",
    "wiring": "the initialiser allows for Flax's normalisations and for nn.scan",
    "resized": "a model with gated units is resized",
    "alpha_dropout": "SELU gets alpha dropout",
    "formula_gradients": "a formula's gradient leaves out the branch not taken",
    "rounded_products": "an accelerator computed float32's products in a narrower type",
}

# A change of these makes no finished run stale. The data's checksum stands in for its path and its splits.
NOT_THE_SETTING = (
    "name", "notes", "published", "activations", "seeds", "first_seed", "optimizer.learning_rates",
    "optimizer.tuning_seeds", "optimizer.tuning_trials", "data.path", "data.group", "data.order",
    "train.diagnostics", "train.checkpoint_seconds",
)  # fmt: skip

# These are always in a setting. Any other key is there only off its default, so a new key moves no folder.
_FIRST_KEYS = {
    "data": "name target ignore task train_size validation_size validation_from normalize image_size augment",
    "model": "name hidden variant width conv_activation dense_activation norm dropout init init_scale",
    "optimizer": "name momentum weight_decay schedule warmup",
    "train": "epochs batch_size precision loss output_activation metric select",
}
_ALWAYS = {f"{section}.{key}" for section, keys in _FIRST_KEYS.items() for key in keys.split()}


def setting(record: Record) -> dict[str, Any]:
    values, defaults = plain(record.config), plain(Settings())
    kept = {
        key: value
        for key, value in values.items()
        if key in _ALWAYS or (key not in NOT_THE_SETTING and value != defaults[key])
    }
    return kept | {
        # A fingerprint stands in for the file.
        **{key: re.sub(r"^.*?\.py:", "", values[key]) for key in CODE_KEYS},
        "model.init_scale": 1.0 if values["model.init_scale"] == "auto" else values["model.init_scale"],
        "data.checksum": record.data.checksum,
        "x64": record.x64,
    }


def default_folder_name(record: Record) -> str:
    return folder_name(record.name, setting(record))


def folder_name(name: str, identity: Any) -> str:
    """What any file system can hold of `name`, and a hash of `identity`, which is JSON."""
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
    return f"{re.sub(r'[^A-Za-z0-9_]+', '-', name).strip('-')[:60] or 'study'}-{digest[:8]}"


def differences(earlier: Record, now: Record) -> dict[str, str]:
    """What makes two records those of different settings: a clause for each, by what differs."""
    old, new, defaults = setting(earlier), setting(now), plain(Settings())
    found = {
        key: f"{key} was {old.get(key, defaults.get(key))!r} and is {new.get(key, defaults.get(key))!r}"
        for key in old | new
        if old.get(key) != new.get(key)
    }
    if "data.checksum" in found or not _same_numbers(earlier.data.preprocessing, now.data.preprocessing):
        found["data.checksum"] = "the data has changed, or the way that it is read or split"
    if earlier.protocol != now.protocol:
        found["the protocol"] = (
            f"they were trained by protocol {earlier.protocol}, and this is {now.protocol}"
        )
    if "model.name" not in found and not same_code(earlier.model_fingerprint, now.model_fingerprint):
        found["the model's code"] = f"the body of {new['model.name']} has changed"
    if not found.keys() & {"data.name", "train.loss", "data.checksum"} and not same_code(
        earlier.task_fingerprint, now.task_fingerprint
    ):
        found["the task's code"] = "the body of the loss or the equation has changed"
    model = now.config.model
    for spec in map(
        str, (*model.conv_activation, *model.dense_activation, now.config.train.output_activation)
    ):
        if changed_function(earlier, now, spec):
            found[f"the code of {spec}"] = f"the body of {spec} has changed"
    for spec in (spec for spec in now.request.tunings if spec in earlier.activations):
        before, after = earlier.activations[spec], now.activations[spec]
        if amended := sorted(set(before.amendments) ^ set(after.amendments)):
            rules = " and ".join(AMENDMENTS.get(name, name) for name in amended)
            found[f"the protocol of {spec}"] = (
                f"another release trained {spec}, and in only one of them {rules}"
            )
        elif before.sizes and before.sizes != after.sizes and not found:
            found[f"the sizes of {spec}"] = f"another release gave the model of {spec} other sizes"
    return found


def changed_function(earlier: Record, now: Record, spec: str) -> bool:
    both = spec in earlier.fingerprints and spec in now.fingerprints
    return both and not same_code(earlier.fingerprints[spec], now.fingerprints[spec])


def same_code(a: Fingerprint, b: Fingerprint) -> bool:
    """Whether two fingerprints come from the same code, on whatever hardware."""
    if len(a.samples) != len(b.samples):
        return False
    noise = 2e-4 if a.is_old else 1e-7  # format 1 has single values, in float32
    return np.allclose(a.samples, b.samples, rtol=1e-5, atol=noise)


def _same_numbers(old: dict[str, Any], new: dict[str, Any]) -> bool:
    """Whether the lists of numbers that both have agree."""
    numbers = [key for key in old.keys() & new.keys() if _is_numbers(old[key]) and _is_numbers(new[key])]
    return all(len(old[key]) == len(new[key]) and np.allclose(old[key], new[key], atol=0) for key in numbers)


def _is_numbers(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, float) for item in value)
